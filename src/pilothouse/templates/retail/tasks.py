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

from pilothouse import Context, ToolError, tool
from pilothouse.feedback.evals import Case, Probe, Suite

TASKS = [json.loads(line) for line in data_file("tasks.jsonl").splitlines() if line.strip()]
_BRIEF = {
    "task_instructions": "How you behave",
    "reason_for_call": "What you want",
    "known_info": "What you know",
    "unknown_info": "What you do not know",
}


@tool(effect="read")
def shop_changes(ctx: Context) -> list[Record]:
    """Every record that this conversation has changed. The agent does not have this tool."""
    with opened(ctx) as shop:
        return shop.changes()


def reference_changes(task: Record) -> list[Record]:
    """What the task's own actions change. Some are meant to be refused, such as a look-up with a wrong zip code."""
    ctx = SimpleNamespace(conversation=f"reference {token_hex(8)}")
    for action in task["actions"]:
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
            f"{title}: {task['scenario'][key]}" for key, title in _BRIEF.items() if task["scenario"][key]
        ),
        max_turns=30,
        state=Probe(tool="shop_changes", result=reference_changes(task)),
        matches=[_told(fact) for fact in task["communicate_info"]],
    )


# `pilothouse eval` reads these two. The writes are real, and reach only the conversation's own copy of the shop.
SUITE = Suite(name="retail", cases=[case_of(task) for task in TASKS], real_writes="*", pass_mark=0)
PROBES = [shop_changes]
