"""Whether a tool call must wait for people, and what they decided."""

import inspect
from collections.abc import Sequence
from typing import TYPE_CHECKING

from msgspec import Raw

from pilothouse.kernel.approvals import Approval, Ask, collect, recorded
from pilothouse.kernel.calls import Frame, Revised
from pilothouse.kernel.facts import Decided
from pilothouse.kernel.failures import StepError, failure_of
from pilothouse.kernel.record import Record
from pilothouse.kernel.repeats import ROLLED_BACK, after_fork
from pilothouse.kernel.values import decode
from pilothouse.tools.result import NOT_AGAIN, ToolResult
from pilothouse.tools.tool import Tool, Values
from pilothouse.tools.writes import Writes, compensated, write_key

if TYPE_CHECKING:
    from pilothouse.tools.call import ToolCall

_TAINTED = "This conversation has read untrusted content ({}), which may have steered the model."
_FAILED = (
    "An earlier call of {} failed and may have taken effect; check before you approve. To avoid this wait, declare "
    'effect="read" if the tool changes nothing, or raise ToolError when it refuses without changing anything.'
)
_LEFT = "The same call, earlier in this conversation, may have taken effect; check before you approve."


async def gate(call: "ToolCall", tool: Tool, values: Values, tag: str) -> ToolResult | None:
    """Returns a result if the call must not run. If a reviewer edits it, it goes through the middleware again."""
    frame = call.scope
    writes, needed = frame.record.view(Writes), list[Approval]()
    if not frame.begun:
        if not frame.asked_approval and (earlier := writes.rejected.get(tag)):
            return _rejection(earlier)
        needed = [
            *await _applying((*tool.approvals, *call.approvals), call, tool, values),
            *await _precautions(frame, tool, tag),
        ]
    if frame.settle_only or not (needed or frame.asked_approval):
        return None

    def objection(arguments: Raw) -> str:
        try:
            tool.check(decode(arguments))
        except Exception as error:
            return str(error)
        return ""

    reason = " ".join(dict.fromkeys(approval.reason for approval in needed if approval.reason))
    rules = [approval.rule for approval in needed]
    decided = await collect(frame, Ask(tool.name, call.input, reason, tag), rules, edit=call.edit, objection=objection)
    if decided.decision != "approve":
        return _rejection(decided)
    if decided.edits and decided is not call.edit:
        raise Revised(call.edited(decided))
    return None


async def _applying(approvals: Sequence[Approval], call: "ToolCall", tool: Tool, values: Values) -> list[Approval]:
    """Those whose condition holds. A condition that fails counts as holding."""
    found = []
    for approval in approvals:
        try:
            holds = approval.when is None or tool.hook("approval", approval.when)(values, call.scope.context)
            holds = await holds if inspect.isawaitable(holds) else holds
        except Exception as error:
            holds = f"Its approval rule failed ({StepError(failure_of(error))})."
        if holds:
            found.append(approval.because(holds) if isinstance(holds, str) else approval)
    return found


async def _precautions(frame: Frame, tool: Tool, tag: str) -> list[Approval]:
    """The approvals that what has happened in the conversation makes necessary."""
    if tool.effect == "read":
        return []
    record, earlier, reasons = frame.record, await frame.earlier_runs(), []
    # A sub-agent's own calls are held to this rule one by one.
    if tool.agent is None and (tainted := next((run.tainted for run in (record, *earlier) if run.tainted), None)):
        reasons.append(_TAINTED.format(tainted.source))
    if not tool.durable and (objection := after_fork(record, earlier, tool.name)):
        reasons.append(objection)
    elif _rolled_back(earlier, tag):
        reasons.append(ROLLED_BACK)
    if tool.effect == "write":
        if record.view(Writes).doubts(tool.name, tag):
            reasons.append(_FAILED.format(tool.name))
        elif any(_left_in_doubt(run, tag) for run in earlier):
            reasons.append(_LEFT)
    return [Approval(reason=reason) for reason in reasons]


def _rolled_back(earlier: list[Record], tag: str) -> bool:
    same = {write_key(run, step.path) for run in earlier if run.undone for step in run.writes() if step.tag == tag}
    return bool(same) and not same <= {key for run in earlier for key in compensated(run)}


def _left_in_doubt(run: Record, tag: str) -> bool:
    writes = run.view(Writes)
    return tag in writes.uncertain or writes.unsettled(tag)


def rejection_of(frame: Frame) -> ToolResult | None:
    """The result of a call that a person has rejected. It needs no tool."""
    decisions = (frame.record.decided.get(opened.path) for opened in recorded(frame.record, frame.path))
    return next((_rejection(it) for it in decisions if it and it.decision != "approve"), None)


def _rejection(decided: Decided) -> ToolResult:
    what = "Nobody approved this call in time" if decided.expired else "A person rejected this call"
    reason = f" Reason: {decided.reason}" if decided.reason else ""
    return ToolResult("rejected", None, f"{what}, so it did not run.{reason}", NOT_AGAIN)
