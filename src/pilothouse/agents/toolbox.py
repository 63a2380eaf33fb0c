"""An agent's tools, and the step from a model's words to a call of one."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any

from pilothouse.agents.oversize import reader
from pilothouse.agents.thread import Thread
from pilothouse.errors import UsageError, suggest
from pilothouse.kernel.calls import Frame
from pilothouse.kernel.scope import Scope
from pilothouse.models import Offer, Reply, ToolUse
from pilothouse.tools import Tool, ToolCall, ToolResult, tool
from pilothouse.tools.arguments import BadArguments, parse
from pilothouse.tools.call import bad_arguments
from pilothouse.tools.result import READ_RESULT

ToolSource = Tool | Callable[..., Any]

_CUT = "Your reply was cut off at the token limit, so this call may be incomplete."


@tool(effect="read")
async def ask_user(scope: Scope, question: str) -> str:
    """Ask the user for something that you need, and wait for the answer."""
    return await scope.ask(question)


class Toolbox:
    def __init__(self, agent: str, tools: Iterable[ToolSource]) -> None:
        self._tools: dict[str, Tool] = {}
        for given in tools:
            made = given if isinstance(given, Tool) else tool(given)
            if made.name in self._tools or made.name == READ_RESULT:
                raise UsageError(f'Agent "{agent}" already has a tool called "{made.name}". Rename one with name=.')
            self._tools[made.name] = made
        self.agents = [made for made in self if made.agent]
        self._offer = Offer(made.spec for made in self)

    def __iter__(self) -> Iterator[Tool]:
        return iter(self._tools.values())

    def __len__(self) -> int:
        return len(self._tools)

    @cached_property
    def _offer_with_reader(self) -> Offer:
        return Offer([*self._offer, reader({}).spec])

    def offer(self, thread: Thread) -> Offer:
        """The same list on every turn, which keeps a provider's prompt cache, until a result has been cut."""
        return self._offer_with_reader if thread.cut else self._offer

    def prepare(self, frame: Frame, use: ToolUse, reply: Reply, thread: Thread) -> ToolCall:
        found = reader(thread.cut) if use.name == READ_RESULT else self._tools.get(use.name)
        try:
            if reply.finish != "complete" and use is reply.message.calls[-1]:
                raise BadArguments(_CUT)
            arguments, answer = parse(use.arguments), None
        except BadArguments as error:
            arguments, answer = {"unread": use.arguments[:1000]}, bad_arguments(error)
        if found is None:
            answer = ToolResult(
                "invalid", None, f'There is no tool called "{use.name:.80}".', suggest(use.name, self._tools)
            )
        return ToolCall(scope=frame, name=use.name, tool=found, arguments=arguments, answer=answer)
