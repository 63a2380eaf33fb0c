"""`python -m benchmarks.cluster.sizing [NAME ...]`: takeover, scaling, delay, cost and waiting. It needs Linux."""

import argparse
import asyncio
import os
import signal
import time
from collections.abc import Iterable
from pathlib import Path
from statistics import median, quantiles

import psycopg

from benchmarks.cluster.stage import MESSAGES, PROJECT, Stage, staged
from pilothouse.cluster.local import Process

ONE_WRITE = "steps=1"
WRITE_THEN_WAIT = "steps=2"
WAITING = 100_000
_COPIES = (
    """INSERT INTO runs (no, id, runnable, "user", status, created, updated, queued, seq, head, cancelled, mail, epoch,
         lease_until)
       SELECT n, id || n, runnable, "user", status, created, updated, queued, seq, head, cancelled, mail, epoch,
         lease_until FROM runs, copies WHERE no = 1""",
    "INSERT INTO events SELECT n, seq, format, kind, path, at, link, body FROM events, copies WHERE run = 1",
    "INSERT INTO waits (id, run, seq, kind, open) SELECT id || n, n, seq, kind, open FROM waits, copies WHERE run = 1",
)


def query(stage: Stage, statement: str, *values: object) -> list[tuple]:
    with psycopg.connect(stage.cluster.url) as connection:
        return connection.execute(statement, values or None).fetchall()


def megabytes(process: Process) -> float:
    pages = int(Path(f"/proc/{process.child.pid}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 1e6


def cpu_seconds(processes: Iterable[Process]) -> float:
    """With their children, which is where PostgreSQL works."""
    pids = [str(process.child.pid) for process in processes]
    pids += [child for pid in pids for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]
    ticks = (Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15] for pid in pids)
    return sum(int(count) for counts in ticks for count in counts) / os.sysconf("SC_CLK_TCK")


async def ask_many(stage: Stage, text: str, count: int, at_once: int) -> None:
    left = iter(range(count))

    async def client() -> None:
        for _ in left:
            if (turn := await stage.ask(text)).get("status") not in ("done", "waiting"):
                raise RuntimeError(f"A run went wrong: {turn}")

    await asyncio.gather(*(client() for _ in range(at_once)))


async def seconds_to_take_over(stage: Stage, how: signal.Signals) -> float:
    """From the signal to the newest worker, in the middle of a write, until another worker holds its run."""
    await stage.add(workers=1)
    victim, booked = stage.workers[-1], len(stage.ledger.entries)
    run = (await stage.call(MESSAGES, {"text": ONE_WRITE, "mode": "background"}))["id"]
    while len(stage.ledger.entries) == booked:
        await asyncio.sleep(0.01)
    await stage.add(workers=1)
    victim.child.send_signal(how)
    began = time.monotonic()
    while (await stage.call(f"/v1/runs/{run}"))["status"] != "waiting":
        await asyncio.sleep(0.1)
    seconds = time.monotonic() - began
    for worker in stage.workers:
        worker.stop(signal.SIGKILL)
    stage.workers.clear()
    return seconds


async def takeover() -> None:
    async with staged(write_seconds=55) as stage:
        await stage.add(replicas=1)
        for how in (signal.SIGKILL, signal.SIGSTOP):
            found = [await seconds_to_take_over(stage, how) for _ in range(3)]
            print(f"takeover after {how.name}:", ", ".join(f"{seconds:.1f} s" for seconds in found))


async def scaling(capacity: int = 2, write_seconds: int = 5, rounds: int = 5) -> None:
    """Three times as many clients as slots, so that workers are always the limit."""
    async with staged(write_seconds) as stage:
        await stage.add(replicas=1)
        rates = []
        for workers in (1, 2, 4):
            await stage.add(workers=workers - len(stage.workers), capacity=capacity)
            slots = workers * capacity
            await ask_many(stage, ONE_WRITE, slots, slots)
            began = time.monotonic()
            await ask_many(stage, ONE_WRITE, rounds * slots, 3 * slots)
            rates.append(rounds * slots / (time.monotonic() - began))
            print(f"{workers} workers: {rates[-1]:.2f} runs a second, {rates[-1] / rates[0]:.2f} times one")


async def delay(count: int = 40) -> None:
    """One client, and the same database. The pause keeps the development server's own rate limits out of it."""
    async with staged(write_seconds=0) as stage:
        await stage.add(replicas=1, workers=1)
        alone = stage.cluster.replica(PROJECT, env=stage.env | {"PILOTHOUSE_TEMPORAL": ""})
        for name, replica in (("cluster", stage.replicas[0]), ("embedded", alone)):
            if replica is alone:
                await asyncio.to_thread(stage.workers[0].stop)
                alone.start()
            else:
                await asyncio.to_thread(alone.stop)  # it would take the cluster's runs
            await asyncio.to_thread(replica.wait_until_ready)
            stage.replicas[:], taken = [replica], []
            for _ in range(10 + count):
                began = time.monotonic()
                await stage.ask(ONE_WRITE)
                taken.append(1000 * (time.monotonic() - began))
                await asyncio.sleep(0.1)
            print(
                f"{name}: median {median(taken[10:]):.0f} ms, 95th percentile {quantiles(taken[10:], n=20)[-1]:.0f} ms"
            )


async def cost(count: int = 200) -> None:
    async with staged(write_seconds=0) as stage:
        await stage.add(replicas=1, workers=1)
        await ask_many(stage, ONE_WRITE, 20, 10)
        parts = {"replica": stage.replicas, "worker": stage.workers}
        parts |= {"PostgreSQL": [stage.cluster.postgres], "Temporal": [stage.cluster.temporal]}
        size = "SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables"
        before, [(stored,)] = {name: cpu_seconds(it) for name, it in parts.items()}, query(stage, size)
        began = time.monotonic()
        await ask_many(stage, ONE_WRITE, count, 30)
        print(f"{count / (time.monotonic() - began):.0f} runs a second, with everything on this machine")
        for name, it in parts.items():
            print(f"{name}: {1000 * (cpu_seconds(it) - before[name]) / count:.1f} ms of CPU a run")
        print(f"{(query(stage, size)[0][0] - stored) / count / 1000:.1f} kB stored a run")
        print(f"replica {megabytes(stage.replicas[0]):.0f} MB, worker {megabytes(stage.workers[0]):.0f} MB")


async def waiting(real: int = 300) -> None:
    """Most of the waiting runs are copies of a real one's rows, since making them all would take an hour."""
    async with staged(write_seconds=0) as stage:
        await stage.add(replicas=1, workers=1)

        async def show() -> None:
            spent = cpu_seconds(stage.workers)
            await asyncio.sleep(10)
            [(count,)] = query(stage, "SELECT count(*) FROM runs WHERE status = 'waiting'")
            idle = 100 * (cpu_seconds(stage.workers) - spent) / 10
            print(f"{count:,} waiting: the worker has {megabytes(stage.workers[0]):.1f} MB and {idle:.1f}% of a core")

        for _ in range(2):
            await ask_many(stage, WRITE_THEN_WAIT, real, 10)
            await show()
        with psycopg.connect(stage.cluster.url) as connection:
            numbers = f"generate_series({10**6 + 1}, {10**6 + WAITING - 2 * real}) AS n"
            for statement in (f"CREATE TEMPORARY TABLE copies AS SELECT n FROM {numbers}", *_COPIES, "ANALYZE"):
                connection.execute(statement)
        await show()
        [wait] = (await stage.call("/v1/waits?limit=1"))["items"]
        began = time.monotonic()
        turn = await stage.call(f"/v1/waits/{wait['id']}/decision", {"decision": "approve"})
        print(f"one of them was approved, and was {turn['status']} in {time.monotonic() - began:.2f} s")


if __name__ == "__main__":
    measurements = {it.__name__: it for it in (takeover, scaling, delay, cost, waiting)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of: {', '.join(measurements)}. Default: all")
    names = parser.parse_args().names or list(measurements)
    if unknown := set(names) - set(measurements):
        parser.error(f"there is no measurement called {unknown.pop()}")
    for name in names:
        asyncio.run(measurements[name]())
