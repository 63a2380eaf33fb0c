"""Intents as a council's controller."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from pilothouse.agents.council.controllers import Controller, Progress, Rules, Task, as_controller
from pilothouse.agents.intents.recognition import Examples, as_intents, recognise
from pilothouse.kernel.scope import Scope


class ByIntent(Controller):
    """Gives the goal to the skill that has the name of its intent.

    If there is none, or its result is not good, `otherwise` takes over: a skill's name, or another controller.
    """

    def __init__(self, intents: Examples, *, otherwise: str | Controller | Callable[..., Any] | None = None) -> None:
        self.intents = as_intents(intents)
        if otherwise is None or isinstance(otherwise, str):
            otherwise = Rules({}, otherwise=otherwise or ())
        self._otherwise = as_controller(otherwise)

    def names(self) -> Iterable[str]:
        return *self.intents.names, *self._otherwise.names()

    def parts(self) -> Iterable[Any]:
        return self._otherwise.parts()

    async def decide(self, scope: Scope, progress: Progress) -> Sequence[Task]:
        if len(progress.rounds) <= 1 and (match := await recognise(self.intents, scope, progress.text)):
            if not progress.rounds:
                return [Task(match.name)]
            if progress.settled:
                return []
        return await self._otherwise.decide(scope, progress)
