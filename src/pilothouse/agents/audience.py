"""Who hears what. A flow's parts work unheard, and only its answer reaches whoever streams the run."""

from typing import Any

from pilothouse.agents.parts import input_for
from pilothouse.kernel.runnable import Runnable, entry_point, name_of
from pilothouse.kernel.scope import Scope

SAID = "(said)"


async def quietly(scope: Scope, runnable: Runnable, value: Any, *, name: str | None = None) -> Any:
    """`scope.run`, with the input in a form that `runnable` takes, and with none of its text streamed."""

    async def unheard(inner: Scope) -> Any:
        inner.quiet = True
        return await entry_point(runnable)(inner, input_for(runnable, value))

    return await scope.run(unheard, name=name or name_of(runnable))


def announce(scope: Scope, answer: Any) -> Any:
    """Stream an answer that was made unheard, if it is text, and return it. A resumed run does not say it again."""
    if isinstance(answer, str) and not scope.quiet:
        scope.remember(SAID, lambda: scope.emit("text", answer))
    return answer
