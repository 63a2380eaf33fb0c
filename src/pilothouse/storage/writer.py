"""One thread writes. Whatever is waiting when it gets to work shares one commit."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any

import sqlalchemy as sa
from msgspec import Struct

from pilothouse.errors import PilothouseError
from pilothouse.storage.database import Database
from pilothouse.storage.rows import Entry, Seal

TICK_SECONDS = 0.1
LARGEST_GROUP = 256
ADDED = "added"
"""The key in a connection's `info` under which jobs list the events that they add."""
UNSEALED = "unsealed"
"""The key under which they list what is to be sealed just before the commit."""


class Job(Struct):
    """`work` may run twice, so it changes nothing but the database. `done` gets its result or its error."""

    work: Callable[[sa.Connection], Any]
    done: Callable[[Any, Exception | None], None]
    flush: bool = True


class Writer:
    """Runs jobs in order, and `tick` ten times a second. An in-memory database needs no thread, and gets none."""

    def __init__(
        self, database: Database, tick: Callable[[], list[Job]], seal: Callable[[sa.Connection, list[Seal]], None]
    ) -> None:
        self._seal = seal
        self._database = database
        self._tick = tick
        self.subscribers: list[Callable[[list[tuple[int, list[Entry]]]], object]] = []
        self._jobs: SimpleQueue[Job | None] = SimpleQueue()
        self._connection: sa.Connection | None = None
        self._turn = threading.RLock()
        self._thread = threading.Thread(target=self._serve, name="pilothouse-writer", daemon=True)
        if database.shared:
            self._thread.start()

    def submit(self, job: Job) -> None:
        if self._database.shared:
            self._jobs.put(job)
        else:
            with self._turn:
                self._commit([job])

    def close(self) -> None:
        """Finish the jobs already submitted, then let go of the database."""
        self._jobs.put(None)
        if not self._database.shared:
            self._release()
        elif threading.current_thread() is not self._thread:
            self._thread.join()

    def _serve(self) -> None:
        next_tick, closing = 0.0, False
        while not closing:
            try:
                taken = [self._jobs.get(timeout=TICK_SECONDS), *(self._jobs.get() for _ in range(self._jobs.qsize()))]
            except Empty:
                taken = []
            jobs = [job for job in taken if job]
            closing = len(jobs) < len(taken)
            if time.monotonic() >= next_tick:
                next_tick = time.monotonic() + TICK_SECONDS
                jobs += self._tick()
            for first in range(0, len(jobs), LARGEST_GROUP):
                self._commit(jobs[first : first + LARGEST_GROUP])
        self._release()

    def _commit(self, jobs: list[Job], *, reconnect: bool = True) -> None:
        began = worked = False
        try:
            connection = self._connection = self._connection or self._database.connect_writer()
            self._database.begin_write(connection, flush=any(job.flush for job in jobs))
            began, connection.info[ADDED], connection.info[UNSEALED] = True, [], []
            results = [job.work(connection) for job in jobs]
            if unsealed := connection.info[UNSEALED]:
                self._seal(connection, unsealed)
            worked = True
            connection.commit()
        except Exception as error:
            if self._roll_back_or_drop() and reconnect and began and not worked:
                self._commit(jobs, reconnect=False)
            elif began and not worked and len(jobs) > 1:  # one refused job must not fail its group
                for job in jobs:
                    self._commit([job])
            elif _is_deadlock(error):  # another process's group took the same locks in another order
                self._commit(jobs)
            else:
                failure = error if isinstance(error, PilothouseError) else self._database.failure("write", error)
                for job in jobs:
                    job.done(None, failure)
        else:
            for subscriber in self.subscribers if connection.info[ADDED] else ():
                subscriber(connection.info[ADDED])
            for job, result in zip(jobs, results, strict=True):
                job.done(result, None)

    def _roll_back_or_drop(self) -> bool:
        """True if the connection is gone."""
        if self._connection is not None and not self._connection.invalidated:
            with suppress(sa.exc.SQLAlchemyError):
                self._connection.rollback()
                return False
        self._connection = None
        return True

    def _release(self) -> None:
        if self._connection is not None:
            with suppress(sa.exc.SQLAlchemyError):
                self._connection.close()
        self._database.close()


def _is_deadlock(error: Exception) -> bool:
    return getattr(getattr(error, "orig", error), "sqlstate", None) == "40P01"
