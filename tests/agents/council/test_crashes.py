import json
import os
import subprocess
import sys

import pytest


@pytest.mark.skipif(not hasattr(os, "fork"), reason="the trial forks")
@pytest.mark.timeout(400)
def test_a_kill_after_any_journal_write_repeats_no_write_and_changes_no_decision(tmp_path, pytestconfig):
    command = [sys.executable, "-m", "tests.agents.council.crash_trial", str(tmp_path), "1", "each"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=pytestconfig.rootpath)
    assert done.returncode == 0, done.stderr
    trials = [json.loads(line) for line in done.stdout.splitlines()]

    assert len(trials) >= 80
    assert [trial["events"] for trial in trials] == list(range(1, len(trials) + 1))
    tosses = set()
    for trial in trials:
        first, *written = [effect["name"] for effect in trial["effects"]]
        tossed = trial["output"].pop("tossed")
        assert trial["output"] == {"chosen": "refund", "ruled": "revised", "mapped": ["a", "b"], "looped": "w++"}
        assert sorted(written) == sorted(["refund", "a", "b", "w+", "w++", tossed])
        assert not {effect["path"] for effect in trial["effects"][trial["before"] :]} & set(trial["finished"])
        assert trial["broken"] is None
        tosses |= {first, tossed}
    assert tosses == {"left", "right", "heads", "tails"}
