"""A message is matched in its conversation, and reaches a provider's embedder only under the run's oversight."""

import pytest

from pilothouse import Agent, Runtime, tool
from pilothouse.agents.intents import Argument, Intent, IntentRouter
from pilothouse.models import Model
from pilothouse.oversight import InputGuard
from pilothouse.testing import ScriptedModel
from tests.models.server import Answer, ModelServer, plain

CARD = "4111111111111111"


@pytest.mark.parametrize(
    ("reply", "message", "output"),
    [
        ("Which card do you want to freeze?", "The lost card", "Model"),
        ("请提供要冻结的卡。", "丢失的卡", "Model"),
        ("Shall I go ahead?", "Yes", "Model"),
        ("Order 7 has not shipped.", "Cancel it", "Model"),
        ("订单还没发货。", "取消这个", "Model"),
        ("Order 7 has not shipped.", "And the lost card?", "Model"),
        ("Order 7 has not shipped.", "The lost card", "Intent"),
        ("Order 7 has not shipped.", "And how do I report a lost card?", "Intent"),
        ("Hello! How can I help?", "I lost my card", "Intent"),
        ("Which order is it?", "How do I report a lost card?", "Intent"),
        ("还需要什么帮助吗？", "卡丢了", "Intent"),
        ("是哪个订单？", "卡丢了怎么办", "Intent"),
    ],
)
async def test_a_follow_up_goes_to_the_agent_that_has_the_conversation(runtime, reply, message, output):
    intents = [Intent("any", examples=[message], reply="Intent"), Intent("hi", examples=["Hi"], reply="What is it?")]
    support = Agent("support", model=ScriptedModel(reply, "Model"))
    router = IntentRouter("desk", intents, fallback=support, embedder=False)
    assert (await runtime.run(router, message, conversation="new")).output == "Intent"
    await runtime.run(router, "Zebras", conversation="c")
    assert (await runtime.run(router, message, conversation="c")).output == output


async def test_an_intents_own_question_does_not_hold_the_conversation(runtime):
    intents = [Intent("hi", keywords=["hi"], reply="How can I help?"), Intent("fees", keywords=["fees"], reply="None.")]
    router = IntentRouter("desk", intents, embedder=False)
    await runtime.run(router, "Hi", conversation="c")
    assert (await runtime.run(router, "Fees", conversation="c")).output == "None."


def embeddings(request):
    rows = [[1, 0] if "card" in text or "plastic" in text else [0, 1] for text in request.json["input"]]
    data = [{"index": index, "embedding": row} for index, row in enumerate(rows)]
    return plain({"data": data, "usage": {"prompt_tokens": 7, "total_tokens": 7}})


@pytest.fixture
async def provider():
    async with ModelServer(embeddings) as server:
        yield server


async def desk(provider, **settings):
    @tool(approval=True)
    def freeze(number: str = "") -> str:
        return "Frozen."

    lost = {"tool": freeze, "arguments": {"number": Argument(r"\d{16}")}, "reply": "{result}"}
    intents = [
        Intent("lost", examples=["I lost my card", "My card is gone"], **lost),
        Intent("hours", examples=["When are you open?"], reply="At nine."),
    ]
    embedder = Model("openai:embedder", base_url=provider.url, api_key="none")
    await (router := IntentRouter("desk", intents, embedder=embedder, **settings)).ready()
    provider.requests.clear()
    return router


async def test_a_providers_embedding_is_masked_charged_and_made_once(url, provider):
    async with Runtime(url) as runtime:
        router = await desk(provider)
        assert (await runtime.run(router, "When are you open?")).usage.total_tokens == 0
        run = await runtime.run(router, f"I lost my plastic {CARD}")
        assert (run.waits[0].arguments, run.usage.total_tokens) == ({"number": CARD}, 7)
    async with Runtime(url, agents=[router]) as runtime:
        assert (await runtime.decide(run.waits[0].id, "approve", by="grace")).output == "Frozen."
    assert [request.json["input"] for request in provider.requests] == [["I lost my plastic [CARD]"]]


@pytest.mark.parametrize("place", ["router", "fallback"])
async def test_a_refused_message_reaches_no_provider(runtime, provider, place):
    guards = [InputGuard(patterns=["sudo"])]
    support = Agent("support", model=ScriptedModel(), middleware=guards * (place == "fallback"))
    router = await desk(provider, fallback=support, middleware=guards * (place == "router"))
    assert ((await runtime.run(router, "My plastic sudo")).status, provider.requests) == ("stopped", [])


@pytest.mark.parametrize("failure", [plain({"error": "no"}, 401), Answer([], then="stall")])
async def test_when_the_provider_fails_the_match_goes_by_wording(runtime, provider, failure):
    router = await desk(provider, patience=0)
    provider.answer(failure)
    run = await runtime.run(router, "I have lost my card")
    assert (await runtime.decide(run.waits[0].id, "approve", by="grace")).output == "Frozen."
