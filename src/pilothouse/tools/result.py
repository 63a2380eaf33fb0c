"""What a tool call comes to, and how the model is told."""

from typing import Any, Literal, get_args

import msgspec

from pilothouse.errors import UsageError
from pilothouse.kernel.facts import Effect, Failure
from pilothouse.kernel.failures import TIMEOUT
from pilothouse.models.messages import Attachment

READ_RESULT = "read_result"
"""The built-in tool that reads on in a result that was cut."""
FIND_TOOLS = "find_tools"
"""The built-in tool that asks for more tools than were offered."""
NOT_AGAIN = "Do not make this call again. Tell the user where things stand."

Status = Literal[
    "ok",
    "invalid",  # an unknown tool or bad arguments; nothing ran
    "refused",  # the tool or a policy said no; nothing changed
    "rejected",  # a person said no; nothing ran
    "repeated",  # the same write has just run; `data` is its result
    "error",  # a read failed
    "timeout",  # a read gave no answer in time
    "uncertain",  # a write failed in a way that may have taken effect
    "pending",  # it waits for a person, in an earlier run of the conversation
    "not_run",  # its run ended first
]
_STATUSES = get_args(Status)


class ToolResult(msgspec.Struct, frozen=True, omit_defaults=True, repr_omit_defaults=True):
    """A tool call's result. `hint` says what to try next. `attachments` are images and files for the model."""

    status: Status = "ok"
    data: Any = None
    message: str = ""
    hint: str = ""
    attachments: tuple[Attachment, ...] = ()

    def __post_init__(self) -> None:
        if self.status not in _STATUSES or not isinstance(self.message, str) or not isinstance(self.hint, str):
            raise UsageError(f"A ToolResult's message and hint are text, and its status is one of {_STATUSES}.")
        if self.attachments and not all(isinstance(one, Attachment) for one in self.attachments):
            raise UsageError('A ToolResult\'s attachments are such as Attachment("image/png", data=...).')

    @property
    def ok(self) -> bool:
        return self.status == "ok"

    @property
    def text(self) -> str:
        """What the model reads: the bare data of a success, or else the whole result as JSON."""
        if self.status != "ok" or self.message or self.data is None:
            fields = {"status": self.status, "message": self.message, "hint": self.hint, "data": self.data}
            return msgspec.json.encode({name: it for name, it in fields.items() if it not in ("", None)}).decode()
        return self.data if isinstance(self.data, str) else msgspec.json.encode(self.data).decode()

    @classmethod
    def of(cls, value: Any) -> "ToolResult":
        """What a tool returned. An `Attachment`, alone or directly in a list or a dict, is taken out of the data."""
        if isinstance(value, ToolResult):
            return value
        if isinstance(value, Attachment):
            return cls(data=_label(value), attachments=(value,))
        items = value.values() if isinstance(value, dict) else value if isinstance(value, list | tuple) else ()
        if Attachment not in map(type, items):
            return cls(data=value)
        rest = [_label(item) for item in items]
        data = dict(zip(value, rest, strict=True)) if isinstance(value, dict) else rest
        return cls(data=data, attachments=tuple(item for item in items if isinstance(item, Attachment)))

    @classmethod
    def of_failure(cls, failure: Failure, effect: Effect) -> "ToolResult":
        if failure.refused:
            return cls("refused", failure.details.get("data"), failure.message, failure.details.get("hint", ""))
        timed_out = failure.type == TIMEOUT
        message = failure.message if timed_out else f"{failure.type}: {failure.message}"
        if effect == "read":
            return cls("timeout" if timed_out else "error", None, message, "Try again, or try another way.")
        hint = {
            "idempotent": "It is safe to call it again with exactly the same arguments.",
            "write": "Do not assume that it failed. Check before you try again; a person must allow the next call.",
        }[effect]
        return cls("uncertain", None, f"{message} The call may have taken effect.", hint)


def _label(item: Any) -> Any:
    return f"[attached: {item.name or item.media_type}]" if isinstance(item, Attachment) else item
