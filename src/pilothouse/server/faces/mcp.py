"""MCP over Streamable HTTP. It keeps no session, so any replica serves any request."""

from fastapi import Response

from pilothouse.server.routing import LARGEST_BODY, Call, api_router

router = api_router("MCP")


@router.post("/mcp", response_class=Response)
async def exchange_mcp(call: Call) -> Response:
    """Each assistant that the caller reaches is a tool, `ask_NAME`. `get_answer` reports on a run."""
    from pilothouse.server.faces.mcp_tools import Reply  # the SDK is slow to import

    await call.parse(LARGEST_BODY)
    return Reply(call, await call.body())
