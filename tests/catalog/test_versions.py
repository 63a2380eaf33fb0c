import asyncio

import pytest

from pilothouse import Conflict
from pilothouse.catalog import InvalidConfig
from tests.catalog.site import ADMIN, BASIC, opened
from tests.models.wires import answer

PAY = 'pay {"amount": 3}'


async def test_an_invalid_change_alters_nothing_and_a_rollback_is_a_new_version(site):
    await site.apply(BASIC)
    with pytest.raises(InvalidConfig):
        await site.put("toolsets", "bank", None)
    await site.change("agents", "support", instructions="Second")
    assert [(it.name, it.action) for it in await site.catalog.diff(1, 2)] == [("support", "changed")]
    await site.catalog.rollback(ADMIN, 1, base=2)
    await site.ask("Hi")
    assert site.server.last.json["messages"][0]["content"] == "First"
    assert [(it.number, it.by) for it in await site.catalog.versions()] == [(3, "root"), (2, "root"), (1, "root")]


async def test_of_two_processes_one_wins_and_the_other_sees_its_change(url, folder):
    async with opened(url, folder) as one, opened(url, folder) as other:
        changes = [it.catalog.put(ADMIN, "scenes", name, {}, base=0) for it, name in ((one, "a"), (other, "b"))]
        outcomes = await asyncio.gather(*changes, return_exceptions=True)
        assert sorted(type(it).__name__ for it in outcomes) == ["Conflict", "Version"]
        await asyncio.sleep(1.05)
        assert await one.catalog.current() == await other.catalog.current()


async def test_the_file_and_the_console_keep_each_others_changes(site, folder):
    (file := folder / "pilothouse.yaml").write_text(text := site.whole(BASIC))
    await site.catalog.sync_file(file)
    await site.change("assistants", "help", title="Console")
    assert (await site.catalog.sync_file(file)).number == 2

    file.write_text("")
    with pytest.raises(InvalidConfig, match="empty"):
        await site.catalog.sync_file(file)

    file.write_text(text.replace("First", "Second"))
    document = (await site.catalog.sync_file(file)).document
    assert (document["assistants"]["help"]["title"], document["agents"]["support"]["instructions"]) == (
        "Console",
        "Second",
    )

    file.write_text(text.replace("{agent: support}", "{agent: support, title: File}"))
    with pytest.raises(Conflict, match=r"assistants\.help"):
        await site.catalog.sync_file(file)
    assert (await site.catalog.sync_file(file, force=True)).document["assistants"]["help"]["title"] == "File"


async def test_a_waiting_run_keeps_its_version_across_a_restart_under_todays_guards(sqlite_url, folder, site):
    async with opened(sqlite_url, folder, site.server) as first:
        await first.apply(BASIC)
        runs = [await first.ask(PAY), await first.ask('pay {"amount": 4}')]
        await first.change("agents", "support", instructions="Second")
    async with opened(sqlite_url, folder, site.server) as second:
        assert (await second.runtime.decide(runs[0].waits[0].id, "approve", by="gil")).output == "Result: paid"
        assert site.server.last.json["messages"][0]["content"] == "First"
        await second.change("agents", "support", middleware=[{"kind": "output_guard", "deny": ["paid"]}])
        assert (await second.runtime.decide(runs[1].waits[0].id, "approve", by="gil")).status == "stopped"


@pytest.mark.parametrize(
    ("section", "name", "settings"),
    [
        ("toolsets", "bank", {"settings": {"pay": {"enabled": False}}}),
        ("agents", "support", {"tools": ["balance"]}),
        ("agents", "support", {"tools": []}),
        ("agents", "support", {"middleware": [{"kind": "permissions", "roles": {"finance": ["*"]}}]}),
    ],
)
async def test_an_approved_call_does_not_run_if_today_forbids_it(site, section, name, settings):
    await site.apply(BASIC)
    run = await site.ask(PAY)
    await site.change(section, name, **settings)
    run = await site.runtime.decide(run.waits[0].id, "approve", by="gil")
    assert ('"refused"' in run.output, site.tools.PAID) == (True, [])


@pytest.mark.parametrize(
    ("section", "name", "settings", "status", "said"),
    [
        ("agents", "support", {"instructions": "Second"}, "done", "5 USD"),
        ("toolsets", "bank", {"exclude": ["balance"]}, "done", "switched off"),
        ("toolsets", "bank", {"settings": {"balance": {"approval": True}}}, "waiting", ""),
        ("agents", "support", {"budget": {"model_calls": 1}}, "stopped", ""),
        ("agents", "support", {"middleware": [{"kind": "output_guard", "deny": ["USD"]}]}, "stopped", ""),
        ("agents", "support", {"middleware": [{"kind": "require_approval", "tools": {"b*": True}}]}, "waiting", ""),
    ],
)
async def test_policy_reaches_a_run_in_flight_and_behaviour_does_not(site, section, name, settings, status, said):
    await site.apply(BASIC)
    obedient = site.server.answers[0]
    site.server.answer(*(answer("openai", False, calls=[(it, it, {})]) for it in ("slow", "balance")), obedient)
    running = asyncio.create_task(site.ask("Go"))
    await site.tools.ENTERED.wait()
    await site.change(section, name, **settings)
    site.tools.GO.set()
    run = await running
    assert (run.status, site.server.last.json["messages"][0]["content"]) == (status, "First")
    assert not said or said in run.output


async def test_a_graphs_tools_follow_todays_switches(site):
    await site.apply(
        BASIC.replace("{agent: support}", "{agent: loop}").replace(
            "agents:",
            """agents:
  loop:
    kind: graph
    agent: support
    nodes: {think: {kind: think}, tools: {kind: tools}, answer: {kind: answer}}
    edges: {think: {field: calls, then: tools, otherwise: answer}, tools: think, answer: end}""",
        )
    )
    run = await site.ask(PAY)
    await site.change("toolsets", "bank", exclude=["pay"])
    assert "switched off" in (await site.runtime.decide(run.waits[0].id, "approve", by="gil")).output


async def test_unchanged_parts_are_shared_between_versions(site):
    desk = "agents:\n  desk: {kind: intents, fallback: support, intents: [{name: hi, keywords: [hi], reply: Hello}]}"
    await site.apply(BASIC.replace("agents:", desk) + "knowledge: {faq: {embedder: none}}")
    old = await site.catalog.assembly()
    await site.change("agents", "support", instructions="Second")
    new = await site.catalog.assembly()
    assert old.agent("desk") is not new.agent("desk")
    for part in (lambda it: it.model("main"), lambda it: it.knowledge("faq"), lambda it: it.agent("desk").matcher):
        assert part(old) is part(new)
