"""Rate limits that hold across replicas: each caller's bucket is a row."""

import time
from collections.abc import Hashable

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from pilothouse.access.rates import Rates
from pilothouse.cluster.installation import NOW, buckets
from pilothouse.kernel.values import digest
from pilothouse.storage.store import Store

_SHARES = 600  # a large limit is drawn a tenth of a second's worth at a time, to spare the database
_KEPT_SECONDS = 1.0  # what is drawn and not used by then is lost


class SharedRates(Rates):
    def __init__(self, store: Store) -> None:
        super().__init__()
        self._store = store
        self._drawn: dict[Hashable, int] = {}
        self._drawn_until = 0.0

    async def count(self, who: Hashable, per_minute: int) -> None:
        if time.monotonic() > self._drawn_until:
            self._drawn, self._drawn_until = {}, time.monotonic() + _KEPT_SECONDS
        if self._drawn.get(who):
            self._drawn[who] -= 1
            return
        share = max(1, per_minute // _SHARES)
        early = await self._store.read(lambda db: _draw(db, digest(repr(who), 16), share * 60 / per_minute))
        if early is not None:
            raise self.refusal(per_minute, early)
        self._drawn[who] = self._drawn.get(who, 0) + share - 1


def _draw(db: sa.Connection, caller: str, seconds: float) -> float | None:
    """Take `seconds` out of a minute's bucket. If they are not there, return how soon they will be."""
    db.execution_options(isolation_level="AUTOCOMMIT")  # no lock is held while this process might stall
    full_at = sa.func.greatest(buckets.c.full_at, NOW) + seconds
    first = insert(buckets).values(caller=caller, full_at=NOW + seconds)
    draw = first.on_conflict_do_update(index_elements=["caller"], set_={"full_at": full_at}, where=full_at <= NOW + 60)
    if db.scalar(draw.returning(buckets.c.caller)):
        return None
    return max(0.0, float(db.scalar(sa.select(full_at - NOW - 60).where(buckets.c.caller == caller)) or 0))
