"""Approval as policy, kept apart from the tools."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from pilothouse.kernel.approvals import Approval
from pilothouse.kernel.calls import Next
from pilothouse.tools import ToolCall
from pilothouse.tools.names import matcher, matches
from pilothouse.tools.tool import as_approvals


class RequireApproval:
    """Middleware that adds approvals to tools by name, such as `{"submit_*": Approval(role="finance")}`.

    A value is anything that a tool's `approval` may be. It holds inside sub-agents, beside the tools' own rules.
    """

    depth = 35
    only = "tool"

    def __init__(self, tools: Mapping[str, bool | Callable[..., Any] | Approval | Iterable[Approval]]) -> None:
        self._rules = [(matcher(name), as_approvals(approval)) for name, approval in tools.items()]

    async def __call__(self, call: ToolCall, next: Next) -> Any:
        if call.tool:
            for names, approvals in self._rules:
                if matches(names, call.tool.names):
                    call = call.needing_approval(*approvals)
        return await next(call)
