"""The store: the way from an event loop, or any thread, to the database."""

import asyncio
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import TypeVar

import sqlalchemy as sa

from pilothouse.errors import DatabaseFailed
from pilothouse.loops import from_any_thread, resolve
from pilothouse.storage.changes import Changes
from pilothouse.storage.database import open_database
from pilothouse.storage.queries import Queries
from pilothouse.storage.seals import Sealer
from pilothouse.storage.writer import Job, Writer

T = TypeVar("T")
Work = Callable[[sa.Connection], T]

READERS = 4
RETRY_SECONDS = 0.5


class Store:
    """One worker's view of a database. Opening it blocks; everything else is safe on an event loop."""

    def __init__(self, url: str | None, lease_seconds: float) -> None:
        self.database, self.chain = open_database(url)
        self.changes = Changes(self.database, self.chain, lease_seconds)
        self.queries = Queries(self.database)
        self.held: dict[int, Callable[[], None]] = {}
        """The runs whose leases to renew, each with what to call, from the writer thread, when it has mail."""
        self.owed: list[Job] = []
        """What `insist` was given, and the database has not taken yet."""
        self._lease_seconds = lease_seconds
        self._retried = 0.0
        self._renewed = 0.0
        self._readers = ThreadPoolExecutor(READERS, "pilothouse-reader")  # users' own work cannot starve these
        self._users = 1
        self._counting = threading.Lock()
        self._writer = Writer(self.database, self._tick, Sealer(self.database, self.chain))
        self.subscribers = self._writer.subscribers
        """Each is given every commit's new entries, by run number, on the writer's thread. None may block or raise."""

    def submit(self, work: Work[T], done: Callable[[T, Exception | None], None], *, flush: bool) -> None:
        """Queue `work` behind every earlier write. `done` runs on any thread, after the commit."""
        self._writer.submit(Job(work, done, flush))

    def insist(self, work: Work[object], then: Callable[[], None]) -> None:
        """`submit`, for what must not be lost: while the database fails, `work` is kept and tried again."""

        def done(_: object, error: Exception | None) -> None:
            if isinstance(error, DatabaseFailed) and self.database.shared:
                self.owed.append(job)
            else:
                then()

        self._writer.submit(job := Job(work, done))

    async def write(self, work: Work[T], *, flush: bool = True) -> T:
        """Run `work` after every earlier write, and return once it is committed: with `flush`, to the disk."""
        loop = asyncio.get_running_loop()
        committed: asyncio.Future[T] = loop.create_future()
        self.submit(work, from_any_thread(loop, partial(resolve, committed)), flush=flush)
        return await committed

    def write_now(self, work: Work[T]) -> T:
        """`write`, for a thread that may block."""
        committed: Future[T] = Future()
        self.submit(work, partial(resolve, committed), flush=True)
        return committed.result()

    async def read(self, work: Work[T]) -> T:
        if not self.database.shared:
            return await self.write(work)
        return await asyncio.get_running_loop().run_in_executor(self._readers, self.read_now, work)

    def read_now(self, work: Work[T]) -> T:
        """`read`, for a thread that may block."""
        if not self.database.shared:  # its one connection is the writer's
            return self.write_now(work)
        try:
            with self.database.engine.connect() as connection:
                return work(connection)
        except (sa.exc.SQLAlchemyError, self.database.engine.dialect.loaded_dbapi.Error) as error:
            raise self.database.failure("read", error) from error

    def _tick(self) -> list[Job]:
        return self._retries() + self._upkeep()

    def _retries(self) -> list[Job]:
        if not self.owed or time.monotonic() - self._retried < RETRY_SECONDS:
            return []
        jobs, self.owed, self._retried = self.owed, [], time.monotonic()
        return jobs

    def _upkeep(self) -> list[Job]:
        """Renew leases, and look for mail from other processes. A failure is left for the next append to meet."""
        if not (held := self.held.copy()):
            return []
        with suppress(Exception):
            for no in self.read_now(self.queries.with_mail):
                if no in held:
                    held[no]()
        if time.monotonic() - self._renewed < self._lease_seconds / 4:
            return []
        self._renewed = time.monotonic()
        with suppress(Exception):
            self.database.show_life()
        return [Job(lambda db: self.changes.renew(db, list(held), self._lease_seconds), _ignore, flush=False)]

    def give_up(self, no: int) -> None:
        """Let a lease lapse now, so that another worker need not wait for it."""
        self.submit(lambda db: self.changes.renew(db, [no], 0), _ignore, flush=False)

    def retain(self) -> None:
        """Keep the store open, and this worker known to be alive, until one more `close`."""
        with self._counting:
            self._users += 1

    def close(self) -> None:
        with self._counting:
            self._users -= 1
            if self._users:
                return
        self._readers.shutdown(wait=False)
        self._writer.close()


def _ignore(result: object, error: Exception | None) -> None:
    """A `done` for work whose failure the lease's lapse makes good."""
