"""`python -m benchmarks.cluster.faults`: runs with writes and approvals, while every part of a cluster fails in turn.

Each run makes a write, and then one that needs approval. The ledger, which is outside the cluster, is the judge.
The seed fixes the order of the faults, their victims and the decisions. Their timing against the runs varies.
"""

import argparse
import asyncio
import random
import signal
import sys
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from benchmarks.cluster.stage import MESSAGES, Stage, staged
from pilothouse import PilothouseError, Runtime, StorageError
from pilothouse.cluster.local import Process
from pilothouse.kernel.facts import Claimed, Released
from pilothouse.oversight.audit import Audit

FAULTS = ("kill worker", "freeze worker", "kill replica", "freeze replica", "restart postgres", "restart temporal")
FROZEN_SECONDS = 13  # longer than a lease
DOWN_SECONDS = 1.5
STUCK_SECONDS = 90
REJECTED = 0.1
PATIENCE = 4
MOST_UNFINISHED = 100


@dataclass
class Report:
    accepted: int = 0
    writes: int = 0
    faults: Counter[str] = field(default_factory=Counter)
    decisions: Counter[str] = field(default_factory=Counter)
    takeovers: int = 0
    seconds: float = 0
    problems: list[str] = field(default_factory=list)


class Trial:
    def __init__(self, stage: Stage, runtime: Runtime, seed: int) -> None:
        self.runtime = runtime
        self.sent = 0
        self.stage = stage
        self.report = Report()
        self.random = random.Random(seed)
        self.allowed: dict[str, bool] = {}  # by run: whether its second write is to be approved
        self.hurt: dict[Process, asyncio.Task[None]] = {}
        self.calm_from = 0.0  # until then, a frozen worker may yet make a write that it had begun
        self.doubted: dict[str, float] = {}  # when each doubt was first seen

    async def unfinished(self) -> int:
        while True:
            with suppress(StorageError):
                return len(await self.runtime.runs(status=("queued", "running", "waiting"), limit=None))
            await asyncio.sleep(0.5)

    async def send(self, count: int, rate: float) -> None:
        """At `rate`, or slower if the machine cannot keep up."""

        async def one(n: int, allowed: bool) -> None:
            body = {"text": "steps=2 delay=100", "mode": "background"}
            self.allowed[(await self.stage.call(MESSAGES, body, key=f"m{n}", patience=PATIENCE))["id"]] = allowed

        verdicts = [self.random.random() > REJECTED for _ in range(count)]
        async with asyncio.TaskGroup() as group:
            for n, allowed in enumerate(verdicts):
                while n % 10 == 0 and await self.unfinished() + n - len(self.allowed) > MOST_UNFINISHED:
                    await asyncio.sleep(0.5)
                group.create_task(one(n, allowed))
                self.sent += 1
                await asyncio.sleep(1 / rate)

    async def review(self) -> None:
        deciding: dict[str, asyncio.Task[None]] = {}
        async with asyncio.TaskGroup() as group:
            while True:
                for wait in (await self.stage.call("/v1/waits?limit=100", patience=PATIENCE))["items"]:
                    if (wait["id"] not in deciding or deciding[wait["id"]].done()) and (said := self.decision(wait)):
                        deciding[wait["id"]] = group.create_task(self.decide(wait, said))
                await asyncio.sleep(0.3)

    def decision(self, wait: dict[str, Any]) -> str | None:
        """A doubt is settled as a person would: by looking in the ledger.

        After PostgreSQL's restart a killed worker's write may be running for all that anyone can tell, so in the end
        it is forced.
        """
        run, ledger = wait["run_id"], self.stage.ledger
        if wait["kind"] == "approval":
            if self.allowed.get(run):
                ledger.approved.add(run)
            return {True: "approve", False: "reject", None: None}[self.allowed.get(run)]
        if (run, int(wait["arguments"]["key"][0])) in ledger.entries:
            return "done"
        since = self.doubted.setdefault(wait["id"], now := time.monotonic())
        if now < self.calm_from or (wait["may_be_running"] and now < since + FROZEN_SECONDS):
            return None
        return "retry"

    async def decide(self, wait: dict[str, Any], decision: str) -> None:
        force = decision == "retry" and wait["may_be_running"]
        body = {"decision": decision, "result": "The entry was found.", "mode": "background", "force": force}
        if "status" in await self.stage.call(f"/v1/waits/{wait['id']}/decision", body, patience=PATIENCE):
            self.report.decisions[decision] += 1

    async def strike(self, rounds: int, count: int) -> None:
        """The faults are spread evenly over the `count` messages."""
        stage, servers = self.stage, self.stage.cluster
        parts = {"worker": stage.workers, "replica": stage.replicas}
        parts |= {"postgres": [servers.postgres], "temporal": [servers.temporal]}
        faults = [fault for _ in range(rounds) for fault in self.random.sample(FAULTS, len(FAULTS))]
        for nth, fault in enumerate(faults, 1):
            while self.sent < count * nth / (len(faults) + 1):
                await asyncio.sleep(0.1)
            how, part = fault.split()
            while (victim := self.random.choice(parts[part])) in self.hurt and not self.hurt[victim].done():
                await asyncio.sleep(0.2)
            self.hurt[victim] = asyncio.create_task(self.freeze(victim) if how == "freeze" else self.restart(victim))
            self.report.faults[fault] += 1
        await asyncio.gather(*self.hurt.values())

    async def freeze(self, victim: Process) -> None:
        if victim in self.stage.workers:
            self.calm_from = time.monotonic() + FROZEN_SECONDS + 3
        victim.child.send_signal(signal.SIGSTOP)
        await asyncio.sleep(FROZEN_SECONDS)
        victim.child.send_signal(signal.SIGCONT)

    async def restart(self, victim: Process) -> None:
        """PostgreSQL's SIGQUIT is a crash too: it recovers from its log. A member is started until it stays up."""
        crash = signal.SIGQUIT if victim is self.stage.cluster.postgres else signal.SIGKILL
        await asyncio.to_thread(victim.stop, crash)
        while True:
            await asyncio.sleep(DOWN_SECONDS)
            victim.start()
            with suppress(PilothouseError):
                return await asyncio.to_thread(victim.wait_until_ready)
            await asyncio.to_thread(victim.stop, crash)

    async def until_stuck(self, count: int) -> None:
        """Return when every run has ended, or when none has for a while."""
        most, since = 0, time.monotonic()
        while most < count and time.monotonic() - since < STUCK_SECONDS:
            await asyncio.sleep(1)
            if (ended := len(self.allowed) - await self.unfinished()) > most:
                most, since = ended, time.monotonic()

    async def judge(self, count: int) -> None:
        runtime = self.runtime
        report, ledger, stored = self.report, self.stage.ledger, await runtime.runs(limit=None)
        statuses, booked = {row.id: row.status for row in stored}, Counter(ledger.entries)
        report.accepted, report.writes = len(self.allowed), len(ledger.entries)
        if not len(stored) == len(self.allowed) == count:
            report.problems.append(f"{count} messages made {len(stored)} runs")
        for run, allowed in self.allowed.items():
            if (status := statuses.get(run, "lost")) != "done":
                report.problems.append(f"{run} is {status}")
            elif (writes := (booked[run, 0], booked[run, 1])) != (1, int(allowed)):
                report.problems.append(f"{run} made its writes {writes} times")
        report.problems += [f"{run} wrote before it was approved" for run in ledger.unapproved]
        report.problems += map(str, (await Audit(runtime).verify()).findings)
        for run in statuses:
            kinds = Counter(type(fact) for fact in (await runtime.record(run)).facts)
            report.takeovers += kinds[Claimed] - kinds[Released]


async def fault_run(runs: int, rate: float, rounds: int, seed: int, workers: int = 3) -> Report:
    async with staged(write_seconds=0.2) as stage, Runtime(stage.cluster.url) as runtime:
        await stage.add(replicas=2, workers=workers, capacity=50)
        trial, began = Trial(stage, runtime, seed), time.monotonic()
        async with asyncio.TaskGroup() as group:
            feeding = [group.create_task(trial.send(runs, rate)), group.create_task(trial.review())]
            striking = group.create_task(trial.strike(rounds, runs))
            await trial.until_stuck(runs)
            for task in feeding if trial.sent == runs else [*feeding, striking]:
                task.cancel()
        await trial.judge(runs)
        trial.report.seconds = round(time.monotonic() - began, 1)
        return trial.report


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=2000)
    parser.add_argument("--rate", type=float, default=20, help="messages a second, at most")
    parser.add_argument("--rounds", type=int, default=4, help="how often each of the six faults strikes")
    parser.add_argument("--seed", type=int, default=1)
    report = asyncio.run(fault_run(**vars(parser.parse_args())))
    for name, value in vars(report).items():
        print(f"{name}: {dict(value) if isinstance(value, Counter) else value}")
    sys.exit(bool(report.problems))


if __name__ == "__main__":
    main()
