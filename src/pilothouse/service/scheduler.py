"""What keeps runs going when no request does: after a restart, a peer's death, or a timer."""

import asyncio
import time
from collections.abc import Awaitable
from contextlib import suppress
from typing import Protocol

from pilothouse.kernel import scheduling
from pilothouse.kernel.failures import log
from pilothouse.service.core import Core

SWEEP_SECONDS = 1.0


class Scheduler(scheduling.Scheduler, Protocol):
    async def start(self, core: Core) -> None: ...

    async def stop(self) -> None: ...


class Sweeper(scheduling.InProcess):
    """Looks through the database every second, and drives in this process whatever it finds."""

    def __init__(self) -> None:
        self._task: asyncio.Task[None] | None = None
        self._trouble = ""

    async def start(self, core: Core) -> None:
        self._task = asyncio.create_task(self._serve(core))

    async def stop(self) -> None:
        if self._task:
            self._task.cancel()
            with suppress(asyncio.CancelledError):
                await self._task

    async def _serve(self, core: Core) -> None:
        while True:
            await self._tolerate(core.worker.timers.expire_due())
            await self._tolerate(self._take_over(core))
            await asyncio.sleep(SWEEP_SECONDS)

    async def _take_over(self, core: Core) -> None:
        worker, queries = core.worker, core.store.queries
        for row in await core.store.read(lambda db: queries.unattended(db, time.time())):
            if worker.driving >= core.most_runs:
                return
            if not worker.drives(row.no) and (row.cancelled or await self._tolerate(worker.code_for(row))):
                worker.drive(row.no)

    async def _tolerate(self, work: Awaitable[object]) -> object:
        """A lost database or one broken agent must not end the sweeping, nor fill the log."""
        try:
            return await work
        except Exception as error:
            if self._trouble != str(error):
                log.error("Some unfinished runs cannot be resumed yet. %s", error)
            self._trouble = str(error)
            return None
