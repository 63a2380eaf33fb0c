import pytest

from pilothouse import Agent, Scope, ask_user
from pilothouse.agents import model_requests
from pilothouse.agents.council import Council, Sequence
from pilothouse.oversight import InputGuard, MaskPII, OutputGuard, Placeholders
from pilothouse.testing import ScriptedModel, call
from tests.agents.council.sources import by_length, reads, source

EMAIL = "ann.lee@example.com"


async def heard(runtime, flow, goal="goal"):
    events = [event async for event in runtime.stream(flow, goal, conversation="talk")]
    return "".join(event.text for event in events), events[-1].run


async def test_only_the_final_answer_is_heard(runtime):
    inner = Council("inner", skills=[ScriptedModel("a b", "a good answer")], evaluator=by_length, retries=1)
    assert (await heard(runtime, Council("outer", skills=[inner])))[0] == "a good answer"


async def test_a_resumed_run_does_not_say_an_answer_again(runtime):
    council = Council("c", skills=[source("a", "answer")])

    async def job(scope: Scope, goal):
        await scope.hand_over(council, goal)
        await scope.ask("More?")

    text, run = await heard(runtime, job)
    again = [event async for event in runtime.stream(job, "No", conversation="talk")]
    assert (text, "".join(event.text for event in again), again[-1].run.id) == ("answer", "", run.id)


@pytest.mark.parametrize("says", [f"Write to {EMAIL}", {"to": [EMAIL]}])
async def test_a_tools_answer_is_masked(runtime, says):
    text, run = await heard(runtime, Council("c", skills=[source("a", says)], middleware=[MaskPII()]))
    assert type(run.output) is type(says)
    assert "[EMAIL]" in text
    assert EMAIL not in text + str(run.output)


async def test_a_mask_spoils_no_value_on_its_way_to_a_tool(runtime):
    chain = Sequence([ScriptedModel(EMAIL), reads(lambda address: address == EMAIL)])
    assert (await runtime.run(Council("c", skills=[chain], middleware=[MaskPII()]), "goal")).output is True


async def test_a_members_question_is_masked_and_its_answer_guarded(runtime):
    asker = Agent("a", model=ScriptedModel(call("ask_user", question=f"Is it {EMAIL}?")), tools=[ask_user])
    run = await runtime.run(Council("c", skills=[asker], middleware=[MaskPII(), InputGuard(max_length=9)]), "goal")
    assert run.waits[0].reason.startswith("Is it")
    assert EMAIL not in run.waits[0].reason
    assert (await runtime.decide(run.waits[0].id, "answer", result="x" * 10, by="ann")).status == "stopped"


async def test_a_guard_checks_the_answer_and_not_the_drafts(runtime):
    guard = [OutputGuard(deny=["sure"])]
    council = Council("c", skills=[ScriptedModel("sure", "probably")], evaluator=by_length, retries=1, middleware=guard)
    assert (await runtime.run(council, "goal")).output == "probably"
    text, run = await heard(runtime, Council("d", skills=[source("a", "It is sure")], middleware=guard))
    assert (text, run.status, run.partial) == ("", "stopped", None)


async def test_a_partial_result_is_masked(runtime):
    council = Council("c", skills=[source("a", EMAIL)], evaluator=lambda result: 0, middleware=[MaskPII()])
    run = await runtime.run(council, "goal")
    assert run.partial == "[EMAIL]"


async def test_the_goal_is_guarded_before_any_skill_and_sources_are_not_taken_for_messages(runtime):
    asked = []
    chain = Sequence([source("a", "x" * 50, asked), ScriptedModel("short")])
    council = Council("c", skills=[chain], middleware=[InputGuard(max_length=10)])
    assert ((await runtime.run(council, "y" * 11)).status, asked) == ("stopped", [])
    assert (await runtime.run(council, "goal")).output == "short"


async def test_members_know_what_was_said_before_and_drafts_are_forgotten(runtime):
    model, seen = ScriptedModel("no", "first answer", "second answer"), []

    def controller(progress):
        seen[:] = [message.text for message in progress.history]
        return progress.untried

    options = {"controller": controller, "evaluator": by_length, "retries": 1, "middleware": [InputGuard(max_length=9)]}
    council = Council("c", skills=[model], **options)
    for message in ("one", "far too long", "two"):
        run = await runtime.run(council, message, conversation="talk")
    assert [message.text for message in model.requests[-1].messages] == ["one", "first answer", "two"]
    assert seen == ["one", "first answer"]
    assert [it.messages for it in (await model_requests(runtime, run.id)).values()] == [model.requests[-1].messages]


async def test_placeholders_hide_values_from_the_judge_and_in_the_history(runtime):
    judge = ScriptedModel(*['{"relevance": 9, "accuracy": 9, "completeness": 9, "feedback": ""}'] * 2)
    council = Council("c", skills=[source("a", EMAIL)], evaluator=judge, middleware=[Placeholders()])
    for message in ("one", "two"):
        assert (await runtime.run(council, message, conversation="talk")).output == EMAIL
    assert len(judge.requests[1].messages) == 3
    assert EMAIL not in str(judge.requests)
