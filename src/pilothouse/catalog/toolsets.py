"""The kinds of toolset and agent, and the settings, that exist only in a configuration."""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from copy import copy
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from pilothouse.agents.flow import Flow
from pilothouse.agents.narrowing.search import CACHED, ToolSearch
from pilothouse.errors import PilothouseError, UsageError
from pilothouse.kernel.scope import Scope
from pilothouse.tools import Tool, Toolset
from pilothouse.tools.lineup import Lineup

if TYPE_CHECKING:
    from pilothouse.knowledge import KnowledgeBase
    from pilothouse.search.embedders import Embedder


def python_tools(name: str, module: ModuleType) -> Toolset:
    """The tools at the top level of a Python `module`, such as tools.py."""
    tools = dict.fromkeys(it for it in vars(module).values() if isinstance(it, Tool))
    if not tools:
        raise UsageError(f"{module.__file__} has no tool. Mark a function with @tool.")
    return Toolset(name, tools)


def knowledge_tool(
    base: "KnowledgeBase", *, tool: str = "", description: str = "", k: int = 5, where: dict[str, Any] | None = None
) -> Tool:
    """A search of a knowledge `base`. The `tool` of that name gives the `k` best passages that match `where`."""
    return base.as_tool(tool, description, k=k, where=where)


def python_agent(name: str, object: Callable[..., Any]) -> Flow:
    """An agent or other flow that Python code makes. `object` names it, as in "agent:support"."""
    if not isinstance(object, Flow):
        raise UsageError(f"Name an Agent or another flow; this is a {type(object).__name__}.")
    flow = copy(object)
    flow.name = name
    return flow


@dataclass(frozen=True, kw_only=True)
class ToolSearching:
    """How it narrows its tools down to those that fit a request.

    It searches once it has more than `above` tools. It offers the best `k`, and at most `most` as a conversation goes
    on. An `embedder` of "none" searches by keywords alone.
    """

    embedder: "Embedder | str" = CACHED
    k: int = 10
    most: int = 20
    above: int = 20


def with_tool_search(settings: dict[str, Any]) -> dict[str, Any]:
    """An agent's arguments, with its `tool_search` setting put around its tools."""
    if how := settings.pop("tool_search", None):
        settings["tools"] = ToolSearch(Lineup(f'Agent "{settings["name"]}"', settings.get("tools", ())), **vars(how))
    return settings


class MCPFile(Toolset):
    """Every server in an `mcpServers` file, as desktop assistants and editors save it. `path` names the file."""

    def __init__(self, name: str, path: Path) -> None:
        from pilothouse.connectors.mcp import mcp_servers

        self.servers = mcp_servers(path)
        super().__init__(name, load_timeout=1 + max((server.load_timeout for server in self.servers), default=0))

    async def load(self, scope: Scope | None) -> Sequence[Tool]:
        await asyncio.gather(*(server.refresh(scope) for server in self.servers))
        if self.servers and all(server.failure for server in self.servers):
            raise PilothouseError(" ".join(self.problems()))
        return [tool for server in self.servers for tool in server.known]

    def problems(self) -> Sequence[str]:
        return [f"{it.name}: {what}" for it in self.servers for what in (it.failure, *it.problems()) if what]

    async def close(self) -> None:
        await asyncio.gather(*(server.close() for server in self.servers))


def as_toolset(name: str, made: Toolset | Tool | Iterable[Tool]) -> Toolset:
    if isinstance(made, Toolset):
        if made.name != name:
            made = copy(made)
            made.name = name  # its variants' tools are members under this name
        return made
    return Toolset(name, made if isinstance(made, Iterable) else [made])
