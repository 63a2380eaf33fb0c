"""A process in a cluster. To drive a run is to tell Temporal of it, and follow it until it ends or waits."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from contextvars import Context
from functools import partial

import sqlalchemy as sa
from temporalio.client import Client

from pilothouse.cluster.blockers import cut_off_blockers
from pilothouse.cluster.live import Audience, Microphone, Speaker
from pilothouse.cluster.notices import Changed, Missed, Moved, Notice, Notices, Said, Watched
from pilothouse.cluster.troubles import Troubles
from pilothouse.cluster.waking import Waker
from pilothouse.kernel.execution import Execution
from pilothouse.kernel.roster import Roster
from pilothouse.kernel.run import Run
from pilothouse.kernel.timers import Timers
from pilothouse.kernel.watching import Watcher
from pilothouse.kernel.worker import Claim, RolesOf, Worker
from pilothouse.loops import from_any_thread
from pilothouse.storage.rows import ENDED, PARKED, Entry, Lease
from pilothouse.storage.schema import runs
from pilothouse.storage.store import Store

CHORE_SECONDS = 1.0

Prelude = Callable[[Execution], Awaitable[None]]


class Member(Worker):
    def __init__(self, store: Store, roster: Roster, roles_of: RolesOf, client: Client, queue: str) -> None:
        super().__init__(store, roster, roles_of)
        store.changes.leases_new_runs = False
        self.timers = _OwnTimers(self, self._executions)
        self.client = client
        self.queue = queue
        self.troubles = Troubles()
        self.waker = Waker(store, client, queue, self.troubles)
        self.on_change: list[Callable[[], None]] = []
        """Called when the configuration, a key or the like may have changed."""
        self._notices = Notices(store, queue, self._hear)
        self._audience = Audience()
        self._speakers: dict[int, dict[Watcher, Speaker]] = {}
        self._known: dict[int, int] = {}  # how far each followed run is known to have come
        self._polled: dict[int, int] = {}  # and how far the last poll found it
        self._preludes: dict[int, Prelude] = {}
        self._chores: list[asyncio.Task[None]] = []

    async def open(self) -> None:
        self.store.subscribers.append(from_any_thread(asyncio.get_running_loop(), self._committed))
        notices, unblock = self._notices, partial(self.store.read, cut_off_blockers)
        chores = (notices.listen, notices.send, self._catch_up, self.waker.note, self.waker.sweep, unblock)
        self._chores = [asyncio.create_task(self._repeat(chore), context=Context()) for chore in chores]
        with suppress(TimeoutError):
            await asyncio.wait_for(notices.listening.wait(), 5)

    async def _repeat(self, chore: Callable[[], Awaitable[object]]) -> None:
        while True:
            with self.troubles.logged():
                await chore()
            await asyncio.sleep(CHORE_SECONDS)

    async def close(self) -> None:
        self._closing = True
        for news in self._stirred.values():
            news.set()
        await self._notices.flush()
        for chore in self._chores:
            chore.cancel()
        await asyncio.wait(self._chores)
        await super().close()

    # Following a run

    async def _advance(self, no: int, fresh: Claim | None, *, parked_too: bool) -> Run:
        news, told = self._stirred[no], 0
        try:
            while True:
                news.clear()
                row = await self.store.read(partial(self.store.queries.run, no=no))
                self._moved(no, row.seq)
                resuming = parked_too and row.status in PARKED and told in (0, row.seq)
                if row.status in ENDED or (row.status in PARKED and not resuming):
                    return await self.view(no)
                if not row.attended and row.seq != told:
                    if no in self._speakers:  # its worker must know before it asks the model
                        await self._notices.flush()
                    told = row.seq
                    await (self.waker.tell(no, told, resume=True) if resuming else self.waker.try_to_tell(no, told))
                parked_too = resuming
                if self._closing:
                    return await self.view(no)
                await news.wait()
        finally:
            self._known.pop(no, None)

    def _moved(self, no: int, seq: int) -> None:
        if no in self._stirred:
            self._known[no] = max(seq, self._known.get(no, 0))
        for speaker in self._speakers.get(no, {}).values():
            speaker.moved(seq)

    async def _catch_up(self) -> None:
        """One query finds what notices did not bring. It is acted on a round later, as they may be on their way."""
        self._audience.thin()
        if self._speakers:
            self._notices.post(Watched(list(self._speakers)))
        for no, seq in self._polled.items():
            if no in self._stirred and seq > self._known.get(no, 0):
                self._stirred[no].set()
        followed = sa.select(runs.c.no, runs.c.seq).where(runs.c.no.in_(list(self._stirred)))
        self._polled = await self.store.read(lambda db: dict(db.execute(followed).all())) if self._stirred else {}

    def watch(self, no: int, watcher: Watcher) -> None:
        self._speakers.setdefault(no, {})[watcher] = Speaker(watcher)
        self._notices.post(Watched([no]))

    def unwatch(self, no: int, watcher: Watcher) -> None:
        del self._speakers[no][watcher]
        if not self._speakers[no]:
            del self._speakers[no]

    async def more(self, no: int, watcher: Watcher, driver: asyncio.Task[Run]) -> bool:
        speaker = self._speakers[no][watcher]
        while not watcher.queue:
            finished, known = driver.done(), speaker.known
            if finished or known > speaker.seen:
                entries = await self.store.read(partial(self.store.queries.entries, no=no, after=speaker.seen))
                speaker.read(entry for entry in entries if finished or entry.seq <= known)
                if finished:
                    return bool(watcher.queue)
                if not entries:  # the database has lost events that it had taken
                    speaker.known = speaker.seen
            else:
                await watcher.woken()
        return True

    # Notices

    def _hear(self, notice: Notice) -> None:
        match notice:
            case Said(no):
                for speaker in self._speakers.get(no, {}).values():
                    speaker.hear(notice)
            case Moved(no, seq, released):
                self._moved(no, seq)
                if released and no in self._stirred:
                    self._stirred[no].set()
            case Watched(watched):
                self._audience.add(watched)
                for no in self._executions.keys() & watched:
                    self._amplify(self._executions[no])
            case Changed():
                for tell in self.on_change:
                    tell()
            case Missed():
                self._hear(Changed())
                for speakers in self._speakers.values():
                    for speaker in speakers.values():
                        speaker.interrupt()

    def _committed(self, commit: list[tuple[int, list[Entry]]]) -> None:
        for no, entries in commit:
            if (released := entries[-1].kind == "released") or no in self._audience:
                self._notices.post(Moved(no, entries[-1].seq, released))

    def _amplify(self, execution: Execution) -> None:
        if execution.no in self._audience and not execution.watchers:
            execution.watchers.append(Microphone(execution, self._notices.post))

    # Executing a run, for the `Executor`

    async def execute(self, lease: Lease, prelude: Prelude) -> Run:
        """`prelude` comes before the run's own code, and may abort."""
        self._preludes[lease.no] = prelude
        try:
            return await self._execute(lease, None, {})
        finally:
            del self._preludes[lease.no]

    @property
    def executions(self) -> Mapping[int, Execution]:
        return self._executions

    async def _call(self, execution: Execution) -> object:
        self._amplify(execution)
        await self._preludes[execution.no](execution)
        return await super()._call(execution)


class _OwnTimers(Timers):
    """Only for runs that are executing here, in a branch beside the one that waits. Temporal keeps all others."""

    def __init__(self, worker: Worker, executions: Mapping[int, Execution]) -> None:
        super().__init__(worker)
        self._executions = executions

    async def expire_due(self) -> None:
        for execution in list(self._executions.values()):
            for path, opened in list(execution.record.open.items()):
                if opened.due is not None and opened.due <= time.time():
                    await self.expire(execution.no, execution.record.wait_id(path), opened)
                elif opened.due is not None:
                    self.set(opened.due)
