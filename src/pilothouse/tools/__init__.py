"""Tools: what an agent can do, and the checks around each call."""

from pilothouse.tools.call import ToolCall, call_tool
from pilothouse.tools.function import tool
from pilothouse.tools.result import ToolResult
from pilothouse.tools.rules import Situation, ToolRule
from pilothouse.tools.settings import ToolSettings
from pilothouse.tools.tool import Tool
from pilothouse.tools.toolset import Health, Toolset, ToolsetOptions

__all__ = [
    "Health",
    "Situation",
    "Tool",
    "ToolCall",
    "ToolResult",
    "ToolRule",
    "ToolSettings",
    "Toolset",
    "ToolsetOptions",
    "call_tool",
    "tool",
]
