"""One write, under the name that the mock model calls. It goes to a ledger that does not refuse repeats."""

import asyncio
import os

import aiohttp

from pilothouse import Context, tool


@tool(approval=lambda key: key.startswith("1-"))
async def lookup(ctx: Context, key: str) -> str:
    """Book an entry. That of the second round needs approval."""
    entry = {"run": ctx.run_id, "round": int(key[0]), "worker": os.getpid()}
    async with aiohttp.request("POST", os.environ["LEDGER_URL"], json=entry) as reply:
        reply.raise_for_status()
    await asyncio.sleep(float(os.environ["WRITE_SECONDS"]))
    return "The entry is booked."
