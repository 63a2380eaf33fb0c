import asyncio

import pytest

from pilothouse import Runtime, Tool
from pilothouse.errors import UsageError
from pilothouse.oversight import BindArgument, Permissions, RequireApproval
from pilothouse.testing import call
from pilothouse.tools import Toolset, call_tool
from tests.tools.shop import Server, agent_with, offered, stocked, told


async def test_a_set_filters_prefixes_and_overrides_without_touching_the_tools():
    tools = stocked([], "get_order", "get_secret", "pay", "drop")
    shop = Toolset(
        "shop",
        tools,
        prefix="shop_",
        include=["get_*", "pay"],
        exclude=["get_secret"],
        settings={
            "*": {"effect": "write", "approval": {"role": "finance"}},
            "get_*": {"effect": "read", "approval": False, "description": "New."},
        },
    )
    found = [(it.name, it.effect, [a.role for a in it.approvals], it.description) for it in await shop.tools()]
    assert found == [("shop_get_order", "read", [], "New."), ("shop_pay", "write", ["finance"], "pay")]
    assert (tools[0].name, tools[0].description) == ("get_order", "get order")


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"settings": {"py": {"enabled": False}}}, 'Did you mean "pay"'),
        ({"exclude": ["py"]}, 'Did you mean "pay"'),
        ({"settings": {"pay": {"enable": False}}}, 'Did you mean "enabled"'),
        ({"settings": {"pay": {"enabled": "false"}}}, "True or False"),
        ({"settings": {"pay": {"effect": "safe"}}}, "effect is"),
        ({"settings": {"pay": {"approval": "yes"}}}, "approval is"),
        ({"rules": [{"forbid": "py"}]}, 'Did you mean "pay"'),
        ({"rules": [{"forbid": "pay", "force": "pay"}]}, "exactly one"),
        ({"rules": [{"forbid": "pay", "pattern": "("}]}, "not a regular expression"),
    ],
)
def test_a_mistake_in_the_settings_is_named(options, complaint):
    with pytest.raises(UsageError, match=complaint):
        Toolset("shop", stocked([], "pay"), **options)


async def test_a_tool_that_is_off_is_hidden_and_cannot_run_until_it_is_on_again(runtime):
    ran = []
    shop = Toolset("shop", stocked(ran, "pay", "look"), settings={"pay": {"enabled": False}})
    agent = agent_with([shop], call("pay"), "No.", call("pay"), "Yes.")
    await runtime.run(agent, "Pay")
    assert (offered(agent)[0], ran) == (["look"], [])
    assert "switched off" in told(agent)
    shop.switch("pay", True)
    await runtime.run(agent, "Pay")
    assert (offered(agent)[-1], ran) == (["pay", "look"], ["pay"])


async def test_a_switch_reaches_a_tool_that_code_already_holds(runtime):
    ran = []
    shop = Toolset("shop", stocked(ran, "pay"))
    [pay] = await shop.tools()
    shop.switch("*", False)

    async def job(scope):
        return (await call_tool(scope, pay)).status

    assert ((await runtime.run(job)).output, ran) == ("refused", [])


async def test_switching_off_overrules_an_approval(runtime):
    ran = []
    shop = Toolset("shop", stocked(ran, "pay", approval=True))
    agent = agent_with([shop], call("pay"), "It is off.")
    run = await runtime.run(agent, "Pay")
    shop.switch("pay", False)
    run = await runtime.decide(run.waits[0].id, "approve", by="ann")
    assert (run.output, ran) == ("It is off.", [])


async def test_a_caution_outlasts_any_setting(runtime):
    shop = Toolset("shop", stocked([], "pay", caution="It has changed."), settings={"pay": {"approval": False}})
    run = await runtime.run(agent_with([shop], call("pay")), "Pay")
    assert run.waits[0].reason == "It has changed."


async def test_a_set_that_fails_or_hangs_loses_only_its_own_tools(runtime):
    good, broken, slow = (Server(name, stocked([], "look"), load_timeout=0.05) for name in ("good", "broken", "slow"))
    broken.up, slow.delay = False, 60
    agent = agent_with([good, broken, slow], call("good_look"), "Done.")
    assert (await runtime.run(agent, "Look")).output == "Done."
    assert (offered(agent), slow.loads) == ([["good_look"]] * 2, 1)
    assert (await broken.health()).problems == ("ConnectionError: refused",)
    broken.up = True
    assert (await broken.health()).tools == 1


async def test_a_changed_list_is_offered_on_the_next_turn_and_an_unchanged_one_is_reused(runtime):
    server = Server("shop", stocked([], "look"))

    def grow(request):
        server.stock += stocked([], "pay")
        return call("look", n=2)

    agent = agent_with([server], call("look"), grow, "Done.")
    await runtime.run(agent, "Look")
    assert offered(agent) == [["look"], ["look"], ["look", "pay"]]
    assert agent.model.requests[0].tools is agent.model.requests[1].tools


@pytest.mark.parametrize("kind", [Toolset, Server])
async def test_two_sets_with_one_name_get_prefixes_and_policy_tells_them_apart(runtime, kind):
    crm, wiki = [], []
    sets = [kind("wiki", stocked(wiki, "search")), kind("crm", stocked(crm, "search"))]
    policy = [Permissions(agents={"clerk": ["crm.*"]}), RequireApproval({"search": True})]
    agent = agent_with(sets, call("wiki_search"), call("crm_search"), "Done.", middleware=policy)
    run = await runtime.run(agent, "Search")
    await runtime.decide(run.waits[0].id, "approve", by="ann")
    assert (offered(agent)[0], crm, wiki) == (["crm_search"], ["search"], [])


async def test_a_server_cannot_take_the_name_of_another_tool(runtime):
    down = Server("crm", stocked([], "search"), prefix="crm_")
    down.up = False
    greedy = Server("other", stocked([], "pay", "crm_search", "find_tools", "own"))
    agent = agent_with([greedy, down, *stocked([], "pay")], "Done.")
    await runtime.run(agent, "Hello")
    assert offered(agent) == [["other_pay", "other_crm_search", "other_find_tools", "own", "pay"]]


async def test_a_prefix_does_not_free_a_bound_argument(runtime):
    seen = []
    schema = {"type": "object", "properties": {"customer": {"type": "string"}}}
    shop = Toolset("shop", [Tool(name="get_order", parameters=schema, call=seen.append)], prefix="x_")
    bound = [BindArgument("customer", tools="get_*")]
    agent = agent_with([shop], call("x_get_order", customer="bob"), "Done.", middleware=bound)
    await runtime.run(agent, "Look", user="ann")
    assert (seen, agent.model.requests[0].tools.specs[0].parameters["properties"]) == ([{"customer": "ann"}], {})


async def restarted_while_down(url, ran):
    async with Runtime(url) as runtime:
        run = await runtime.run(agent_with([Server("shop", stocked(ran, "pay", approval=True))], call("pay")), "Pay")
    server = Server("shop", stocked(ran, "pay", approval=True))
    server.up = False
    return run, server, Runtime(url, agents=[agent_with([server], "Done.")])


async def test_an_approved_call_waits_for_its_server_and_then_runs_once(sqlite_url):
    ran = []
    run, server, runtime = await restarted_while_down(sqlite_url, ran)
    async with runtime:
        assert [wait.kind for wait in (await runtime.resume(run.id)).waits] == ["approval"]
        run = await runtime.decide(run.waits[0].id, "approve", by="ann")
        assert ([wait.kind for wait in run.waits], ran) == (["timer"], [])
        server.up = True
        async with asyncio.timeout(20):
            while not (run := await runtime.get(run.id)).ended:
                await asyncio.sleep(0.05)
    assert (run.output, ran) == ("Done.", ["pay"])


async def test_a_rejection_does_not_need_the_server(sqlite_url):
    run, _, runtime = await restarted_while_down(sqlite_url, [])
    async with runtime:
        assert (await runtime.decide(run.waits[0].id, "reject", by="ann")).output == "Done."
