import json
import os
import subprocess
import sys

import pytest

TOSSES = ["heads", "tails"]
EXPECTED = {
    "graph": ("refund", ["refund", "x", "y"]),
    "master": ("done", ["a", "b"]),
    "pipeline": ("b", ["a", "b"]),
    "collaboration": ("a", ["a"]),
    "router": ("b", ["a", "b"]),
    "network": ([3, ["boss", "lead", "boss"]], ["a", "b", "c"]),
    "nested": ("done", ["a", "b"]),
}


@pytest.mark.skipif(not hasattr(os, "fork"), reason="the trial forks")
@pytest.mark.timeout(400)
@pytest.mark.parametrize("program", EXPECTED)
def test_a_kill_after_any_journal_write_repeats_no_write_and_loses_no_step(tmp_path, pytestconfig, program):
    command = [sys.executable, "-m", "tests.agents.teams.crash_trial", str(tmp_path), program]
    done = subprocess.run(command, capture_output=True, text=True, cwd=pytestconfig.rootpath)
    assert done.returncode == 0, done.stderr
    trials = [json.loads(line) for line in done.stdout.splitlines()]
    print(len(trials), "kills")

    assert len(trials) >= 15
    assert [trial["events"] for trial in trials] == list(range(1, len(trials) + 1))
    for trial in trials:
        written = sorted(effect["name"] for effect in trial["effects"])
        tossed = [name for name in written if name in TOSSES]
        assert (trial["output"], [name for name in written if name not in TOSSES]) == EXPECTED[program]
        assert len(tossed) == (program == "graph")
        assert not {effect["path"] for effect in trial["effects"][trial["before"] :]} & set(trial["finished"])
        assert trial["broken"] is None
