"""`python -m benchmarks.retrieval quality --data FOLDER`, `... scale` or `... ingestion`. Each prints lines of JSON."""

import argparse
import asyncio
import json
import math
import resource
import sys
import time
import zlib
from collections.abc import Awaitable, Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from statistics import fmean, quantiles
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from pilothouse import Runtime, Scope
from pilothouse.knowledge import Document, KnowledgeBase, Section
from pilothouse.search.local import LocalEmbedder

SETS = ("xquad_en", "xquad_zh", "cmrc2018_zh", "bank_kb_en")
VOCABULARY = 30_000
COMMON = "card account fee payment refund transfer balance bank credit loan interest limit cash rate statement".split()  # noqa: SIM905


class StandIn(LocalEmbedder):
    """Queries are embedded by the real model. A document gets a random vector of the same length, at no cost."""

    def __init__(self) -> None:
        super().__init__()
        self.id, self.documents = "stand-in", 0

    async def vectors(self, texts: Sequence[str], query: bool, scope: Scope | None) -> Any:
        if query:
            return await super().vectors(texts, query, scope)
        self.documents += len(texts)
        return np.random.default_rng(zlib.crc32(texts[0].encode())).standard_normal((len(texts), 384), np.float32)


def show(**figures: object) -> None:
    print(json.dumps({name: round(it, 4) if isinstance(it, float) else it for name, it in figures.items()}), flush=True)


def ndcg(found: Sequence[str], relevant: Sequence[str]) -> float:
    """Of the first ten hits. A document that comes again takes a place and gains nothing."""
    gain = sum(1 / math.log2(found.index(id) + 2) for id in set(relevant) if id in found[:10])
    return gain / sum(1 / math.log2(rank + 2) for rank in range(min(10, len(relevant))))


def records(file: Path) -> list[dict[str, Any]]:
    with file.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


async def quality(url: str, args: argparse.Namespace) -> None:
    """Settings were chosen on the even-numbered queries. The odd-numbered ones were held out."""
    async with Runtime(url) as runtime:
        for name in args.sets:
            base, corpus = KnowledgeBase(runtime, name), records(args.data / name / "corpus.jsonl")
            await base.add_documents(Document(it["id"], [Section(it["text"])], it["title"]) for it in corpus)
            scores = [
                ndcg([hit.document_id for hit in await base.search(it["query"], 10)], it["relevant"])
                for it in records(args.data / name / "queries.jsonl")
            ]
            show(set=name, queries=len(scores), ndcg=fmean(scores), held_out=fmean(scores[1::2]))


def texts(count: int, words: int, seed: int) -> Iterator[str]:
    """Words are as unevenly common as in real text."""
    random, vocabulary = np.random.default_rng(seed), np.array([*COMMON, *(f"w{n}" for n in range(VOCABULARY))])
    shares = np.cumsum(1 / np.arange(5, len(vocabulary) + 5))
    for _ in range(count):
        yield " ".join(vocabulary[np.searchsorted(shares, random.random(words) * shares[-1])])


def documents(count: int, seed: int = 0) -> list[Document]:
    """Each is one chunk of 120 words. One in ten is for staff alone."""
    return [
        Document(f"{seed}-{n}", [Section(text)], scene=f"bank/{n % 20}", access=("staff",) * (n % 10 == 1))
        for n, text in enumerate(texts(count, 120, seed))
    ]


async def timed(work: Callable[[], Awaitable[object]]) -> tuple[float, float]:
    """Milliseconds on the clock, and of this process's CPU."""
    began, cpu = time.perf_counter(), time.process_time()
    await work()
    return (time.perf_counter() - began) * 1000, (time.process_time() - cpu) * 1000


def p95(values: Sequence[float]) -> float:
    return quantiles(values, n=20)[-1]


def peak_megabytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> (20 if sys.platform == "darwin" else 10)


async def scale(url: str, args: argparse.Namespace) -> None:
    """Build a large base, then open and search it in a new process."""
    for step in ("build", "search"):
        command = ["-m", __spec__.name, step, "--db", url, "--chunks", str(args.chunks)]
        await (await asyncio.create_subprocess_exec(sys.executable, *command)).wait()


async def build(url: str, args: argparse.Namespace) -> None:
    async with Runtime(url) as runtime:
        base, began = KnowledgeBase(runtime, "large", embedder=StandIn()), time.perf_counter()
        for seed in range(args.chunks // 1000):
            await base.add_documents(documents(1000, seed))
        await base.search("fee")
        show(built=args.chunks, seconds=time.perf_counter() - began, peak_mb=peak_megabytes())


async def search(url: str, args: argparse.Namespace) -> None:
    async with Runtime(url) as runtime:
        base = KnowledgeBase(runtime, "large", embedder=(embedder := StandIn()))
        show(first_search_ms=(await timed(lambda: base.search("fee")))[0], embedded_again=embedder.documents)
        for name, options in {"none": {"roles": None}, "access": {}, "access and scene": {"scene": "bank/4"}}.items():
            queries = [f"What is the {text}?" for text in texts(200, 8, 1000)]
            took = [await timed(lambda: base.search(text, 10, **options)) for text in queries]  # noqa: B023
            clock, cpu = zip(*took, strict=True)
            show(filters=name, p95_ms=p95(clock), p95_cpu_ms=p95(cpu), peak_mb=peak_megabytes())


async def searchable(base: KnowledgeBase, given: list[Document]) -> None:
    """An add leaves its last few hundred chunks for the next search to index, so that is part of the cost."""
    await base.add_documents(given)
    await base.configure(retrieval={"vector_weight": 0})
    await base.search("card")


async def ingestion(url: str, args: argparse.Namespace) -> None:
    """How the time grows, and then how long runs that search take while the real model embeds other documents."""
    async with Runtime(url) as runtime:
        for count in (1_000, 10_000):
            base, given = KnowledgeBase(runtime, f"n{count}", embedder=StandIn()), documents(count)
            clock, cpu = await timed(partial(searchable, base, given))
            show(documents=count, ms_each=clock / count, cpu_ms_each=cpu / count)
        base = KnowledgeBase(runtime, "live")
        await base.add_documents(documents(20))

        async def flow(scope: Scope, text: str) -> int:
            return len(await base.search(text, scope=scope))

        async def runs(until: Awaitable[object]) -> list[float]:
            other, took = asyncio.ensure_future(until), []
            while not other.done():
                took.append((await timed(lambda: runtime.run(flow, "card fee")))[0])
                await asyncio.sleep(0.05)
            await other
            return took

        idle = await runs(asyncio.sleep(3))
        clock = time.perf_counter()
        busy = await runs(base.add_documents(documents(500, 1)))
        each = (time.perf_counter() - clock) * 1000 / 500
        show(run_p95_ms_idle=p95(idle), run_p95_ms_busy=p95(busy), slowest_ms=max(busy), real_ms_a_chunk=each)


def main() -> None:
    measurements = {it.__name__: it for it in (quality, scale, build, search, ingestion)}
    parser = argparse.ArgumentParser(description="Measure knowledge bases. scale is build and then search.")
    parser.add_argument("what", choices=measurements)
    parser.add_argument("--data", type=Path, help="for quality: holds SET/corpus.jsonl and SET/queries.jsonl")
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--chunks", type=int, default=100_000)
    parser.add_argument("--db", help="default: SQLite in a temporary folder")
    args = parser.parse_args()
    if args.what == "quality" and not args.data:
        parser.error("quality needs --data")
    with TemporaryDirectory() as folder:
        asyncio.run(measurements[args.what](args.db or f"sqlite:///{folder}/runs.db", args))


if __name__ == "__main__":
    main()
