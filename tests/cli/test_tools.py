import json
import sys

from tests.models.server import ModelServer, plain

PROJECT = '''
from pathlib import Path

from pilothouse import Agent, Tool, tool
from pilothouse.tools import Toolset


@tool(approval=True)
def refund_order(order: int):
    """Give a customer their money back."""
    Path("refunds").write_text(str(order))


def reading(name, description):
    return Tool(name=name, description=description, call=lambda _: "read", effect="read")


extras = [
    reading("get_data", ""),
    reading("track_parcel", "Where a parcel is now, by its \\x1b[2J tracking number"),
    reading("track_parcel_v2", "Where a parcel is now, by its \\x1b[2J tracking number"),
    reading("delete_card", "Deletes a card."),
    reading("wipe_disk", "Erase everything."),
]
shop = Agent("shop", model="openai:x", tools=[refund_order, Toolset("extras", extras, exclude=["wipe_*"])])
'''


async def test_a_projects_tools_are_listed_searched_and_linted(shell, tmp_path):
    (shell.folder / "agent.py").write_text(PROJECT)
    lines = (await shell("tools", "list")).out.splitlines()
    assert lines[2].split()[:4] == ["refund_order", "write", "always", "on"]
    assert (lines[-1].split()[3], "\x1b" in "".join(lines)) == ("off", False)
    found = await shell("tools", "search", "my money back", "--json", env={"PILOTHOUSE_CACHE": str(tmp_path / "none")})
    assert ([it["name"] for it in found.json], "--download" in found.err) == (["refund_order"], True)
    linted = await shell("tools", "lint", "--json")
    assert linted.code == 1
    assert [(it["tool"], it["check"]) for it in linted.json] == [
        ("get_data", "vague-name"),
        ("get_data", "no-description"),
        ("delete_card", "thin-description"),
        ("delete_card", "doubtful-effect"),
        ("track_parcel_v2", "near-duplicate"),
    ]


async def test_a_call_by_hand_waits_for_approval_and_obeys_switches(shell):
    (shell.folder / "agent.py").write_text(PROJECT)
    run = (await shell("tools", "call", "refund_order", '{"order": 7}', "--json")).json
    assert (run["status"], (shell.folder / "refunds").exists()) == ("waiting", False)
    done = await shell("approvals", "approve", run["id"], "--by", "ann", "--json")
    assert (done.json["output"], (shell.folder / "refunds").read_text()) == ({"status": "ok"}, "7")
    off = await shell("tools", "call", "wipe_disk", "--json")
    assert (off.code, off.json["output"]["status"]) == (1, "refused")


async def test_an_openapi_file_needs_no_project(shell):
    paths = {"/pets": {"post": {"operationId": "addPet", "responses": {"200": {"description": "Added."}}}}}
    (shell.folder / "pets.json").write_text(json.dumps({"openapi": "3.0.3", "info": {}, "paths": paths}))
    asked = []
    async with ModelServer(lambda received: asked.append(received.path) or plain({"id": 1})) as api:
        run = (await shell("tools", "call", "addPet", "--openapi", "pets.json", "--api-url", api.url, "--json")).json
        assert (run["status"], asked) == ("waiting", [])
        done = await shell("approvals", "approve", run["id"], "--by", "ann", "--json")
    assert (done.json["output"]["status"], len(asked)) == ("ok", 1)


async def test_a_server_that_does_not_start_is_reported(shell):
    servers = {"mcpServers": {"dead": {"command": sys.executable, "args": ["-c", "pass"]}}}
    (shell.folder / "mcp.json").write_text(json.dumps(servers))
    linted = await shell("tools", "lint", "--mcp", "mcp.json", "--json")
    assert [(it["tool"], it["check"]) for it in linted.json] == [("dead", "unavailable")]
