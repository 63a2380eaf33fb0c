"""Web search: one tool, over any registered engine."""

from pilothouse.connectors.web_search.engines import Found, SearchEngine
from pilothouse.connectors.web_search.tool import web_search_tool

__all__ = ["Found", "SearchEngine", "web_search_tool"]
