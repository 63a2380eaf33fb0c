"""A Streamable HTTP server on the 2.x SDK, in the test's own loop. It can be restarted, and made to fail."""

import asyncio
import base64
import contextlib
import random
import socket

import mcp_types as types
import uvicorn
from mcp.server.mcpserver import Context, MCPServer
from mcp_types.version import MODERN_PROTOCOL_VERSIONS
from pydantic import BaseModel
from starlette.responses import Response

IMAGE = random.Random(7).randbytes(1_000_000)
READ = types.ToolAnnotations(read_only_hint=True)


class Seat(BaseModel):
    row: int
    window: bool


class Quiet(uvicorn.Server):
    capture_signals = staticmethod(contextlib.nullcontext)


class Desk:
    """With `sessions`, it speaks only the revisions that have them. `guard` may answer a request in its place."""

    def __init__(self, *, sessions=False, guard=None):
        self.sessions, self.guard, self.port = sessions, guard, 0
        self.ledger, self.statuses, self.patience = [], [], None

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}/mcp"

    async def __aenter__(self):
        self.mcp = self._build()
        self._app = self.mcp.streamable_http_app()
        listener = socket.create_server(("127.0.0.1", self.port))
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.port = listener.getsockname()[1]
        self._server = Quiet(uvicorn.Config(self._serve, interface="asgi3", log_config=None))
        self._serving = asyncio.create_task(self._server.serve([listener]))
        while not self._server.started:
            await asyncio.sleep(0.005)
        return self

    async def __aexit__(self, *_):
        self._server.should_exit = True
        while not self._serving.done():
            for connection in list(self._server.server_state.connections):
                connection.transport.abort()
            await asyncio.sleep(0.01)

    async def restart(self):
        await self.__aexit__()
        await self.__aenter__()

    async def _serve(self, scope, receive, send):
        app = self._app
        if scope["type"] == "http":
            version = dict(scope["headers"]).get(b"mcp-protocol-version", b"").decode()
            if self.sessions and version in MODERN_PROTOCOL_VERSIONS:
                app = Response(status_code=400)
            elif self.statuses and scope["method"] == "POST":
                app = Response(status_code=self.statuses.pop())
            if self.guard:
                app = await self.guard(scope, receive) or app
        await app(scope, receive, send)

    def _build(self):
        server = MCPServer("desk", log_level="CRITICAL")

        @server.tool()
        def pay(amount: int) -> dict[str, int]:
            self.ledger.append(amount)
            return {"paid": amount}

        @server.tool(annotations=READ)
        async def whoami(ctx: Context) -> dict[str, str | None]:
            await asyncio.sleep(0.02)
            user = (ctx.request_context.meta or {}).get("pilothouse/user")
            return {"meta": user, "header": ctx.headers.get("x-user"), "auth": ctx.headers.get("authorization")}

        @server.tool(annotations=READ)
        def photo() -> types.CallToolResult:
            image = types.ImageContent(data=base64.b64encode(IMAGE).decode(), mime_type="image/png")
            return types.CallToolResult(content=[types.TextContent(text="The lobby."), image])

        @server.tool()
        async def grow(ctx: Context) -> str:
            server.add_tool(lambda: "new", name="sprout")
            await (ctx.session.send_tool_list_changed() if self.sessions else ctx.notify_tools_changed())
            return "grown"

        @server.tool()
        async def book(ctx: Context) -> str | types.InputRequiredResult:
            if self.sessions:
                self.ledger.append("begun")
                async with asyncio.timeout(self.patience):
                    answer = await ctx.session.elicit_form("Which seat?", Seat.model_json_schema(), ctx.request_id)
            elif ctx.request_state != "quoted":
                self.ledger.append("begun")
                form = types.ElicitRequestFormParams(message="Which seat?", requested_schema=Seat.model_json_schema())
                asked = {"seat": types.ElicitRequest(params=form)}
                return types.InputRequiredResult(input_requests=asked, request_state="quoted")
            else:
                answer = ctx.input_responses["seat"]
            self.ledger.append(answer.content or answer.action)
            return "booked" if answer.content else "not booked"

        return server
