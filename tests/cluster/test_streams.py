import asyncio

import psycopg

from pilothouse import Agent, Runtime
from pilothouse.testing import ScriptedModel
from tests.faults import sql, until


def story(events):
    return [(event.type, event.text or event.name) for event in events]


async def test_a_replica_streams_what_one_machine_would_in_the_same_order(members):
    async def job(scope):
        for n in range(20):
            await scope.step(scope.emit, "text", f"{n}\0退款" * (3000 if n == 7 else 1), name=f"s{n}", effect="read")
            scope.emit("text", "between")

    async with Runtime("memory:") as alone:
        expected = story([event async for event in alone.stream(job)])
    replica, _ = await members.replica(), await members.worker(job)
    assert story([event async for event in replica.stream(job)]) == expected


async def test_an_agent_s_answer_streams_from_a_worker(members):
    agent = Agent("support", model=ScriptedModel("Your balance is 12."))
    replica, _ = await members.replica(), await members.worker(agent)
    texts = [event.text async for event in replica.stream(agent, "Hello") if event.type == "text"]
    assert texts == ["Your ", "balance ", "is ", "12."]


async def test_a_listener_joins_on_another_replica_and_other_sessions_cannot_read_along(members):
    heard = asyncio.Event()

    async def job(scope):
        async def talk():
            while not heard.is_set():
                scope.emit("text", "confidential")
                await asyncio.sleep(0.02)

        await scope.step(talk, effect="read")

    first, second, _ = await members.replica(), await members.replica(), await members.worker(job)
    with psycopg.connect(members.url, autocommit=True) as stranger:
        stranger.execute(f"LISTEN {(await first.worker()).queue}")
        run_id = await first.start(job)
        await until(lambda: first.runs(status="running"))
        async for event in second.events(run_id):
            if event.text == "confidential":
                heard.set()
        payloads = [notice.payload for notice in stranger.notifies(timeout=0.1)]
    assert (event.run.status, bool(payloads), "confidential" in "".join(payloads)) == ("done", True, False)


async def test_missed_notices_are_caught_up_and_text_with_a_hole_is_taken_back(members):
    go = asyncio.Event()

    async def job(scope):
        async def talk():
            scope.emit("text", "one")
            await go.wait()
            scope.emit("text", "two")

        await scope.step(talk, effect="read")
        return "whole"

    replica, _ = await members.replica(), await members.worker(job)
    events = []
    async for event in replica.stream(job):
        events.append(event)
        if event.text == "one":
            sql(members.url, "SELECT pg_terminate_backend(pid, 1000) FROM pg_stat_activity WHERE query LIKE 'LISTEN%'")
            go.set()
    assert [event.type for event in events] == ["accepted", "start", "text", "reset", "result", "run"]
    assert events[-1].run.output == "whole"
