"""A fork's other instructions, or other model."""

from typing import Any

from pilothouse.agents.thread import OPENING
from pilothouse.kernel.calls import Next
from pilothouse.kernel.record import ancestors, parent_of, path_of
from pilothouse.kernel.scope import Scope
from pilothouse.models import Model, ModelCall


class Edited:
    """Middleware that changes the model calls of the one agent in `scope`."""

    depth = -200  # so that all other middleware sees what will be sent
    only = "model"

    def __init__(self, scope: Scope, model: Model, edits: dict[str, str]) -> None:
        self._path = scope.path
        self._model = model.switched(edits["model"]) if "model" in edits else model
        self._instructions = edits.get("instructions")

    async def __call__(self, call: ModelCall, next: Next) -> Any:
        if parent_of(call.scope.path) == self._path:
            call = call.replace(model=self._model, name=self._model.name)
            if self._instructions is not None:
                call = call.replace(request=call.request.replace(instructions=self._instructions))
        return await next(call)


def apply_edits(scope: Scope, name: str, model: Model) -> None:
    """They are for the agent that they name; else the one in which the fork began; else those that the user hears."""
    if (forked := scope.record.forked) and forked.edits:
        around = (*ancestors(forked.point), "")
        began_in = next((path for path in around if path_of(path, OPENING, 0) in scope.record.finished), None)
        meant = scope.speaks if began_in is None or not forked.point else scope.path == began_in
        if name == forked.edits["of"] if "of" in forked.edits else meant:
            scope.use(Edited(scope, model, forked.edits))
