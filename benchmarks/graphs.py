"""`python -m benchmarks.graphs steps|growth`: a graph's cost for each step beside its peers, and how that grows.

`steps` needs the peers in requirements.txt. CPU is this process's over all its threads. Every result is checked.
"""

import argparse
import asyncio
import gc
import statistics
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypedDict
from uuid import uuid4

from benchmarks.workloads import expect, stored_bytes
from pilothouse import Runtime
from pilothouse.agents.graph import END, Ask, Choose, Each, Graph, Step, When

STEPS, PASSES = 1000, 7

Loop = Callable[[], Awaitable[int]]
"""Counts to `STEPS`, one node and one conditional edge at a time."""


class Count(TypedDict):
    count: int


async def step(state: Count) -> Count:
    return {"count": state["count"] + 1}


@asynccontextmanager
async def pilothouse(db: Path | None, effect: str) -> AsyncIterator[Loop]:
    edges = {"step": Choose(lambda state: END if state["count"] >= STEPS else "step", ["step", END])}
    graph = Graph("loop", state=Count, nodes={"step": Step(step, effect=effect)}, edges=edges, max_steps=STEPS)
    async with Runtime(f"sqlite:///{db}" if db else "memory:") as runtime:

        async def loop() -> int:
            return (await runtime.run(graph, {"count": 0})).output["count"]

        yield loop


@asynccontextmanager
async def langgraph(db: Path | None) -> AsyncIterator[Loop]:
    from langgraph import graph
    from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver

    async def route(state: Count) -> str:
        return graph.END if state["count"] >= STEPS else "step"

    builder = graph.StateGraph(Count).add_node(step).add_edge(graph.START, "step").add_conditional_edges("step", route)
    async with AsyncSqliteSaver.from_conn_string(str(db or ":memory:")) as saver:
        compiled = builder.compile(checkpointer=saver if db else None)

        async def loop() -> int:
            config = {"recursion_limit": STEPS + 1, "configurable": {"thread_id": uuid4().hex}}
            return (await compiled.ainvoke({"count": 0}, config, durability="sync" if db else None))["count"]

        yield loop


@asynccontextmanager
async def pydantic_graph() -> AsyncIterator[Loop]:
    from pydantic_graph import BaseNode, End, GraphBuilder, GraphRunContext, StepContext

    @dataclass
    class Counting(BaseNode[None, None, int]):
        count: int

        async def run(self, ctx: GraphRunContext[None, None]) -> "Counting | End[int]":
            return End(STEPS) if self.count + 1 == STEPS else Counting(self.count + 1)

    builder = GraphBuilder(output_type=int)

    @builder.step
    async def begin(ctx: StepContext[None, None, None]) -> Counting:
        return Counting(0)

    builder.add(builder.node(Counting), builder.edge_from(builder.start_node).to(begin))
    yield builder.build().run


async def timed(work: Awaitable[object]) -> tuple[float, object]:
    gc.collect()
    began = time.process_time()
    result = await work
    return time.process_time() - began, result


async def steps(folder: Path) -> None:
    """The candidates take turns, so that a busy moment falls on them all."""
    candidates = {
        "Pilothouse in memory, reads": (pilothouse(None, "read"), "pydantic-graph in memory"),
        "Pilothouse in memory, writes": (pilothouse(None, "write"), "pydantic-graph in memory"),
        "pydantic-graph in memory": (pydantic_graph(), None),
        "LangGraph in memory": (langgraph(None), None),
        "Pilothouse on SQLite, reads": (pilothouse(folder / "reads.db", "read"), "LangGraph on SQLite"),
        "Pilothouse on SQLite, writes": (pilothouse(folder / "writes.db", "write"), "LangGraph on SQLite"),
        "LangGraph on SQLite": (langgraph(folder / "langgraph.db"), None),
    }
    figures: dict[str, list[float]] = {name: [] for name in candidates}
    async with AsyncExitStack() as stack:
        loops = {name: await stack.enter_async_context(opened) for name, (opened, _) in candidates.items()}
        for name, loop in list(loops.items()) * (1 + PASSES):
            seconds, count = await timed(loop())
            expect(name, count, STEPS)
            figures[name].append(seconds / STEPS * 1e6)
    medians = {name: statistics.median(passes[1:]) for name, passes in figures.items()}
    for name, (_, peer) in candidates.items():
        share = f", {medians[name] / medians[peer]:.2f} of {peer}" if peer else ""
        print(f"{name}: {medians[name]:.0f} µs a step{share}")


async def note(state: dict) -> dict:
    return {"count": 1, "notes": ["x" * 100]}


def shaped(shape: str, size: int) -> Graph:
    """Each of `size` nodes adds to a list. Then the graph waits, so that the rest of its run is a resume."""
    node, names = Step(note, effect="read"), [f"n{number}" for number in range(size)]
    nodes, edges = {
        "loop": ({"n": node}, {"n": When("count", at_least=size, then="wait", otherwise="n")}),
        "fan-out of nodes": (dict.fromkeys(names, node), dict.fromkeys(names, "wait")),
        "fan-out of items": ({"n": Each(node, over="items", limit=size)}, {"n": "wait"}),
    }[shape]
    return Graph(
        "growth",
        start=list(nodes),
        nodes=nodes | {"wait": Ask("Go on?")},
        edges=edges | {"wait": END},
        merges={"count": "add", "notes": "append"},
        output="count",
        max_steps=size + 1,
    )


async def grown(shape: str, size: int, db: Path) -> tuple[float, float, float]:
    """For each node: µs to run, µs to resume in a new runtime, and bytes stored."""
    graph = shaped(shape, size)
    async with Runtime(f"sqlite:///{db}") as runtime:
        empty = stored_bytes(db)
        first, run = await timed(runtime.run(graph, {"items": list(range(size))} if "items" in shape else None))
    async with Runtime(f"sqlite:///{db}", agents=[graph]) as runtime:
        again, run = await timed(runtime.decide(run.waits[0].id, "answer", result="yes"))
    expect(shape, run.output, size)
    return first / size * 1e6, again / size * 1e6, (stored_bytes(db) - empty) / size


async def growth(folder: Path) -> None:
    for shape, full in {"loop": 10_000, "fan-out of nodes": 1000, "fan-out of items": 1000}.items():
        for size in (full // 4, full, full * 4):
            passes = [await grown(shape, size, folder / f"{uuid4().hex}.db") for _ in range(3)]
            run, resume, stored = map(statistics.median, zip(*passes, strict=True))
            print(f"{shape}, {size:,}: {run:.0f} µs to run, {resume:.0f} µs to resume, {stored:.0f} bytes, a node")


if __name__ == "__main__":
    workloads = {"steps": steps, "growth": growth}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", choices=workloads)
    with TemporaryDirectory() as scratch:
        asyncio.run(workloads[parser.parse_args().workload](Path(scratch)))
