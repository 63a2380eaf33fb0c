"""The built-in parts, as import strings, and what a signature cannot say about them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from pilothouse import plugins
from pilothouse.catalog.privileges import model_needs_host
from pilothouse.catalog.toolsets import ToolSearching, with_tool_search
from pilothouse.models.presets import presets

_PARTS = {
    "toolset": {
        "python": "catalog.toolsets:python_tools",
        "knowledge": "catalog.toolsets:knowledge_tool",
        "mcp": "connectors.mcp.server:MCPServer",
        "mcp_file": "catalog.toolsets:MCPFile",
        "openapi": "connectors.openapi:openapi_tools",
        "browser": "connectors.browser:Browser",
        "fetch": "connectors.fetching:fetch_tool",
        "files": "connectors.files:file_tools",
        "sandbox": "connectors.sandbox:python_tool",
        "terminal": "connectors.terminal:terminal_tool",
        "web_search": "connectors.web_search:web_search_tool",
        "memory": "agents.memory:Memory",
    },
    "tool": {
        "ask_user": "agents.toolbox:ask_user",
        "hand_off": "agents.teams:hand_off",
        "hand_off_to_staff": "catalog.steering:hand_off_to_staff",
        "offer_scene": "catalog.steering:offer_scene",
        "message_tools": "agents.teams:message_tools",
    },
    "agent": {
        "react": "agents.agent:Agent",
        "intents": "agents.intents:IntentRouter",
        "council": "agents.council:Council",
        "research": "agents.council.research:Research",
        "graph": "agents.graph:Graph",
        "router": "agents.teams:Router",
        "pipeline": "agents.teams:Pipeline",
        "master": "agents.teams:Master",
        "collaboration": "agents.teams:Collaboration",
        "network": "agents.teams:Network",
        "python": "catalog.toolsets:python_agent",
    },
    "middleware": {
        "input_guard": "oversight:InputGuard",
        "output_guard": "oversight:OutputGuard",
        "mask_pii": "oversight:MaskPII",
        "placeholders": "oversight:Placeholders",
        "permissions": "oversight:Permissions",
        "require_approval": "oversight:RequireApproval",
        "grounded": "oversight:Grounded",
        "bind_argument": "oversight:BindArgument",
        "cache": "models:Cache",
        "last_resort": "models:LastResort",
        "compaction": "agents.memory:Compaction",
    },
    "skill": {
        "skill": "agents.council:Skill",
        "sequence": "agents.council:Sequence",
        "parallel": "agents.council:Parallel",
        "map": "agents.council:Map",
        "if": "agents.council:If",
        "while": "agents.council:While",
    },
    "controller": {
        "sequential": "agents.council:Sequential",
        "rules": "agents.council:Rules",
        "model": "agents.council:ModelController",
        "intent": "agents.intents:ByIntent",
    },
    "evaluator": {"judge": "agents.council:ModelJudge"},
}

BUILT_IN_TOOLS = frozenset(_PARTS["tool"])
HOMES = {"node": "pilothouse.agents.graph", "embedder": "pilothouse.search.embedders"}
"""The modules that register further built-in parts as they are imported."""


@dataclass(frozen=True)
class Traits:
    host: str | Callable[[Mapping[str, Any]], str] = ""  # why it needs CONFIGURE_HOST
    sealed: bool = False  # its tools' switches decide what it may do to the host
    hidden: tuple[str, ...] = ()
    types: Mapping[str, Any] = field(default_factory=dict)  # replace or add to the annotated ones
    defaults: Callable[[Mapping[str, Any]], Mapping[str, Any]] = lambda settings: {}
    arguments: Callable[[dict[str, Any]], dict[str, Any]] = dict  # from settings to the constructor
    short: str = ""  # the setting that a lone text stands for


def _no_default_key(settings: Mapping[str, Any]) -> dict[str, str]:
    """A provider's key variable is for that provider's own address."""
    preset = str(settings.get("name")).strip().lower().partition(":")[0] in presets()
    return {"api_key": "none"} if preset and settings.get("base_url") and not settings.get("api_key") else {}


_PROCESS = "starts a process on the server"


def _mcp_needs_host(settings: Mapping[str, Any]) -> str:
    return _PROCESS if settings.get("command") else "signs in with stored tokens" * bool(settings.get("oauth"))


TRAITS = {
    "Model": Traits(model_needs_host, defaults=_no_default_key, short="name"),
    "Agent": Traits(types={"output": type | None, "tool_search": ToolSearching}, arguments=with_tool_search),
    "python_tools": Traits("imports Python", short="module"),
    "MCPServer": Traits(
        _mcp_needs_host,
        types={"command": str, "args": list[str]},
        defaults=lambda settings: {"cwd": "."} if settings.get("command") and not settings.get("cwd") else {},
    ),
    "MCPFile": Traits(_PROCESS),
    "Browser": Traits(_PROCESS, sealed=True),
    "file_tools": Traits(sealed=True),
    "terminal_tool": Traits(_PROCESS, sealed=True, defaults=lambda it: {} if it.get("folder") else {"folder": "."}),
    "python_tool": Traits(_PROCESS),
    "web_search_tool": Traits(lambda it: "may send the server's key" * bool(it.get("base_url"))),
    "Memory": Traits(hidden=("scene",)),
    "SceneKnowledge": Traits(types={"embedder": "Embedder | None"}),
    "LangGraph": Traits(types={"compiled": type}),
    "Argument": Traits(short="pattern"),
}


def register() -> None:
    for kind, parts in _PARTS.items():
        for name, place in parts.items():
            plugins.provide(kind, name, f"pilothouse.{place}")
