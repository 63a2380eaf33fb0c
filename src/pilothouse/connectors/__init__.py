"""Tools that reach real systems: MCP servers, OpenAPI services, and the built-in ones."""

from pilothouse.lazy import exports

__getattr__, __all__ = exports(
    __name__,
    {
        "connectors.browser": "Browser",
        "connectors.fetching": "fetch_tool",
        "connectors.files": "file_tools",
        "connectors.mcp": "MCPServer mcp_servers",
        "connectors.openapi": "openapi_tools",
        "connectors.sandbox": "python_tool",
        "connectors.terminal": "terminal_tool",
        "connectors.web_search": "Found SearchEngine web_search_tool",
    },
)
