import json

from tests.cli.command import Shell
from tests.feedback.test_importing import HELLO, USER, asks, lines, result


async def test_a_log_is_imported_rated_and_exported(tmp_path):
    shell = Shell(tmp_path, ())
    assert "no journal" in (await shell("export", "--out", "a.jsonl")).error()
    (tmp_path / "log.jsonl").write_bytes(lines([USER, asks("a"), result("a"), HELLO]) + b"\nnonsense")
    imported = await shell("feedback", "import", "log.jsonl")
    assert (imported.code, "Line 2: " in imported.err) == (1, True)
    assert "--unrated" in (await shell("export", "--format", "openai", "--out", "a.jsonl")).err

    [run] = (await shell("feedback", "queue", "unreviewed", "--json")).json
    rated = await shell(
        "feedback", "rate", run["run_id"][:12], "--dimension", "accuracy=1", "--answer", "Hi.", "--by", "ann"
    )
    assert ("run: ann (staff) accuracy 1" in rated.out, "accepted: Hi." in rated.out) == (True, True)
    assert (await shell("export", "--format", "openai", "--out", "a.jsonl")).out == "Wrote 1 row to a.jsonl.\n"
    assert json.loads((tmp_path / "a.jsonl").read_text())["messages"][-1]["content"] == "Hi."
    assert (await shell("export", "--out", "qa.csv", "--since", "1d", "--json")).json["rows"] == {"qa.csv": 1}
