"""`python -m benchmarks.mcp_calls`: the client's CPU for one MCP tool call, with Pilothouse and with the bare SDK."""

import asyncio
import statistics
import sys
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from mcp import Client, StdioServerParameters

from pilothouse import Runtime, Scope
from pilothouse.connectors import MCPServer
from pilothouse.tools import call_tool

CALLS, PASSES = 200, 7
SERVER = """
from mcp.server.mcpserver import MCPServer
server = MCPServer("bench")
@server.tool()
def add(a: int, b: int) -> int:
    return a + b
server.run()
"""


async def report(name: str, calls: Callable[[], Awaitable[list[int]]]) -> None:
    cpu, wall = [], []
    for _ in range(PASSES + 1):
        began = time.process_time(), time.perf_counter()
        if await calls() != list(range(1, CALLS + 1)):
            raise SystemExit(f"{name}: wrong results")
        cpu.append(time.process_time() - began[0])
        wall.append(time.perf_counter() - began[1])
    each = [statistics.median(times[1:]) / CALLS * 1000 for times in (cpu, wall)]
    print(f"{name:28} {each[0]:.2f} ms of CPU, {each[1]:.2f} ms in all")


async def bare() -> None:
    async with Client(StdioServerParameters(command=sys.executable, args=["-c", SERVER])) as client:

        async def calls() -> list[int]:
            return [
                (await client.call_tool("add", {"a": n, "b": 1})).structured_content["result"] for n in range(CALLS)
            ]

        await report("bare SDK", calls)


async def journaled(effect: str, journal: Path) -> None:
    settings = {"add": {"effect": effect, "approval": False}}
    server = MCPServer("bench", command=sys.executable, args=["-c", SERVER], trusted=True, settings=settings)

    async def work(scope: Scope, _: str) -> list[int]:
        [add] = await server.tools(scope)
        return [(await call_tool(scope, add, a=n, b=1)).data for n in range(CALLS)]

    async with server, Runtime(f"sqlite:///{journal}") as runtime:

        async def calls() -> list[int]:
            return (await runtime.run(work, "")).output

        await report(f"Pilothouse, {effect}, SQLite", calls)


async def main() -> None:
    await bare()
    with TemporaryDirectory() as folder:
        for effect in ("read", "write"):
            await journaled(effect, Path(folder, "runs.db"))


if __name__ == "__main__":
    asyncio.run(main())
