"""Telling Temporal that a run has work.

A change is committed first and told afterwards, and a process may die in between. So what was told is noted, and
every member sweeps for work that has no note. Telling twice does no harm.
"""

import asyncio
import time
from datetime import timedelta

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import Insert, insert
from temporalio.client import Client
from temporalio.service import RPCError

from pilothouse.cluster.installation import NOW, buckets, wakes
from pilothouse.cluster.troubles import Troubles
from pilothouse.cluster.workflow import WAKE, WORKFLOW, Turn
from pilothouse.errors import PilothouseError
from pilothouse.storage.schema import runs, waits
from pilothouse.storage.store import Store

GRACE_SECONDS = 3.0
"""How long whoever made a change has to tell of it."""
NOTED_SECONDS = 120.0
"""Work that is still there this long after is told again, in case Temporal has lost its data."""
_SWEPT_AT_ONCE = 100
_CALL_TIMEOUT = timedelta(seconds=10)


class Waker:
    def __init__(self, store: Store, client: Client, queue: str, troubles: Troubles) -> None:
        self._store = store
        self._client = client
        self._queue = queue
        self._troubles = troubles
        self._told: dict[int, int] = {}

    async def tell(self, no: int, seq: int, *, resume: bool = False) -> None:
        try:
            await self._client.start_workflow(
                WORKFLOW,
                Turn(no),
                id=f"{self._queue}-{no}",
                task_queue=self._queue,
                start_signal=WAKE,
                start_signal_args=[seq, resume],
                rpc_timeout=_CALL_TIMEOUT,
            )
        except RPCError as error:
            raise PilothouseError(f"Temporal does not answer, so no run can start or go on: {error}") from None
        self._told[no] = seq

    async def try_to_tell(self, no: int, seq: int) -> None:
        """If it fails, a sweep makes it good."""
        with self._troubles.logged():
            await self.tell(no, seq)

    async def note(self) -> None:
        told, self._told = self._told, {}
        await self._store.read(lambda db: _note(db, told))

    async def sweep(self) -> None:
        await asyncio.gather(*(self.try_to_tell(no, seq) for no, seq in await self._store.read(_take_untold)))


def _note(db: sa.Connection, told: dict[int, int]) -> None:
    db.execution_options(isolation_level="AUTOCOMMIT")
    for table, lapsed in ((wakes, wakes.c.until < NOW), (buckets, buckets.c.full_at < NOW)):
        [key] = table.primary_key
        db.execute(table.delete().where(key.in_(sa.select(key).where(lapsed).with_for_update(skip_locked=True))))
    if told:
        notes = [{"run": no, "seq": seq, "until": NOW + NOTED_SECONDS} for no, seq in sorted(told.items())]
        db.execute(_replacing(insert(wakes).values(notes)))


def _take_untold(db: sa.Connection) -> list[tuple[int, int]]:
    """Runs that are queued, whose lease has lapsed, or whose wait is overdue. A brief note keeps other sweeps off."""
    db.execution_options(isolation_level="AUTOCOMMIT")
    since = time.time() - GRACE_SECONDS
    pause = sa.func.least(5 + (NOW - runs.c.updated) / 2, 30)  # a Temporal that is too busy to answer is spared
    unnoted = sa.select(runs.c.no, runs.c.seq, NOW + pause).where(
        ~sa.exists().where(wakes.c.run == runs.c.no, wakes.c.seq == runs.c.seq)
    )
    found = sa.union(
        unnoted.where(runs.c.status == "queued", runs.c.updated < since),
        unnoted.where(runs.c.status == "running", runs.c.lease_until < since),
        unnoted.where(runs.c.no.in_(sa.select(waits.c.run).where(waits.c.open, waits.c.due < since))),
    )
    new = insert(wakes).from_select(["run", "seq", "until"], found.order_by("no").limit(_SWEPT_AT_ONCE))
    taking = _replacing(new, only_if=wakes.c.seq != new.excluded.seq).returning(wakes.c.run, wakes.c.seq)
    return [(no, seq) for no, seq in db.execute(taking)]


def _replacing(new: Insert, only_if: sa.ColumnElement[bool] | None = None) -> Insert:
    changes = {"seq": new.excluded.seq, "until": new.excluded.until}
    return new.on_conflict_do_update(index_elements=["run"], set_=changes, where=only_if)
