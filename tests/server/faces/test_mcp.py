"""With the official client."""

from contextlib import asynccontextmanager

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from pilothouse.server.faces import mcp_tools
from tests.server.faces.staff import REFUND, approve_all, refunds
from tests.server.shop import ledger


@asynccontextmanager
async def connect(shop, who, **options):
    async with (
        httpx2.AsyncClient(headers=who.headers, trust_env=False, timeout=60) as http,
        Client(streamable_http_client(f"{shop.url}/v1/mcp", http_client=http), **options) as client,
    ):
        yield client


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_a_bank_refund_waits_and_is_approved(bank, mode):
    async with connect(bank, bank.ada, mode=mode) as client:
        assert [it.name for it in (await client.list_tools()).tools] == ["ask_bank", "get_answer"]
        first = (await client.call_tool("ask_bank", {"message": "What is my balance?"})).structured_content
        asked = await client.call_tool("ask_bank", {"message": REFUND, "conversation": first["conversation"]})
        run = asked.structured_content
        assert "waits for approval" in asked.content[0].text
        assert (run["status"], run["conversation"], refunds(bank)) == ("waiting", first["conversation"], [])
        assert await approve_all(bank)
        answer = await client.call_tool("get_answer", {"run": run["id"]})
    assert "1002" in answer.content[0].text
    assert (answer.structured_content["status"], refunds(bank)) == ("done", [("ada", 1002)])


async def test_a_slow_run_is_fetched_later_and_a_key_repeats_nothing(shop, monkeypatch):
    ask = {"message": 'order {"item": "tea", "seconds": 1}', "idempotency_key": "k"}
    async with connect(shop, shop.ann) as client:
        with monkeypatch.context() as patch:
            patch.setattr(mcp_tools, "PATIENCE_SECONDS", 0.01)
            assert "still working" in (await client.call_tool("ask_help", ask)).content[0].text
        assert "ordered" in (await client.call_tool("ask_help", ask)).content[0].text
    assert ledger(shop.folder) == ["order ann tea"]


async def test_what_goes_wrong_is_an_error_result(shop):
    anns = await shop.ann.say("private")
    async with connect(shop, await shop.key(assistants=["help"])) as client:
        for tool, arguments, words in [
            ("ask_help", {"message": "fail"}, "There is no answer"),
            ("ask_help", {}, "message: Field required"),
            ("ask_help", {"message": "hi", "conversation": anns["conversation"]}, "There is no conversation"),
            ("ask_lender", {"message": "hi"}, "There is no tool"),
            ("get_answer", {"run": anns["id"]}, "There is no run"),
        ]:
            result = await client.call_tool(tool, arguments)
            assert result.is_error
            assert words in result.content[0].text
