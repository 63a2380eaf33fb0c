"""Tools that reach real systems: MCP servers, OpenAPI services, and the built-in ones."""

from pilothouse.lazy import exports

__getattr__, __all__ = exports(
    __name__,
    {
        "connectors.mcp": "MCPServer mcp_servers",
        "connectors.openapi": "openapi_tools",
    },
)
