import asyncio
import os
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest

from benchmarks.cluster.faults import fault_run
from benchmarks.processes import ROOT
from tests.cluster.victim import bystander, poison, two_writes
from tests.faults import sql, until


@contextmanager
def victim(members):
    command = [sys.executable, "-m", "tests.cluster.victim", members.url, members.temporal.address]
    with subprocess.Popen(command, cwd=ROOT) as process:
        try:
            yield process
        finally:
            process.kill()


async def test_a_frozen_worker_that_wakes_changes_nothing(members, tmp_path):
    replica, ledger = await members.replica(), tmp_path / "ledger"
    with victim(members) as frozen:
        run_id = await replica.start(two_writes, str(ledger))
        await until(lambda: sql(members.url, "SELECT 1 FROM events WHERE path LIKE 'sleep%'"), 40)
        frozen.send_signal(signal.SIGSTOP)
        await members.worker(two_writes)
        assert (await replica.resume(run_id)).status == "done"
        before = (await replica.record(run_id)).facts
        frozen.send_signal(signal.SIGCONT)
        await asyncio.sleep(2)
    assert ledger.read_text().splitlines() == [f"first {frozen.pid}", f"second {os.getpid()}"]
    assert ((await replica.record(run_id)).facts, await replica.verify(run_id)) == (before, None)


async def test_a_run_that_keeps_killing_its_worker_is_parked_and_its_neighbour_is_not(members):
    replica, deaths = await members.replica(), 0
    both = asyncio.gather(replica.run(poison), replica.run(bystander))
    while not both.done():
        with victim(members) as worker:
            await until(lambda: both.done() or worker.poll(), 40)
            deaths += worker.poll() == 1
    parked, other = both.result()
    assert (deaths, parked.status, other.status) == (4, "diverged", "done")
    assert parked.reason == "It is parked, because 4 workers in a row died while they executed it."
    await members.worker()
    assert (await replica.cancel(parked.id)).status == "cancelled"


@pytest.mark.timeout(300)
async def test_no_run_is_lost_and_no_write_is_repeated_while_every_part_fails():
    report = await fault_run(runs=80, rate=4, rounds=1, seed=1, workers=2)
    assert (report.problems, report.accepted, len(report.faults)) == ([], 80, 6)
