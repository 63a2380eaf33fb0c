"""How well and how fast tools are found: `python -m benchmarks.tool_search DATA_FOLDER`.

The ranking's weights were chosen on the "tuning" half of the requests; the other half was held out.
"""

import argparse
import asyncio
import json
import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from zlib import crc32

from pilothouse import Agent, Budget, Runtime, Tool
from pilothouse.agents import ToolSearch
from pilothouse.models import Offer, Request
from pilothouse.models.estimate import estimate_request
from pilothouse.testing import ScriptedModel, call
from pilothouse.tools import Toolset

EXAMPLES = 5
TURNS = 20


async def _done(arguments: dict) -> str:
    return "done"


def read_set(folder: Path) -> tuple[list[Tool], list[dict]]:
    catalog, queries = (
        [json.loads(line) for line in (folder / f"{name}.jsonl").read_bytes().splitlines()]
        for name in ("catalog", "queries")
    )
    return [Tool(**one, call=_done, effect="read") for one in catalog], queries


def with_examples(tools: list[Tool], queries: list[dict]) -> tuple[list[Tool], list[dict]]:
    """Each tool's first five requests become its examples, and are not scored."""
    asked = defaultdict(list)
    for query in queries:
        asked[query["tools"][0]].append(query)
    taught = [replace(one, examples=[query["query"] for query in asked[one.name][:EXAMPLES]]) for one in tools]
    return taught, [query for own in asked.values() for query in own[EXAMPLES:]]


def is_tuning(query: dict) -> bool:
    return crc32(query["id"].encode()) % 2 == 0


def recall(queries: Sequence[dict], found: dict[str, list[Tool]], k: int) -> float:
    return statistics.mean(query["tools"][0] in [one.name for one in found[query["id"]][:k]] for query in queries)


def tokens(offer: Offer) -> int:
    return estimate_request(Request([], tools=offer))


async def measure(label: str, tools: list[Tool], queries: list[dict], embedder: str | None) -> None:
    search, found, costs = ToolSearch(tools, embedder=embedder), {}, []
    began = time.process_time()
    await search.ready()
    indexing = time.process_time() - began
    for query in queries:
        began = time.process_time()
        found[query["id"]] = await search.search(query["query"], k=10)
        costs.append(1000 * (time.process_time() - began))
    parts = queries, [*filter(is_tuning, queries)], [query for query in queries if not is_tuning(query)]
    recalls = (" / ".join(f"{recall(part, found, k):.4f}" for k in (5, 10)) for part in parts)
    p95 = statistics.quantiles(costs, n=20)[-1]
    print(f"| {label} | {len(queries)} | {' | '.join(recalls)} | {p95:.1f} | {indexing:.1f} |", flush=True)


async def tokens_saved(tools: list[Tool], queries: list[dict]) -> float:
    """In what an agent really sends, `find_tools` included."""
    model = ScriptedModel(*["Done."] * len(queries))
    agent = Agent("many", model=model, tools=tools)
    async with Runtime("memory:") as runtime:
        for query in queries:
            await runtime.run(agent, query["query"])
    shown = statistics.mean(tokens(request.tools) for request in model.requests)
    return 1 - shown / tokens(Offer(one.spec for one in tools))


class _Remote(Toolset):
    """Asked for its tools on every turn, as a server's set is."""

    def __init__(self, tools: list[Tool]) -> None:
        super().__init__("remote")
        self._tools = tools

    async def load(self, scope: object) -> list[Tool]:
        return self._tools


async def turn_cost(size: int, wrap: Callable[[list[Tool]], list]) -> float:
    """CPU milliseconds for a model call and a tool call. The first turn of a run, which searches, is left out."""
    tools = [Tool(name=f"get_{n}", description=f"Read record {n}.", call=_done, effect="read") for n in range(size)]
    times: list[float] = []

    def step(request: Request) -> object:
        times.append(time.process_time())
        return call("get_1", n=len(times)) if len(times) % TURNS else "Done."

    model = ScriptedModel(*[step] * TURNS * 30, unknown_tools=True)
    agent = Agent("many", model=model, tools=ToolSearch(wrap(tools), embedder="none"), budget=Budget(model_calls=TURNS))
    async with Runtime("memory:") as runtime:
        for _ in range(30):
            assert (await runtime.run(agent, "Read a record")).output == "Done."
    return 1000 * statistics.median(times[at] - times[at - 1] for at in range(len(times)) if at % TURNS)


async def main(data: Path) -> None:
    bfcl, metatool = (read_set(data / "tools" / name) for name in ("bfcl", "metatool"))
    print("| Set | Requests | Recall at 5 / 10 | Tuning half | Held-out half | CPU ms, p95 | CPU s to index |")
    print("| --- | --: | --- | --- | --- | --: | --: |")
    for embedder, note in ((None, ""), ("none", ", keywords alone")):
        await measure(f"BFCL{note}", *bfcl, embedder)
        await measure(f"MetaTool{note}", *metatool, embedder)
        await measure(f"MetaTool, five examples{note}", *with_examples(*metatool), embedder)
    print(f"\nFewer tool tokens on BFCL: {await tokens_saved(*bfcl):.1%}")
    for label, wrap in (("single tools", list), ("a dynamic toolset", lambda tools: [_Remote(tools)])):
        few, many = [await turn_cost(size, wrap) for size in (20, 1000)]
        print(f"A turn with {label}: {few:.3f} ms with 20, {many:.3f} ms with 1,000 ({many / few:.2f} times)")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public data sets")
    asyncio.run(main(parser.parse_args().data))
