import json

import pytest

from pilothouse import Scope
from pilothouse.agents.council import Council, ModelController, Rules, Task
from pilothouse.errors import UsageError
from pilothouse.testing import ScriptedModel
from tests.agents.council.sources import by_length, reads, source

SKILLS = [source(name, name) for name in ("cards", "refunds", "person")]


def picks(*choices):
    return json.dumps({"choices": [dict(zip(("skill", "confidence", "input"), one, strict=False)) for one in choices]})


@pytest.mark.parametrize(
    ("goal", "answer"), [("A REFUND, card", "refunds"), ("我要退款", "refunds"), ("card", "cards"), ("hi", "person")]
)
async def test_the_first_rule_that_holds_is_followed(runtime, goal, answer):
    rules = Rules({"refund|退款": "refunds", lambda progress: "card" in progress.text: "cards"}, otherwise="person")
    assert (await runtime.run(Council("c", skills=SKILLS, controller=rules), goal)).output == answer


async def test_rules_go_on_after_a_low_score_and_stop_when_none_holds(runtime):
    council = Council("c", skills=SKILLS, controller=Rules({"card": "cards", "fee": "refunds"}), evaluator=by_length)
    assert (await runtime.run(council, "card fee")).output == "refunds"
    assert (await runtime.run(council, "hi")).reason == "The controller chose no skill for this goal."


async def test_a_model_routes_in_one_call_and_only_within_the_list(runtime):
    with ScriptedModel(picks(("wire_money", 10)), picks(("cards", 7), ("refunds", 9))) as model:
        run = await runtime.run(Council("c", skills=SKILLS, controller=ModelController(model)), "goal")
    assert run.output == "refunds"
    assert "- cards: All about cards." in model.requests[0].instructions


@pytest.mark.parametrize("said", [picks(("refunds", 5)), picks()])
@pytest.mark.parametrize(("otherwise", "status"), [("person", "done"), (None, "stopped")])
async def test_an_unsure_model_runs_the_fallback_or_nothing(runtime, said, otherwise, status):
    asked = []
    skills = [source(name, name, asked) for name in ("refunds", "person")]
    controller = ModelController(ScriptedModel(said), otherwise=otherwise)
    run = await runtime.run(Council("c", skills=skills, controller=controller), "goal")
    assert (run.status, asked) == (status, [otherwise] if otherwise else [])


async def test_after_a_low_score_the_model_sees_why_and_chooses_among_the_rest(runtime):
    with ScriptedModel(picks(("cards", 9)), picks(("refunds", 9))) as model:
        run = await runtime.run(
            Council("c", skills=SKILLS, controller=ModelController(model), evaluator=by_length), "goal"
        )
    assert run.output == "refunds"
    assert "It scored 0.5. Say more." in model.requests[1].messages[0].text
    assert "- cards" not in model.requests[1].instructions


@reads
def add(a: int, b: int):
    return a + b


async def test_a_model_that_plans_writes_inputs_and_learns_from_a_bad_one(runtime):
    turns = picks(("add", 9, "1 and 2")), picks(("add", 9, '{"a": 1, "b": 2}')), picks(("add", 9, '{"a": 3, "b": 4}'))
    with ScriptedModel(*turns, picks()) as model:
        run = await runtime.run(Council("c", skills=[add], controller=ModelController(model, plan=True)), "1 + 2 + 4")
    assert run.output == 7
    assert "invalid" in model.requests[1].messages[0].text


async def test_a_plan_that_becomes_unsure_does_not_pass_off_a_step_as_the_answer(runtime):
    model = ScriptedModel(picks(("cards", 9, "")), picks(("refunds", 2, "")))
    run = await runtime.run(Council("c", skills=SKILLS, controller=ModelController(model, plan=True)), "goal")
    assert (run.status, run.partial) == ("stopped", "cards")


@pytest.mark.parametrize("durable", [False, True])
async def test_a_controller_that_is_not_pure_is_asked_once_a_round(any_runtime, durable):
    asked, plans = [], iter(["a", [Task("b", "this")], None, "a"])

    async def with_scope(scope: Scope, progress):
        return next(plans)

    skills = [source("a", "one", asked, effect="write"), source("b", "two", asked, effect="write", approval=True)]
    council = Council("c", skills=skills, controller=with_scope if durable else lambda progress: next(plans))
    run = await any_runtime.run(council, "goal")
    assert run.waits[0].arguments == {"goal": "this"}
    assert ((await any_runtime.decide(run.waits[0].id, "approve", by="ann")).output, asked) == ("two", ["a", "b"])


@pytest.mark.parametrize(("said", "reason"), [("card", 'Did you mean "cards"?'), (7, "A controller returns")])
async def test_a_controllers_mistake_is_named(runtime, said, reason):
    run = await runtime.run(Council("c", skills=SKILLS, controller=lambda progress: said), "goal")
    assert run.status == "failed"
    assert reason in run.reason


def test_wrong_settings_are_refused_at_once():
    with pytest.raises(UsageError, match='Did you mean "refunds"'):
        Council("c", skills=SKILLS, controller=Rules({"money": "refund"}))
    with pytest.raises(UsageError, match="neither a function nor a regular expression"):
        Rules({"(": "cards"})
    with pytest.raises(UsageError, match="threshold is a number from 0 to 1"):
        ModelController(ScriptedModel(), threshold=60)
