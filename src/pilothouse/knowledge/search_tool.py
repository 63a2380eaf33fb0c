"""A knowledge base as a tool that an agent calls when it wants to."""

from collections.abc import Awaitable, Callable
from typing import Any

from pilothouse.kernel.scope import Scope
from pilothouse.knowledge.documents import Hit
from pilothouse.knowledge.retrieval import LONGEST_QUERY
from pilothouse.tools import Tool

_HOW_TO_CITE = (
    "It gives numbered sources. Answer from them, and put a source's number, like [1], after what it supports."
)
_ALWAYS = ("n", "text", "title", "url", "document_id", "tools")
_IF_KNOWN = ("heading", "page", "sheet", "row")


def search_tool(name: str, description: str, search: Callable[[str, Scope], Awaitable[list[Hit]]]) -> Tool:
    """The model gives the query and nothing else, so it cannot widen its own filters."""

    async def call(arguments: dict[str, Any], scope: Scope) -> dict[str, Any]:
        return {"sources": [_shown(hit) for hit in await search(arguments["query"], scope)]}

    query = {"type": "string", "description": "What to look for.", "minLength": 1, "maxLength": LONGEST_QUERY}
    return Tool(
        name=name,
        description=f"{description} {_HOW_TO_CITE}",
        parameters={
            "type": "object",
            "properties": {"query": query},
            "required": ["query"],
            "additionalProperties": False,
        },
        call=call,
        effect="read",
        durable=True,
    )


def _shown(hit: Hit) -> dict[str, Any]:
    return {name: getattr(hit, name) for name in _ALWAYS} | {
        name: it for name in _IF_KNOWN if (it := getattr(hit, name))
    }
