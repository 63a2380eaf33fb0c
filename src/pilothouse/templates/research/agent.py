"""A research assistant. It searches the files in `library/`, and the web only if you name a search engine."""

from pathlib import Path

from pilothouse.agents.council.research import Research
from pilothouse.connectors import web_search_tool
from pilothouse.knowledge import KnowledgeBase
from pilothouse.models.keys import configured
from pilothouse.oversight import InputGuard

SUGGESTIONS = ["Why did the card outage in March last so long?", "How did the branch pilot change waiting times?"]

folder = Path(__file__).parent / Path(configured("RESEARCH_FOLDER") or "library").expanduser()
library = KnowledgeBase(None, "library", sources=[folder], embedder=configured("RESEARCH_EMBEDDER"))

engine = configured("RESEARCH_WEB")
web = [web_search_tool(engine, base_url=configured("RESEARCH_WEB_URL"))] if engine else []

research = Research(
    "research",
    model=configured("PILOTHOUSE_MODEL") or "local:",
    planner=configured("RESEARCH_CHEAP_MODEL"),
    judge=configured("RESEARCH_CHEAP_MODEL"),
    sources=[library, *web],
    threshold=0.6,
    queries=2,
    passages=4,
    middleware=[InputGuard()],
)
