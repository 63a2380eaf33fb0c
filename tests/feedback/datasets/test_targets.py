"""Which replies become training targets."""

import pytest

from pilothouse import Agent, tool
from pilothouse.feedback import Feedback
from pilothouse.models import Cache, LastResort, Message, ModelError, Reply
from pilothouse.testing import ScriptedModel, call
from tests.feedback.datasets.rows import exported, learnt, said
from tests.feedback.shop import LOOKUP, answered, find_order, looked_up, shop

FORMATS = ("openai", "trl", "sharegpt")
SEVEN, EIGHT = [{"order": 7}], [{"order": 8}]


@pytest.mark.parametrize("format", FORMATS)
async def test_only_well_rated_runs_are_learnt_unless_unrated_ones_are_asked_for(runtime, format):
    await runtime.rate(await looked_up(runtime), score=1, by="ann")
    await runtime.rate(await answered(runtime, "Hi", "Go away."), score=0, by="ann")
    await answered(runtime, "Hello", "Hello.")
    assert await learnt(runtime, format) == [SEVEN, "It has shipped."]
    assert await learnt(runtime, format, unrated=True) == [SEVEN, "It has shipped.", "Hello."]


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("label", [{"score": 0}, {"tags": ["redundant step"]}, {"scores": {"efficiency": 0.2}}])
async def test_a_bad_step_in_a_good_run_is_never_a_target(runtime, format, label):
    agent = shop(call("find_order", order=7), call("find_order", order=8), "Shipped.", "Bye.")
    first, second = [(await runtime.run(agent, text, conversation="c")).id for text in ("Order 7?", "Thanks")]
    for run in (first, second):
        await runtime.rate(run, score=1, by="ann")
    await Feedback(runtime).rate(first, by="judge", judge="model", step="act#1/find_order#0", **label)
    assert await learnt(runtime, format) == ([SEVEN] if format == "sharegpt" else [SEVEN, "Shipped.", "Bye."])


async def test_a_good_step_in_a_bad_run_is_a_target_only_on_the_word_of_an_equal(runtime):
    run, feedback = await looked_up(runtime), Feedback(runtime)
    await feedback.rate(run, by="ann", score=0)
    await feedback.rate(run, by="judge", judge="model", step=LOOKUP, score=1)
    assert await learnt(runtime) == []
    await feedback.rate(run, by="bob", step=LOOKUP, score=1)
    assert await learnt(runtime) == [SEVEN]


async def test_a_users_own_rating_does_not_overrule_staff(runtime):
    run = await looked_up(runtime, user="eve")
    await runtime.rate(run, score=0, by="eve")
    await runtime.rate(run, score=1, by="ann")
    assert len(await learnt(runtime)) == 2


async def test_one_bad_call_spoils_its_reply_until_it_is_corrected(runtime):
    run = (await runtime.run(shop([call("find_order", order=7), call("find_order", order=9)], "Both."), "7, 8?")).id
    await runtime.rate(run, score=1, by="ann")
    await Feedback(runtime).rate(run, by="ann", step="act#0/find_order#1", score=0)
    assert await learnt(runtime, "trl") == ["Both."]
    await Feedback(runtime).rate(run, by="ann", step="act#0/find_order#1", correction=call("find_order", order=8))
    assert await learnt(runtime, "trl") == await learnt(runtime) == [SEVEN + EIGHT, "Both."]
    assert await learnt(runtime, "sharegpt") == [SEVEN + EIGHT]


async def test_calls_that_were_invalid_or_that_a_reviewer_changed_are_not_learnt_from_a_good_run(runtime):
    @tool(approval=True)
    def refund(amount: int) -> str:
        return "ok"

    agent = shop(
        call("refund", amount="lots"), call("refund", amount=1), call("refund", amount=90), "Done.", tools=[refund]
    )
    run = await runtime.run(agent, "Refund")
    run = await runtime.decide(run.waits[0].id, "reject", by="ann", agent=agent)
    run = await runtime.decide(run.waits[0].id, "approve", by="ann", arguments={"amount": 9}, agent=agent)
    await runtime.rate(run.id, score=1, by="ann")
    assert await learnt(runtime) == ["Done."]


async def test_an_end_users_correction_changes_nothing_until_it_is_accepted(runtime):
    run, feedback = await looked_up(runtime), Feedback(runtime)
    await feedback.rate(run, by="ann", score=1)
    sheet = await feedback.rate(run, by="eve", staff=False, correction="It arrived.")
    assert (await learnt(runtime), await exported(runtime, kind="pairs")) == ([SEVEN, "It has shipped."], [])
    await feedback.decide(run, sheet.labels[-1].correction.id, accept=True, by="ann")
    assert await learnt(runtime) == [SEVEN, "It arrived."]
    [pair] = await exported(runtime, kind="pairs")
    assert (said(*pair["preferred_output"]), said(*pair["non_preferred_output"])) == ("It arrived.", "It has shipped.")
    assert [row["answer"] for row in await exported(runtime, kind="qa", format="jsonl")] == ["It arrived."]


async def test_a_sub_agent_shares_the_runs_score_but_a_private_draft_does_not(runtime):
    clerk = Agent("clerk", model=ScriptedModel(call("find_order", order=7), "Shipped"), tools=[find_order])
    boss = shop(call("clerk", input="7?"), "It has shipped.", tools=[clerk.as_tool()])

    async def desk(scope, text):
        await scope.run(Agent("drafter", model=ScriptedModel("A draft")), text)
        return await scope.run(boss, text)

    run = await runtime.run(desk, "Order 7?")
    await runtime.rate(run.id, score=1, by="ann")
    assert await learnt(runtime, "trl") == [[{"input": "7?"}], SEVEN, "Shipped", "It has shipped."]
    await Feedback(runtime).rate(run.id, by="ann", step="shop#0/act#0/clerk#0", score=0)
    assert await learnt(runtime, "trl") == ["It has shipped."]


async def test_cached_and_last_resort_replies_are_no_targets(runtime):
    agent = shop("Hello.", ModelError("down", "server"), middleware=[Cache(), LastResort("Try later.")])
    _, cached, degraded = [await runtime.run(agent, text) for text in ("Hi", "Hi", "Other")]
    for run in (cached, degraded):
        await runtime.rate(run.id, score=1, by="ann")
    assert await learnt(runtime) == []
    assert [row["answer"] for row in await exported(runtime, kind="qa", format="jsonl")] == ["Hello."]


async def test_a_reply_that_a_guard_replaced_is_learnt_as_it_was_rated(runtime):
    async def guard(call, next):
        await next(call)
        return Reply(Message("assistant", "I cannot say."))

    await runtime.rate((await runtime.run(shop("The secret.", middleware=[guard]), "Tell")).id, score=1, by="ann")
    assert await learnt(runtime) == ["I cannot say."]


async def test_a_bad_run_gives_only_its_answer_and_singled_out_steps_as_undesirable(runtime):
    await runtime.rate(await looked_up(runtime, 7, "No idea."), score=0, by="ann")
    await Feedback(runtime).rate(await looked_up(runtime, 8), by="ann", step=LOOKUP, score=0)
    await runtime.rate(await answered(runtime, "Hi", "Hello."), score=1, by="ann")
    expected = [("No idea.", False), (EIGHT, False), ("Hello.", True)]
    assert [
        (said(*it["completion"]), it["label"]) for it in await exported(runtime, format="trl", kind="labels")
    ] == expected
    rows = await exported(runtime, format="sharegpt", kind="labels")
    assert [(said(it["conversations"][-1]), it["kto_tag"]) for it in rows] == expected


async def pairs(runtime, **choice):
    rows = await exported(runtime, format="trl", kind="pairs", **choice)
    return [(said(*row["chosen"]), said(*row["rejected"]), len(row["prompt"])) for row in rows]


async def test_ranked_alternatives_pair_where_they_part(runtime):
    first, feedback = await looked_up(runtime, conversation="c"), Feedback(runtime)
    again = await runtime.fork(first, replace=True, agent=shop(call("find_order", order=7), "On its way."))
    fork = await runtime.fork(first, at="model#1", agent=shop("Sent."))
    reworded = await runtime.fork(first, instructions="Be rude.", agent=shop("No."))
    await feedback.rank([again.id, fork.id, first, reworded.id], by="judge", judge="model")
    expected = [("On its way.", "It has shipped.", 4), ("On its way.", "Sent.", 4), ("Sent.", "It has shipped.", 4)]
    assert (await pairs(runtime), await pairs(runtime, rated_by="people")) == (expected, [])
    await feedback.rate(again.id, by="ann", score=0.1)
    assert await pairs(runtime) == expected[2:]


async def test_thumbs_down_regenerate_thumbs_up_is_a_pair(runtime):
    first = await answered(runtime, "Hi", "What?", conversation="c")
    await runtime.rate(first, score=0, by="eve")
    await runtime.rate((await runtime.fork(first, replace=True, agent=shop("Hello."))).id, score=1, by="eve")
    assert await pairs(runtime) == [("Hello.", "What?", 2)]
    [row] = await exported(runtime, format="sharegpt", kind="pairs")
    assert (row["conversations"], row["chosen"]["value"]) == ([{"from": "human", "value": "Hi"}], "Hello.")
    assert await learnt(runtime, "sharegpt") == ["Hello."]


async def test_a_bad_answer_that_no_model_wrote_is_not_learnt_as_history(runtime):
    async def canned(scope, text):
        return "Go away."

    await runtime.rate((await runtime.run(canned, "Hi", conversation="c")).id, score=0, by="ann")
    await runtime.rate(await answered(runtime, "Hello?", "Hello.", conversation="c"), score=1, by="ann")
    assert [await learnt(runtime, format) for format in FORMATS] == [["Hello."], ["Hello."], []]
