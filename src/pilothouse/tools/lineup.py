"""Several toolsets and single tools as one list, with a distinct name for each."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from operator import is_
from typing import Any

from pilothouse.errors import UsageError
from pilothouse.kernel.failures import log
from pilothouse.kernel.scope import Scope
from pilothouse.models.request import alias
from pilothouse.tools.function import tool
from pilothouse.tools.result import FIND_TOOLS, READ_RESULT
from pilothouse.tools.tool import Tool
from pilothouse.tools.toolset import Toolset

ToolSource = Tool | Toolset | Callable[..., Any]


class Listing:
    """The tools at one moment. A new one is made whenever a tool or a switch changes."""

    def __init__(self, tools: Mapping[str, Tool]) -> None:
        self.all = tools
        self.on = {name: one for name, one in tools.items() if one.enabled}

    @cached_property
    def _by_alias(self) -> dict[str, Tool]:
        return {alias(name): one for name, one in self.all.items()}

    def get(self, name: str) -> Tool | None:
        """The tool, on or off, that a model means by `name`."""
        return self.all.get(name) or self._by_alias.get(name)


class Lineup:
    """A tool's name never depends on which servers are up: an approval for one must not reach another.

    So where two sets may turn out to share a name, their tools are called `set_tool` from the start.
    """

    def __init__(self, owner: str, sources: Iterable[ToolSource] | Toolset) -> None:
        self._single: dict[str, Tool] = {}
        self.toolsets: list[Toolset] = []
        self._places: dict[Tool | Toolset, int] = {}  # a model leans to the first tools, so the given order is kept
        for given in [sources] if isinstance(sources, Toolset) else sources:
            if isinstance(given, Toolset):
                if any(given.name == other.name for other in self.toolsets):
                    raise UsageError(f'{owner} already has a toolset called "{given.name}". Give each its own name.')
                self.toolsets.append(given)
                self._places[given] = len(self._places)
                continue
            made = given if isinstance(given, Tool) else tool(given)
            if made.name in self._single or made.name == READ_RESULT:
                raise UsageError(f'{owner} already has a tool called "{made.name}". Rename one with name=.')
            self._single[made.name] = made
            self._places[made] = len(self._places)
        self._dynamic = [one for one in self.toolsets if one.dynamic]
        self._renamed: dict[Tool, Tool] = {}
        self._known: list[tuple[Tool, ...]] = []
        self._listing = Listing(self._single)

    async def refresh(self, scope: Scope | None = None, *, insist: bool = False) -> Listing:
        """Ask every set for today's tools, side by side."""
        if len(self._dynamic) > 1:
            await asyncio.gather(*(one.refresh(scope, insist=insist) for one in self._dynamic))
        elif self._dynamic:
            await self._dynamic[0].refresh(scope, insist=insist)
        return self.listing

    @property
    def listing(self) -> Listing:
        """As of the latest `refresh`."""
        if self.toolsets:
            known = [one.known for one in self.toolsets]
            if not (self._known and all(map(is_, known, self._known))):
                self._known, self._listing = known, Listing(self._named())
        return self._listing

    @property
    def down(self) -> list[Toolset]:
        return [one for one in self._dynamic if one.failure]

    async def close(self) -> None:
        await asyncio.gather(*(one.close() for one in self.toolsets))

    def _named(self) -> dict[str, Tool]:
        named, renamed = dict(self._single), dict[Tool, Tool]()
        places = {name: self._places[one] for name, one in named.items()}
        for toolset, one, contested in self._members():
            if contested:
                renamed[one] = self._renamed.get(one) or replace(one, name=f"{toolset.name}_{one.name}")
                one = renamed[one]
            places.setdefault(one.name, self._places[toolset])
            if named.setdefault(one.name, one) is not one:
                log.warning('Toolset "%s": "%s" is left out, as another tool has that name.', toolset.name, one.name)
        self._renamed = renamed
        return {name: named[name] for name in sorted(named, key=places.__getitem__)}

    def _members(self) -> Iterator[tuple[Toolset, Tool, bool]]:
        """Each tool of each set, and whether another could have its name. The fixed sets come first."""
        fixed = [(toolset, one) for toolset in self.toolsets if not toolset.dynamic for one in toolset.known]
        taken = Counter([READ_RESULT, FIND_TOOLS, *self._single, *(one.name for _, one in fixed)])
        yield from ((toolset, one, taken[one.name] > 1) for toolset, one in fixed)
        for toolset in self._dynamic:
            theirs = _prefixes([other for other in self._dynamic if other is not toolset], toolset.prefix)
            yield from ((toolset, one, one.name in taken or one.name.startswith(theirs)) for one in toolset.known)


def _prefixes(others: Sequence[Toolset], own: str) -> tuple[str, ...]:
    """How the names begin that a set with the prefix `own` must leave to the others."""
    return tuple(other.prefix for other in others if other.prefix.startswith(own))
