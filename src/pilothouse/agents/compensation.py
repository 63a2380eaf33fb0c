"""Undoing the writes of turns that were rolled back, with the compensations that their tools declare."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

from msgspec import Raw

from pilothouse.kernel.record import Record, ancestors, path_of
from pilothouse.kernel.scope import Scope
from pilothouse.kernel.values import decode
from pilothouse.tools import Tool, ToolResult, call_tool
from pilothouse.tools.tool import Values
from pilothouse.tools.writes import COMPENSATED, compensated, write_key

_PLAN = "plan"
_TAKEN = ToolResult("pending", message="An earlier compensation, which has not ended, is to undo it.")


class _Write(NamedTuple):
    run: str
    name: str
    input: Raw
    at: float
    tools: list[Tool]  # those of that name; none for a step that is no tool call
    result: Raw | None  # None if the outcome is not known


async def compensate(scope: Scope, tools: Mapping[str, Tool]) -> list[dict[str, Any]]:
    """The latest write first. After one that cannot be undone as it should, the earlier ones are left alone."""
    earlier = await scope.earlier_runs()
    done = {key for run in earlier for key in compensated(run)}
    under_way = (run for run in earlier if run.accepted.undoes and not run.ended)
    taken = scope.remember("taken", lambda: [key for run in under_way for key in _plan_of(run)], set[str])
    undone = [run for run in earlier if run.id in scope.record.accepted.undoes and not run.erased]
    writes = {key: write for run in undone for key, write in _writes(run, _tools_of(run, scope, tools))}
    latest_first = sorted(writes, key=lambda key: writes[key].at)[::-1]
    report, halted = [], False
    for key in scope.remember(_PLAN, lambda: [it for it in latest_first if it not in done], list[str]):
        if (write := writes.get(key)) is None:
            scope.diverge("A write that was to be undone was erased, or its tool has changed.")
        if halted:
            result = ToolResult("not_run", message="A later write could not be undone.")
        elif not any(tool.compensate for tool in write.tools):
            result = ToolResult("not_run", message="It has no compensation.")
        else:
            result = _TAKEN if key in taken else await _undo(scope, key, write)
            halted = not result.ok
        said = {"status": result.status, "message": result.message}
        report.append({"run": write.run, "tool": write.name, "arguments": decode(write.input), **said})
    return report


def _plan_of(run: Record) -> list[str]:
    return run.noted(path_of("", _PLAN, 0)) or []


async def _undo(scope: Scope, key: str, write: _Write) -> ToolResult:
    tool = write.tools[0]
    if tool.compensate is None or any(other.compensate != tool.compensate for other in write.tools):
        return ToolResult("not_run", message="Several tools have this name, and they are not undone in the same way.")
    if write.result is None or not (result := decode(write.result, ToolResult)).ok:
        return ToolResult("uncertain", message="It is not known whether it took effect.")
    undoing = _undoing(tool, tool.compensate, result.data)
    scope.remember(COMPENSATED, partial(list, (key, scope.next_path(undoing.name))))
    return await call_tool(scope, undoing, **decode(write.input))


def _tools_of(run: Record, scope: Scope, given: Mapping[str, Tool]) -> dict[str, list[Tool]]:
    """By name. A conversation's turns may be several agents', so each has its own where its code is at hand."""
    flow = scope.execution.worker.roster.get(scope.execution.no, run.accepted.runnable)
    found: dict[str, list[Tool]] = {}
    for tool in getattr(flow, "all_tools", given.values)():
        found.setdefault(tool.name, []).append(tool)
    return found


def _writes(run: Record, tools: Mapping[str, list[Tool]]) -> Iterator[tuple[str, _Write]]:
    """A tool that takes a scope and has a compensation stands for all the writes inside it."""
    asked = {path: run.asked(call) for path, call in run.returned.items() if call.tag}
    whole = {
        path for path, it in asked.items() if any(one.durable and one.compensate for one in tools.get(it.name, ()))
    }
    for step in run.writes():
        if calls := [path for path in ancestors(step.path) if path in whole]:
            path, call = calls[-1], run.returned[calls[-1]]
            name, result = asked[path].name, None if call.error else run.result(call)
            yield write_key(run, path), _Write(run.id, name, asked[path].input, step.at, tools[name], result)
        else:
            outcome = run.finished.get(step.path)
            named = tools.get(step.name, []) if step.kind == "tool" else []
            result = outcome.value if outcome and not outcome.error else None
            yield write_key(run, step.path), _Write(run.id, step.name, step.input, step.at, named, result)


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
