"""One execution of a step's function, in a task or a thread, which may outlast our waiting for it."""

import asyncio
import contextvars
import inspect
import sys
import threading
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from pilothouse.kernel.facts import Finished
from pilothouse.kernel.failures import failure_of
from pilothouse.kernel.threads import Thread
from pilothouse.kernel.values import encode
from pilothouse.loops import from_any_thread, resolve

# A function that never waits then costs no trip round the event loop.
_EAGERLY: dict[str, Any] = {"eager_start": True} if sys.version_info >= (3, 12) else {}
_PLAIN = frozenset({dict, list, str, int, type(None)})  # spared the slow checks against abstract classes

Late = Callable[[Finished | None], None]
"""Takes the outcome of an abandoned effort, on any thread. None: it was cancelled, and has none."""


class Effort:
    def __init__(self, function: Callable[[], Any], wrap: Callable[[Any], Any]) -> None:
        self._function = function
        self._wrap = wrap
        self._loop = asyncio.get_running_loop()
        self._wake: Callable[[], None] | None = None  # only once someone has to wait
        self._lock = threading.Lock()
        self._over = False
        self._late: Late | None = None
        self._cancel: Callable[[], object] | None = None
        self.outcome: Finished | None = None

    def start(self, thread: Thread | None) -> None:
        if thread is None:
            task = asyncio.Task(self._in_task(), loop=self._loop, **_EAGERLY)
            if not task.done():
                task.add_done_callback(lambda _: None if self._over else self._end(None))
                self._cancel = task.cancel
        else:
            context = contextvars.copy_context()
            thread(lambda: context.run(self._in_thread))

    async def _in_task(self) -> None:
        try:
            self._succeed(await awaited(self._function()))
        except (KeyboardInterrupt, GeneratorExit):
            raise
        except BaseException as error:
            self._end(None if is_cancellation(error) else Finished(error=failure_of(error)))

    def _in_thread(self) -> None:
        try:
            value = self._function()
            if inspect.isawaitable(value):  # such as a lambda around an async function
                pending = asyncio.run_coroutine_threadsafe(awaited(value), self._loop)
                self._cancel = pending.cancel
                value = pending.result()
            self._succeed(value)
        except BaseException as error:
            self._end(None if self._cancel is _cancelled else Finished(error=failure_of(error)))

    def _succeed(self, value: Any) -> None:
        lazy = type(value) not in _PLAIN and isinstance(value, Iterator)
        self._end(Finished(encode(self._wrap(list(value) if lazy else value))))

    def _end(self, outcome: Finished | None) -> None:
        with self._lock:
            self.outcome, self._over, late, wake = outcome, True, self._late, self._wake
        if late:
            late(outcome)
        elif wake:
            wake()

    async def wait(self, timeout: float | None) -> Finished | None:
        """The outcome, or None if there is none after `timeout` seconds."""
        with self._lock:
            if self._over:
                return self.outcome
            woken: asyncio.Future[None] = self._loop.create_future()
            self._wake = from_any_thread(self._loop, partial(resolve, woken, None))
        timer = None if timeout is None else self._loop.call_later(timeout, resolve, woken, None)
        try:
            await woken
        finally:
            if timer:
                timer.cancel()
        return self.outcome

    def cancel(self) -> None:
        """Interrupt a coroutine. Nothing can interrupt a thread."""
        if cancel := self._cancel:
            self._cancel = _cancelled
            cancel()

    def abandon(self, late: Late) -> None:
        """Leave it running, and have `late` take its outcome."""
        with self._lock:
            self._late, over = late, self._over
        if over:
            late(self.outcome)


def _cancelled() -> None:
    pass


async def awaited(value: Any) -> Any:
    """A forgotten `await` must not make work that never ran look like a result."""
    while type(value) not in _PLAIN and inspect.isawaitable(value):
        value = await value
    return value


def is_cancellation(error: BaseException) -> bool:
    """Whether this task was told to stop, as opposed to its code raising something of its own."""
    task = asyncio.current_task()
    return isinstance(error, asyncio.CancelledError) and task is not None and task.cancelling() > 0
