"""Anything as a runnable of one input, so that it can be a skill, a node or a team's member."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pilothouse.agents.agent import Agent
from pilothouse.agents.flow import Flow
from pilothouse.errors import PilothouseError, UsageError
from pilothouse.kernel.runnable import Runnable
from pilothouse.kernel.scope import Scope
from pilothouse.kernel.signatures import takes_first
from pilothouse.kernel.values import decode, encode
from pilothouse.models import Message, Model
from pilothouse.tools import Tool, ToolResult, call_tool, tool

Part = Flow | Tool | Model | Callable[..., Any]
"""A flow such as an agent, a durable function, a tool, a plain function, or a model."""


class ToolFailed(PilothouseError):
    """A tool gave a `result` that is not ok. Its status says whether anything may have changed."""

    def __init__(self, name: str, result: ToolResult) -> None:
        super().__init__(f'{name} ended with the status "{result.status}". {result.message}'.strip())
        self.result = result
        self.details = {"tool": name, "result": result}


def as_runnable(part: Part) -> Runnable:
    """`part` in the shape that `scope.run` takes. Give it `input_for(runnable, value)`.

    A flow, or a function whose first parameter is a `Scope`, stays as it is. A model becomes an agent with no tools.
    A tool is called with its checks, approval and middleware; a plain function is a tool, and so counts as a write.
    """
    if isinstance(part, Model):
        return Agent(part.name, model=part)
    if isinstance(part, Tool):
        return ToolPart(part)
    if hasattr(part, "drive") or (callable(part) and takes_scope(part)):
        return part
    if not callable(part):
        raise UsageError(f"Give an agent or another flow, a tool, a function or a Model; not {part!r:.80}.")
    return ToolPart(tool(part))


def takes_scope(function: Callable[..., Any]) -> bool:
    """Whether the first parameter is annotated `Scope`, or is called "scope" and has no annotation."""
    first = next(iter(inspect.signature(function).parameters.values()), None)
    return takes_first(function, Scope) or bool(first and first.name == "scope" and first.annotation is first.empty)


def underlying(runnable: Runnable) -> Any:
    """What `Flow.parts` should list for the result of `as_runnable`."""
    return runnable.tool if isinstance(runnable, ToolPart) else runnable


def input_for(runnable: Runnable, value: Any) -> Any:
    """`value` as `runnable` can take it: an agent gets a prompt, and anything else the value itself."""
    return (as_message(value) or as_text(value)) if isinstance(runnable, Agent) else value


def as_text(value: Any) -> str:
    """A value as a model should read it: text as it is, a message's words, and anything else as JSON."""
    if message := as_message(value):
        return message.text
    stored = encode(value)
    return plain if isinstance(plain := decode(stored), str) else bytes(stored).decode()


def as_message(value: Any) -> Message | None:
    """A run's input has been through JSON, so a message with attachments arrives as a dict."""
    if isinstance(value, dict) and value.get("role") == "user" and value.keys() <= {"role", "text", "attachments"}:
        value = decode(encode(value), Message)
    return value if isinstance(value, Message) and value.role == "user" else None


@dataclass(frozen=True)
class ToolPart:
    """Calls a tool and gives its data, or raises `ToolFailed`."""

    tool: Tool

    @property
    def name(self) -> str:
        return self.tool.name

    async def drive(self, scope: Scope, given: Any, /) -> Any:
        result = await call_tool(scope, self.tool, **self.arguments(given))
        if not result.ok:
            raise ToolFailed(self.name, result)
        return result.data

    def arguments(self, given: Any) -> dict[str, Any]:
        """A dict is the arguments, unless the tool has one parameter and the dict does not name it."""
        schema = self.tool.parameters
        names = list(schema.get("properties", ()))
        value = message.text if (message := as_message(given)) else decode(encode(given))
        if not names:
            return value if isinstance(value, dict) and schema.get("additionalProperties", True) else {}
        if isinstance(value, dict) and (len(names) > 1 or names[0] in value or not value):
            return value
        needed = schema.get("required") or names[:1]
        if len(needed) > 1:
            raise UsageError(f"{self.name} takes {', '.join(needed)}, so its input must be a dict; not {given!r:.80}.")
        return {} if value is None and not schema.get("required") else {needed[0]: value}
