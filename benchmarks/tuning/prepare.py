"""Import and label the airline runs and BFCL, and export them: `python -m benchmarks.tuning.prepare DATA OUT`.

A fifth of BFCL's tools are held out with all their requests, which are never imported.
"""

import asyncio
import json
import random
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pilothouse import Runtime
from pilothouse.feedback import Choice, Export, Feedback, import_conversations
from pilothouse.models import ToolUse

Json = dict[str, Any]

LONGEST_TOOL, LONGEST_REQUEST = 750, 300  # characters; a CPU has time only for short prompts
SPOILED = 4  # one request in this many is logged with a call of the wrong tool, and then corrected


def read(path: Path) -> list[Json]:
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def reference(accepted: Any) -> Any:
    """The first accepted value of each argument that may not be left out."""
    if isinstance(accepted, dict):
        return {name: reference(values[0]) for name, values in accepted.items() if values and "" not in values}
    return [reference(one) for one in accepted] if isinstance(accepted, list) else accepted


def requests(folder: Path) -> Iterator[Json]:
    """Each is offered the right tool and one other, in a random order."""
    short = (tool for tool in read(folder / "catalog.jsonl") if len(json.dumps(tool)) <= LONGEST_TOOL)
    tools = {tool["name"]: {"type": "function", "function": tool | {"name": plain(tool["name"])}} for tool in short}
    chance = random.Random(1)
    for query in read(folder / "queries.jsonl"):
        [right] = query["tools"]
        if right in tools and len(query["query"]) <= LONGEST_REQUEST:
            wrong = chance.choice([name for name in tools if name != right and held_out(name) == held_out(right)])
            offered = chance.sample([tools[right], tools[wrong]], 2)
            yield query | {"name": plain(right), "wrong": plain(wrong), "tools": offered, "test": held_out(right)}


def plain(name: str) -> str:
    return name.replace(".", "_")


def held_out(tool: str) -> bool:
    return zlib.crc32(tool.encode()) % 5 == 0


def logged(request: Json, name: str, score: int) -> bytes:
    call = {"function": {"name": name, "arguments": reference(request["accepted_arguments"])}}
    messages = [{"role": "user", "content": request["query"]}, {"role": "assistant", "tool_calls": [call]}]
    return json.dumps({"messages": messages, "tools": request["tools"], "score": score}).encode() + b"\n"


async def label_bfcl(runtime: Runtime, train: list[Json]) -> None:
    feedback, options = Feedback(runtime), {"by": "bfcl", "agent": "bfcl", "score_from": "score"}
    for number, request in enumerate(train):
        spoiled = number % SPOILED == 0
        line = logged(request, request["wrong" if spoiled else "name"], int(not spoiled))
        await import_conversations(runtime, line, **options)
        if spoiled:
            [run] = await runtime.runs(limit=1)
            right = ToolUse("", request["name"], json.dumps(reference(request["accepted_arguments"])))
            sheet = await feedback.rate(run.id, by="bfcl", judge="model", step="model#0", correction=right)
            await feedback.decide(run.id, sheet.labels[-1].correction.id, accept=True, by="benchmark")


async def main(data: Path, out: Path) -> None:
    everything = list(requests(data / "tools/bfcl"))
    test = [request for request in everything if request["test"]]
    out.mkdir(parents=True, exist_ok=True)
    (out / "unseen.json").write_text(json.dumps(test), "utf-8")
    async with Runtime("memory:") as runtime:
        lines = (data / "support/airline/trajectories.jsonl").read_bytes()
        print(await import_conversations(runtime, lines, by="tau-bench", agent="airline", score_from="reward"))
        await label_bfcl(runtime, [request for request in everything if not request["test"]])
        for kind in ("supervised", "pairs", "labels"):
            print(await Export(runtime, Choice(format="trl", kind=kind)).write(out / f"{kind}.jsonl", overwrite=True))
    print(f"BFCL requests: {len(everything) - len(test)} imported, {len(test)} held out")


if __name__ == "__main__":
    asyncio.run(main(*map(Path, sys.argv[1:3])))
