"""A worker to kill or freeze: `python -m tests.cluster.victim URL ADDRESS`. Its timeouts are short."""

import asyncio
import os
import sys
from datetime import timedelta
from pathlib import Path

from pilothouse import Runtime
from pilothouse.cluster import Temporal, work, workflow


async def poison(scope):
    async def crash():
        await asyncio.sleep(0.5)
        os._exit(1)

    await scope.step(crash, effect="read")


async def bystander(scope):
    await scope.step(asyncio.sleep, 2, effect="read")


async def two_writes(scope, file):
    def book(entry):
        with Path(file).open("a") as ledger:
            print(entry, os.getpid(), file=ledger)

    await scope.step(book, "first")
    await scope.step(asyncio.sleep, 1, effect="read")
    await scope.step(book, "second")


async def main(url, address):
    workflow.HEARTBEAT_TIMEOUT = timedelta(seconds=2)
    agents = [poison, bystander, two_writes]
    async with Runtime(url, agents=agents, scheduler=Temporal(address), lease_seconds=2) as runtime:
        await work(runtime)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
