"""The tool that searches the web."""

import inspect
from collections.abc import Mapping
from dataclasses import fields
from typing import Annotated, Any

from msgspec.structs import replace
from pydantic import StringConstraints

from pilothouse import plugins
from pilothouse.connectors.settings import require_positive
from pilothouse.connectors.web_search.engines import KIND, SearchEngine
from pilothouse.errors import UsageError
from pilothouse.kernel.calls import Next
from pilothouse.kernel.scope import Scope
from pilothouse.tools import Tool, ToolCall, ToolResult, tool
from pilothouse.tools.function import FunctionTool
from pilothouse.tools.sources import Source, numbered

LONGEST_TEXT = 1500
_SHOWN = ("n", "title", "url", "text")

Query = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=400)]


class _Numbering(FunctionTool):
    """Inside a run, its results take their numbers from the conversation."""

    async def around(self, call: ToolCall, next: Next) -> ToolResult:
        result: ToolResult = await next(call)
        if not result.ok:
            return result
        found = result.data["sources"]

        async def search(_: Scope) -> list[Source]:
            return [{**one, "document_id": one["url"], "score": 0, "untrusted": True} for one in found]

        sources = await numbered(call.scope, "web search", search)
        return replace(result, data={"sources": [{name: one[name] for name in _SHOWN} for one in sources]})


def web_search_tool(
    engine: str,
    *,
    api_key: str | None = None,
    base_url: str | None = None,
    options: Mapping[str, Any] | None = None,
    results: int = 5,
) -> Tool:
    """`web_search`, over "searxng", "brave", "tavily", "google", "serpapi" or an engine that you registered.

    `options` are the engine's own request fields, such as a country or a language.
    """
    require_positive("web_search_tool", results=results)
    given = {"api_key": api_key, "base_url": base_url, "options": options}
    settings = {name: value for name, value in given.items() if value is not None}
    make = plugins.load(KIND, engine)
    try:
        inspect.signature(make).bind(**settings)
    except TypeError as error:
        raise UsageError(f'The search engine "{engine}" does not fit these settings: {error}.') from None
    searcher: SearchEngine = make(**settings)

    @tool(effect="read", untrusted=True)
    async def web_search(query: Query) -> dict[str, list[dict[str, Any]]]:
        """Search the web. Put a source's number, like [1], after what it supports.

        Args:
            query: A few keywords. They are sent to a search engine, so leave out personal data.
        """
        found = [one for one in await searcher.search(query, results) if one.url.startswith(("http://", "https://"))]
        return {
            "sources": [
                {"n": n, "title": one.title, "url": one.url, "text": one.text[:LONGEST_TEXT]}
                for n, one in enumerate(found[:results], 1)
            ]
        }

    return _Numbering(**{it.name: getattr(web_search, it.name) for it in fields(web_search)})
