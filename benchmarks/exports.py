"""Exports and the review queue on a large journal: `python -m benchmarks.exports [--runs N]`.

A scripted model makes real runs, each with a tool call and a rating. The large journal is a thousand of them, copied
in SQL under other names. Each export is the command, in a process of its own.
"""

import argparse
import asyncio
import os
import sqlite3
import subprocess
import sys
import time
from collections.abc import Awaitable
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from pilothouse import Agent, Runtime, tool
from pilothouse.feedback import Review
from pilothouse.models import Emit, Message, Provider, Reply, Request
from pilothouse.testing import ScriptedModel, call

TURNS, REAL, AT_ONCE = 4, 1000, 50


@tool(effect="read")
def find_order(question: str) -> dict[str, str]:
    """Look up an order."""
    return {"asked": question, "state": "shipped", "contact": "eve@example.com"}


class Clerk(ScriptedModel):
    """It keeps no requests, and its script has no end."""

    async def ready(self) -> Provider:
        return Script()


class Script:
    async def complete(self, request: Request, emit: Emit | None, /) -> Reply:
        last = request.messages[-1]
        asks = (call("find_order", question=last.text),) if last.role == "user" else ()
        return Reply(Message("assistant", "" if asks else "It has shipped.", calls=asks))


async def fill(url: str, conversations: int, turns: int) -> None:
    agent = Agent("shop", model=Clerk(), instructions="Be brief.", tools=[find_order])

    async def talk(numbers: range) -> None:
        for number in numbers:
            for turn in range(turns):
                run = await runtime.run(agent, f"Order ~{number}-{turn}?", conversation=f"~{number}", user="eve")
                await runtime.rate(run.id, score=float((number + turn) % 10 > 0), by="eve")

    async with Runtime(url) as runtime:
        await asyncio.gather(*(talk(range(first, conversations, AT_ONCE)) for first in range(AT_ONCE)))


def multiply(file: Path, times: int) -> None:
    """The copies' hash chains do not verify, which an export does not ask."""
    changes = {
        "runs": ("no", {"no": "no + :shift", "id": "id || :name", "conversation": "replace(conversation, '~', :name)"}),
        "events": ("run", {"run": "run + :shift", "body": "replace(body, '~', :name)"}),
        "seals": ("no", {"no": "no + :shift", "run_id": "run_id || :name"}),
    }
    with closing(sqlite3.connect(file)) as db, db:
        for table, (key, changed) in changes.items():
            [(last,)] = db.execute(f"SELECT max({key}) FROM {table}")
            columns = ", ".join(changed.get(it[1], it[1]) for it in db.execute(f"PRAGMA table_info({table})"))
            copies = [{"shift": last * copy, "name": f"~{copy}~"} for copy in range(1, times)]
            db.executemany(f"INSERT INTO {table} SELECT {columns} FROM {table} WHERE {key} <= {last}", copies)
        db.execute("UPDATE last_seal SET no = (SELECT max(no) FROM seals)")


def export(url: str, out: Path, *options: str) -> None:
    command = [sys.executable, "-m", "pilothouse", "export", "--db", url, "--out", str(out), "--overwrite", *options]
    with subprocess.Popen(command) as process:
        _, status, used = os.wait4(process.pid, 0)
    if status:
        raise SystemExit("The export failed.")
    print(f"  {used.ru_utime + used.ru_stime:.1f} s of CPU, peak memory {used.ru_maxrss / 1024:.0f} MB", flush=True)


async def review(url: str) -> None:
    async def timed(name: str, work: Awaitable[object]) -> None:
        began = time.process_time()
        await work
        print(f"{name}: {(time.process_time() - began) * 1000:,.0f} ms of CPU", flush=True)

    async with Runtime(url) as runtime:
        await timed("Building the index", Review(runtime).refresh(rebuild=True))
        await timed("Flagged runs", Review(runtime).queue())
        await timed("Unreviewed runs", Review(runtime).queue("unreviewed"))
        await timed("An empty lane", Review(runtime).queue("corrections"))
        await timed("A scene with no runs", Review(runtime).queue("unreviewed", scene="none"))
        await timed("Satisfaction", Review(runtime).satisfaction())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100_000)
    parser.add_argument("--turns", type=int, nargs="*", default=[500, 1000], help="Of one long conversation.")
    parser.add_argument("--fill", nargs=3, help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.fill:
        asyncio.run(fill(given.fill[0], *map(int, given.fill[1:])))
        return
    with TemporaryDirectory() as folder:

        def journal(conversations: int, turns: int) -> str:
            """Another process fills it, as a child's peak memory begins at its parent's."""
            url = f"sqlite:///{folder}/{turns}.db"
            subprocess.run(
                [sys.executable, "-m", __spec__.name, "--fill", url, str(conversations), str(turns)], check=True
            )
            print(f"Conversations: {conversations:,}, of {turns:,} runs each", flush=True)
            return url

        for turns in given.turns:
            export(journal(1, turns), Path(folder, "out.jsonl"))
        url = journal(REAL // TURNS, TURNS)
        multiply(Path(folder, f"{TURNS}.db"), given.runs // REAL)
        print(f"Copied to {given.runs:,} runs", flush=True)
        export(url, Path(folder, "out.jsonl"))
        export(url, Path(folder, "out.xlsx"))
        asyncio.run(review(url))


if __name__ == "__main__":
    main()
