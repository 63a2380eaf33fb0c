import asyncio
import json
import os
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import jsonschema_rs
import pytest

from pilothouse import plugins
from pilothouse.catalog import InvalidConfig
from pilothouse.catalog.reading import draft_of, read_file
from pilothouse.service.templates import template_folder
from tests.catalog.site import ADMIN, BASIC, BUILDER

ROOT = Path(__file__).parents[2]
PUBLISHED = ROOT / "docs" / "pilothouse.schema.json"
MCP = """
import os
from mcp.server.mcpserver import MCPServer
server = MCPServer("own")

@server.tool()
def pid() -> str:
    return str(os.getpid())

@server.tool()
def other() -> str:
    return "other"

server.run()
"""
PLUGIN = '''
from typing import Annotated
from pydantic import Field
from pilothouse import Message, Model, plugins, tool
from pilothouse.agents.graph import Node
from pilothouse.models import Reply
from pilothouse.tools import Toolset

class Suffix(Node):
    """Adds `text` to the input."""
    def __init__(self, *, text: str, times: Annotated[int, Field(ge=1)] = 1, model: Model | None = None):
        self.text, self.fields = text * times, ["input", "output"]
    async def run(self, scope, visit):
        return {"output": visit.values["input"] + self.text}

class Parrot:
    def __init__(self, endpoint): ...
    async def complete(self, request, emit):
        return Reply(Message("assistant", "Squawk"))

def weather(city: str = "Oslo"):
    """The weather.

    Args:
        city: Where.
    """
    return tool(lambda: f"Rain in {city}", name="forecast", effect="read")

def borrowed(source: Toolset):
    return source.known

class Unreadable:
    def __init__(self, setting: "Missing"): ...

plugins.register("node", "suffix", Suffix)
plugins.register("provider", "parrot", Parrot)
plugins.register("toolset", "weather", weather)
plugins.register("toolset", "borrowed", borrowed)
plugins.register("guard", "unreadable", Unreadable)
'''


@pytest.fixture
def own_registry():
    """Takes back what a test's plugins registered."""
    with suppress(InterruptedError), plugins.all_or_nothing():
        yield
        raise InterruptedError


async def test_a_dropped_plugin_is_in_the_schema_and_works_and_a_broken_one_is_skipped(site, folder, own_registry):
    await site.apply(BASIC)
    (folder / "plugins").mkdir()
    (folder / "plugins" / "good.py").write_text(PLUGIN)
    (folder / "plugins" / "bad.py").write_text(
        "from pilothouse import plugins\nplugins.register('node', 'half', dict)\n1 / 0"
    )
    parts = {(it.kind, it.name): it for it in await site.catalog.parts()}
    assert parts["toolset", "weather"].settings["properties"]["city"] == {
        "default": "Oslo",
        "description": "Where.",
        "type": "string",
    }
    assert parts["node", "suffix"].settings["properties"]["times"]["minimum"] == 1
    assert (("provider", "parrot") in parts, ("node", "half") in parts) == (True, False)
    assert re.search(r"bad\.py:3: ZeroDivisionError.*unreadable.*Missing", str(site.catalog.problems))

    await site.put("toolsets", "sky", {"kind": "weather", "city": "Lima"}, BUILDER)
    await site.put("toolsets", "again", {"kind": "borrowed", "source": "sky"}, BUILDER)
    await site.change("agents", "support", BUILDER, tools="again")
    assert (await site.ask("forecast {}")).output == "Result: Rain in Lima"
    await site.change("agents", "support", BUILDER, model="parrot:")
    assert (await site.ask("Hi")).output == "Squawk"
    graph = {"kind": "graph", "nodes": {"a": {"kind": "suffix", "text": "!", "times": 2}}, "edges": {"a": "end"}}
    await site.put("agents", "support", graph, BUILDER)
    assert (await site.ask("Hi")).output == "Hi!!"


async def test_an_installed_plugin_is_found_by_its_entry_point(site, tmp_path, monkeypatch, own_registry):
    (info := tmp_path / "installed" / "acme-1.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Name: acme\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[pilothouse.plugins]\nacme = acme_parts\nlost = acme_absent\n")
    (info.parent / "acme_parts.py").write_text(PLUGIN)
    monkeypatch.syspath_prepend(info.parent)
    await site.put("models", "bird", "parrot:")
    assert ["acme_absent" in it.message for it in site.catalog.problems] == [True]


@pytest.mark.parametrize(
    ("agent", "said"),
    [
        ("{kind: pipeline, stages: [support, other]}", "You said: You said: Hi"),
        ("{kind: council, skills: [pay, {does: other, name: b}], controller: {kind: rules, rules: {Hi: b}}}", "You"),
        ("{kind: council, skills: [{kind: sequence, skills: [balance, main]}]}", "You said: 5 USD"),
        ("{kind: collaboration, members: [support, other], until: vote, rounds: 1}", "You said"),
        ("{kind: network, members: {lead: support, aide: other}}", "You said: Hi"),
        ("{kind: router, specialists: [other], model: main}", "You said: Hi"),
        ("{kind: graph, output: output, nodes: {a: {kind: step, function: 'tools:shout'}}, edges: {a: end}}", "HI"),
        ("{kind: intents, intents: [{name: a, keywords: [Hi], tool: balance, reply: '{result}'}]}", "5 USD"),
    ],
)  # fmt: skip
async def test_each_kind_of_agent_runs(site, agent, said):
    agents = f"agents:\n  it: {agent}\n  other: {{model: main}}"
    await site.apply(BASIC.replace("agents:", agents).replace("agent: support", "agent: it"))
    assert (await site.ask("Hi")).output.startswith(said)


async def test_an_mcp_server_outlives_a_switch_and_stops_when_no_version_needs_it(site, folder):
    (folder / "own.py").write_text(MCP)
    server = {"command": sys.executable, "args": ["own.py"], "trusted": True}
    await site.apply(BASIC)
    await site.put("toolsets", "own", {"kind": "mcp", **server, "settings": {"*": {"approval": False}}})
    await site.change("agents", "support", tools=["own"])
    first = (await site.ask("own_pid {}")).output
    await site.change("toolsets", "own", BUILDER, exclude=["other"])
    assert ((await site.ask("own_pid {}")).output, site.offered) == (first, ["own_pid"])

    (folder / "mcp.json").write_text(json.dumps({"mcpServers": {"filed": {**server, "cwd": "."}}}))
    await site.put("toolsets", "own", {"kind": "mcp_file", "path": "mcp.json"})
    assert [wait.tool for wait in (await site.ask("filed_pid {}")).waits] == ["filed_pid"]
    with pytest.raises(ProcessLookupError):  # noqa: PT012
        for _ in range(100):
            os.kill(int(re.search(r"\d+", first)[0]), 0)
            await asyncio.sleep(0.1)


async def test_an_openapi_file_and_the_built_in_tools_are_toolsets(site, folder):
    paths = {"/pets": {"get": {"operationId": "pets", "responses": {}}}}
    (folder / "api.json").write_text(json.dumps({"openapi": "3.0.0", "paths": paths}))
    await site.apply(BASIC)
    await site.put("toolsets", "api", {"kind": "openapi", "path": "api.json", "base_url": site.server.url})
    await site.put("toolsets", "disk", {"kind": "files", "root": ".", "search": False})
    await site.change("agents", "support", tools=["api", "disk"])
    assert "/pets" in (await site.ask('read_file {"path": "api.json"}')).output
    assert (site.offered[0], "write_file" in site.offered) == ("pets", False)


def test_the_published_schema_is_fresh_and_accepts_the_templates(tmp_path):
    command = [sys.executable, "-m", "pilothouse", "config", "schema"]
    schema = json.loads(subprocess.run(command, cwd=tmp_path, capture_output=True, check=True).stdout)
    assert schema == json.loads(PUBLISHED.read_bytes()), f"Run: pilothouse config schema > {PUBLISHED}"
    validator = jsonschema_rs.validator_for(schema)
    for name in ("bank", "research"):
        validator.validate(read_file(template_folder(name) / "pilothouse.yaml").document)
    assert not validator.is_valid({"agents": {"a": {"model": "m", "instruction": ""}}})


async def test_the_manuals_examples_make_one_valid_configuration(site, folder, monkeypatch):
    document = {}
    for block in re.findall(r"^```yaml\n(.*?)^```", (ROOT / "docs/configuration.md").read_text("utf-8"), re.S | re.M):
        for section, items in draft_of(block).document.items():
            document.setdefault(section, {}).update(items)
    for name in ("CRM_TOKEN", "GATEWAY_KEY"):
        monkeypatch.setenv(name, "a-value-for-the-test")
    (folder / "orders.json").write_text('{"openapi": "3.0.0", "paths": {"/a": {"get": {}}}}')
    assert await site.catalog.check(document, ADMIN) == []
    jsonschema_rs.validate(json.loads(PUBLISHED.read_bytes()), document)


async def test_an_agents_tool_search_can_be_tuned(site):
    await site.apply(BASIC)
    await site.change("agents", "support", tool_search={"above": 1, "k": 1, "most": 1, "embedder": "none"})
    await site.ask("What is my balance?")
    assert {"balance", "pay", "slow"} & {*site.offered} == {"balance"}
    with pytest.raises(InvalidConfig, match="k <= most"):
        await site.change("agents", "support", tool_search={"k": 30})
