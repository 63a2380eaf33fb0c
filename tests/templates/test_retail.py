import json

import pytest

from benchmarks.retail import play, random_point, tasks_in
from pilothouse.service.templates import create_project
from tests.cli.command import Shell
from tests.models.server import ModelServer
from tests.models.wires import answer


@pytest.fixture
def data(shared_data):
    return shared_data / "support" / "retail"


def test_a_killed_run_leaves_the_shop_as_a_clean_one_does(data):
    [task] = [it for it in tasks_in(data) if it["id"] == "16"]  # two cancellations and a return
    clean = play(task, data)
    assert (clean.writes, clean.approvals, clean.refusals) == (3, 3, [])
    for point, doubt in (
        (("before commit", 2), ["not made"]),
        (("after commit", 1), ["made"]),
        (random_point(clean, "1"), None),
    ):
        killed = play(task, data, point)
        assert (killed.database, killed.writes) == (clean.database, 3)
        assert doubt in (None, killed.reconciled)


async def test_one_command_scores_a_model_on_the_tasks_as_they_are_published(data, tmp_path):
    """The model does what the reference does, but on task 0 it leaves out the last step, and on 3 it tells nothing."""
    tasks, folder = [it for it in tasks_in(data) if it["id"] in ("0", "2", "3")], tmp_path / "data"
    folder.mkdir()
    for name in ("db.json", "policy.md"):
        (folder / name).symlink_to(data / name)
    nested = [
        {"id": it["id"], "user_scenario": {"instructions": it["scenario"]}, "evaluation_criteria": it} for it in tasks
    ]
    (folder / "tasks.json").write_text(json.dumps(nested))

    def model(received):
        system, *messages = received.json["messages"]
        streamed = received.json.get("stream", False)
        if "tools" not in received.json:
            [id] = [it["id"] for it in tasks if it["scenario"]["reason_for_call"] in system["content"]]
            return answer("openai", streamed, "[END]" if messages[1:] else id)
        assert system["content"].startswith("# Retail agent policy")
        [task] = [it for it in tasks if it["id"] == messages[0]["content"]]
        left = task["actions"][len(messages) // 2 : -1 if task["id"] == "0" else None]
        calls = [(f"call_{len(messages)}", it["name"], it["arguments"]) for it in left[:1]]
        return answer("openai", streamed, "Done." if task["id"] == "3" else "There are 10.", calls=calls)

    create_project(tmp_path, "retail")
    async with ModelServer(model) as server:
        options = "--model", "openai:mock", "--base-url", server.url, "--at-once", "3", "--json"
        result = await Shell(tmp_path, ())("eval", "tasks.py", *options, env={"RETAIL_DATA": str(folder)})
    assert result.code == 0, result
    failures = [
        [it["name"] for it in trial["checks"] if not it["passed"]] for trial in result.json["reports"][0]["trials"]
    ]
    assert failures == [["state"], [], ["matches"]]


async def test_without_its_data_it_says_where_to_get_it(tmp_path, monkeypatch):
    monkeypatch.delenv("RETAIL_DATA", raising=False)
    create_project(tmp_path, "retail")
    assert "Set RETAIL_DATA" in (await Shell(tmp_path, ())("eval", "tasks.py")).error()
