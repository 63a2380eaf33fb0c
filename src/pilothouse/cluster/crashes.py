"""A run that keeps killing its worker is parked. The runs that died beside it are not."""

from collections.abc import Mapping

from pilothouse.kernel.execution import Execution
from pilothouse.kernel.facts import Claimed, Finished, Released
from pilothouse.kernel.record import Record
from pilothouse.storage.store import Store

SUSPECT_AFTER = 2
PARKED_AFTER = 4


def fruitless(record: Record) -> set[str]:
    """The workers that have taken the run since it last finished a step or was let go."""
    workers: set[str] = set()
    for fact in reversed(record.facts):
        if isinstance(fact, Finished | Released):
            break
        if isinstance(fact, Claimed):
            workers.add(fact.worker)
    return workers


async def deaths(store: Store, record: Record) -> int:
    """Those that still live lost the run in another way, such as by losing the database."""
    if not (workers := fruitless(record)):
        return 0
    return await store.read(lambda db: sum(not store.database.is_alive(db, worker) for worker in workers))


class Quarantine:
    """A worker takes suspects one at a time, each until it has finished a step. So only the guilty one dies again."""

    def __init__(self, executions: Mapping[int, Execution]) -> None:
        self._executions = executions
        self._inside: int | None = None

    def admit(self, no: int) -> bool:
        if self._inside is None or self._is_cleared(self._inside):
            self._inside = no
        return self._inside == no

    def _is_cleared(self, no: int) -> bool:
        return no in self._executions and not fruitless(self._executions[no].record)

    def leave(self, no: int) -> None:
        if self._inside == no:
            self._inside = None
