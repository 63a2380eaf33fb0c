"""Answers of flows whose parts may speak for themselves."""

from typing import Any

from pilothouse.agents.audience import quietly
from pilothouse.agents.council.stage import Stage
from pilothouse.agents.flow import Flow
from pilothouse.agents.parts import input_for
from pilothouse.kernel.runnable import Runnable
from pilothouse.kernel.scope import Scope


async def in_person(scope: Scope, runnable: Runnable, value: Any) -> Any:
    """Have `runnable` answer the user. A flow takes this scope's place in the conversation, and is streamed."""
    if isinstance(runnable, Flow):
        return await scope.hand_over(runnable, input_for(runnable, value))
    return await delivered(scope, await quietly(scope, runnable, value))


async def delivered(scope: Scope, answer: Any) -> Any:
    """A text that was made unheard passes the masks and guards on answers, and is streamed. Data stays as it is."""
    if scope.quiet or not isinstance(answer, str):
        return answer
    return await scope.run(lambda inner: Stage(inner).deliver(answer), name="(answer)")
