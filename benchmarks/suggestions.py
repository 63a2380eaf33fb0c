"""BANKING77 as rated traffic, with suggestions accepted: `python -m benchmarks.suggestions DATA_FOLDER [PLOT.svg]`.

The assistant begins with no intent. A stand-in model gives each question its intent's answer, in one of three wordings.
Each question comes from another user, who rates a right answer 1 and a wrong one 0. After each round every suggestion
is accepted as it stands, and the test questions, which are never rated, are put to the assistant.
"""

import asyncio
import os
import random
import sys
import zlib
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from benchmarks.intents import rows
from pilothouse import Message, Run, Runtime, plugins
from pilothouse.access import Caller
from pilothouse.feedback import Feedback
from pilothouse.models import Reply, Request
from pilothouse.search.embedders import DEFAULT
from pilothouse.search.intents_wording import plain
from pilothouse.search.local import LocalEmbedder
from pilothouse.service.platform import Platform

ROUNDS = (0, 500, 2000, 5000, 10_003)
WORDINGS = ("Here is our guide to {}.", "Please read our guide to {}.", "Our guide to {} explains it.")
STAFF = Caller.local("reviewer")
CONFIGURATION = {
    "agents": {"support": {"model": "standin:oracle"}},
    "assistants": {"bank": {"agent": "support"}},
}

Question = tuple[str, str]


class Point(NamedTuple):
    traffic: int
    accepted: int
    intents: int
    share: float
    precision: float
    saved: int


def answers_to(intent: str) -> list[str]:
    return [wording.format(intent.lower().replace("_", " ").strip("?")) for wording in WORDINGS]


class Oracle:
    def __init__(self, questions: Sequence[Question]) -> None:
        self._intents = dict(questions)

    async def complete(self, request: Request, emit: object, /) -> Reply:
        text = request.messages[-1].text
        return Reply(Message("assistant", answers_to(self._intents[text])[zlib.crc32(text.encode()) % len(WORDINGS)]))


class Remembering(LocalEmbedder):
    """The default embedder. Every round would otherwise embed the same questions again."""

    def __init__(self) -> None:
        super().__init__(DEFAULT.partition(":")[2])
        self.known = {}

    async def vectors(self, texts, query, scope):
        new = [text for text in dict.fromkeys(texts) if plain(text) not in self.known]
        self.known |= zip(map(plain, new), await super().vectors(new, query, scope) if new else (), strict=True)
        return [self.known[plain(text)] for text in texts]


async def ask(platform: Platform, runtime: Runtime, question: Question, user: str) -> tuple[Run, bool]:
    entry, labels = await (await platform.catalog.assembly()).entry("bank")
    run = await runtime.run(entry, question[0], user=user, labels=labels)
    return run, run.output in answers_to(question[1])


async def examine(platform: Platform, test: Sequence[Question]) -> tuple[int, float, float]:
    """How many intents there are, the share of questions that take no model call, and the share of those right."""
    flow = (await platform.catalog.assembly()).assistant_entry("bank").flow
    if intents := getattr(flow, "intents", ()):
        await flow.ready()
    async with Runtime("memory:") as apart:
        asked = [await ask(platform, apart, question, "examiner") for question in test]
    right = [is_right for run, is_right in asked if not run.model_calls]
    return len(intents), len(right) / len(test), sum(right) / max(len(right), 1)


async def curve(train: Sequence[Question], test: Sequence[Question], rounds: Sequence[int]) -> list[Point]:
    plugins.register("provider", "standin", lambda endpoint: Oracle([*train, *test]))
    points, accepted = [], 0
    async with Platform("memory:", serving=False) as platform:
        await platform.catalog.apply(STAFF, CONFIGURATION, base=0)
        for start, end in zip((0, *rounds), rounds, strict=False):
            for number in range(start, end):
                run, right = await ask(platform, platform.runtime, train[number], user := f"customer-{number}")
                await Feedback(platform.runtime).rate(run.id, by=user, score=float(right), staff=False)
            for suggestion in await platform.suggestions.refresh(STAFF):
                if suggestion.kind != "faq":  # an entry helps a model, and saves no call; it is left to grow
                    accepted += bool(await platform.suggestions.accept(STAFF, suggestion.id))
            saved = sum(it.model_calls for it in await platform.suggestions.saved(STAFF))
            points.append(it := Point(end, accepted, *await examine(platform, test), saved))
            precision = f"{it.precision:.1%}" if it.share else ""
            print(f"| {end:,} | {accepted} | {it.intents} | {it.share:.1%} | {precision} | {saved:,} |", flush=True)
    return points


def plot(points: Sequence[Point]) -> str:
    def x(traffic: float) -> int:
        return round(56 + 540 * traffic / points[-1].traffic)

    def y(share: float) -> int:
        return round(250 - 230 * share)

    def text(left: int, top: int, words: str, anchor: str = "middle", colour: str = "#444") -> str:
        return f'<text x="{left}" y="{top}" text-anchor="{anchor}" fill="{colour}">{words}</text>'

    parts = ['<rect width="640" height="300" fill="#fff"/>', text(326, 290, "Rated questions so far")]
    for share in (0, 0.2, 0.4, 0.6, 0.8, 1):
        parts += [f'<path d="M56 {y(share)}H596" stroke="#ddd"/>', text(48, y(share) + 4, f"{share:.0%}", "end")]
    parts += [text(x(traffic), 268, f"{traffic:,}") for traffic in range(0, points[-1].traffic + 1, 2000)]
    for name, colour, line in (
        ("Precision", "#b45309", [(it.traffic, it.precision) for it in points if it.share]),
        ("Test questions answered with no model", "#1d4ed8", [(it.traffic, it.share) for it in points]),
    ):
        corners = " ".join(f"{x(traffic)},{y(share)}" for traffic, share in line)
        parts.append(f'<polyline points="{corners}" fill="none" stroke="{colour}" stroke-width="2"/>')
        parts += [f'<circle cx="{x(traffic)}" cy="{y(share)}" r="3" fill="{colour}"/>' for traffic, share in line]
        parts.append(
            text(596, y(line[-1][1]) + (-9 if name == "Precision" else 28), f"{name}: {line[-1][1]:.1%}", "end", colour)
        )
    opening = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 640 300" font-family="sans-serif" font-size="13">'
    return "\n".join([opening, *parts, "</svg>", ""])


def main(data: Path, picture: Path | None, embedder: Remembering) -> None:
    train, test = (rows(data, "banking77", split) for split in ("train", "test"))
    random.Random(0).shuffle(train)
    plugins.register("embedder", DEFAULT.partition(":")[0], lambda name: embedder)
    print("| Rated questions | Accepted | Intents | Answered with no model | Precision | Model calls saved |")
    print("| --: | --: | --: | --: | --: | --: |")
    with TemporaryDirectory() as home:
        os.environ["PILOTHOUSE_HOME"] = home
        points = asyncio.run(curve(train, test, ROUNDS))
    if picture:
        picture.write_text(plot(points), encoding="utf-8")


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3) or not Path(sys.argv[1]).is_dir():
        sys.exit("Give the folder of public data sets: python -m benchmarks.suggestions DATA_FOLDER [PLOT.svg]")
    main(Path(sys.argv[1]), Path(sys.argv[2]) if sys.argv[2:] else None, Remembering())
