"""Runs that a full disk or a lost database stopped. They go on by themselves when it is back."""

import asyncio
from contextlib import suppress
from contextvars import Context
from typing import TYPE_CHECKING

from pilothouse.errors import DatabaseFailed

if TYPE_CHECKING:
    from pilothouse.kernel.worker import Worker

RETRY_SECONDS = 1.0


class Outages:
    def __init__(self, worker: "Worker") -> None:
        self._worker = worker
        self._stopped: set[int] = set()
        self._watch: asyncio.Task[None] | None = None

    def stopped(self, no: int | None = None) -> None:
        """The database failed this run, or else the timers."""
        self._stopped.update(() if no is None else [no])
        self._watch = self._watch or asyncio.create_task(self._go_on(), context=Context())

    async def _go_on(self) -> None:
        worker = self._worker
        while True:
            await asyncio.sleep(RETRY_SECONDS)
            with suppress(DatabaseFailed):
                await worker.store.write(lambda db: None)
                worker.timers.ring_again()
                for no in sorted(no for no in self._stopped if not worker.store.owes(no)):
                    self._stopped.remove(no)
                    worker.drive(no)
                if not self._stopped:
                    self._watch = None
                    return

    def cancel(self) -> None:
        if self._watch:
            self._watch.cancel()
