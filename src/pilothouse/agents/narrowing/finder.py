"""`find_tools`, with which a model asks for more than it was offered."""

from collections.abc import Collection
from functools import cached_property, partial
from typing import Any

from pilothouse.agents.narrowing.search import ToolSearch
from pilothouse.errors import ToolError
from pilothouse.kernel.scope import Scope
from pilothouse.tools import Tool
from pilothouse.tools.lineup import Listing
from pilothouse.tools.result import FIND_TOOLS

_SUMMARY = 200
_LONGEST_INDEX = 2000  # characters of names


class _Finder(Tool):
    @cached_property
    def names(self) -> tuple[str, ...]:
        """None, so that an allow-list need not mention it. It finds only what is allowed."""
        return ()


def finder_name(listing: Listing) -> str:
    return "find_more_tools" if FIND_TOOLS in listing.all else FIND_TOOLS


def finder(search: ToolSearch, listing: Listing, among: Collection[str]) -> Tool:
    """It names the tools if they are few enough, since a search by keywords needs the very words that they use."""
    index = ", ".join(among)
    query = "What the tool should do, in a few words." + f" The tools are: {index}." * (len(index) <= _LONGEST_INDEX)
    return _Finder(
        name=finder_name(listing),
        description="You are shown only some of your tools. If none fits, look for others here before you give up.",
        parameters={
            "type": "object",
            "properties": {"query": {"type": "string", "description": query}},
            "required": ["query"],
        },
        call=partial(_find, search, listing, among),
        effect="read",
        durable=True,
    )


async def _find(
    search: ToolSearch, listing: Listing, among: Collection[str], arguments: dict[str, Any], scope: Scope
) -> Any:
    """The result has the shape of a knowledge entry that is bound to tools, so the next turn offers them."""
    if not (matches := await search.matches(scope, arguments["query"], listing, among)):
        raise ToolError("No tool matches that.", hint="Try other words, or another language.")
    found = (listing.all[match.name] for match in matches)
    return {"sources": [{"tools": [one.name], "text": one.description[:_SUMMARY]} for one in found]}
