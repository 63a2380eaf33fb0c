"""A flow's parts work unheard. Only its answer reaches whoever streams the run, through `Stage.deliver`."""

from typing import Any

from pilothouse.agents.parts import input_for
from pilothouse.kernel.runnable import Runnable, entry_point, name_of
from pilothouse.kernel.scope import Scope


async def quietly(scope: Scope, runnable: Runnable, value: Any, *, name: str | None = None) -> Any:
    """`scope.run`, with the input in a form that `runnable` takes, and with none of its text streamed."""

    async def unheard(inner: Scope) -> Any:
        inner.quiet = True
        return await entry_point(runnable)(inner, input_for(runnable, value))

    return await scope.run(unheard, name=name or name_of(runnable))
