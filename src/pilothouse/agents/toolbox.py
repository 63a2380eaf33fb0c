"""An agent's tools: which are offered on a turn, and the step from a model's words to a call of one."""

from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from itertools import count

from pilothouse.agents.narrowing.finder import finder, finder_name
from pilothouse.agents.narrowing.forcing import Insist
from pilothouse.agents.narrowing.policy import Policy, Refusal, grants_in, rulings_in
from pilothouse.agents.narrowing.search import CACHED, ToolSearch
from pilothouse.agents.narrowing.shortlist import shortlist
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
        if not isinstance(tools, ToolSearch):
            tools = ToolSearch(Lineup(f'Agent "{agent}"', tools), embedder=CACHED)
        self.search = tools
        self.lineup = self.search.lineup
        self.agents = [made for made in self.lineup.listing.all.values() if made.agent]
        self._ruled = any(toolset.rules for toolset in self.lineup.toolsets)
        self._policies = lru_cache(maxsize=64)(Policy)
        self._finders = lru_cache(maxsize=64)(lambda policy: finder(self.search, policy.listing, policy.searched))

    def __iter__(self) -> Iterator[Tool]:
        return iter(self.search)

    def __len__(self) -> int:
        return len(self.lineup.listing.on)

    async def close(self) -> None:
        """Release its toolsets' connections and processes. Agents may share a set, so no run or runtime does this."""
        await self.lineup.close()

    async def offer(self, scope: Scope, frame: Frame, thread: Thread) -> Offer:
        """For the model call at `frame`. It changes as little as it can, which keeps a provider's prompt cache."""
        listing, extras = await self.lineup.refresh(scope), (_reader(),) if thread.cut else ()
        if not self._ruled and len(listing.on) <= self.search.above:
            policy = self._policies(listing, (), ())  # `Permissions` narrows it on the way to the model
            return policy.offer((*policy.allowed.values(), *extras))
        policy = await self._policy(scope, listing, thread)
        if forced := policy.forced(thread.messages):
            frame.use(Insist(frame, forced))
        if forced or len(policy.allowed) <= self.search.above:
            return policy.offer((*(policy.allowed[name] for name in forced or policy.allowed), *extras))
        names = [*policy.pinned, *await shortlist(scope, frame, self.search, policy, thread.messages)]
        tools = (policy.allowed[name] for name in dict.fromkeys(names) if name in policy.allowed)
        return policy.offer((self._finders(policy), *tools, *extras))

    async def _policy(self, scope: Scope, listing: Listing, thread: Thread) -> Policy:
        toolsets = self.lineup.toolsets
        rulings = await rulings_in(scope, toolsets, listing, thread.messages) if self._ruled else ()
        return self._policies(listing, await grants_in(scope), rulings)

    async def prepare(self, scope: Scope, frame: Frame, use: ToolUse, reply: Reply, thread: Thread) -> ToolCall:
        """Any tool that is allowed may be called, whether it was offered or not."""
        try:
            if reply.finish != "complete" and use is reply.message.calls[-1]:
                raise BadArguments(_CUT)
            arguments, answer = parse(use.arguments), None
        except BadArguments as error:
            arguments, answer = {"unread": use.arguments[:1000]}, bad_arguments(error)
        listing = await self._listing_for(frame, use.name)
        found = reader(thread.cut) if use.name == READ_RESULT else listing.get(use.name)
        if found is None:
            policy = await self._policy(scope, listing, thread)
            if use.name == finder_name(listing) and (frame.begun or len(listing.on) > self.search.above):
                found = self._finders(policy)
            else:
                answer = self._unknown(use.name, policy)
        elif self._ruled and use.name != READ_RESULT:
            _apply_rules(await self._policy(scope, listing, thread), found, frame, thread)
        return ToolCall(scope=frame, name=use.name, tool=found, arguments=arguments, answer=answer)

    def _unknown(self, name: str, policy: Policy) -> ToolResult:
        down = ", ".join(toolset.name for toolset in self.lineup.down)
        hint = f"The tools of {down} are unavailable at the moment." if down else suggest(name, policy.allowed)
        return ToolResult("invalid", None, f'There is no tool called "{name:.80}".', hint)

    async def _listing_for(self, frame: Frame, name: str) -> Listing:
        """A call that was under way before a restart waits, on timers, for as long as its toolset is down."""
        if not (self.lineup.toolsets and (frame.begun or frame.asked_approval)):
            return await self.lineup.refresh(frame)
        for opened in recorded(frame.record, frame.path):
            await frame.execution.wait(opened.path, opened)
        for tries in count():
            if path_of(frame.path, "timer", tries) not in frame.record.decided:
                listing = await self.lineup.refresh(frame, insist=True)
                known = listing.get(name) or name in (READ_RESULT, finder_name(listing))
                if known or not self.lineup.down or rejection_of(frame):
                    break
            await frame.sleep(min(2**tries, LONGEST_PAUSE))
        return listing


def _apply_rules(policy: Policy, called: Tool, frame: Frame, thread: Thread) -> None:
    if frame.begun:
        return
    if rule := policy.ruling("forbid", called):
        frame.use(Refusal(frame, f'"{called.name}" may not be used now.', rule.reason))
    elif not frame.asked_approval and (forced := policy.forced(thread.messages)) and called.name not in forced:
        frame.use(Refusal(frame, f'"{called.name}" may not be used yet.', f"Call {' or '.join(forced)} first."))


@cache
def _reader() -> Tool:
    return reader({})
