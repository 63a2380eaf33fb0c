from decimal import Decimal

import pytest

from pilothouse import Agent, Context, NotFound, Runtime, Scope, StepError, ToolError, UsageError, ask_user, tool
from pilothouse.agents import model_requests
from pilothouse.agents.replay import replay
from pilothouse.oversight import Audit, MaskPII
from pilothouse.oversight.audit.entries import entries_of
from pilothouse.testing import ScriptedModel, call
from tests.agents.bank import results, statuses

REFUND = call("refund", order_id=7, amount="12")


def said(model):
    return [message.text for message in model.requests[-1].messages if message.text and message.role != "tool"]


@tool(effect="read")
def balance():
    return 100


async def test_a_fork_keeps_what_came_before_its_step_and_pays_only_for_the_rest(any_runtime, bank):
    model = ScriptedModel(REFUND, "Done.", "All done.")
    agent = Agent("a", model=model, tools=[bank.refund_tool()])
    source = await any_runtime.run(agent, "Refund 7")
    fork = await any_runtime.fork(source.id, at="model#1", agent=agent)

    assert (fork.output, fork.fork_of, fork.model_calls, fork.tool_calls) == ("All done.", source.id, 1, 0)
    assert len(bank.refunds) == 1
    assert model.requests[2].messages == model.requests[1].messages
    assert [it.messages for it in (await model_requests(any_runtime, fork.id)).values()] == [model.requests[2].messages]
    assert (await any_runtime.get(source.id)).output == "Done."
    assert (await Audit(any_runtime).verify()).ok


async def test_a_fork_takes_an_edited_result_message_or_prompt(runtime):
    model = ScriptedModel(call("balance"), "100.", "5.", "Hello.", "Bonjour.")
    runtime.register(Agent("a", model=model, instructions="Be brief.", tools=[balance]))
    source = await runtime.run("a", "Balance?")

    await runtime.fork(source.id, at="act#0/balance#0", result=5)
    assert results(model) == ["5"]
    await runtime.fork(source.id, input="Hi")
    assert said(model) == ["Hi"]
    await runtime.fork(source.id, at="model#1", instructions="In French.")
    assert model.requests[-1].instructions == "In French."
    assert (await runtime.fork(source.id, at="model#1", result="Mine.")).output == "Mine."


async def test_a_fork_can_use_another_model(runtime):
    seen = []

    async def look(call, next):
        seen.append(call.model.name)
        return await next(call.replace(model=model))

    model = ScriptedModel("One.", "Two.")
    runtime.register(Agent("a", model=model, middleware=[look]))
    await runtime.fork((await runtime.run("a", "Hi")).id, model="openai:other")
    assert seen == ["scripted", "openai:other"]


@pytest.mark.parametrize("effect", ["write", "idempotent"])
@pytest.mark.parametrize("at", [None, "model#0", "act#0/refund#0", "act#0/refund#0/0"])
async def test_a_fork_asks_before_a_write_that_its_source_ran(runtime, bank, at, effect):
    again = [call("refund", order_id=7, amount="12.5")] * (at in (None, "model#0"))
    model = ScriptedModel(REFUND, "Done.", *again, "Not again.")
    runtime.register(Agent("a", model=model, tools=[bank.refund_tool(effect=effect)]))
    fork = await runtime.fork((await runtime.run("a", "Refund 7")).id, at=at)

    assert "already run" in fork.waits[0].reason
    await runtime.decide(fork.waits[0].id, "reject", by="staff")
    assert (len(bank.refunds), statuses(model)) == (1, ["rejected"])


async def test_an_approval_does_not_carry_over_and_sibling_forks_know_of_each_other(runtime, bank):
    model = ScriptedModel("No.", REFUND, "Done.", REFUND)
    runtime.register(Agent("a", model=model, tools=[bank.refund_tool()]))
    source = await runtime.run("a", "Refund 7")
    assert (await runtime.fork(source.id)).output == "Done."
    assert (await runtime.fork(source.id)).status == "waiting"
    assert len(bank.refunds) == 1

    runtime.register(Agent("b", model=ScriptedModel(REFUND), tools=[bank.refund_tool(approval=True)]))
    waiting = await runtime.run("b", "Refund 7")
    fork = await runtime.fork(waiting.id, at=waiting.waits[0].path)
    assert "had not ended" in fork.waits[0].reason
    assert fork.waits[0].id != waiting.waits[0].id


async def test_a_durable_functions_write_asks_too_also_after_a_restart(sqlite_url):
    paid = []

    def pay(amount: int, ctx=None) -> int:
        paid.append(amount)
        return len(paid)

    async def flow(scope: Scope, _) -> list:
        amount = int(await scope.ask("How much?"))
        try:
            return [await scope.step(pay, amount), await scope.step(len, paid, effect="read")]
        except StepError as error:
            return [error.type]

    async with Runtime(sqlite_url, agents=[flow]) as runtime:
        source = await runtime.decide((await runtime.run(flow)).waits[0].id, "answer", result="5")
        assert (await runtime.fork(source.id, at="len#0")).output == [1, 1]
        forks = [await runtime.fork(source.id, at="question#0", result="9") for _ in range(2)]
    async with Runtime(sqlite_url, agents=[flow]) as runtime:
        assert (await runtime.decide(forks[0].waits[0].id, "reject", by="staff")).output == ["Rejected"]
        assert (await runtime.decide(forks[1].waits[0].id, "approve", by="staff")).output == [2, 2]
    assert paid == [5, 9]


async def test_a_fork_inside_a_sub_agent_edits_that_agent(runtime):
    inner, outer = ScriptedModel(call("balance"), "100", "Cent"), ScriptedModel(call("clerk", input="Go"), "A", "B")
    clerk = Agent("clerk", model=inner, instructions="Inner.", tools=[balance])
    runtime.register(Agent("a", model=outer, instructions="Outer.", tools=[clerk.as_tool()]))
    source = await runtime.run("a", "Balance?")
    fork = await runtime.fork(source.id, at="act#0/clerk#0/0/model#1", instructions="French.")

    assert (fork.output, results(outer)) == ("B", ["Cent"])
    assert (inner.requests[-1].instructions, outer.requests[-1].instructions) == ("French.", "Outer.")


async def test_a_fork_has_its_sources_history_and_leaves_the_conversation_alone(runtime):
    model = ScriptedModel("1", "2", "3", "2b", "3b", "4")
    runtime.register(Agent("a", model=model))
    runs = [await runtime.run("a", text, conversation="c") for text in "ABC"]
    fork = await runtime.fork(runs[1].id, input="B2")
    assert said(model) == ["A", "1", "B2"]
    await runtime.run("a", "C2", conversation=fork.conversation)
    assert said(model) == ["A", "1", "B2", "2b", "C2"]
    await runtime.run("a", "D", conversation="c")
    assert said(model) == ["A", "1", "B", "2", "C", "3", "D"]


async def test_a_fork_can_take_its_sources_place(runtime):
    model = ScriptedModel("1", "2", "2b", "3")
    runtime.register(Agent("a", model=model))
    runs = [await runtime.run("a", text, conversation="c") for text in "AB"]
    forks = [await runtime.fork(runs[1].id, replace=True, fork_id="again") for _ in range(2)]
    await runtime.run("a", "C", conversation="c")
    assert said(model) == ["A", "1", "B", "2b", "C"]
    assert [(fork.output, fork.undone) for fork in forks] == [("2b", False)] * 2


async def test_a_wrong_fork_is_refused_with_the_cause(runtime):
    runtime.register(Agent("a", model=ScriptedModel("1")))
    source = await runtime.run("a", "A", user="ann")
    with pytest.raises(NotFound, match="model#0"):
        await runtime.fork(source.id, at="model#9")
    with pytest.raises(UsageError, match="either"):
        await runtime.fork(source.id, at="model#0", input="B")
    await Audit(runtime).erase("ann", by="dpo")
    with pytest.raises(UsageError, match="erased"):
        await runtime.fork(source.id)


async def test_rollback_hides_later_turns_cancels_waits_and_asks_before_the_same_write(any_runtime, bank):
    model = ScriptedModel("1", REFUND, "Done.", call("ask_user", question="Which?"), REFUND)
    any_runtime.register(Agent("a", model=model, tools=[bank.refund_tool(), ask_user]))
    runs = [await any_runtime.run("a", text, conversation="c") for text in "ABC"]
    rolled = await any_runtime.rollback("c", to=runs[0].id, by="staff")

    assert (rolled.undone, rolled.writes) == ((runs[1].id, runs[2].id), ["refund"])
    assert (await any_runtime.get(runs[2].id)).status == "cancelled"
    again = await any_runtime.run("a", "D", conversation="c")
    assert said(model) == ["A", "1", "D"]
    assert "rolled back" in again.waits[0].reason
    assert len(bank.refunds) == 1


def shop(log, **options):
    async def cancel_booking(room: int, result, ctx: Context):
        if room == 13:
            raise ToolError("It cannot be cancelled.")
        log.append(("cancel", room, result, ctx.user))

    @tool(compensate=cancel_booking)
    def book(room: int):
        return f"B{room}"

    @tool(compensate=lambda amount: log.append(("repay", amount)), **options)
    def charge(amount: Decimal):
        return "ok"

    @tool
    def email():
        return "sent"

    return [book, charge, email]


async def test_compensations_run_in_reverse_order_once_and_with_approval(sqlite_url):
    log = []
    model = ScriptedModel(
        call("book", room=1), call("email"), call("charge", amount="9.5"), "Ok", call("book", room=1), "Ok"
    )
    agent = Agent("a", model=model, tools=shop(log, approval=lambda amount: amount > 5))
    async with Runtime(sqlite_url, agents=[agent]) as runtime:
        run = await runtime.run(agent, "Book", conversation="c", user="ann")
        await runtime.decide(run.waits[0].id, "approve", by="staff")
        undoing = (await runtime.rollback("c", to=None, compensate=True)).compensation
    assert (undoing.waits[0].tool, log) == ("undo_charge", [])

    async with Runtime(sqlite_url, agents=[agent]) as runtime:
        report = (await runtime.decide(undoing.waits[0].id, "approve", by="staff")).output
        assert [(it["tool"], it["status"]) for it in report] == [("charge", "ok"), ("email", "not_run"), ("book", "ok")]
        await runtime.rollback("c", to=None, compensate=True)
        assert log == [("repay", Decimal("9.5")), ("cancel", 1, "B1", "ann")]
        assert (await runtime.run(agent, "Again", conversation="c", user="ann")).output == "Ok"
        assert said(model) == ["Again"]


async def test_a_failed_compensation_leaves_earlier_writes_alone(runtime):
    log = []
    agent = Agent("a", model=ScriptedModel(call("book", room=1), call("book", room=13), "Ok"), tools=shop(log))
    await runtime.run(agent, "Book", conversation="c")
    report = (await runtime.rollback("c", to=None, compensate=True, agent=agent)).compensation.output
    assert ([it["status"] for it in report], log) == (["refused", "not_run"], [])


async def recorded(runtime, bank):
    model = ScriptedModel("Hello.", call("balance"), REFUND, "Sent to 4111111111111111.")
    agent = Agent("a", model=model, instructions="Be brief.", tools=[balance, bank.refund_tool(approval=True)])
    await runtime.run(agent, "Hi", conversation="c")
    run = await runtime.run(agent, "Refund 7", conversation="c")
    return await runtime.decide(run.waits[0].id, "approve", by="staff", agent=agent)


@pytest.mark.parametrize(
    ("change", "path", "shown"),
    [
        ({}, None, None),
        ({"instructions": "Be kind."}, "model#0", "+instructions: Be kind."),
        ({"middleware": [MaskPII()]}, "model#2", '-    "text": "Sent to 4111111111111111."'),
        ({"approval": False}, "act#1/refund#0/approval#0", "no longer asks"),
    ],
)
async def test_replay_shows_the_first_difference_and_calls_nothing(runtime, bank, change, path, shown):
    run = await recorded(runtime, bank)
    tools = [balance, bank.refund_tool(approval=change.pop("approval", True))]
    today = Agent("a", model=ScriptedModel(), tools=tools, **{"instructions": "Be brief.", **change})
    found = await replay(runtime, run.id, agent=today)

    assert (len(bank.refunds), today.model.requests, len(await runtime.runs())) == (1, [], 2)
    assert (found[0].path if found else None) == path
    assert not found or shown in found[0].what + found[0].diff


async def test_replay_of_a_function_names_the_step_that_changed(runtime):
    def make(amount):
        async def flow(scope: Scope, _):
            return [scope.now().isoformat(), await scope.step(abs, amount), await scope.ask("Sure?")]

        return flow

    run = await runtime.run(make(5))
    assert await replay(runtime, run.id, agent=make(5)) == []
    await runtime.decide(run.waits[0].id, "answer", result="yes")
    assert await replay(runtime, run.id, agent=make(5)) == []
    assert 'asks for abs({"0":6})' in (await replay(runtime, run.id, agent=make(6)))[0].what


async def test_an_agent_that_is_handed_the_conversation_sees_it_and_adds_to_it(runtime):
    model = ScriptedModel(call("balance"), "100.", "Yes.")
    clerk = Agent("clerk", model=model, tools=[balance])

    async def front(scope: Scope, message: str) -> str:
        return "Welcome." if message == "Hi" else await scope.hand_over(clerk, message)

    for text in ("Hi", "Balance?", "Sure?"):
        run = await runtime.run(front, text, conversation="c")
    assert said(model) == ["Hi", "Welcome.", "Balance?", "100.", "Sure?"]
    assert results(model) == ["100"]
    assert [it.messages for it in (await model_requests(runtime, run.id)).values()] == [model.requests[-1].messages]


async def test_the_audit_trail_says_who_asked_for_a_compensation(runtime):
    agent = Agent("a", model=ScriptedModel(call("book", room=1), "Ok"), tools=shop([]))
    run = await runtime.run(agent, "Book", conversation="c", user="eve")
    undoing = (await runtime.rollback("c", to=None, by="ann", compensate=True, agent=agent)).compensation
    request, *_ = entries_of(await runtime.record(undoing.id))
    assert (request.actor, request.user, request.input) == ("ann", "eve", f"Undo the writes of {run.id}.")


async def test_an_answer_that_repeats_its_question_is_in_the_history(runtime):
    async def echo(scope: Scope, message: str) -> str:
        return message

    model = ScriptedModel("Yes.")
    await runtime.run(echo, "Hi", conversation="c")
    await runtime.run(Agent("a", model=model), "Sure?", conversation="c")
    assert said(model) == ["Hi", "Hi", "Sure?"]
