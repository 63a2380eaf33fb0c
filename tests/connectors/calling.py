"""Calls of built-in tools, made through a real run."""

from pilothouse import Agent
from pilothouse.testing import ScriptedModel, call
from pilothouse.tools import ToolCall


class Attempt:
    """One scripted call. `result` is what it came to, and `waits` the approvals that it asked for."""

    def __init__(self, runtime, tools, use, **who):
        self.runtime, self.who, self.waits, self.result = runtime, who, [], None
        self.model = ScriptedModel(use, "Done.", unknown_tools=True)
        self.agent = Agent(f"agent_{id(self)}", model=self.model, tools=[tools], middleware=[self._watch])

    async def _watch(self, made, next):
        answer = await next(made)
        self.result = answer if isinstance(made, ToolCall) else self.result
        return answer

    @property
    def told(self):
        """The message that the model was given."""
        return self.model.requests[1].messages[-1]

    async def start(self):
        self.run = await self.runtime.run(self.agent, "Go", **self.who)
        self.waits = self.run.waits
        return self

    async def approve(self):
        while self.run.waits:
            self.run = await self.runtime.decide(self.run.waits[0].id, "approve", by="reviewer")
        assert self.run.output == "Done."
        return self.result


def caller(runtime, tools, **who):
    """`await use(tool, **arguments)` gives the `ToolResult`, approving whatever asks."""

    async def use(tool, /, **arguments):
        return await (await Attempt(runtime, tools, call(tool, **arguments), **who).start()).approve()

    return use
