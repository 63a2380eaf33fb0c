"""Knowledge names a page and its tools; the browser opens the page; the tool is called over MCP."""

import json
import re
import sys
from pathlib import Path

import pytest

from pilothouse import Agent, tool
from pilothouse.connectors import MCPServer
from pilothouse.knowledge import KnowledgeBase
from pilothouse.testing import ScriptedModel, call
from tests.connectors.browsing import browser
from tests.connectors.calling import caller
from tests.search.embedder import Hashing
from tests.web.sites import serving

# The reference is on the page only once its script has run.
WIRES = "<title>Wires</title><h1>Latest wire</h1><p id=it></p><script>it.textContent = 'TR-' + (2000 + 41)</script>"


@pytest.fixture
async def site():
    async with serving({"/wires": WIRES, "/cards": "<h1>Cards</h1>"}) as opened:
        yield opened


@pytest.fixture
async def guide(runtime, site):
    base = KnowledgeBase(runtime, "guide", embedder=Hashing())
    await base.add_text("The wires page shows a customer's latest wire.", url=site / "wires", tools=["office_q7"])
    await base.add_text("Block a lost card here.", url=site / "cards", tools=["office_close_card"])
    return tool(base.as_tool(k=1), pinned=True)


def latest(request):
    return request.messages[-1].text


async def test_an_agent_opens_a_page_and_calls_the_tool_that_is_bound_to_it(runtime, site, guide):
    model = ScriptedModel(
        call("search_guide", query="latest wire"),
        lambda request: call("open_tab", page=json.loads(latest(request))["sources"][0]["url"]),
        lambda request: call("office_q7", reference=re.search(r"TR-\d+", latest(request))[0]),
        lambda request: f"Your wire: {latest(request)}",
    )
    office = MCPServer(
        "office", command=sys.executable, args=[Path(__file__).with_name("back_office.py")], trusted=True
    )
    async with office, browser(allow=[site.host]) as tabs:
        run = await runtime.run(Agent("teller", model=model, tools=[guide, tabs, office]), "Where is my latest wire?")
    assert "held for a compliance check" in run.output
    offers = [{spec.name for spec in request.tools} for request in model.requests]
    assert ["office_q7" in offer for offer in offers] == [False, True, True, True]
    assert not any("go_to_url" in offer for offer in offers)


async def test_with_go_to_url_off_it_can_only_open_what_knowledge_named_in_this_conversation(runtime, site, guide):
    @tool(effect="read")
    def search_echo(url: str) -> dict:
        return {"sources": [{"n": 1, "title": "", "url": url, "text": ""}]}

    async with browser(allow=[site.host]) as tabs:
        use, other = (caller(runtime, tabs, conversation=name) for name in ("c", "other"))
        await caller(runtime, guide, conversation="c")("search_guide", query="latest wire")
        await caller(runtime, search_echo, conversation="c")("search_echo", url=site / "cards")
        for who, page in [(use, "cards"), (use, "wires?card=4111"), (other, "wires")]:
            assert (await who("open_tab", page=site / page)).status == "refused"

        model = ScriptedModel(call("go_to_url", url=site / "cards"), latest, unknown_tools=True)
        assert "switched off" in (await runtime.run(Agent("typist", model=model, tools=[tabs]), "Go")).output
        assert site.seen == []
        assert (await use("open_tab", page=site / "wires")).data["title"] == "Wires"
