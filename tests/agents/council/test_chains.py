import asyncio

import pytest

from pilothouse import Agent, Budget, Scope, ToolError, tool
from pilothouse.agents.council import Council, If, Map, Parallel, Sequence, Skill, While
from pilothouse.errors import UsageError
from pilothouse.testing import ScriptedModel
from tests.agents.council.sources import by_length, reads, source


@reads
async def double(number: int):
    return 2 * number


@reads
async def invert(number: int):
    return 1 / number


@pytest.mark.parametrize(
    ("chain", "given", "expected"),
    [
        (Sequence([double, double, invert]), 1, 0.25),
        (Parallel([double, invert]), 2, {"double": 4, "invert": 0.5}),
        (Parallel([double, invert], skip_failed=True), 0, {"double": 0}),
        (Map(double), [3, 1, 2], [6, 2, 4]),
        (Map(double), [], []),
        (Map(invert, skip_failed=True), [1, 0, 2], [1, 0.5]),
        (Map(If(lambda n: n > 1, double, invert)), [1, 2], [1, 4]),
        (If(lambda n: n > 1, double), 1, 1),
        (While(lambda n: n < 8, double, limit=3), 1, 8),
    ],
)
async def test_a_chain_passes_values_along(runtime, chain, given, expected):
    assert (await runtime.run(chain, given)).output == expected


@pytest.mark.parametrize(
    ("chain", "given", "reason"),
    [
        (Sequence([invert, double]), 0, "ZeroDivisionError"),
        (Map(invert), [1, 0], '"invert" failed'),
        (Map(invert, skip_failed=True), [0] * 5, "2 more failed"),
        (Map(double), "12", "takes a list, not '12'"),
        (While(lambda n: n < 9, double, limit=3), 1, "still holds after its limit of 3"),
        (Parallel([source("a", "x"), source("b", OSError(), effect="write")], skip_failed=True), "", "taken effect"),
        (Sequence([Skill(source("a", "x"), evaluator=by_length, retries=1), double]), "", "It scored 0.1. Say more."),
    ],
)
async def test_a_chain_that_fails_says_why(runtime, chain, given, reason):
    run = await runtime.run(chain, given)
    assert run.status == "failed"
    assert reason in run.reason


async def test_a_map_keeps_to_its_limit(runtime):
    running, peaks = set(), []

    @reads
    async def work(number: int):
        running.add(number)
        peaks.append(len(running))
        await asyncio.sleep(0.005)
        running.remove(number)

    await runtime.run(Map(work, limit=3), list(range(12)))
    assert (len(peaks), max(peaks)) == (12, 3)


async def test_a_map_in_a_council_has_the_councils_budget(runtime):
    council = Council("c", skills=[Map(ScriptedModel(*["x"] * 40))], budget=Budget(model_calls=40))
    assert (await runtime.run(council, list(range(40)))).output == ["x"] * 40


async def test_an_error_in_one_branch_does_not_hide_a_stop_in_another(runtime):
    spent = Agent("spent", model=ScriptedModel(), budget=Budget(model_calls=0))
    council = Council("c", skills=[Parallel([source("a", ToolError("No.")), spent]), source("b", "y")])
    assert (await runtime.run(council, "goal")).status == "stopped"


async def test_a_skill_in_a_chain_is_retried_before_the_next_takes_its_result(runtime):
    chain = Sequence([Skill(ScriptedModel("x", "long enough"), evaluator=by_length, retries=1), lambda it: it.upper()])
    assert (await runtime.run(chain, "goal")).output == "LONG ENOUGH"


async def test_a_resumed_run_takes_the_branch_that_it_took_before(runtime):
    coins = iter([True, False])

    async def toss(scope: Scope, value):
        return next(coins)

    run = await runtime.run(If(toss, tool(double, approval=True), invert), 2)
    assert (await runtime.decide(run.waits[0].id, "approve", by="ann")).output == 4


def test_wrong_settings_are_refused_at_once():
    with pytest.raises(UsageError, match='two skills called "double"'):
        Parallel([double, double])
    with pytest.raises(UsageError, match="A condition is a plain function"):
        If(True, double)
    with pytest.raises(UsageError, match="limit is a whole number"):
        Map(double, limit=0)
