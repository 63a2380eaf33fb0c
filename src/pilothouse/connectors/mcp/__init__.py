"""The MCP client. Start at `server.py`. The SDK is imported when the first server is connected."""

from pilothouse.connectors.mcp.config import mcp_servers
from pilothouse.connectors.mcp.definitions import Change, Definition, Reviews
from pilothouse.connectors.mcp.server import MCPServer
from pilothouse.connectors.mcp.settings import OAuth

__all__ = ["Change", "Definition", "MCPServer", "OAuth", "Reviews", "mcp_servers"]
