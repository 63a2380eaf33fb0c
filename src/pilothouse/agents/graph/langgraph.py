"""A compiled LangGraph graph as one node. Nothing here imports LangGraph."""

from typing import Any

from pilothouse.agents.graph.node import Fields, Node, Reading, Update, Visit, named, written
from pilothouse.errors import PilothouseError, UsageError
from pilothouse.kernel.facts import Effect
from pilothouse.kernel.scope import Scope
from pilothouse.kernel.steps import DEFAULT_TIMEOUT, Context
from pilothouse.kernel.values import decode, encode


class LangGraph(Node):
    """Invokes `compiled` with the fields in `input`, and copies the fields in `output` from its final state.

    It is one step. What happens inside is not seen, budgeted or guarded, so by default it counts as a write.
    """

    def __init__(
        self,
        compiled: Any,
        *,
        input: Fields,
        output: Fields,
        effect: Effect = "write",
        timeout: float | None = DEFAULT_TIMEOUT,
    ) -> None:
        if not hasattr(compiled, "ainvoke"):
            raise UsageError(f"LangGraph takes the result of builder.compile(), not {compiled!r:.80}.")
        self._compiled, self._input, self._output = compiled, Reading(named(input)), named(output)
        self._options = {"name": "langgraph", "effect": effect, "timeout": timeout}
        self.fields = [*self._input.fields, *self._output]

    async def run(self, scope: Scope, visit: Visit) -> Update:
        return await scope.step(self._invoke, decode(encode(self._input.of(visit))), **self._options)

    async def _invoke(self, context: Context, state: dict[str, Any]) -> Update:
        final = await self._compiled.ainvoke(state, {"configurable": {"thread_id": context.idempotency_key}})
        if "__interrupt__" in final:
            raise PilothouseError("The LangGraph graph interrupted itself. Ask people in a node outside it.")
        return written(self._output, final)
