"""Servers that others wrote, or that rest on another SDK."""

import asyncio
import os
import socket
from contextlib import asynccontextmanager

import pytest

from pilothouse.connectors import MCPServer, mcp_servers
from pilothouse.testing import call
from tests.connectors.mcp.calls import SERVERS, UNASKED, answer, outcome, result, scripted, start, until


def script(installed, package):
    return installed / "node_modules" / "@modelcontextprotocol" / package / "dist" / "index.js"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@asynccontextmanager
async def listening(port, *command):
    def is_up():
        try:
            socket.create_connection(("localhost", port)).close()
        except OSError:
            return False
        return True

    quiet = dict.fromkeys(("stdout", "stderr"), asyncio.subprocess.DEVNULL)
    process = await asyncio.create_subprocess_exec(*map(str, command), env=os.environ | {"PORT": str(port)}, **quiet)
    try:
        await until(is_up)
        yield
    finally:
        process.kill()
        await process.wait()


async def use_everything(runtime, server):
    assert (await result(runtime, server, "echo", message="你好")).data == "Echo: 你好"
    assert (await result(runtime, server, "get-sum", a=1, b="two")).status == "invalid"
    assert "temperature" in (await result(runtime, server, "get-structured-content", location="Chicago")).data
    assert (await result(runtime, server, "get-tiny-image")).attachments[0].data.startswith(b"\x89PNG")
    run = await start(runtime, server, "trigger-elicitation-request")
    assert "- Name: Ann" in outcome(await answer(runtime, run, "Ann")).data


async def test_server_everything_over_stdio(runtime, installed):
    server = MCPServer("everything", command="node", args=[script(installed, "server-everything")], **UNASKED)
    await use_everything(runtime, server)


@pytest.mark.parametrize(("transport", "path"), [("streamableHttp", "mcp"), ("sse", "sse")])
async def test_server_everything_over_http_and_after_a_restart(runtime, installed, transport, path):
    port, command = free_port(), ("node", script(installed, "server-everything"), transport)
    server = MCPServer("everything", url=f"http://localhost:{port}/{path}", **UNASKED)
    async with listening(port, *command):
        await use_everything(runtime, server)
    async with listening(port, *command):
        assert (await result(runtime, server, "toggle-simulated-logging")).data.startswith("Started")


async def test_an_agent_writes_with_approval_and_reads_through_server_filesystem(runtime, installed, tmp_path):
    entry = {"command": "node", "args": [str(script(installed, "server-filesystem")), str(tmp_path)]}
    note = tmp_path / "note.txt"
    turns = call("files_write_file", path=note, content="Call Ann"), call("files_read_text_file", path=note), "Done"
    agent = scripted(mcp_servers({"mcpServers": {"files": entry}}, trusted=True), *turns)
    run = await runtime.run(agent, "Make a note")
    assert (run.waits[0].tool, note.exists()) == ("files_write_file", False)
    assert (await runtime.decide(run.waits[0].id, "approve", by="reviewer")).output == "Done"
    assert note.read_text() == agent.model.requests[-1].messages[-1].text == "Call Ann"


@pytest.mark.parametrize(("transport", "path"), [("streamable-http", "mcp"), ("sse", "sse")])
async def test_a_version_1_server_over_http(runtime, installed, transport, path):
    port = free_port()
    async with listening(port, installed / "v1/bin/python", SERVERS / "version1.py", transport, port):
        server = MCPServer("old", url=f"http://127.0.0.1:{port}/{path}", **UNASKED)
        assert (await result(runtime, server, "add", a=2, b=3)).data == 5
        run = await start(runtime, server, "book", name="Ann")
        assert outcome(await answer(runtime, run, "7")).data == "Ann sits in row 7"


async def test_over_stdio_each_question_reaches_the_run_that_caused_it(runtime, installed):
    server = MCPServer("old", command=installed / "v1/bin/python", args=[SERVERS / "version1.py", "stdio"], **UNASKED)
    await server.tools()
    napping, first = await asyncio.gather(
        start(runtime, server, "nap", seconds=0.5), start(runtime, server, "book", name="Ann")
    )
    assert outcome(napping).data == "rested"
    others = await asyncio.gather(*(start(runtime, server, "book", name=name) for name in ("Bo", "Cy", "Di")))
    for row, (name, run) in reversed(list(enumerate(zip(("Ann", "Bo", "Cy", "Di"), [first, *others], strict=True)))):
        assert f"Which seat for {name}?" in run.waits[0].question
        assert outcome(await answer(runtime, run, row)).data == f"{name} sits in row {row}"


async def test_questions_that_cannot_be_told_apart_are_put_to_nobody(runtime, installed):
    server = MCPServer("old", command=installed / "v1/bin/python", args=[SERVERS / "version1.py", "stdio"], **UNASKED)
    await server.tools()
    names = ("Ann", "Bo", "Cy")
    runs = await asyncio.gather(*(start(runtime, server, "book", name=name) for name in names))
    for name, run in zip(names, runs, strict=True):
        assert name in run.waits[0].question if run.waits else "not clear which call" in outcome(run).message
