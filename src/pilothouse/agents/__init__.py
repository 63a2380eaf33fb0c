"""Agents: short async functions over the kernel."""

from pilothouse.agents.agent import Agent
from pilothouse.agents.extraction import extract
from pilothouse.agents.inspection import model_requests
from pilothouse.agents.narrowing.search import ToolSearch
from pilothouse.agents.toolbox import ask_user

__all__ = ["Agent", "ToolSearch", "ask_user", "extract", "model_requests"]
