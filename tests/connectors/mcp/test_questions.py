"""Elicitation: a server's question is a wait in the journal."""

import pytest

from pilothouse import Approval, Runtime
from pilothouse.connectors import MCPServer
from pilothouse.connectors.mcp import background, exchange
from pilothouse.errors import NotAllowed
from pilothouse.testing import call
from tests.connectors.mcp.calls import UNASKED, answer, caller, outcome, scripted, start, until
from tests.connectors.mcp.servers.desk import Desk

SEAT = {"row": 12, "window": True}


async def test_a_form_is_filled_in_a_conversation_a_field_at_a_time(runtime, desk):
    agent = scripted([MCPServer("desk", url=desk.url, **UNASKED)], call("desk_book"), "You are booked.")
    asked = []
    for message in ("Book a seat", "the front", "12"):
        asked.append((await runtime.run(agent, message, conversation="c")).waits[0].question)
    assert asked == [
        'The MCP server "desk" asks: Which seat? Give Row, or answer "decline".',
        'row: "the front" is not of type "integer". ' + asked[0],
        'The MCP server "desk" asks: Which seat? Give Window (yes or no), or answer "decline".',
    ]
    assert (await runtime.run(agent, "Yes", conversation="c")).output == "You are booked."
    assert (agent.model.requests[-1].messages[-1].text, desk.ledger) == ("booked", ["begun", SEAT])


@pytest.mark.parametrize(
    ("given", "heard"), [(SEAT, SEAT), ('{"row": 12, "window": true}', SEAT), ("Decline.", "decline")]
)
async def test_a_form_is_filled_or_declined_at_once(runtime, desk, given, heard):
    run = await start(runtime, MCPServer("desk", url=desk.url, **UNASKED), "book")
    assert (run.waits[0].tool, run.waits[0].arguments["schema"]["required"]) == ("desk_book", ["row", "window"])
    assert outcome(await answer(runtime, run, given)).ok
    assert desk.ledger == ["begun", heard]


async def ask_and_stop(url, desk, **options):
    """Leave a question open, with nothing of it in this process."""
    async with Runtime(url) as runtime, MCPServer("desk", url=desk.url, **options) as server:
        run = await start(runtime, server, "book", user="ann")
        if run.waits[0].kind == "approval":
            run = await runtime.decide(run.waits[0].id, "approve", by="ann")
    exchange.held.clear()
    return run, caller(MCPServer("desk", url=desk.url, **options))


async def test_with_no_session_a_question_holds_nothing_and_survives_a_restart(url):
    async with Desk() as desk:
        run, use = await ask_and_stop(url, desk, **UNASKED)
        async with Runtime(url, agents=[use]) as runtime:
            assert outcome(await answer(runtime, run, SEAT)).data == "booked"
    assert desk.ledger == ["begun", SEAT]


async def test_with_no_session_a_waiting_call_has_no_task(runtime):
    async with Desk() as desk:
        server = MCPServer("desk", url=desk.url, **UNASKED)
        await server.tools()
        before = set(background._tasks)
        assert (await start(runtime, server, "book")).status == "waiting"
        assert background._tasks <= before


async def test_when_a_server_has_forgotten_its_state_the_person_is_not_asked_twice(runtime):
    async with Desk() as desk:
        run = await start(runtime, MCPServer("desk", url=desk.url, **UNASKED), "book")
        await desk.restart()
        assert outcome(await answer(runtime, run, SEAT)).data == "booked"
    assert desk.ledger == ["begun", "begun", SEAT]


@pytest.mark.parametrize(
    ("decision", "status", "more"), [("approve", "ok", ["begun", SEAT]), ("reject", "uncertain", [])]
)
async def test_a_write_whose_session_ended_is_sent_again_only_if_a_person_says_so(sqlite_url, decision, status, more):
    async with Desk(sessions=True) as desk:
        run, use = await ask_and_stop(sqlite_url, desk, **UNASKED)
        async with Runtime(sqlite_url, agents=[use]) as runtime:
            [wait] = (await answer(runtime, run, SEAT)).waits
            assert (wait.kind, wait.tool, desk.ledger) == ("approval", "desk_book", ["begun"])
            assert "may have taken effect in part" in wait.reason
            assert outcome(await runtime.decide(wait.id, decision, by="reviewer")).status == status
    assert desk.ledger == ["begun", *more]


async def test_a_write_that_was_left_unfinished_makes_the_next_one_wait(runtime):
    async with Desk(sessions=True) as desk:
        server = MCPServer("desk", url=desk.url, **UNASKED)
        run = await runtime.run(scripted([server], call("desk_book"), call("desk_book")), "Book a seat")
        await server.close()
        run = await runtime.decide((await answer(runtime, run, SEAT)).waits[0].id, "reject", by="reviewer")
    assert "An earlier call of desk_book failed and may have taken effect" in run.waits[0].reason
    assert desk.ledger == ["begun"]


async def test_a_read_whose_session_ended_is_sent_again_with_the_answer(sqlite_url):
    async with Desk(sessions=True) as desk:
        run, use = await ask_and_stop(sqlite_url, desk, settings={"book": {"effect": "read", "approval": False}})
        async with Runtime(sqlite_url, agents=[use]) as runtime:
            assert outcome(await answer(runtime, run, SEAT)).data == "booked"


async def test_when_the_server_stops_waiting_the_first_reviewers_decide_on_sending_again(runtime):
    async with Desk(sessions=True) as desk:
        desk.patience = 0.3
        server = MCPServer("desk", url=desk.url, settings={"book": {"approval": Approval(independent=True)}})
        run = await start(runtime, server, "book", user="ann")
        run = await runtime.decide(run.waits[0].id, "approve", by="reviewer")
        await until(lambda: all(one.task.done() for one in exchange.held.values()))
        run = await answer(runtime, run, SEAT)
        with pytest.raises(NotAllowed):
            await runtime.decide(run.waits[0].id, "approve", by="ann")
    assert desk.ledger == ["begun"]
