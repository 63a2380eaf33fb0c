import asyncio
import json
import subprocess
import sys
from itertools import product

import pytest

from pilothouse import Budget, Model, Runtime, Tool
from pilothouse.agents import ToolSearch, ask_user, model_requests
from pilothouse.models import ModelError
from pilothouse.models.request import alias
from pilothouse.oversight import Permissions, Placeholders
from pilothouse.testing import call
from pilothouse.tools import Toolset
from tests.models.server import ModelServer, plain
from tests.search.embedder import Hashing
from tests.tools.shop import agent_with, offered, stocked, told

pytestmark = pytest.mark.usefixtures("bare_machine")

THINGS = ["invoice", "parcel", "loan", "card", "ticket", "coupon", "mortgage", "cheque", "pension", "visa"]
NAMES = [f"{verb}_{thing}" for thing, verb in product(THINGS, ["open", "close", "track", "print", "copy", "sign"])]


async def test_twenty_tools_are_all_offered_and_more_are_narrowed_with_no_download(runtime, bare_machine):
    few, many = (agent_with(stocked([], *NAMES[-size:]), "Done.") for size in (20, 21))
    for agent in (few, many):
        await runtime.run(agent, "Track my visa")
    assert offered(few) == [NAMES[-20:]]
    assert (offered(many)[0][:2], len(offered(many)[0])) == (["find_tools", "track_visa"], 11)
    assert not bare_machine.exists()


@pytest.mark.parametrize("text", ["I want my money back", "我要退款"])
async def test_thirty_tools_are_all_offered_if_the_search_has_nothing_to_go_by(runtime, text):
    agent = agent_with(stocked([], *NAMES[:29], "refund"), "Done.", "Done.")
    for said in (text, "Track my parcel"):
        await runtime.run(agent, said, conversation="c")
    assert offered(agent) == [["find_tools", *NAMES[:29], "refund"]] * 2


async def test_find_tools_names_the_allowed_tools_if_they_are_few(runtime):
    allowed = Permissions(agents={"clerk": ["*n_*", "*t_*", "refund"]})
    few = agent_with(stocked([], *NAMES, "refund"), "Done.", middleware=[allowed])
    many = agent_with(stocked([], "refund", *(f"{name}_{n}" for name in NAMES for n in range(5))), "Done.")
    for agent in (few, many):
        await runtime.run(agent, "Give me the money back for that visa")
    short, long = (str(next(iter(it.model.requests[0].tools)).parameters) for it in (few, many))
    assert "refund" not in offered(few)[0]
    assert ("refund" in short, "close_loan" in short, "refund" in long) == (True, False, False)


async def test_a_providers_embedder_is_paid_for_by_the_run_and_sees_no_hidden_value(runtime):
    def reply(request):
        return plain({"data": [{"embedding": [1, 2]} for _ in request.json["input"]], "usage": {"prompt_tokens": 7000}})

    async with ModelServer(reply) as server:
        search = ToolSearch(stocked([], *NAMES), embedder=Model("openai:e", base_url=server.url))
        turns = call("find_tools", query="mail ann@example.com"), "Done."
        agent = agent_with(search, *turns, middleware=[Placeholders()])
        run = await runtime.run(agent, "Block 4111 1111 1111 1111")
        assert (run.output, run.usage.input_tokens // 7000, len(await model_requests(runtime, run.id))) == (
            "Done.",
            2,
            2,
        )
        assert [it.json["input"] for it in server.requests[-2:]] == [["Block [CARD]"], ["mail [EMAIL]"]]
        poor = agent_with(search, "Done.", budget=Budget(tokens=5000))
        assert (await runtime.run(poor, "Hello")).status == "stopped"


def test_an_agent_with_few_tools_imports_no_search():
    code = "import sys, pilothouse.agents; print({'numpy', 'tantivy', 'pilothouse.search'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


async def test_permissions_come_before_the_search_and_bound_find_tools(runtime):
    allowed = Permissions(agents={"clerk": ["open_*", "close_*", "print_*"]})
    agent = agent_with(stocked([], *NAMES), call("find_tools", query="sign a loan"), "Done.", middleware=[allowed])
    await runtime.run(agent, "Track my visa")
    assert len(offered(agent)[0]) == 11
    assert {name.split("_")[0] for name in offered(agent)[1]} == {"find", "open", "close", "print"}
    assert "sign_loan" not in told(agent)
    assert "open_loan" in offered(agent)[1]


async def test_pinned_preferred_and_bound_tools_are_offered(runtime):
    found = {"sources": [{"text": "Forms", "tools": ["sign_pension", "gone", "copy_cheque"]}]}
    knowledge = Tool(name="knowledge", call=lambda _: found, effect="read", pinned=True)
    settings, rules = {"copy_cheque": {"enabled": False}}, [{"prefer": "open_card"}]
    desk = Toolset("desk", stocked([], *NAMES), prefix="d_", settings=settings, rules=rules)
    agent = agent_with([desk, knowledge, ask_user], call("knowledge"), "Done.")
    await runtime.run(agent, "Track my visa")
    first, second = offered(agent)
    assert {"knowledge", "ask_user", "d_open_card"} <= set(first)
    assert second == [*first, "d_sign_pension"]


async def test_a_tool_that_was_not_offered_may_be_called_also_by_its_alias(runtime):
    ran = []
    agent = agent_with(stocked(ran, *NAMES, "odd.one"), call("sign_pension"), call(alias("odd.one")), "Done.")
    await runtime.run(agent, "Track my visa")
    assert ran == ["sign_pension", "odd.one"]
    assert offered(agent)[2] == offered(agent)[0]
    assert not set(ran) & set(offered(agent)[0])


async def test_a_conversation_keeps_its_list_across_restarts_and_within_bounds(sqlite_url):
    async def say(text, *turns):
        agent = agent_with(stocked([], *NAMES), *turns, "Done.")
        async with Runtime(sqlite_url) as runtime:
            await runtime.run(agent, text, conversation="c")
        return offered(agent)[0]

    first = await say("My visa", call("track_visa"))
    assert await say("Thanks!") == await say("The visa again") == first
    grown = await say("My pension")
    assert (grown[: len(first)], "open_pension" in grown) == (first, True)
    for thing in ("loan", "card", "cheque"):
        latest = await say(f"My {thing}")
        assert {f"open_{thing}", "track_visa"} <= set(latest)
    assert len(latest) == 21


async def test_a_resumed_run_offers_the_same_and_the_journal_has_each_list(sqlite_url):
    before = agent_with(stocked([], *NAMES, approval=True), call("find_tools", query="pension"), call("sign_pension"))
    async with Runtime(sqlite_url) as runtime:
        run = await runtime.run(before, "Track my visa")
    after = agent_with(stocked([], *reversed(NAMES), approval=True), "Done.")
    async with Runtime(sqlite_url, agents=[after]) as runtime:
        await runtime.decide(run.waits[0].id, "approve", by="ann")
        recorded = [[spec.name for spec in it.tools] for it in (await model_requests(runtime, run.id)).values()]
    assert offered(after) == offered(before)[1:]
    assert recorded == offered(before) + offered(after)


async def test_a_users_own_find_tools_keeps_its_name(runtime):
    ran = []
    agent = agent_with(
        stocked(ran, *NAMES, "find_tools"), call("find_tools"), call("find_more_tools", query="loan"), "Done."
    )
    await runtime.run(agent, "Hello")
    assert (ran, len(json.loads(told(agent))["sources"])) == (["find_tools"], 6)


async def test_a_run_goes_on_by_keywords_while_the_embedder_fails(runtime):
    class Down(Hashing):
        async def vectors(self, texts, query, scope):
            raise ModelError("It is down.", "server")

    agent = agent_with(ToolSearch(stocked([], *NAMES), embedder=Down(), k=1), "Done.")
    await runtime.run(agent, "Track my visa")
    assert offered(agent) == [["find_tools", "track_visa"]]


async def test_each_text_is_embedded_once_across_tasks_and_restarts():
    first, second = Hashing(), Hashing()
    search = ToolSearch(stocked([], *NAMES), embedder=first)
    await asyncio.gather(*(search.search("visa") for _ in range(3)))
    assert len([text for text in first.seen if text != "visa"]) == len(set(first.seen) - {"visa"}) > 0
    [best] = await ToolSearch(stocked([], *NAMES, "pay_rent"), embedder=second).search("my rent", k=1)
    assert (best.name, second.seen) == ("pay_rent", ["pay rent", "pay rent: pay rent", "my rent"])


async def test_an_agent_closes_its_toolsets_when_asked():
    class Connected(Toolset):
        async def close(self):
            closed.append(self.name)

    closed = []
    await agent_with([Connected("crm"), Connected("mail")]).tools.close()
    assert closed == ["crm", "mail"]


async def test_a_damaged_cache_is_passed_over(bare_machine):
    bare_machine.mkdir()
    (bare_machine / "tool-vectors.db").write_text("not a database")
    assert (await ToolSearch(stocked([], *NAMES), embedder=Hashing()).search("sign a loan"))[0].name == "sign_loan"


async def test_search_follows_a_live_set_and_its_examples():
    desk = Toolset("desk", stocked([], *NAMES))
    search = ToolSearch(desk, embedder="none")
    assert await search.search("我的快递在哪") == await search.search("") == []
    desk.configure("track_parcel", examples=["查快递"])
    assert [it.name for it in await search.search("我的快递在哪")] == ["track_parcel"]
    desk.switch("track_*", False)
    assert await search.search("我的快递在哪") == []
