"""A person's decision, on its way to a run."""

import time

from pilothouse.errors import Conflict, NotAllowed, NotFound
from pilothouse.kernel import facts
from pilothouse.kernel.facts import Decided, Denied
from pilothouse.kernel.run import Run
from pilothouse.kernel.worker import Worker, check_id
from pilothouse.storage.rows import WaitRow


def _too_late(wait_id: str) -> Conflict:
    return Conflict(
        f"{wait_id} is no longer open: it was decided, settled, cancelled or it expired. Nothing was changed."
    )


async def open_wait(worker: Worker, wait_id: str) -> WaitRow:
    store = worker.store
    row = await store.read(lambda db: store.queries.wait(db, wait_id)) if check_id("wait", wait_id) else None
    if row is None:
        raise NotFound(f"There is no wait {wait_id!r} in {store.database.label}.")
    if not row.open:
        raise _too_late(wait_id)
    if (due := worker.wait(row).due) and due.timestamp() <= time.time():  # no runtime was open to see it pass
        await worker.timers.expire(row.run.no, wait_id, facts.from_entry(row.entry))
        worker.drive(row.run.no)
        raise _too_late(wait_id)
    return row


async def deliver(worker: Worker, row: WaitRow, decided: Decided) -> Run:
    await enter(worker, row, decided)
    return await worker.drive(row.run.no)


async def enter(worker: Worker, row: WaitRow, decided: Decided) -> None:
    """Put a decision on the disk, if its maker may decide. The run is then queued."""
    store, wait, no = worker.store, worker.wait(row), row.run.no
    roles = await worker.roles_of(decided.by if wait.rule.role else None)
    if objection := wait.objection(decided.decision, decided.by, roles):
        attempt = facts.letter(wait.path, Denied(decided.decision, decided.by, objection))
        await store.write(lambda db: store.changes.annotate(db, no, attempt))
        raise NotAllowed(f"{decided.by} cannot decide {wait.id}: {objection}.")
    if not await store.write(lambda db: store.changes.decide(db, no, wait.id, facts.letter(wait.path, decided))):
        raise _too_late(wait.id)
