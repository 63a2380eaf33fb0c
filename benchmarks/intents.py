"""How much of each public set intents answer, how well and how fast: `python -m benchmarks.intents DATA_FOLDER`."""

import asyncio
import json
import os
import random
import sys
import time
from collections import defaultdict
from pathlib import Path
from statistics import quantiles
from tempfile import TemporaryDirectory

from pilothouse import Runtime
from pilothouse.agents.intents import Intent, IntentRouter
from pilothouse.search import Intents

SETS = [("banking77", "train"), ("banking77", "train_10"), ("crosswoz_zh", "train_10")]


def rows(data: Path, name: str, split: str) -> list[tuple[str, str | None]]:
    with (data / "intents" / name / f"{split}.jsonl").open(encoding="utf-8") as lines:
        return [(row["text"], row["intent"]) for row in map(json.loads, lines)]


def examples(data: Path, name: str, split: str) -> dict[str, list[str]]:
    return by_intent(rows(data, name, split))


def by_intent(labelled: list[tuple[str, str | None]]) -> dict[str, list[str]]:
    found = defaultdict(list)
    for text, intent in labelled:
        found[intent].append(text)
    return found


async def answered(intents: Intents, queries: list[tuple[str, str | None]]) -> tuple[float, float]:
    """The share of the queries that get a match, and the share of those matches that are right."""
    right = [match.name == intent for text, intent in queries if (match := await intents.match(text))]
    return len(right) / len(queries), sum(right) / max(len(right), 1)


async def run_time(taught: dict[str, list[str]], texts: list[str], folder: str) -> str:
    """The 95th percentile of whole runs, each committed to a SQLite file: on the clock, and in CPU time."""
    router = IntentRouter("desk", [Intent(name, examples=said, reply=name) for name, said in taught.items()])
    await router.ready()
    times = []
    async with Runtime(f"sqlite:///{folder}/runs.db") as runtime:
        for text in texts:
            began = time.perf_counter(), time.process_time()
            await runtime.run(router, text)
            times.append((time.perf_counter() - began[0], time.process_time() - began[1]))
    return "{:.1f} ms ({:.1f})".format(*(1000 * quantiles(column, n=20)[-1] for column in zip(*times, strict=True)))


async def held_out(data: Path, seed: int, held: int = 1500) -> str:
    """Queries from BANKING77's training file, which the classifier is then trained without."""
    random.Random(seed).shuffle(shuffled := rows(data, "banking77", "train"))
    await (intents := Intents(by_intent(shuffled[held:]))).ready()
    return "Held out, seed {}: {:.1%} answered at {:.1%}".format(seed, *await answered(intents, shuffled[:held]))


async def main(data: Path, folder: str) -> None:
    print("| Set | Examples | By | Answered | Precision | Out of scope accepted | Training CPU | Run p95 (CPU) |")
    print("| --- | --: | --- | --: | --: | --: | --: | --: |")
    for name, split in SETS:
        taught, queries = examples(data, name, split), rows(data, name, "test")
        for by, embedder in (("default", None), ("wording alone", False)):
            intents, began = Intents(taught, embedder=embedder), time.process_time()
            await intents.ready()
            training = time.process_time() - began
            share, precision = await answered(intents, queries)
            accepted, _ = await answered(intents, rows(data, "clinc_oos", "test"))
            texts = [text for text, _ in queries[::4]]
            p95 = await run_time(taught, texts, folder) if embedder is None else ""
            figures = f"{share:.1%} | {precision:.1%} | {accepted:.1%} | {training:.1f} s | {p95}"
            print(f"| {name} | {sum(map(len, taught.values())):,} | {by} | {figures} |", flush=True)
    for seed in (0, 1):
        print(await held_out(data, seed), flush=True)


if __name__ == "__main__":
    if len(sys.argv) != 2 or not Path(sys.argv[1]).is_dir():
        sys.exit("Give the folder of public data sets: python -m benchmarks.intents DATA_FOLDER")
    with TemporaryDirectory() as home:
        os.environ["PILOTHOUSE_HOME"] = home
        asyncio.run(main(Path(sys.argv[1]), home))
