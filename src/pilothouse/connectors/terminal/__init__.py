"""The tool that runs a listed command."""

from pilothouse.connectors.terminal.tool import terminal_tool

__all__ = ["terminal_tool"]
