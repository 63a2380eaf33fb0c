"""Scopes that run side by side."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from pilothouse.errors import UsageError

if TYPE_CHECKING:
    from pilothouse.kernel.scope import Scope

S = TypeVar("S", bound="Scope")
T = TypeVar("T")


async def run_branches(branches: Sequence[tuple[S, Callable[[S], Awaitable[T]]]], limit: int | None) -> list[T]:
    """Enter each scope with its function. The scopes were claimed beforehand, so timing cannot change a path.

    No failure cancels a sibling. That spares started writes, and makes the outcome the same on every replay.
    """
    if limit is not None and limit < 1:
        raise UsageError(f"limit must be at least 1, not {limit}.")
    if len(branches) <= 1:
        return [await scope.enter(function) for scope, function in branches]
    execution = branches[0][0].execution
    results: list[Any] = [None] * len(branches)
    errors: dict[int, Exception] = {}
    queue = iter(enumerate(branches))
    lanes = min(len(branches), limit or len(branches))

    async def lane() -> None:
        nonlocal lanes
        try:
            for index, (scope, function) in queue:
                try:
                    results[index] = await scope.enter(function)
                except Exception as error:
                    errors[index] = error
        finally:
            lanes -= 1
            if lanes:  # the last lane hands its place back to the parent
                execution.retire()

    execution.active += lanes - 1
    try:
        ends = await asyncio.gather(*(lane() for _ in range(lanes)), return_exceptions=True)
    finally:
        execution.active -= max(lanes - 1, 0)  # lanes that were cancelled before they began have not retired
    for end in ends:
        if isinstance(end, BaseException):
            raise end
    if errors:
        raise errors[min(errors)]
    return results
