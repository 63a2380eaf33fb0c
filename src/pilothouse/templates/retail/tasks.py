"""The retail tasks as a suite: `pilothouse eval tasks.py --model NAME --simulator NAME`.

A task passes if the shop ends as its reference actions leave it, and the customer was told what the task lists.
"""

import json
import re
from contextlib import suppress
from secrets import token_hex
from types import SimpleNamespace

import tools
from shop import Record, data_file, opened

from pilothouse import Context, ToolError, UsageError, tool
from pilothouse.feedback.evals import Case, Probe, Suite

_BRIEF = {
    "task_instructions": "How you behave",
    "reason_for_call": "What you want",
    "known_info": "What you know",
    "unknown_info": "What you do not know",
}


def read_tasks() -> list[Record]:
    """From tasks.json as it is published, or from tasks.jsonl with a flat task on each line."""
    with suppress(UsageError):
        return [json.loads(line) for line in data_file("tasks.jsonl").split("\n") if line.strip()]
    return [
        {"id": task["id"], "scenario": task["user_scenario"]["instructions"], **task["evaluation_criteria"]}
        for task in json.loads(data_file("tasks.json"))
    ]


@tool(effect="read")
def shop_changes(ctx: Context) -> list[Record]:
    """Every record that this conversation has changed. The agent does not have this tool."""
    with opened(ctx) as shop:
        return shop.changes()


def reference_changes(task: Record) -> list[Record]:
    """What the task's own actions change. Some are meant to be refused, such as a look-up with a wrong zip code."""
    ctx = SimpleNamespace(conversation=f"reference {token_hex(8)}")
    for action in task.get("actions") or ():
        ctx.idempotency_key, called = token_hex(8), getattr(tools, action["name"])
        with suppress(ToolError):
            called.invoke(called.check(action["arguments"]), ctx)
    return shop_changes(ctx)


def _told(fact: str) -> str:
    """A pattern for it in any case, with or without commas between digits."""
    return "(?i)" + re.sub(r"(?<=\d)(?=\d)", ",?", re.escape(fact))


def case_of(task: Record) -> Case:
    return Case(
        name=task["id"],
        simulate="\n".join(
            f"{title}: {task['scenario'][key]}" for key, title in _BRIEF.items() if task["scenario"].get(key)
        ),
        max_turns=30,
        state=Probe(tool="shop_changes", result=reference_changes(task)),
        matches=[_told(fact) for fact in task.get("communicate_info") or ()],
    )


# `pilothouse eval` reads these two. The writes are real, and reach only the conversation's own copy of the shop.
SUITE = Suite(name="retail", cases=[case_of(task) for task in read_tasks()], real_writes="*", pass_mark=0)
PROBES = [shop_changes]
