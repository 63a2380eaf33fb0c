import json
from dataclasses import dataclass, field

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from pilothouse.connectors import openapi_tools
from pilothouse.tools import call_tool


@dataclass
class Seen:
    method: str
    target: str
    headers: dict
    body: bytes


@dataclass
class Api:
    """A loopback server that notes each request as it arrived, and answers from `replies` or else with {"ok": true}."""

    url: str = ""
    seen: list = field(default_factory=list)
    replies: list = field(default_factory=list)

    async def handle(self, request):
        self.seen.append(Seen(request.method, request.raw_path, request.headers, await request.read()))
        reply = self.replies.pop(0) if self.replies else web.json_response({"ok": True})
        if reply == "hang up":
            request.transport.abort()
            return web.Response()
        return reply

    @property
    def last(self):
        return self.seen[-1]


async def serving():
    api = Api()
    async with RawTestServer(api.handle) as server:
        api.url = str(server.make_url(""))
        yield api


api = pytest.fixture(serving, name="api")
elsewhere = pytest.fixture(serving, name="elsewhere")


@pytest.fixture
def describe(tmp_path, api):
    """The tools of a description with these paths, pointed at `api`."""

    def tools(paths, *, version="3.0.3", root=None, schemas=None, **options):
        document = {"openapi": version, "paths": paths, "components": {"schemas": schemas or {}}, **(root or {})}
        (tmp_path / "api.json").write_text(json.dumps(document))
        return openapi_tools(tmp_path / "api.json", **{"base_url": api.url, "approval": False, **options})

    return tools


@pytest.fixture
def call(runtime):
    """Call a tool in a run, and give its `ToolResult`."""
    pending = []

    async def calling(scope, _):
        tool, arguments = pending.pop()
        pending.append(await call_tool(scope, tool, **arguments))

    async def run(tool, arguments=None, user=None):
        pending.append((tool, arguments or {}))
        assert (await runtime.run(calling, "", user=user)).output is None
        return pending.pop()

    return run
