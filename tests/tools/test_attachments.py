import json
import random
from base64 import b64encode

import pytest

from pilothouse import Agent, Model, Tool
from pilothouse.agents import model_requests
from pilothouse.models import Attachment
from pilothouse.testing import call
from pilothouse.tools import ToolResult
from tests.models.server import ModelServer
from tests.models.validity import check_request
from tests.models.wires import WIRES, answer
from tests.tools.shop import agent_with, told

IMAGE = Attachment("image/png", random.Random(0).randbytes(1_000_000), name="shot.png")
ENCODED = b64encode(IMAGE.data).decode()


def returning(value, effect="read"):
    return Tool(name="shoot", call=lambda _: value, effect=effect)


def places(value, key=""):
    """The keys under which the image stands in a request."""
    if isinstance(value, dict):
        return [place for name, inner in value.items() for place in places(inner, name)]
    if isinstance(value, list):
        return [place for inner in value for place in places(inner, key)]
    return [key] if ENCODED[:100] in str(value) else []


async def second_request(runtime, provider, wire):
    bodies = []

    def respond(received):
        bodies.append(received.json)
        streamed = received.json.get("stream", False) or "stream" in received.path
        calls = [("a", "shoot", {}), ("b", "shoot", {"n": 2})] if len(bodies) == 1 else []
        return answer(wire, streamed, "Seen.", calls=calls)

    async with ModelServer(respond) as server:
        model = Model(f"{provider}:some", base_url=server.url, api_key="k")
        result = ToolResult(data="The page.", attachments=(IMAGE,))
        assert (await runtime.run(Agent("eye", model=model, tools=[returning(result)]), "Look")).output == "Seen."
    check_request(wire, bodies[1])
    return bodies[1]


@pytest.mark.parametrize("provider", WIRES)
async def test_an_image_reaches_every_protocol_as_an_image(runtime, provider):
    key = {"openai": "url", "openai-responses": "image_url"}.get(provider, "data")
    assert places(await second_request(runtime, provider, provider)) == [key, key]


async def test_a_model_that_reads_only_text_gets_a_note(runtime):
    body = await second_request(runtime, "deepseek", "openai")
    assert (places(body), "shot.png is attached" in body["messages"][-1]["content"]) == ([], True)


@pytest.mark.parametrize("value", [IMAGE, ["Here", IMAGE], {"page": IMAGE}])
async def test_a_returned_attachment_stays_one_in_the_history(runtime, value):
    agent = agent_with([returning(value)], call("shoot"), "Seen.", "Still.")
    for text in ("Look", "Again"):
        run = await runtime.run(agent, text, conversation="c")
    [request] = (await model_requests(runtime, run.id)).values()
    assert (request.messages[2].attachments, len(request.messages[2].text) < 50) == ((IMAGE,), True)


async def test_what_a_provider_could_refuse_becomes_words(runtime):
    files = [
        Attachment("text/csv", b"a,b", name="t.csv"),
        Attachment("text/plain", b"\xff\xfe\xfd"),
        Attachment("audio/wav", b"RIFF"),
        Attachment("image/png", bytes(4_000_000)),
    ]
    agent = agent_with([returning(files)], call("shoot"), "Seen.")
    await runtime.run(agent, "Look")
    assert agent.model.requests[-1].messages[-1].attachments == ()
    assert ("File t.csv:\na,b" in told(agent), told(agent).count("cannot be shown")) == (True, 3)


async def test_a_repeated_write_does_not_spell_out_its_image(runtime):
    failed = ToolResult("error", message="Jammed.", attachments=(IMAGE,))
    agent = agent_with([returning(failed, "write")], call("shoot"), call("shoot"), "Seen.")
    await runtime.run(agent, "Look")
    assert json.loads(told(agent))["data"] == {"status": "error", "message": "Jammed."}
