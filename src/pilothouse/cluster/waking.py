"""Telling Temporal that a run has work.

A change is committed first and told afterwards, and a process may die in between. So what was told is noted, and
every member sweeps for work that has no note. Telling twice does no harm.
"""

import asyncio
import time
from datetime import timedelta

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert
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
_SWEPT_AT_ONCE = 200
_CALL_TIMEOUT = timedelta(seconds=5)
_TASK_TIMEOUT = timedelta(seconds=4)  # until a workflow task that a dead worker took goes to another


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
                start_signal_args=[resume],
                task_timeout=_TASK_TIMEOUT,
                rpc_timeout=_CALL_TIMEOUT,
            )
        except RPCError as error:
            raise PilothouseError(f"Temporal does not answer, so no run can start or go on: {error}") from None
        self._told[no] = seq

    async def try_to_tell(self, no: int, seq: int) -> None:
        """If it fails, a sweep makes it good."""
        with self._troubles.logged():
            await self.tell(no, seq)

    async def sweep(self) -> None:
        told, self._told = self._told, {}
        await self._store.read(lambda db: _note(db, told))
        await asyncio.gather(*(self.try_to_tell(no, seq) for no, seq in await self._store.read(_untold)))


def _note(db: sa.Connection, told: dict[int, int]) -> None:
    db.execution_options(isolation_level="AUTOCOMMIT")
    for table, old in ((wakes, wakes.c.at < NOW - NOTED_SECONDS), (buckets, buckets.c.full_at < NOW)):
        [key] = table.primary_key
        db.execute(table.delete().where(key.in_(sa.select(key).where(old).with_for_update(skip_locked=True))))
    if told:
        new = insert(wakes).values([{"run": no, "seq": seq, "at": NOW} for no, seq in sorted(told.items())])
        db.execute(new.on_conflict_do_update(index_elements=["run"], set_={"seq": new.excluded.seq, "at": NOW}))


def _untold(db: sa.Connection) -> list[tuple[int, int]]:
    """Runs that are queued, whose lease has lapsed, or whose wait is overdue."""
    since = time.time() - GRACE_SECONDS
    unnoted = sa.select(runs.c.no, runs.c.seq).where(
        ~sa.exists().where(wakes.c.run == runs.c.no, wakes.c.seq == runs.c.seq)
    )
    found = sa.union(
        unnoted.where(runs.c.status == "queued", runs.c.updated < since),
        unnoted.where(runs.c.status == "running", runs.c.lease_until < since),
        unnoted.where(runs.c.no.in_(sa.select(waits.c.run).where(waits.c.open, waits.c.due < since))),
    )
    return [(no, seq) for no, seq in db.execute(found.order_by("no").limit(_SWEPT_AT_ONCE))]
