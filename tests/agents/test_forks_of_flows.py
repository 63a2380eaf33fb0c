"""Forks, rollback and replay over graphs, teams, searches and compensations."""

import asyncio

import pytest

from pilothouse import Agent, Budget, Context, Scope, tool
from pilothouse.agents.graph import END, Call, Graph, Step
from pilothouse.agents.replay import replay
from pilothouse.kernel.forks import find_point
from pilothouse.knowledge import KnowledgeBase, Retrieval, cited
from pilothouse.oversight import Audit
from pilothouse.testing import ScriptedModel, call
from tests.agents import scripts
from tests.agents.teams import crash_trial as programs
from tests.kernel.crash_trial import Outside

REFUND = call("refund", order_id=7, amount="12")


async def approved(runtime, run):
    while run.waits:
        run = await runtime.decide(run.waits[0].id, "approve", by="staff")
    return run


@pytest.mark.parametrize("program", ["graph", "network", "nested"])
async def test_a_fork_at_any_step_asks_for_each_write_ends_alike_and_replays(runtime, tmp_path, monkeypatch, program):
    monkeypatch.setattr(scripts, "model_of", lambda turn: ScriptedModel(*[turn] * 500))
    outside = Outside(tmp_path, 1)
    outside.pause, outside.random.choice = lambda: 0, lambda options: options[0]
    runtime.register(getattr(programs, program)(outside))
    source = await approved(runtime, await runtime.run("job"))
    record = await runtime.record(source.id)

    for point in sorted({find_point(record, path) for paths in record.tree().values() for path in paths})[::2]:
        before = len(outside.effects())
        fork = await runtime.fork(source.id, at=point)
        assert len(outside.effects()) == before, point
        assert (await approved(runtime, fork)).output == source.output, point
        assert await replay(runtime, fork.id) == [], point
    assert (await Audit(runtime).verify()).ok


async def test_an_edit_inside_a_node_reaches_the_graphs_result(runtime):
    writer = Agent("writer", model=ScriptedModel("Draft.", "Brouillon."))
    runtime.register(Graph("job", nodes={"write": Call(writer)}, edges={"write": END}))
    source, at = await runtime.run("job", "Go"), "write#0/writer#0/model#0"
    assert (await runtime.fork(source.id, at=at, result="Mine.")).output == "Mine."
    fork = await runtime.fork(source.id, at=at, instructions="In French.")
    assert (fork.output, await replay(runtime, fork.id)) == ("Brouillon.", [])


async def test_a_fork_asks_before_a_write_that_its_source_made_a_turn_later(runtime, bank):
    runtime.register(Agent("a", model=ScriptedModel("Sure?", REFUND, "Done.", REFUND), tools=[bank.refund_tool()]))
    first, _ = [await runtime.run("a", text, conversation="c") for text in ("Refund 7", "Yes")]
    assert ((await runtime.fork(first.id)).status, len(bank.refunds)) == ("waiting", 1)


async def test_a_later_turn_of_a_fork_asks_once_too(runtime, bank):
    model = ScriptedModel(REFUND, "Done.", "Sure?", REFUND, "Done.", call("refund", order_id=8, amount="1"), "Done.")
    runtime.register(Agent("a", model=model, tools=[bank.refund_tool()]))
    fork = await runtime.fork((await runtime.run("a", "Refund 7", conversation="c")).id)
    later = await runtime.run("a", "Yes", conversation=fork.conversation)
    assert (later.status, len(bank.refunds)) == ("waiting", 1)
    await approved(runtime, later)
    assert (await runtime.run("a", "And 8", conversation=fork.conversation)).status == "done"


async def test_a_node_that_wrote_in_a_turn_that_was_rolled_back_asks_once(runtime):
    paid = []
    pay = Step(lambda state: paid.append(state["input"]), record=["input"])
    runtime.register(Graph("job", nodes={"pay": pay}, edges={"pay": END}))
    await runtime.run("job", "7", conversation="c")
    await runtime.rollback("c", to=None)
    other, same = [await runtime.run("job", order, conversation="c") for order in "87"]
    assert (other.status, paid) == ("done", ["7", "8"])
    assert "rolled back" in same.waits[0].reason
    await approved(runtime, same)
    assert ((await runtime.run("job", "7", conversation="c")).status, paid) == ("done", ["7", "8", "7", "7"])


async def test_a_fork_keeps_its_sources_citations_and_a_replay_does_not_search(runtime):
    base = KnowledgeBase(runtime, "faq", embedder="none", retrieval=Retrieval(rewrite=ScriptedModel("fee")))
    await base.add_text("The fee is 2%.", id="fees")
    model = ScriptedModel(call("search_faq", query="fee"), "2% [1].", "Two percent [1].")
    runtime.register(Agent("a", model=model, tools=[base.as_tool()], budget=Budget(tool_calls=1)))
    source = await runtime.run("a", "Fee?")
    await base.drop()
    fork = await runtime.fork(source.id, at="model#1")
    assert [hit.document_id for hit in await cited(runtime, fork.id)] == ["fees"]
    assert await replay(runtime, source.id) == []


def booking(log, name="a", **options):
    def book(room: int):
        return f"B{room}"

    books = tool(book, **{"compensate": lambda result: log.append((name, result)), **options})
    return Agent(name, model=ScriptedModel(call("book", room=1), "Ok"), tools=[books])


async def undone(runtime):
    return (await runtime.rollback("c", to=None, compensate=True)).compensation


async def test_a_second_rollback_leaves_a_write_to_the_compensation_that_waits(runtime):
    runtime.register(booking(log := [], approval=True))
    await approved(runtime, await runtime.run("a", "Book", conversation="c"))
    first, second = await undone(runtime), await undone(runtime)
    assert [it["status"] for it in second.output] == ["pending"]
    await approved(runtime, first)
    assert (log, (await Audit(runtime).verify()).ok) == ([("a", "B1")], True)


async def test_a_compensation_that_was_cancelled_under_way_is_not_made_again(runtime):
    log = []

    async def cancel(ctx: Context):
        log.append(asyncio.ensure_future(runtime.cancel(ctx.run_id, by="staff")))
        await asyncio.sleep(0.1)

    runtime.register(booking(log, compensate=cancel))
    await runtime.run("a", "Book", conversation="c")
    assert (await undone(runtime)).status == "cancelled"
    await log[0]
    assert ((await undone(runtime)).output, len(log)) == ([], 1)


async def test_each_turn_is_undone_by_its_own_agents_tool_and_a_shared_name_by_none(runtime):
    log = []
    for name in "ab":
        runtime.register(booking(log, name))
        await runtime.run(name, "Book", conversation="c")
    await undone(runtime)
    assert log == [("b", "B1"), ("a", "B1")]

    clerks = [booking(log, name).as_tool() for name in "xy"]
    runtime.register(Agent("both", model=ScriptedModel(call("x", input="Book"), "Ok"), tools=clerks))
    await runtime.run("both", "Book", conversation="c")
    assert ("Several tools" in (await undone(runtime)).output[0]["message"], len(log)) == (True, 2)


async def test_a_tool_that_takes_a_scope_is_compensated_as_one_write(runtime):
    log = []

    @tool(compensate=lambda room, result: log.append((room, result)))
    async def book(scope: Scope, room: int):
        return [await scope.step(str, room), await scope.step(hex, room)]

    runtime.register(Agent("a", model=ScriptedModel(call("book", room=1), "Ok"), tools=[book]))
    await runtime.run("a", "Book", conversation="c")
    assert ([it["status"] for it in (await undone(runtime)).output], log) == (["ok"], [(1, ["1", "0x1"])])
