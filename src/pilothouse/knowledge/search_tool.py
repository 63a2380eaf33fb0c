"""A knowledge base as a tool that an agent calls when it wants to."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from pilothouse.kernel.calls import Next
from pilothouse.kernel.failures import Stop, failure_of
from pilothouse.kernel.scope import Scope
from pilothouse.knowledge.documents import Hit
from pilothouse.knowledge.retrieval import LONGEST_QUERY
from pilothouse.tools import Tool, ToolCall, ToolResult

_HOW_TO_CITE = (
    "It gives numbered sources. Answer from them, and put a source's number, like [1], after what it supports."
)
_ALWAYS = ("n", "text", "title", "url", "document_id", "tools")
_IF_KNOWN = ("heading", "page", "sheet", "row")


Search = Callable[[str, Scope], Awaitable[list[Hit]]]


@dataclass(eq=False, kw_only=True)
class _SearchTool(Tool):
    """A search may call models, which a step cannot. So it follows a step that is checked and counted like any tool."""

    search: Search = field(repr=False)

    async def around(self, call: ToolCall, next: Next) -> ToolResult:
        begun: ToolResult = await next(call)
        if not begun.ok:
            return begun
        try:
            hits = await self.search(call.arguments["query"], call.scope)
        except Stop:
            raise
        except Exception as error:
            return ToolResult.of_failure(failure_of(error), "read")
        return replace(begun, data={"sources": [_shown(hit) for hit in hits]})


async def _begin(arguments: dict[str, Any]) -> str:
    return "The search has begun, and has no result yet."


def search_tool(name: str, description: str, search: Search) -> Tool:
    """The model gives the query and nothing else, so it cannot widen its own filters."""
    query = {"type": "string", "description": "What to look for.", "minLength": 1, "maxLength": LONGEST_QUERY}
    return _SearchTool(
        name=name,
        description=f"{description} {_HOW_TO_CITE}",
        parameters={
            "type": "object",
            "properties": {"query": query},
            "required": ["query"],
            "additionalProperties": False,
        },
        call=_begin,
        search=search,
        effect="read",
        pinned=True,
    )


def _shown(hit: Hit) -> dict[str, Any]:
    known = {name: it for name in _IF_KNOWN if (it := getattr(hit, name))}
    return {name: getattr(hit, name) for name in _ALWAYS} | {"document_id": hit.name} | known
