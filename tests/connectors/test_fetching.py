import pytest

from pilothouse import Agent, tool
from pilothouse.connectors import fetch_tool
from pilothouse.testing import ScriptedModel, call
from tests.connectors.calling import Attempt, caller
from tests.web.sites import redirect, reply, serving


@pytest.fixture
async def site():
    async with serving({"/": "<title>Fees</title><h1>Wires</h1><a href=more>More</a>"}) as opened:
        yield opened


async def test_nothing_is_sent_to_a_models_address_before_a_person_agrees(runtime, site):
    attempt = await Attempt(runtime, fetch_tool(allow=[site.host]), call("fetch_page", url=site / "?card=1")).start()
    assert "carry data out" in attempt.waits[0].reason
    assert site.seen == []
    text = f"# Wires\n\n[More]({site / 'more'})"
    assert (await attempt.approve()).data == {"url": site / "?card=1", "title": "Fees", "text": text}


async def test_listed_sites_need_no_approval_and_cannot_be_left(runtime, site):
    async with serving() as other:
        site.routes["/away"] = redirect(other / "")
        fetching = fetch_tool(sites=[], allow=[site.host])
        for url, status in [(site / "", "ok"), (site / "away", "refused"), (other / "", "refused")]:
            attempt = await Attempt(runtime, fetching, call("fetch_page", url=url)).start()
            assert (attempt.result.status, len(attempt.waits)) == (status, 0)
        assert other.seen == []


async def test_approval_does_not_open_a_private_address(runtime, site):
    result = await caller(runtime, fetch_tool())("fetch_page", url=site / "")
    assert (result.status, site.seen) == ("refused", [])


async def test_nobody_is_asked_about_what_is_no_web_address(runtime, tmp_path):
    attempt = await Attempt(runtime, fetch_tool(), call("fetch_page", url=tmp_path.as_uri())).start()
    assert (attempt.result.status, len(attempt.waits)) == ("invalid", 0)


async def test_text_is_read_and_other_content_is_refused(runtime, site):
    site.routes["/data"] = reply(text='{"a": "<b>"}', content_type="application/json")
    site.routes["/logo"] = reply(body=b"\x89PNG", content_type="image/png")
    use = caller(runtime, fetch_tool(allow=[site.host]))
    assert (await use("fetch_page", url=site / "data")).data["text"] == '{"a": "<b>"}'
    assert "image/png" in (await use("fetch_page", url=site / "logo")).message


async def test_a_write_after_a_page_needs_approval(runtime, site):
    @tool
    def pay() -> None: ...

    model = ScriptedModel(call("fetch_page", url=site / ""), call("pay"))
    run = await runtime.run(Agent("a", model=model, tools=[fetch_tool(sites=[], allow=[site.host]), pay]), "Go")
    assert "untrusted content (fetch_page)" in run.waits[0].reason
