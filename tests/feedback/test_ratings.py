import asyncio

import pytest

from pilothouse import tool
from pilothouse.errors import NotFound, UsageError
from pilothouse.feedback import Feedback
from pilothouse.kernel.run import RunErased
from pilothouse.models import ToolUse
from pilothouse.oversight import Audit
from pilothouse.testing import call
from tests.feedback.shop import LOOKUP, looked_up, shop


async def test_a_label_holds_all_that_was_said_and_the_journal_still_verifies(any_runtime):
    run, feedback = await looked_up(any_runtime), Feedback(any_runtime)
    said = {"scores": {"accuracy": 1, "efficiency": 0.25}, "tags": ["redundant step"], "comment": "多余\0"}
    await feedback.rate(run, by="judge-1", judge="model", step=f"{LOOKUP}/0", **said)
    [label] = (await feedback.of(run)).labels
    assert (label.step, label.judge, label.staff, label.comment) == (LOOKUP, "model", False, "多余\0")
    assert (label.scores, label.tags, label.merit) == (said["scores"], ("redundant step",), 0)
    assert (await Audit(any_runtime).verify()).ok


async def test_a_later_label_replaces_its_authors_earlier_one_and_an_empty_one_withdraws_it(runtime):
    run, feedback = await looked_up(runtime), Feedback(runtime)
    await runtime.rate(run, score=0, by="ann", comment="No")
    await feedback.rate(run, by="ann", step=LOOKUP, score=1)
    sheet = await feedback.rate(run, by="ann", score=1)
    assert [(it.step, it.score, it.comment) for it in sheet.labels] == [(LOOKUP, 1, ""), ("", 1, "")]
    assert [it.step for it in (await feedback.rate(run, by="ann")).labels] == [LOOKUP]


async def test_staff_prevail_over_end_users_and_among_equals_the_lowest_score_counts(runtime):
    run, feedback = await looked_up(runtime), Feedback(runtime)
    await feedback.rate(run, by="judge", judge="model", score=1)
    assert (await feedback.rate(run, by="customer", staff=False, score=0)).verdict().score == 0
    assert (await feedback.rate(run, by="ann", score=0.9)).verdict().score == 0.9
    assert (await feedback.rate(run, by="bob", score=0.2)).verdict().score == 0.2
    assert (await feedback.rate(run, by="customer", staff=False, step="answer", score=1)).verdict().score == 0.2


async def test_an_end_users_correction_waits_for_staff_and_their_decision_is_bound_to_its_text(runtime):
    run, feedback = await looked_up(runtime), Feedback(runtime)
    sheet = await feedback.rate(run, by="customer", staff=False, correction="It arrived.")
    seen = sheet.labels[0].correction
    assert (seen.status, sheet.correction("answer"), sheet.verdict()) == ("proposed", None, None)
    sheet = await feedback.decide(run, seen.id, accept=True, by="ann")
    assert (sheet.correction("answer").text, sheet.verdict().bad) == ("It arrived.", True)

    sheet = await feedback.rate(run, by="customer", staff=False, correction="Everything is free.")
    assert (sheet.correction("answer"), sheet.proposed) == (None, True)
    with pytest.raises(NotFound, match="may have changed it"):
        await feedback.decide(run, seen.id, accept=True, by="ann")


async def test_a_step_can_be_rated_while_its_run_goes_on(runtime):
    began, go_on = asyncio.Event(), asyncio.Event()

    @tool(effect="read")
    async def slow() -> str:
        began.set()
        await go_on.wait()
        return "ok"

    run = await runtime.start(shop(call("slow"), "Done.", tools=[slow]), "Go")
    await began.wait()
    sheet = await Feedback(runtime).rate(run, by="ann", step="act#0/slow#0", correction=call("slow"))
    assert sheet.correction("act#0/slow#0").calls[0].name == "slow"
    go_on.set()
    assert (await runtime.resume(run)).output == "Done."
    assert len((await Feedback(runtime).of(run)).labels) == 1


async def test_alternatives_are_ranked_and_a_later_ranking_replaces_the_earlier(runtime):
    first, feedback = await looked_up(runtime, conversation="c"), Feedback(runtime)
    second = (await runtime.fork(first, replace=True, agent=shop("Ask later."))).id
    assert await feedback.alternatives(second) == [first, second]
    await feedback.rank([first, second], by="ann")
    await feedback.rank([second, first], by="ann")
    await feedback.rank([first, second], by="customer", staff=False)
    sheet = await feedback.of(first)
    assert (len(sheet.rankings), sheet.prefers(second, first), sheet.prefers(first, second)) == (2, True, False)
    with pytest.raises(UsageError, match="Only alternatives"):
        await feedback.rank([first, await looked_up(runtime)], by="ann")


@pytest.mark.parametrize(
    ("given", "problem"),
    [
        ({"score": float("nan")}, "from 0 to 1"),
        ({"scores": {"accuracy": 5}}, "score for 'accuracy'"),
        ({"tags": "redundant step"}, "list of up to 20 tags"),
        ({"tags": ["a\nb"]}, "printable"),
        ({"comment": "x" * 10_001}, "10,000 characters"),
        ({"correction": " "}, "not blank"),
        ({"correction": ToolUse("", "find_order", "[1")}, "not a JSON object"),
        ({"correction": "No", "step": "act#0"}, "none of those"),
        ({"step": "model#9"}, "has no step"),
        ({"judge": "robot"}, '"person" or "model"'),
    ],
)
async def test_a_bad_label_is_refused_with_its_cause(runtime, given, problem):
    with pytest.raises((UsageError, NotFound), match=problem):
        await Feedback(runtime).rate(await looked_up(runtime), by="ann", **given)


async def test_erasure_takes_comments_tags_and_corrections(runtime):
    run, feedback = await looked_up(runtime, user="eve"), Feedback(runtime)
    sheet = await feedback.rate(run, by="eve", staff=False, comment="hush", tags=["hush"], correction="hush")
    await feedback.decide(run, sheet.labels[0].correction.id, accept=True, by="ann")
    await Audit(runtime).erase("eve", by="dpo")
    assert "hush" not in repr([entry async for entry in Audit(runtime).entries()])
    assert (await feedback.of(run)).labels == []
    with pytest.raises(RunErased):
        await feedback.rate(run, by="ann", score=1)


@pytest.mark.parametrize("step", ["", "model#0", LOOKUP])
@pytest.mark.parametrize("arguments", [{"order": "seven"}, {}, {"order": 7, "ordre": 8}])
async def test_a_corrected_call_must_fit_the_schema_that_the_model_saw(runtime, step, arguments):
    run, feedback, wrong = await looked_up(runtime), Feedback(runtime), call("find_order", **arguments)
    with pytest.raises(UsageError, match=r"find_order.*ord(er|re)"):
        await feedback.rate(run, by="ann", step=step, correction=wrong)
    [label] = (await feedback.rate(run, by="eve", staff=False, step=step, correction=wrong)).labels
    with pytest.raises(UsageError, match="find_order"):
        await feedback.decide(run, label.correction.id, accept=True, by="ann")
    assert not (await feedback.decide(run, label.correction.id, accept=False, by="ann")).proposed
