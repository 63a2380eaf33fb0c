"""Waits that end by the clock. One alarm serves them all, so a sleeping run holds nothing."""

import asyncio
import time
from contextvars import Context
from typing import TYPE_CHECKING

from pilothouse.errors import DatabaseFailed
from pilothouse.kernel import facts
from pilothouse.kernel.facts import Decided, Opened

if TYPE_CHECKING:
    from pilothouse.kernel.worker import Worker


class Timers:
    def __init__(self, worker: "Worker") -> None:
        self._worker = worker
        self._due = float("inf")
        self._alarm: asyncio.TimerHandle | None = None
        self._missed = False

    def set(self, due: float) -> None:
        if due < self._due:
            self.cancel()
            self._due = due
            self._alarm = asyncio.get_running_loop().call_later(due - time.time(), self._ring, context=Context())

    def cancel(self) -> None:
        if self._alarm:
            self._alarm.cancel()
        self._due, self._alarm = float("inf"), None

    def _ring(self) -> None:
        self.cancel()
        self._worker.in_background(self._rung())

    async def _rung(self) -> None:
        try:
            await self.expire_due()
        except DatabaseFailed:
            self._missed = True
            self._worker.outages.stopped()
            raise

    def ring_again(self) -> None:
        """The database is back. Make up for an alarm that rang while it was not."""
        if self._missed:
            self._missed = False
            self._ring()

    async def expire_due(self) -> None:
        """End every wait whose time has come, and go on with the runs that this worker has the code for."""
        worker = self._worker
        due, following = await worker.store.read(lambda db: worker.store.queries.due_waits(db, time.time()))
        for row in due:
            if await worker.code_for(row.run):
                await self.expire(row.run.no, row.id, facts.from_entry(row.entry))
                worker.drive(row.run.no)
        if following is not None:
            self.set(following)

    async def expire(self, no: int, wait_id: str, opened: facts.Fact) -> None:
        """A timer elapses. An approval expires, which rejects it unless its rule says otherwise."""
        assert isinstance(opened, Opened)
        decision = "elapsed" if opened.kind == "timer" else "approve" if opened.rule.lapses else "reject"
        letter, store = facts.letter(opened.path, Decided(decision, "clock", expired=True)), self._worker.store
        await store.write(lambda db: store.changes.decide(db, no, wait_id, letter))
        self._worker.nudge(no)
