"""Every retail task's reference actions, killed at a random point: `python -m benchmarks.retail RETAIL_FOLDER`.

Each task runs twice through the template, with approvals on: cleanly, and in a process that is sent SIGKILL at a
seeded point, after which another resumes it. A scripted model makes the reference calls.
"""

import asyncio
import json
import multiprocessing
import os
import random
import signal
import sqlite3
import sys
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pilothouse import Runtime
from pilothouse.feedback.evals.conversation import calls_in
from pilothouse.kernel.journal import Journal
from pilothouse.models import Request, ToolUse
from pilothouse.service.project import load_project
from pilothouse.service.templates import template_folder
from pilothouse.testing import ScriptedModel, call

Task = dict[str, Any]
_forking = multiprocessing.get_context("forkserver")
_forking.set_forkserver_preload(
    [
        "pilothouse.feedback.evals",
        "pilothouse.service.project",
        "pilothouse.catalog.assembly",
        "pilothouse.storage.migrations",
    ]
)


@dataclass(frozen=True)
class Outcome:
    database: list[tuple[str, ...]]
    writes: int  # that the shop has receipts for
    refusals: list[str]
    approvals: int
    reconciled: list[str]  # what the shop's receipts said of each write that was in doubt
    points: list[str]  # where the process could have been killed


def _next_turn(task: Task, interrupted: str, request: Request) -> ToolUse | str:
    """By the history alone, so that it survives a restart. It repeats a call that it is told was not made."""
    done = sum(it.role == "tool" and interrupted not in it.text for it in request.messages)
    return (
        call(task["actions"][done]["name"], **task["actions"][done]["arguments"]) if task["actions"][done:] else "Done."
    )


def _watch(owner: type, method: str, passed: Callable[[str], None]) -> None:
    original = getattr(owner, method)

    def watched(*arguments: Any, **options: Any) -> Any:
        passed(f"before {method}")
        result = original(*arguments, **options)
        passed(f"after {method}")
        return result

    setattr(owner, method, watched)


async def _play(task: Task, home: Path, kill_at: tuple[str, int] | None) -> None:
    os.environ["PILOTHOUSE_HOME"] = str(home)
    project, points = load_project(template_folder("retail"), home), list[str]()
    project.agents[0].model = ScriptedModel(*[partial(_next_turn, task, sys.modules["tools"].NOT_MADE)] * 50)

    def passed(point: str) -> None:
        points.append(point)
        if (point, points.count(point)) == kill_at:
            os.kill(os.getpid(), signal.SIGKILL)

    _watch(Journal, "append", passed)
    _watch(sys.modules["shop"].Shop, "commit", passed)
    async with Runtime(f"sqlite:///{home}/runs.db", agents=[agent := project.choose(None)]) as runtime:
        await runtime.run(agent, "Hello", run_id="task", conversation="task")
        run = await runtime.resume("task")
        while run.waits:
            run = await runtime.decide(run.waits[0].id, "approve", by="reviewer")
        assert (run.output, await runtime.verify(run.id)) == ("Done.", None)
        record = await runtime.record(run.id)
    refused = [it for it in record.finished.values() if it.error and it.by != "reconcile"]
    found = {
        "refusals": [f"{record.started[it.path].name}: {it.error.message}" for it in refused],
        "approvals": len(record.decided),
        "reconciled": ["not made" if it.error else "made" for it in record.finished.values() if it.by == "reconcile"],
        "points": points,
    }
    assert {it.status for it in calls_in(record)} <= {"ok", "refused"}, list(calls_in(record))
    (home / "outcome.json").write_text(json.dumps(found))


def _process(task: Task, data: Path, home: Path, kill_at: tuple[str, int] | None) -> None:
    os.environ["RETAIL_DATA"] = str(data)
    asyncio.run(_play(task, home, kill_at))


def play(task: Task, data: Path, kill_at: tuple[str, int] | None = None) -> Outcome:
    """`kill_at` is a kind of point, and which of those."""
    with TemporaryDirectory() as folder:
        home = Path(folder)
        for point in (kill_at, None) if kill_at else (None,):
            (process := _forking.Process(target=_process, args=(task, data, home, point))).start()
            process.join()
            assert process.exitcode == (-signal.SIGKILL if point else 0), f"Task {task['id']}: {process.exitcode}"
        rows, writes = [], 0
        if (home / "retail.db").exists():
            with closing(sqlite3.connect(home / "retail.db")) as db:
                rows, writes = sorted(db.execute("SELECT * FROM changes")), len([*db.execute("SELECT 1 FROM receipts")])
        return Outcome(rows, writes, **json.loads((home / "outcome.json").read_text()))


def random_point(clean: Outcome, seed: str) -> tuple[str, int]:
    """The kind is drawn first, or the few points around the shop's own commits would seldom be."""
    chance = random.Random(seed)
    kind = chance.choice(sorted(set(clean.points)))
    return kind, chance.randint(1, clean.points.count(kind))


def tasks_in(data: Path) -> list[Task]:
    return [json.loads(line) for line in (data / "tasks.jsonl").read_text(encoding="utf-8").splitlines()]


def main(data: Path) -> int:
    totals, tasks = Counter[str](), tasks_in(data)
    for task in tasks:
        clean = play(task, data)
        killed = play(task, data, point := random_point(clean, task["id"]))
        same = (killed.database, killed.writes, killed.refusals) == (clean.database, clean.writes, clean.refusals)
        totals.update({"the same": same, "actions": len(task["actions"]), "writes": clean.writes})
        totals.update({"approvals": clean.approvals, "refused": len(clean.refusals), f"killed {point[0]}": 1})
        totals.update(f"in doubt, and {it}" for it in killed.reconciled)
        for line in [*clean.refusals, *[f"DIFFERS when killed at {point}"] * (not same)]:
            print(f"Task {task['id']}: {line}", flush=True)
    print(f"{len(tasks)} tasks;", "; ".join(f"{name}: {count}" for name, count in sorted(totals.items())))
    return totals["the same"] != len(tasks)


if __name__ == "__main__":
    if len(sys.argv) != 2 or not Path(sys.argv[1], "tasks.jsonl").is_file():
        sys.exit("Give the folder with db.json, policy.md and tasks.jsonl: python -m benchmarks.retail RETAIL_FOLDER")
    sys.exit(main(Path(sys.argv[1]).resolve()))
