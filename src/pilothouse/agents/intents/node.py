"""Intents as a graph's node."""

from pilothouse.agents.graph.node import INPUT, Fields, Node, Reading, Update, Visit
from pilothouse.agents.intents.recognition import Examples, as_intents, recognise
from pilothouse.agents.parts import as_text
from pilothouse.kernel.scope import Scope


class MatchIntent(Node):
    """Writes the name of the intent of `input` to `output`, or "" when unsure, for a `Switch` to follow."""

    kind = "intent"

    def __init__(self, intents: Examples, *, input: Fields = INPUT, output: str = "intent") -> None:
        self.intents, self._input, self._output = as_intents(intents), Reading(input), output
        self.fields = [*self._input.fields, output]

    async def run(self, scope: Scope, visit: Visit) -> Update:
        match = await recognise(self.intents, scope, as_text(self._input.of(visit)))
        return {self._output: match.name if match else ""}
