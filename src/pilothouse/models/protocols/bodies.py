"""Pieces of request bodies that every protocol needs."""

import json
from base64 import b64encode
from collections.abc import Iterable, Mapping
from typing import Any

import msgspec
from msgspec import Raw

from pilothouse.errors import UsageError
from pilothouse.models.messages import Attachment, Message, ToolUse
from pilothouse.models.protocols import Json
from pilothouse.models.provider import ModelError

NO_TEXT = "(empty)"  # for providers that refuse blank text

_OURS = ("model", "messages", "input", "contents", "system", "systemInstruction", "instructions", "tools", "stream")
_ONLY_WITH_TOOLS = ("tool_choice", "parallel_tool_calls", "toolConfig")
_encode = msgspec.json.Encoder().encode
_object = msgspec.json.Decoder(dict[str, Raw])


def dump(value: Any) -> bytes:
    try:
        return _encode(value)
    except UnicodeEncodeError:  # half of a surrogate pair, which no provider reads
        return json.dumps(value, ensure_ascii=False, default=msgspec.json.decode).encode(errors="replace")


def array(encoded: Iterable[bytes]) -> Raw:
    return Raw(b"[%b]" % b",".join(filter(None, encoded)))


def items(values: Iterable[Any]) -> bytes:
    """The values as they stand inside an array, so that those of several messages can be joined."""
    return dump(list(values))[1:-1]


def translated(settings: Mapping[str, Any], **names: str) -> Json:
    """The user's settings under the protocol's own `names`, with `stop` as a list."""
    for name in _OURS:
        if name in settings:
            raise UsageError(f'"{name}" cannot be in a model\'s settings: Pilothouse writes that part of a request.')
    try:
        json.dumps(dict(settings), allow_nan=False)
    except (TypeError, ValueError) as error:
        raise UsageError(f"A model's settings must be plain JSON values. {error}.") from None
    listed = {name: [value] if name == "stop" and isinstance(value, str) else value for name, value in settings.items()}
    return {names.get(name, name): value for name, value in listed.items()}


def with_settings(body: Json, settings: Json) -> bytes:
    """The finished body. A setting wins over our default, an object is merged into ours, and None removes a field."""
    for name, value in settings.items():
        if value is None:
            body.pop(name, None)
        elif isinstance(value, dict) and isinstance(body.get(name), dict):
            body[name] = body[name] | value
        elif "tools" in body or name not in _ONLY_WITH_TOOLS:
            body[name] = value
    return dump(body)


def is_object(text: str) -> bool:
    try:
        _object.decode(text)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return False
    return True


def object_arguments(call: ToolUse) -> str:
    """The call's arguments if they are a JSON object. Servers parse the history, so anything else is wrapped in one."""
    if is_object(call.arguments):
        return call.arguments
    return dump({"invalid_arguments": call.arguments} if call.arguments.strip() else {}).decode()


def raw_arguments(call: ToolUse) -> Raw:
    return Raw(object_arguments(call).encode())


def base64_data(attachment: Attachment) -> str:
    return b64encode(attachment.data).decode()


def as_url(attachment: Attachment) -> str:
    return attachment.url or f"data:{attachment.media_type};base64,{base64_data(attachment)}"


def as_text(attachment: Attachment) -> str | None:
    """The content of a text file, under its name. Every model reads that, while few accept such a file."""
    kind = attachment.media_type.partition(";")[0]
    if attachment.url or not (kind.startswith("text/") or kind.endswith(("json", "/xml", "yaml"))):
        return None
    name = attachment.name or kind
    try:
        return f"File {name}:\n{attachment.data.decode('utf-8-sig')}"
    except UnicodeDecodeError:
        raise ModelError(f'The attachment "{name}" is not UTF-8 text. Save it as UTF-8.', "request") from None


def without_files(result: Message) -> str:
    """A tool's result, for a model that reads only text."""
    notes = (f"[{file_name(one)} is attached, but this model reads only text.]" for one in result.attachments)
    return "\n".join([result.text, *notes])


def file_name(attachment: Attachment) -> str:
    return attachment.name or f"file.{attachment.media_type.rpartition('/')[2]}"
