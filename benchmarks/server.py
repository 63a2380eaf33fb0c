"""The server under load, against the mock model. Run it in the peers' environment.

python -m benchmarks.server speed [--runs 2000]             runs a second, beside Agno's AgentOS
python -m benchmarks.server streams [--conversations 1000]  memory with that many event streams open
python -m benchmarks.server day [--runs 200000]             memory over a day's runs, and then `lists`
python -m benchmarks.server lists --folder DIR              each list's time, on what `day --folder DIR` stored
"""

import argparse
import asyncio
import json
import resource
import time
from collections.abc import Iterable
from contextlib import AsyncExitStack
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import aiohttp

from benchmarks import servers
from benchmarks.mock.script import ANSWER
from benchmarks.processes import mock_model
from benchmarks.servers import ADMIN_KEY, Ours, Served, bearer
from benchmarks.workloads import expect, stored_bytes

CLIENTS = 32
TURNS = 4  # in a conversation
USERS = 20_000
WORKLOADS = {"answer": "steps=0", "tool call": "steps=1"}


def show(**figures: Any) -> None:
    print(json.dumps({name: round(it, 2) if isinstance(it, float) else it for name, it in figures.items()}), flush=True)


async def converse(server: Served, conversations: Iterable[int], texts: list[str]) -> dict[str, float]:
    """Hold these conversations, `CLIENTS` at a time."""
    queue, waits = iter(conversations), list[float]()

    async def client() -> None:
        for number in queue:
            conversation = None
            for turn in range(TURNS):
                sent = time.perf_counter()
                conversation = await server.say(f"user-{number % USERS}", conversation, texts[turn % len(texts)])
                waits.append(time.perf_counter() - sent)

    began, cpu = time.perf_counter(), server.cpu_seconds()
    await asyncio.gather(*(client() for _ in range(CLIENTS)))
    return {
        "runs_a_second": len(waits) / (time.perf_counter() - began),
        "cpu_ms_a_run": (server.cpu_seconds() - cpu) / len(waits) * 1000,
        "p99_ms": sorted(waits)[len(waits) * 99 // 100] * 1000,
        "memory_mb": server.memory_mb(),
    }


async def speed(model: str, folder: Path, runs: int) -> None:
    async with servers.pilothouse(model, folder) as us, servers.agent_os(model, folder) as agno:
        for server in (us, agno):
            await server.say("first", None, "steps=1")  # tables that are made at first use, are made once
            await converse(server, range(CLIENTS), ["steps=1"])
        for workload, text in WORKLOADS.items():
            ours, theirs = [await converse(server, range(runs // TURNS), [text]) for server in (us, agno)]
            show(workload=workload, server="pilothouse", **ours)
            show(workload=workload, server="agno", **theirs)
            show(
                workload=workload,
                times_as_fast=ours["runs_a_second"] / theirs["runs_a_second"],
                times_less_cpu=theirs["cpu_ms_a_run"] / ours["cpu_ms_a_run"],
            )


async def streams(model: str, folder: Path, conversations: int) -> None:
    """Every user watches a conversation. Then all speak at once, and each must hear the answer on their stream."""
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    async with servers.pilothouse(model, folder) as server, AsyncExitStack() as stack:

        async def watch(user: str) -> tuple[str, str, aiohttp.ClientResponse]:
            token = server.token(user)
            id = (await server.request("POST", "/v1/conversations", token, json={"assistant": "help"}))["id"]
            opening = server.http.get(f"/v1/conversations/{id}/events", headers=bearer(token), raise_for_status=True)
            return user, id, await stack.enter_async_context(opening)

        before = server.memory_mb()
        watchers = await asyncio.gather(*(watch(f"user-{number}") for number in range(conversations)))
        cpu = server.cpu_seconds()
        await asyncio.sleep(5)
        show(
            open=conversations, before_mb=before, idle_mb=server.memory_mb(), idle_cpu=(server.cpu_seconds() - cpu) / 5
        )
        for turn in range(1, TURNS + 1):
            began, peak = time.perf_counter(), 0.0
            talks = asyncio.gather(*(_speak_and_hear(server, *it, turn) for it in watchers), return_exceptions=True)
            while not talks.done() or not peak:
                await asyncio.wait([talks], timeout=0.05)
                peak = max(peak, server.memory_mb())
            failures = [repr(it) for it in talks.result() if it]
            show(turn=turn, seconds=time.perf_counter() - began, peak_mb=peak, failures=len(failures))
            expect("the failures", failures, [])


async def _speak_and_hear(server: Ours, user: str, id: str, stream: aiohttp.ClientResponse, turn: int) -> None:
    text = f"turn {turn}: steps=1 delay=1000"
    async with asyncio.timeout(120):
        await server.say(user, id, text)
        async for line in stream.content:
            event = json.loads(line[5:]) if line.startswith(b"data:") else {}
            if (event.get("message"), event.get("output")) == (text, ANSWER):
                return
    raise AssertionError("The stream ended before the answer.")


async def day(model: str, folder: Path, runs: int) -> None:
    """Half of the runs call a tool. Figures are shown for each tenth."""
    async with servers.pilothouse(model, folder) as server:
        each = runs // TURNS // 10
        for tenth in range(10):
            figures = await converse(server, range(tenth * each, (tenth + 1) * each), [*WORKLOADS.values()])
            show(runs=(tenth + 1) * each * TURNS, **figures)
    show(stored_mb=stored_bytes(folder / "runs.db") / 2**20)
    await lists(model, folder)


async def lists(model: str, folder: Path) -> None:
    """On a server that has just started. A filter that matches nothing is the hard case."""
    async with servers.pilothouse(model, folder) as server:
        user, now = server.token("user-0"), datetime.now(UTC).replace(tzinfo=None)
        id = (await server.request("GET", "/v1/conversations", user))["items"][0]["id"]
        runs = ("", "status=done", "status=failed", "user=user-0", "agent=help", "assistant=help", "assistant=other")
        runs += (f"conversation={id}", f"since={now}Z", f"until={now - timedelta(365)}Z", "agent=help&status=failed")
        chats = ("", "assistant=help", "assistant=other", "scene=other", "user=user-0")
        for_staff = [
            *(f"runs?{it}" for it in runs),
            *(f"conversations?everyone=true&{it}" for it in chats),
            *("waits", "handoffs", "users?issuer=shop", "keys", "audit/acts", "feedback/queue"),
        ]
        own = ["conversations", f"conversations/{id}/messages", "waits", "uploads"]
        for path, credential in [*((it, ADMIN_KEY) for it in for_staff), *((it, user) for it in own)]:
            times = []
            for _ in range(5):
                began = time.perf_counter()
                page = await server.request("GET", f"/v1/{path}", credential)
                times.append((time.perf_counter() - began) * 1000)
            show(list=path, items=len(page["items"]), first_ms=times[0], median_ms=median(times))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parts = parser.add_subparsers(required=True)
    for part, sizes in {
        speed: {"runs": 2000},
        streams: {"conversations": 1000},
        day: {"runs": 200_000},
        lists: {},
    }.items():
        options = parts.add_parser(part.__name__)
        options.set_defaults(part=part)
        options.add_argument("--folder", type=Path, required=part is lists, help="keep the database here")
        for size, default in sizes.items():
            options.add_argument(f"--{size}", type=int, default=default)
    given = vars(parser.parse_args())
    with mock_model() as model, TemporaryDirectory() as scratch:
        (folder := (given.pop("folder") or Path(scratch)).resolve()).mkdir(parents=True, exist_ok=True)
        asyncio.run(given.pop("part")(model, folder, **given))


if __name__ == "__main__":
    main()
