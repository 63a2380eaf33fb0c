import asyncio
import json

import pytest

from pilothouse import Agent, Budget, Scope, ToolError, tool
from pilothouse.agents.council import Council, Filter, Sequence, Sequential, Skill, Task
from pilothouse.errors import UsageError
from pilothouse.kernel.failures import Stop
from pilothouse.service.project import load_project
from pilothouse.testing import ScriptedModel, call
from tests.agents.council.sources import by_length, reads, source


async def test_a_low_score_or_an_error_leads_to_the_next_source(runtime):
    asked = []
    skills = [
        source(name, says, asked) for name, says in [("a", OSError("down")), ("b", "x"), ("c", "x" * 7), ("d", "")]
    ]
    run = await runtime.run(Council("c", skills=skills, evaluator=by_length), "goal")
    assert (run.output, asked) == ("x" * 7, ["a", "b", "c"])


async def test_a_low_score_can_stop_with_the_best_so_far(runtime):
    skills = [source("a", "xx"), source("b", "x" * 9)]
    run = await runtime.run(Council("c", skills=skills, evaluator=by_length, on_low="stop"), "goal")
    assert (run.status, run.partial, run.reason) == ("stopped", "xx", 'No result was good enough: "a" scored 0.2.')


async def test_a_retry_gives_an_agent_its_draft_and_the_feedback(runtime):
    with ScriptedModel("short", "long enough") as model:
        run = await runtime.run(Council("c", skills=[model], evaluator=by_length, retries=3), "Explain")
    assert run.output == "long enough"
    again = model.requests[1].messages[0].text
    assert again.startswith("Explain")
    assert "short\n\nIt scored 0.5. Say more." in again


async def test_a_retry_in_a_chain_leaves_a_tools_input_alone_unless_it_asks_for_feedback(runtime):
    heard = []

    @reads
    def search(query: str):
        heard.append(query)
        return query

    @reads
    def widen(query: str, feedback: str = ""):
        return query + feedback

    council = Council("c", skills=[Sequence([search, widen])], evaluator=by_length, retries=1)
    assert ((await runtime.run(council, "q")).output, heard) == ("qSay more.", ["q", "q"])


@pytest.mark.parametrize(
    ("top_k", "kept"), [(1, "x" * 9), (2, ["x" * 9, "x" * 8]), (None, ["x" * 9, "x" * 8, "x" * 7])]
)
async def test_the_filter_keeps_the_best_above_its_threshold(runtime, top_k, kept):
    skills = [source(str(length), "x" * length) for length in (8, 6, 9, 7)]
    options = {"controller": Sequential(at_once=None), "filter": Filter(threshold=0.7, top_k=top_k)}
    assert (await runtime.run(Council("c", skills=skills, evaluator=by_length, **options), "goal")).output == kept


async def test_a_skills_own_evaluator_replaces_the_councils(runtime):
    skills = [Skill(source("a", "x" * 8), evaluator=lambda result: 0.1), source("b", "x" * 7)]
    assert (await runtime.run(Council("c", skills=skills, evaluator=by_length), "goal")).output == "x" * 7


async def test_each_role_can_have_its_own_model(runtime):
    judge = ScriptedModel('{"relevance": 9, "accuracy": 9, "completeness": 9, "feedback": ""}')
    worker, writer = ScriptedModel("notes"), ScriptedModel("answer")
    council = Council("c", skills=[Agent("w", model=worker)], evaluator=judge, answer=writer)
    assert (await runtime.run(council, "goal")).output == "answer"
    given = json.loads(writer.requests[0].messages[0].text)
    assert given == {"goal": "goal", "results": [{"skill": "w", "result": "notes"}]}
    assert set(council.models()) == {judge, worker, writer}


async def test_when_every_skill_fails_the_run_says_how(runtime):
    run = await runtime.run(Council("c", skills=[source("a", OSError("down")), source("b", ToolError("No."))]), "goal")
    assert run.status == "failed"
    assert all(part in run.reason for part in ('"a" failed', "OSError: down", '"b" failed', "No."))


async def test_an_evaluator_that_fails_is_not_a_reason_to_try_another_source(runtime):
    asked = []
    broken = Skill(source("a", "x"), evaluator=lambda result: 1 / 0)
    run = await runtime.run(Council("c", skills=[Sequence([broken]), source("b", "y", asked)]), "goal")
    assert (run.status, asked) == ("failed", [])
    assert "has no score" in run.reason


async def test_a_write_that_may_have_happened_is_not_followed_by_another_source(runtime):
    asked = []
    skills = [source(name, OSError("lost"), asked, effect="write") for name in "ab"]
    run = await runtime.run(Council("c", skills=skills), "pay")
    assert (run.status, asked) == ("failed", ["a"])
    assert "may have taken effect" in run.reason


async def test_a_write_that_was_refused_is_followed_by_another_source(runtime):
    skills = [source("a", ToolError("Closed."), effect="write"), source("b", "paid", effect="write")]
    assert (await runtime.run(Council("c", skills=skills), "pay")).output == "paid"


async def test_a_rejection_is_not_got_round_by_another_source(runtime):
    asked = []
    run = await runtime.run(Council("c", skills=[source("a", "", approval=True), source("b", "", asked)]), "pay")
    run = await runtime.decide(run.waits[0].id, "reject", by="ann")
    assert (run.status, asked) == ("failed", [])
    assert "A person rejected this call" in run.reason


async def test_an_agent_that_wrote_is_not_retried_for_a_low_score(runtime):
    asked = []
    with ScriptedModel(call("pay", goal="5"), "ok") as model:
        payer = Agent("payer", model=model, tools=[source("pay", "paid", asked, effect="write")])
        run = await runtime.run(Council("c", skills=[payer, source("b", "")], evaluator=by_length, retries=2), "pay")
    assert (run.status, run.partial, asked) == ("stopped", "ok", ["pay"])
    assert "not tried again" in run.reason


async def test_a_controller_that_insists_on_a_failed_write_needs_a_person_each_time(runtime):
    sent = []

    def send():
        sent.append(1)
        if len(sent) == 1:
            raise OSError("lost")
        return "sent"

    async def transfer(scope: Scope, goal):
        return await scope.step(send)

    def insist(progress):
        return None if any(result.good for result in progress.results) else "transfer"

    run = await runtime.run(Council("c", skills=[transfer], controller=insist), "pay")
    assert "OSError: lost" in run.waits[0].reason
    run = await runtime.decide(run.waits[0].id, "reject", by="ann")
    assert (run.status, sent) == ("waiting", [1])
    assert (await runtime.decide(run.waits[0].id, "approve", by="ann")).output == "sent"


async def test_an_earlier_result_does_not_stand_in_for_a_last_step_that_failed(runtime):
    skills = [source("look", "order 7"), source("refund", ToolError("Too late."), effect="write")]
    run = await runtime.run(Council("c", skills=skills, controller=lambda progress: progress.untried[:1]), "goal")
    assert run.status == "failed"
    assert "Too late." in run.reason


async def test_a_controller_sees_a_tools_detail(runtime):
    def controller(progress):
        if not progress.results:
            return "a"
        return None if progress.settled else Task("echo", progress.latest[0].error.result.data)

    skills = [source("a", ToolError("No.", data="try 5")), reads(lambda text: text, name="echo")]
    assert (await runtime.run(Council("c", skills=skills, controller=controller), "goal")).output == "try 5"


@pytest.mark.parametrize("judged", [0, 1])
async def test_a_spent_budget_stops_with_the_best_result(runtime, judged):
    marks = '{"relevance": 4, "accuracy": 4, "completeness": 4, "feedback": ""}'
    options = {"evaluator": ScriptedModel(marks), "budget": Budget(model_calls=1 + 2 * judged), "retries": 5}
    run = await runtime.run(Council("c", skills=[ScriptedModel("first", "never judged")], **options), "goal")
    assert (run.status, run.partial) == ("stopped", "first")


async def test_a_members_stop_stops_the_council_and_its_caller_gets_the_best_result(runtime):
    asked = []
    spent = Agent("spent", model=ScriptedModel(), budget=Budget(model_calls=0))
    council = Council("c", skills=[source("a", "xx"), spent, source("b", "x" * 9, asked)], evaluator=by_length)
    model = ScriptedModel(call("c", input="goal"), "Sorry.")
    assert (await runtime.run(Agent("boss", model=model, tools=[council.as_tool()]), "goal")).output == "Sorry."
    assert (json.loads(model.requests[1].messages[-1].text)["data"], asked) == ("xx", [])


async def test_a_skill_can_stop_the_run(runtime):
    async def halt(scope: Scope, goal):
        raise Stop("Enough.")

    run = await runtime.run(Council("c", skills=[halt, source("b", "y")]), "goal")
    assert (run.status, run.reason) == ("stopped", "Enough.")


async def test_a_cancel_is_no_skills_error(runtime):
    began, asked = asyncio.Event(), []

    @tool(effect="read")
    async def slow(goal: str):
        began.set()
        await asyncio.sleep(60)

    running = asyncio.create_task(runtime.run(Council("c", skills=[slow, source("b", "", asked)]), "goal", run_id="r"))
    await began.wait()
    await runtime.cancel("r")
    assert ((await running).status, asked) == ("cancelled", [])


async def test_a_controller_that_never_ends_is_stopped(runtime):
    asked = []
    run = await runtime.run(Council("c", skills=[source("a", "x", asked)], controller=lambda _: "a", max_rounds=3), "")
    assert (run.status, run.partial, len(asked)) == ("stopped", "x", 3)


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"skills": []}, "one or more skills"),
        ({"skills": source("a", "")}, "one or more skills"),
        ({"skills": [source("a", ""), source("a", "")]}, 'two skills called "a"'),
        ({"retries": 1}, "retries but no evaluator"),
        ({"on_low": "retry"}, "For a retry, set retries"),
        ({"controller": Sequential}, r"such as Sequential\(\)"),
        ({"filter": 0.8}, "filter is such as"),
        ({"max_rounds": 0}, "max_rounds is a whole number"),
    ],
)
def test_wrong_settings_are_refused_at_once(options, complaint):
    with pytest.raises(UsageError, match=complaint):
        Council("c", **{"skills": [source("a", "")], **options})


def test_the_command_finds_the_council_and_its_agents_in_a_project(tmp_path):
    (tmp_path / "agent.py").write_text(
        "from pilothouse import Agent\n"
        "from pilothouse.agents.council import Council, ModelController, Sequence\n"
        "writer = Agent('writer', model='local:')\n"
        "desk = Council('desk', skills=[Sequence([writer])],\n"
        "    controller=ModelController('local:'), evaluator='local:')\n"
    )
    project = load_project(tmp_path, tmp_path)
    assert project.choose(None).name == "desk"
    assert {agent.name for agent in project.agents} == {"writer", "controller", "judge"}
