"""The official suite's client scenarios. It starts each scenario's servers, and judges what they receive.

Its client command only relays the scenario to this process, which spares each one the import of Pilothouse.
"""

import asyncio
import json
import re
import shlex
import sys
from asyncio.subprocess import PIPE

import httpx2
import pytest

from pilothouse import Runtime
from pilothouse.connectors.mcp import MCPServer, OAuth
from pilothouse.errors import UsageError
from tests.connectors.mcp.calls import SERVERS, UNASKED, answer, outcome, start
from tests.connectors.mcp.servers.issuer import browse

METADATA_URL = "https://conformance-test.local/client-metadata.json"  # a client id, which nobody fetches
EXCEPTIONS = {
    "auth/2025-03-26-oauth-metadata-backcompat": "has a different issuer",  # RFC 8414 forbids using such metadata
    "auth/cross-app-access-complete-flow": "unsupported_grant_type",  # an extension that Pilothouse does not have
}
MUST_FAIL = {"auth/resource-mismatch": "a different resource", "auth/scope-retry-limit": "needs wider scopes"}


async def oauth_for(scenario, url, context):
    if not (context or scenario.endswith("cimd")):
        return scenario.startswith("auth/")
    async with httpx2.AsyncClient() as http:  # an administrator would know the issuer
        resource = await http.get(httpx2.URL(url).join("/.well-known/oauth-protected-resource/mcp"))
    return OAuth(
        grant="client_credentials" if "client-credentials" in scenario else "authorization_code",
        issuer=resource.json()["authorization_servers"][0],
        client_id=context.get("client_id", ""),
        client_metadata_url="" if context else METADATA_URL,
        client_secret=context.get("client_secret", ""),
        private_key=context.get("private_key_pem", ""),
        algorithm=context.get("signing_algorithm", "RS256"),
    )


async def call_every_tool(runtime, server):
    """Returns what went wrong."""

    async def listed(scope, _):
        return [(tool.member.name, tool.parameters.get("required", [])) for tool in await server.tools(scope)]

    for name, required in (await runtime.run(vars(server).setdefault("listed", listed), "")).output:
        run = await start(runtime, server, name, **dict.fromkeys(required, 2))
        if not (result := outcome(await answer(runtime, run, "yes") if run.waits else run)).ok:
            return result.message
    return server.failure


async def play(scenario, url, context):
    """Use the server, and sign in whenever Pilothouse says to, as a person would: a few times at most."""
    oauth = await oauth_for(scenario, url, context)
    async with Runtime("memory:") as runtime, MCPServer("suite", url=url, oauth=oauth, **UNASKED) as server:
        for _ in range(3):
            if "pilothouse mcp login" not in (problem := await call_every_tool(runtime, server)):
                break
            try:
                await server.sign_in(runtime, open_url=browse)
            except UsageError as error:
                return str(error)
    return problem


@pytest.mark.timeout(240)
async def test_the_client_scenarios_pass(installed, tmp_path):
    problems = {}

    async def relayed(reader, writer):
        scenario, url, context = json.loads(await reader.readline())
        try:
            problems[scenario] = await play(scenario, url, context)
        finally:
            writer.close()

    async with await asyncio.start_server(relayed, "127.0.0.1", 0) as relay:
        client = shlex.join([sys.executable, "-S", str(SERVERS / "relay.py"), str(relay.sockets[0].getsockname()[1])])
        command = installed / "node_modules/.bin/conformance", "client", "--command", client, "--timeout", "90000"
        suite = await asyncio.create_subprocess_exec(*command, "--suite", "all", cwd=tmp_path, stdout=PIPE)
        report = (await suite.communicate())[0].decode()
        # This one times a reconnection, which the 25 that start beside it can delay. So it is judged by itself.
        alone = await asyncio.create_subprocess_exec(*command, "--scenario", "sse-retry", cwd=tmp_path)
        timed = {"sse-retry": "✗" if await alone.wait() else "✓"}
    verdicts = {scenario: mark for mark, scenario in re.findall(r"([✓✗]) (\S+): \d+ passed", report)} | timed
    assert len(verdicts) == 26, report
    assert {scenario for scenario, mark in verdicts.items() if mark == "✗"} == EXCEPTIONS.keys(), report
    expected = EXCEPTIONS | MUST_FAIL
    assert {scenario for scenario in verdicts if problems[scenario]} == expected.keys(), problems
    assert all(words in problems[scenario] for scenario, words in expected.items()), problems
