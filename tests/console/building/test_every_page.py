import json
from urllib.parse import quote

from playwright.async_api import expect

from tests.console.browsing import HOSTILE, go, in_browser, violations
from tests.console.building.filling import put, stored
from tests.server.shop import ROOT

pytestmark = in_browser

GRAPH = {
    "kind": "graph",
    "nodes": {"sort": {"kind": "route", "model": "mock", "choices": {"money": HOSTILE}}, "money": {"kind": "set"}},
    "edges": {"sort": {"field": "route", "cases": {"money": "money", HOSTILE: "end"}}, "money": "end"},
}


async def furnish(site):
    """Returns the pages that then show `HOSTILE`, and some that have other controls."""
    budget = {"per": "user", "period": "day", "model_calls": 9}
    clerk = (await stored(site, "agents"))["clerk"] | {
        "description": HOSTILE,
        "budget": budget,
        "middleware": ["cache"],
    }
    await put(site, "agents", "clerk", clerk)
    await put(site, "agents", "flow", GRAPH)
    intent = {"name": "hello", "keywords": [HOSTILE], "reply": "Hello"}
    await put(site, "agents", "front", {"kind": "intents", "embedder": False, "intents": [intent]})
    await put(site, "toolsets", "shop", {"module": "shop_tools", "settings": {"order": {"description": HOSTILE}}})
    await site.platform.people.users.add(ROOT, HOSTILE)
    await site.platform.knowledge.put_text(ROOT, "returns", f"Parcels {HOSTILE}", id=HOSTILE, title=HOSTILE)
    run = await site.shop.ann.say(f"order {json.dumps({'item': HOSTILE})}")
    await site.shop.ann.say("broken {}", conversation=run["conversation"])
    await site.shop.ann.post("/v1/facts", {"text": HOSTILE})
    hostile = [
        "/agents",
        "/agents/edit?name=flow",
        "/intents",
        "/versions/2",
        "/tools/set?name=shop",
        "/tools/tool?set=shop&name=order",
        "/knowledge/base?name=returns&q=parcels",
        f"/knowledge/document?base=returns&id={quote(HOSTILE)}",
        f"/memory/{run['conversation']}",
        "/memory?tab=facts&user=ann",
        "/access",
    ]
    return hostile, ["/agents/edit?name=clerk", "/assistants/edit?name=help", "/system?tab=budgets", "/audit"]


async def settled(page, path):
    await go(page, path)
    await expect(page.locator(".spinner")).to_have_count(0)
    await expect(page.get_by_text("This cannot be shown").or_(page.get_by_text("无法显示"))).to_have_count(0)


async def test_text_stays_text_and_axe_finds_nothing_serious(site):
    hostile, others = await furnish(site)
    pages = [await site.open("admin", "/models"), await site.open("admin", "/scenes", language="zh-CN", theme="dark")]
    found = []
    for place, path in enumerate([*hostile, *others]):
        await settled(page := pages[place % 2], path)
        if path in hostile:
            await expect(page.locator("#main")).to_contain_text("<script>window.hit=1</script>")
        assert not await page.evaluate("window.hit"), path
        found += [(path, *it) for it in await violations(page)]
    assert found == []
