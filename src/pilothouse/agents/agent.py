"""`Agent`: a model, its instructions and its tools."""

from collections.abc import Iterable, Iterator
from typing import Any

from pilothouse.agents.edits import apply_edits
from pilothouse.agents.flow import Budgets, Flow
from pilothouse.agents.memory.compaction import compact_by_default
from pilothouse.agents.output import Output
from pilothouse.agents.react import react
from pilothouse.agents.thread import Thread, open_thread
from pilothouse.agents.toolbox import Toolbox, ToolSource
from pilothouse.kernel.calls import Middleware
from pilothouse.kernel.scope import Scope
from pilothouse.kernel.values import clean
from pilothouse.models import Model
from pilothouse.oversight.loops import LOOP_DEPTH, guard_loops
from pilothouse.tools import Tool, Toolset


class Agent(Flow):
    """Thinks, calls tools and answers, within its budget. Its `name` is how a stored run finds it again.

    `tools` are `Tool`s, plain functions or toolsets. `middleware` goes around every model and tool call, the first
    outermost, also in sub-agents. With an `output` type, the answer is a validated value of that type.
    """

    def __init__(
        self,
        name: str,
        *,
        model: Model | str,
        instructions: str = "",
        tools: Iterable[ToolSource] | Toolset = (),
        budget: Budgets = None,
        middleware: Iterable[Middleware] = (),
        output: Any = None,
    ) -> None:
        super().__init__(name, budget, middleware)
        self.model = Model.of(model)
        self.instructions = clean(instructions)
        self.tools = Toolbox(name, tools)
        self.output = None if output is str else output
        self.format = Output(self.output)
        self.read_output = self.format.read_stored

    def __repr__(self) -> str:
        return f"Agent({self.name!r}, model={self.model.name!r})"

    def parts(self) -> Iterable[Any]:
        return self.model, *self.tools.agents

    def all_tools(self) -> Iterator[Tool]:
        yield from self.tools
        yield from super().all_tools()

    async def work(self, scope: Scope, prompt: Any) -> Any:
        return await react(self, scope, await self.open(scope, prompt))

    async def open(self, scope: Scope, prompt: Any) -> Thread:
        """Begin a thread in `scope`, for `think` and `act` to go on with."""
        filtered = any(LOOP_DEPTH < getattr(one, "depth", 0) <= 0 for one in scope.middleware)
        scope.use(guard_loops)
        compact_by_default(scope)
        for toolset in self.tools.lineup.toolsets:
            if join := getattr(toolset, "join", None):
                join(scope)
        apply_edits(scope, self.name, self.model)
        return await open_thread(scope, prompt, filtered=filtered)
