"""What permissions and rules make of an agent's tools on one turn."""

from collections.abc import Collection, Sequence
from functools import cached_property, lru_cache
from itertools import takewhile
from typing import Any, NamedTuple

from msgspec.structs import replace

from pilothouse.agents.output import MISFIT
from pilothouse.errors import ToolError
from pilothouse.kernel.calls import Next
from pilothouse.kernel.scope import Scope
from pilothouse.models import Message, Offer, ToolSpec
from pilothouse.oversight.permissions import Grant, Permissions
from pilothouse.tools import Situation, Tool, ToolCall, ToolRule, Toolset
from pilothouse.tools.lineup import Listing
from pilothouse.tools.rules import Action

PREFERRED = "Prefer this tool for the current request."


class Ruling(NamedTuple):
    """A rule that holds now. It is about its own set's tools only."""

    toolset: str
    rule: ToolRule

    def covers(self, tool: Tool) -> bool:
        return tool.member is not None and tool.member.toolset == self.toolset and self.rule.covers(tool)


class Policy:
    """The same listing, grants and rulings give the same answers, so one `Policy` serves many turns and runs."""

    def __init__(self, listing: Listing, grants: tuple[Grant, ...], rulings: tuple[Ruling, ...]) -> None:
        self.listing = listing
        self._rulings = rulings
        self.offer = lru_cache(maxsize=256)(self._offer)
        permitted = (one for one in listing.on.values() if all(grant.covers(one.names) for grant in grants))
        self.allowed = {one.name: one for one in permitted if not self.ruling("forbid", one)}
        self.preferred = [name for name, one in self.allowed.items() if self.ruling("prefer", one)]
        self.pinned = [name for name, one in self.allowed.items() if one.pinned]

    @cached_property
    def searched(self) -> Collection[str]:
        return {name: None for name, one in self.allowed.items() if not one.pinned}

    def ruling(self, action: Action, tool: Tool) -> ToolRule | None:
        return next((it.rule for it in self._rulings if it.rule.action == action and it.covers(tool)), None)

    @cached_property
    def _forcing(self) -> list[list[str]]:
        forcing = (it for it in self._rulings if it.rule.action == "force")
        return [[name for name, one in self.allowed.items() if it.covers(one)] for it in forcing]

    def forced(self, messages: Sequence[Message]) -> list[str]:
        """The tools of the first forcing rule that the model has not yet met for this request."""
        if not self._forcing:
            return []
        tried = {message.tool for message in takewhile(lambda it: not is_request(it), reversed(messages))}
        return next((names for names in self._forcing if names and tried.isdisjoint(names)), [])

    @cached_property
    def by_name(self) -> dict[str, Tool]:
        """The allowed tools by what other data may call them. A shown name comes before another set's own name."""
        return {name: one for one in self.allowed.values() for name in one.names} | self.allowed

    def _offer(self, tools: tuple[Tool, ...]) -> Offer:
        return Offer(map(self._spec, tools), {one.name: one.names for one in tools if one.names != (one.name,)})

    def _spec(self, tool: Tool) -> ToolSpec:
        if tool.name not in self.preferred:
            return tool.spec
        return replace(tool.spec, description=f"{tool.description} {PREFERRED}".strip())


def is_request(message: Message) -> bool:
    return message.role == "user" and not message.text.startswith(MISFIT)


def request_in(messages: Sequence[Message]) -> str:
    return next((message.text for message in reversed(messages) if is_request(message)), "")


async def grants_in(scope: Scope) -> tuple[Grant, ...]:
    return tuple([await one.grant(scope) for one in scope.middleware if isinstance(one, Permissions)])


async def rulings_in(
    scope: Scope, toolsets: Sequence[Toolset], listing: Listing, messages: Sequence[Message]
) -> tuple[Ruling, ...]:
    succeeded = {message.tool for message in messages if message.role == "tool" and not message.failed}
    called = {name for it in succeeded for name in (listing.all[it].names if it in listing.all else [it])}
    scene = scope.record.accepted.labels.get("scene", "")
    now = Situation(
        request_in(messages), scope.agent, scope.user, await Permissions.roles_in(scope), scene, frozenset(called)
    )
    return tuple(Ruling(toolset.name, rule) for toolset in toolsets for rule in toolset.rules if rule.holds(now))


class Refusal:
    """Middleware that refuses one call. Unlike a ready answer, it may overrule an approval."""

    depth = Permissions.depth + 1  # so that the model learns of no tool that its user may not have
    only = "tool"

    def __init__(self, frame: Scope, message: str, hint: str) -> None:
        self._frame = frame
        self._message = message
        self._hint = hint

    async def __call__(self, call: ToolCall, next: Next) -> Any:
        if call.scope is self._frame:
            raise ToolError(self._message, hint=self._hint)
        return await next(call)
