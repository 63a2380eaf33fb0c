"""With the default embedder. `benchmarks/tool_search.py` measures the whole sets."""

from benchmarks.tool_search import is_tuning, read_set, recall
from pilothouse.agents import ToolSearch
from tests.search.embedder import embedder  # noqa: F401
from tests.tools.shop import agent_with, offered, stocked

NAMES = ["find_movies", "book_flight", "get_weather", "查询订单", *(f"read_ledger_{n}" for n in range(30))]


async def test_an_agent_searches_by_meaning_when_the_model_is_there(runtime, embedder):  # noqa: F811
    await embedder.ready()
    agent = agent_with(stocked([], *reversed(NAMES)), *["Done."] * 4)
    for text in ("Any good films on tonight?", "Thanks, that is all", "Yes please", "Will it rain?"):
        await runtime.run(agent, text, conversation="c")
    first, *later = offered(agent)
    assert (first[1], later[:2], "get_weather" in later[2]) == ("find_movies", [first, first], True)


async def test_any_text_can_be_searched(embedder):  # noqa: F811
    search = ToolSearch(stocked([], *NAMES))
    assert (await search.search("我的订单呢"))[0].name == "查询订单"
    assert (await search.search("lorem " * 200_000 + "\ud800\0 book me a flight"))[0].name == "book_flight"
    assert len(await search.search("?! 123", k=500)) <= len(NAMES)


async def test_meaning_finds_far_more_than_keywords_on_held_out_requests(embedder, shared_data):  # noqa: F811
    tools, queries = read_set(shared_data / "tools" / "metatool")
    queries, recalls = [query for query in queries if not is_tuning(query)][:200], []
    for search in (ToolSearch(tools), ToolSearch(tools, embedder="none")):
        recalls.append(recall(queries, {it["id"]: await search.search(it["query"]) for it in queries}, 10))
    assert recalls[0] >= recalls[1] + 0.05
