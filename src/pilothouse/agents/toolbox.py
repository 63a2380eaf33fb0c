"""An agent's tools, and the step from a model's words to a call of one."""

from collections.abc import Iterable, Iterator
from itertools import count

from pilothouse.agents.oversize import reader
from pilothouse.agents.thread import Thread
from pilothouse.errors import suggest
from pilothouse.kernel.approvals import recorded
from pilothouse.kernel.calls import Frame
from pilothouse.kernel.record import path_of
from pilothouse.kernel.scope import Scope
from pilothouse.models import Offer, Reply, ToolUse
from pilothouse.tools import Tool, ToolCall, ToolResult, Toolset, tool
from pilothouse.tools.arguments import BadArguments, parse
from pilothouse.tools.call import bad_arguments
from pilothouse.tools.gate import rejection_of
from pilothouse.tools.lineup import Lineup, Listing, ToolSource
from pilothouse.tools.result import READ_RESULT

__all__ = ["ToolSource", "Toolbox", "ask_user"]

LONGEST_PAUSE = 300
_CUT = "Your reply was cut off at the token limit, so this call may be incomplete."


@tool(effect="read", pinned=True)
async def ask_user(scope: Scope, question: str) -> str:
    """Ask the user for something that you need, and wait for the answer."""
    return await scope.ask(question)


class Toolbox:
    def __init__(self, agent: str, tools: Iterable[ToolSource] | Toolset) -> None:
        self.lineup = Lineup(f'Agent "{agent}"', tools)
        self.agents = [made for made in self.lineup.listing.all.values() if made.agent]
        self._offers: tuple[Listing, Offer, Offer] | None = None

    def __iter__(self) -> Iterator[Tool]:
        return iter(self.lineup.listing.on)

    def __len__(self) -> int:
        return len(self.lineup.listing.on)

    async def offer(self, scope: Scope, thread: Thread) -> Offer:
        """The same list on every turn, which keeps a provider's prompt cache, until a result has been cut."""
        listing = await self.lineup.refresh(scope)
        if self._offers is None or self._offers[0] is not listing:
            specs = [one.spec for one in listing.on]
            self._offers = listing, Offer(specs), Offer([*specs, reader({}).spec])
        return self._offers[2 if thread.cut else 1]

    async def prepare(self, frame: Frame, use: ToolUse, reply: Reply, thread: Thread) -> ToolCall:
        found = reader(thread.cut) if use.name == READ_RESULT else await self._find(frame, use.name)
        try:
            if reply.finish != "complete" and use is reply.message.calls[-1]:
                raise BadArguments(_CUT)
            arguments, answer = parse(use.arguments), None
        except BadArguments as error:
            arguments, answer = {"unread": use.arguments[:1000]}, bad_arguments(error)
        if found is None:
            hint = suggest(use.name, [one.name for one in self])
            answer = ToolResult("invalid", None, f'There is no tool called "{use.name:.80}".', hint)
        return ToolCall(scope=frame, name=use.name, tool=found, arguments=arguments, answer=answer)

    async def _find(self, frame: Frame, name: str) -> Tool | None:
        """A call that was under way before a restart waits, on timers, for as long as its toolset is down."""
        if not (frame.begun or frame.asked_approval):
            return (await self.lineup.refresh(frame)).get(name)
        for opened in recorded(frame.record, frame.path):
            await frame.execution.wait(opened.path, opened)
        for tries in count():
            if path_of(frame.path, "timer", tries) not in frame.record.decided:
                found = (await self.lineup.refresh(frame, insist=True)).get(name)
                if found or not self.lineup.down or rejection_of(frame):
                    break
            await frame.sleep(min(2**tries, LONGEST_PAUSE))
        return found
