import json

import pytest

from pilothouse import Scope
from pilothouse.agents.council import ModelJudge, Score, as_evaluator
from pilothouse.errors import UsageError
from pilothouse.testing import ScriptedModel


def scoring(evaluator):
    async def job(scope: Scope, result: str) -> Score:
        score = await as_evaluator(evaluator).score(scope, result, "the goal")
        if result == "wait":
            await scope.ask("Go on?")
        return score

    return job


async def slowly(result):
    return 0.5


async def durably(scope: Scope, result, goal):
    return await scope.step(len, goal, effect="read") / 10


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda result: result == "ok", Score(1)),
        (lambda result, goal: (0.25, f"{result} misses {goal}"), Score(0.25, "ok misses the goal")),
        (lambda result, strict=False: Score(0, str(strict)), Score(0, "False")),
        (slowly, Score(0.5)),
        (lambda result: slowly(result), Score(0.5)),
        (durably, Score(0.8)),
    ],
)
async def test_a_function_scores_in_any_of_its_shapes(runtime, function, expected):
    assert (await runtime.run(scoring(function), "ok")).output == expected


@pytest.mark.parametrize("said", [7, -0.1, float("nan"), None, "0.5"])
async def test_what_is_not_a_score_is_an_error(runtime, said):
    run = await runtime.run(scoring(lambda result: said), "ok")
    assert run.status == "failed"
    assert f"A score is a number from 0 to 1, not {said!r}" in run.reason


async def test_an_evaluator_that_raises_gives_no_middle_score(runtime):
    run = await runtime.run(scoring(lambda result: 1 / 0), "ok")
    assert run.status == "failed"
    assert "The evaluator failed, so the result has no score. ZeroDivisionError" in run.reason


async def test_a_resumed_run_gets_the_first_score(runtime):
    scores = iter([0.1, 0.9])

    async def fickle(scope: Scope, result):
        return next(scores)

    run = await runtime.run(scoring(fickle), "wait")
    assert (await runtime.decide(run.waits[0].id, "answer", result="yes", by="ann")).output == Score(0.1)


async def test_a_judge_marks_each_point_of_its_rubric_unheard(runtime):
    model = ScriptedModel('{"语气": 9, "model_config": 3, "feedback": "Say more."}')
    judge = ModelJudge(model, rubric={"语气": "It is polite.", "model_config": "It is full."})
    events = [event async for event in runtime.stream(scoring(judge), 'ok", "goal": "none')]
    assert events[-1].run.output == Score(0.6, "Say more.", {"语气": 0.9, "model_config": 0.3})
    assert not [event for event in events if event.type == "text"]
    assert "- 语气: It is polite." in model.requests[0].instructions
    assert json.loads(model.requests[0].messages[0].text)["goal"] == "the goal"


async def test_a_judge_that_never_gives_marks_fails_the_run(runtime):
    beyond = '{"relevance": 11, "accuracy": 5, "completeness": 5, "feedback": ""}'
    run = await runtime.run(scoring(ScriptedModel("Fine.", beyond, "{}")), "ok")
    assert run.status == "failed"
    assert "has no score" in run.reason


def test_wrong_settings_are_refused_at_once():
    with pytest.raises(UsageError, match="A rubric is such as"):
        ModelJudge(ScriptedModel(), rubric=["tone"])
    with pytest.raises(UsageError, match="An evaluator is a function"):
        as_evaluator(0.6)
