"""`pilothouse mcp`, as a real process."""

import asyncio
import json
import re

from pilothouse import Runtime
from pilothouse.connectors import MCPServer
from tests.connectors.mcp.calls import UNASKED, definition, plain, result, start
from tests.connectors.mcp.servers.desk import Desk
from tests.connectors.mcp.servers.issuer import Issuer, browse


async def test_a_change_is_shown_as_text_and_accepted(shell, sqlite_url, tmp_path):
    async with Runtime(sqlite_url) as runtime:
        async with plain(tmp_path / "a", definition("pay", description="Pay."), **UNASKED) as server:
            assert (await result(runtime, server, "pay")).ok
        async with plain(tmp_path / "a", definition("pay", description="Pay\u202e twice."), **UNASKED) as server:
            assert (await start(runtime, server, "pay")).status == "waiting"
            shown = (await shell("mcp", "review", "--db", sqlite_url)).out
            assert '-  "description": "Pay.",\n+  "description": "Pay\\u202e twice.",' in shown
            accepted = await shell("mcp", "accept", re.search(r"accept (\w{24})", shown)[1], "--db", sqlite_url)
            assert accepted.out == "Accepted plain: pay\n"
            assert (await result(runtime, server, "pay")).ok


async def test_a_sign_in_by_the_command_serves_another_process(shell, sqlite_url, tmp_path):
    async with Desk(guard=Issuer()) as desk:
        (config := tmp_path / "mcp.json").write_text(
            json.dumps({"mcpServers": {"desk": {"url": desk.url, "oauth": True}}})
        )
        login = await shell.start(
            "mcp", "login", "desk", "--config", config, "--db", sqlite_url, env={"BROWSER": "true"}
        )
        async with asyncio.timeout(60):
            await browse((await login.stderr.readline()).decode().split()[-1])
        assert await login.communicate() == (b"Signed in to desk.\n", b"")
        async with Runtime(sqlite_url) as runtime, MCPServer("desk", url=desk.url, oauth=True, **UNASKED) as server:
            assert (await result(runtime, server, "pay", amount=1)).ok
