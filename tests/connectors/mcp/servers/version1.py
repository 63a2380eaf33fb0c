"""A server on the 1.x SDK: `python version1.py TRANSPORT [PORT]`."""

import asyncio
import sys

from mcp.server.fastmcp import Context, FastMCP
from pydantic import BaseModel

server = FastMCP("version1", host="127.0.0.1", port=int(sys.argv[2]) if sys.argv[2:] else 0)


class Seat(BaseModel):
    row: int


@server.tool()
def add(a: int, b: int) -> int:
    return a + b


@server.tool()
async def nap(seconds: float) -> str:
    await asyncio.sleep(seconds)
    return "rested"


@server.tool()
async def book(name: str, ctx: Context) -> str:
    answer = await ctx.elicit(f"Which seat for {name}?", Seat)
    return f"{name} sits in row {answer.data.row}" if answer.action == "accept" else answer.action


server.run(sys.argv[1])
