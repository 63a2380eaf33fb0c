"""Decisions are recorded, so that a resumed run goes the same way even if the code that made them would not."""

import inspect
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from pilothouse.agents.parts import takes_scope
from pilothouse.kernel.calls import Frame
from pilothouse.kernel.effort import awaited
from pilothouse.kernel.record import path_of
from pilothouse.kernel.runnable import is_async, name_of
from pilothouse.kernel.scope import Scope
from pilothouse.kernel.values import decode

T = TypeVar("T")

OUTCOME = "outcome"


async def decided(scope: Scope, name: str, decide: Callable[[Scope], Awaitable[T]], kind: Any) -> T:
    """What `decide` gave, as a `kind`, when the run first came this way. It works unheard, in a scope of its own."""
    with scope:
        frame = Frame(scope, name)
        frame.quiet = True
        if (outcome := scope.record.finished.get(path_of(frame.path, OUTCOME, 0))) is None:
            value = await frame.enter(decide)
            return frame.remember(OUTCOME, lambda: value, kind)  # type: ignore[no-any-return]
    return decode(outcome.value, kind)  # type: ignore[no-any-return]


async def consult(scope: Scope, function: Callable[..., Any], read: Callable[[Any], T], *arguments: Any) -> Any:
    """`read(function(*arguments))`, for a user's function that changes nothing; it may come back as plain JSON.

    One that takes a `Scope` first is given it. Any other is a read step, so it may block, and has a timeout.
    """
    if takes_scope(function):
        return read(await function(scope, *arguments))

    async def on_the_loop() -> T:
        return read(await function(*arguments))

    def in_a_thread() -> Any:
        said = function(*arguments)
        return later(said) if inspect.isawaitable(said) else read(said)

    async def later(said: Awaitable[Any]) -> T:
        return read(await awaited(said))

    return await scope.step(on_the_loop if is_async(function) else in_a_thread, effect="read", name=name_of(function))
