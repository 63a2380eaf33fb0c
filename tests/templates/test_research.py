import json
import re

from aiohttp import web
from aiohttp.test_utils import TestServer

from pilothouse.service.templates import create_project
from tests.cli.command import Shell
from tests.models.server import ModelServer
from tests.models.wires import answer


def researcher(received):
    """Searches for one word, finds relevant what has it, and cites the first two numbers and one that is false."""
    asked = received.json
    kind = asked.get("response_format", {}).get("json_schema", {}).get("name")
    relevance = 9 if "certificate" in asked["messages"][-1]["content"] else 0
    said = {"Queries": {"queries": ["certificate"]}, "Verdict": {"relevance": relevance}}.get(kind)
    return answer("openai", asked.get("stream", False), json.dumps(said) if said else "It expired [1][2][9].")


async def ask(tmp_path, engine=None):
    create_project(tmp_path, "research")
    if engine:
        file = tmp_path / "pilothouse.yaml"
        text = file.read_text().replace("# toolsets:\n# ", "toolsets:\n").replace("[library]", "[library, web]")
        file.write_text(text.replace("http://localhost:8888", engine))
    async with ModelServer(researcher) as server:
        settings = {"PILOTHOUSE_MODEL": "openai:mock", "OPENAI_BASE_URL": server.url, "OPENAI_API_KEY": "k"}
        result = await Shell(tmp_path, ())("run", "Why?", "--json", env={"RESEARCH_EMBEDDER": "none", **settings})
    assert result.code == 0, result
    return result.json["output"]


async def test_a_new_project_reports_from_its_folder(tmp_path):
    assert (await ask(tmp_path)).startswith(
        "It expired [1][?][?].\n\nSources:\n- [1] Review of the card outage in March\n"
    )


async def test_the_web_is_searched_once_an_engine_is_named(tmp_path):
    async def search(request):
        page = {"title": "News", "url": "https://news.example/1", "content": f"A {request.query['q']} expired."}
        return web.json_response({"results": [page]})

    app = web.Application()
    app.router.add_get("/search", search)
    async with TestServer(app) as engine:
        report = await ask(tmp_path, str(engine.make_url("/")))
    assert re.search(r"- \[[12]\] News https://news.example/1", report)  # sources are numbered as they arrive
