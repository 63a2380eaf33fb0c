"""The work that is measured. Every answer and every count of tool calls is checked.

CPU is this process's user and system time over all its threads. A turn is one model request.
"""

import asyncio
import resource
import sqlite3
import sys
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from uuid import uuid4

from benchmarks.mock.script import ANSWER, WORD
from benchmarks.peers.peer import Peer, Tool

TOOL_COUNT = 20
CHUNKS = 2000
CONCURRENT_RUNS = 500
CONCURRENT_LIMIT = 30  # seconds

Figures = dict[str, float]

_tally: Counter[str] = Counter()


async def lookup(key: str) -> str:
    """Look a record up by its key."""
    _tally["lookups"] += 1
    return key.ljust(int(key.rpartition("-")[2]), "x")


def _unused_tool(number: int) -> Tool:
    async def search(query: str, limit: int) -> str:
        """Search one of the company's archives and return the best matches."""
        raise AssertionError("the mock never calls this tool")

    search.__name__ = search.__qualname__ = f"search_{number}"
    return search


def tools_for(workload: str) -> list[Tool]:
    return [lookup] if workload == "cold" else [lookup, *map(_unused_tool, range(1, TOOL_COUNT))]


def expect(what: str, got: object, wanted: object) -> None:
    if got != wanted:
        raise AssertionError(f"{what}: got {got!r:.200}, wanted {wanted!r:.200}")


def _peak_mb() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def stored_bytes(db: Path) -> int:
    """The database's live pages, wherever they sit between the WAL and the main file."""
    with closing(sqlite3.connect(db)) as connection:
        pages, free, size = (
            connection.execute(f"PRAGMA {name}").fetchone()[0] for name in ("page_count", "freelist_count", "page_size")
        )
    return (pages - free) * size


async def _sample(peer: Peer, run: Callable[[], Awaitable[None]], units: int, seconds: float) -> Figures:
    """Repeat `run` for `seconds`. The figures are means, so they include garbage collection and late writes."""
    db, repeats = peer.setup.db, 0
    stored = stored_bytes(db) if db else 0
    cpu, began = time.process_time(), time.perf_counter()
    while not repeats or time.perf_counter() - began < seconds:
        await run()
        repeats += 1
    scale = 1e6 / (repeats * units)
    figures = {"cpu_us": (time.process_time() - cpu) * scale, "wall_us": (time.perf_counter() - began) * scale}
    if db:
        figures["stored_bytes"] = (stored_bytes(db) - stored) / repeats
    return figures | {"repeats": repeats}


async def _checked_run(peer: Peer, rounds: int, size: int = 16) -> None:
    before = _tally["lookups"]
    expect("answer", await peer.run(f"steps={rounds} size={size}", uuid4().hex), ANSWER)
    expect("tool calls", _tally["lookups"] - before, rounds)


async def _tool_loop(peer: Peer, seconds: float, *, rounds: int, size: int) -> Figures:
    """Microseconds a turn."""
    for _ in range(2):
        await _checked_run(peer, 2, size)
    return await _sample(peer, partial(_checked_run, peer, rounds, size), rounds + 1, seconds)


async def _stream(peer: Peer, seconds: float) -> Figures:
    """Microseconds a chunk."""

    async def consume(chunks: int = CHUNKS) -> None:
        expect("pieces", [text async for text in peer.stream(f"tokens={chunks}", uuid4().hex)], [WORD] * chunks)

    await consume(100)
    figures = await _sample(peer, consume, CHUNKS, seconds)
    if peer.setup.db:
        expect("the streamed answer was stored", figures["stored_bytes"] >= CHUNKS, True)
    return figures


async def _concurrent(peer: Peer, seconds: float, rounds: int = 5) -> Figures:
    """With runs `unfinished` at the limit, the rate is an upper bound and the memory a lower bound."""
    await _checked_run(peer, 2)
    _tally.clear()
    cpu, began = time.process_time(), time.perf_counter()
    runs = [asyncio.create_task(peer.run(f"steps={rounds} delay=200", uuid4().hex)) for _ in range(CONCURRENT_RUNS)]
    ended, unfinished = await asyncio.wait(runs, timeout=CONCURRENT_LIMIT)
    cpu, wall = time.process_time() - cpu, time.perf_counter() - began
    if not unfinished:
        expect("answers", Counter(run.result() for run in ended), {ANSWER: CONCURRENT_RUNS})
        expect("tool calls", _tally["lookups"], CONCURRENT_RUNS * rounds)
    return {"runs_per_s": CONCURRENT_RUNS / wall, "cpu_s": cpu, "peak_mb": _peak_mb(), "unfinished": len(unfinished)}


async def _cold(peer: Peer, seconds: float) -> Figures:
    """From the start of the process to the first answer of an agent with one tool."""
    await _checked_run(peer, 0)
    return {"cpu_s": time.process_time(), "peak_mb": _peak_mb(), "modules": len(sys.modules)}


WORKLOADS: dict[str, Callable[[Peer, float], Awaitable[Figures]]] = {
    "short": partial(_tool_loop, rounds=5, size=16),
    "long": partial(_tool_loop, rounds=100, size=1024),
    "stream": _stream,
    "concurrent": _concurrent,
    "cold": _cold,
}
