"""Undoing the writes of turns that were rolled back, with the compensations that their tools declare."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from pilothouse.kernel.facts import Started
from pilothouse.kernel.record import Record
from pilothouse.kernel.scope import Scope
from pilothouse.kernel.values import decode
from pilothouse.tools import Tool, ToolResult, call_tool
from pilothouse.tools.tool import Values
from pilothouse.tools.writes import COMPENSATED, compensated


async def compensate(scope: Scope, tools: Mapping[str, Tool]) -> list[dict[str, Any]]:
    """The latest write first. After one that cannot be undone as it should, the earlier ones are left alone."""
    earlier = await scope.earlier_runs()
    done = {key for run in earlier for key in compensated(run)}
    writes = {_key(run, step): (run, step) for run, step in _writes(earlier, scope.record.accepted.undoes)}
    report, halted = [], False
    for key in scope.remember("plan", lambda: [it for it in reversed(writes) if it not in done], list[str]):
        run, step = writes[key]
        tool, outcome = tools.get(step.name) if step.kind == "tool" else None, run.finished.get(step.path)
        if halted:
            result = ToolResult("not_run", message="A later write could not be undone.")
        elif tool is None or tool.compensate is None:
            result = ToolResult("not_run", message="It has no compensation.")
        elif outcome is None or outcome.error:
            result, halted = ToolResult("uncertain", message="It is not known whether it took effect."), True
        else:
            undoing = _undoing(tool, tool.compensate, decode(outcome.value, ToolResult).data)
            result = await call_tool(scope, undoing, **decode(step.input))
            halted = not result.ok
        if result.ok:
            scope.remember(COMPENSATED, partial(str, key))
        said = {"status": result.status, "message": result.message}
        report.append({"run": run.id, "tool": step.name, "arguments": decode(step.input), **said})
    return report


def _writes(runs: list[Record], undone: tuple[str, ...]) -> Iterator[tuple[Record, Started]]:
    found = [(run, step) for run in runs if run.id in undone and not run.erased for step in run.writes()]
    yield from sorted(found, key=lambda it: it[1].at)


def _key(run: Record, step: Started) -> str:
    return run.wait_id(step.path)


@dataclass(eq=False, kw_only=True)
class _Undoing(Tool):
    """A write of its own, with the arguments and the approvals of the one that it undoes."""

    undone: Tool
    result: Any

    def _checker(self) -> Callable[[dict[str, Any]], Values]:
        return self.undone.check

    def invoke(self, values: Values, context: Any) -> Any:
        return self.hook("compensate", self.call)({"result": self.result, **values}, context)


def _undoing(tool: Tool, call: Callable[..., Any], result: Any) -> Tool:
    same: dict[str, Any] = {"parameters": tool.parameters, "timeout": tool.timeout, "repeatable": True}
    approvals = [replace(approval, editable=False) for approval in tool.approvals]
    return _Undoing(name=f"undo_{tool.name}", call=call, approval=approvals, undone=tool, result=result, **same)
