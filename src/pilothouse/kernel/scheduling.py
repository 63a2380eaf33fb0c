"""Where runs are executed: in the process that accepts them, or wherever a scheduler says."""

from typing import TYPE_CHECKING, Protocol

from pilothouse.kernel.roster import Roster
from pilothouse.kernel.worker import RolesOf, Worker

if TYPE_CHECKING:
    from pilothouse.storage.store import Store


class Scheduler(Protocol):
    async def join(self, store: "Store", roster: Roster, roles_of: RolesOf) -> Worker:
        """The worker of a runtime that is opening."""


class InProcess:
    async def join(self, store: "Store", roster: Roster, roles_of: RolesOf) -> Worker:
        return Worker(store, roster, roles_of)
