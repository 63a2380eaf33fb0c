"""A conversation, possibly begun with another provider, put in the shape that this one accepts."""

import re
from base64 import b32encode
from collections.abc import Callable, Iterator, Sequence
from hashlib import blake2b
from operator import attrgetter

from msgspec.structs import replace

from pilothouse.models.messages import Message
from pilothouse.models.request import alias

_BRIDGE = Message("assistant", "Noted.")
OPENING = Message("user", "(The conversation begins.)")
_attachments = attrgetter("attachments")


def stand_in(call_id: str) -> str:
    """Nine letters and digits, which every provider accepts as an id. They are the same on every request."""
    return b32encode(blake2b(call_id.encode(errors="replace"), digest_size=10).digest())[:9].decode()


def plain_id(asking: Message, call_id: str) -> str:
    """The id itself if it is short and has only the plainest characters."""
    return call_id if re.fullmatch(r"[A-Za-z0-9_-]{1,64}", call_id) else stand_in(call_id)


def encode_each(
    messages: Sequence[Message],
    key: str,
    encode: Callable[[Message], bytes],
    wire_id: Callable[[Message, str], str],
    *,
    distinct_ids: bool = False,
) -> list[bytes]:
    """Each message's bytes, worked out once for each `key`.

    A call and its result both get `wire_id(message with the call, id)`. With `distinct_ids`, a round of calls that
    repeats an earlier id gets stand-ins.
    """
    asking, salt = OPENING, ""
    seen: set[str] = set()

    def sent_id(call_id: str) -> str:
        return stand_in(call_id + salt) if salt else wire_id(asking, call_id)

    def encode_with_ids(message: Message) -> bytes:
        if message.calls:
            return encode(replace(message, calls=tuple(replace(call, id=sent_id(call.id)) for call in message.calls)))
        return encode(replace(message, call_id=sent_id(message.call_id)) if message.role == "tool" else message)

    encoded: list[bytes] = []
    for message in messages:
        if message.calls:
            asking = message
            if distinct_ids:
                ids = message.__dict__.get("ids") or message.encoded("ids", _ids)
                salt = "" if seen.isdisjoint(ids) else f"#{len(encoded)}"
                seen.update(ids)
        name = key + salt if salt and (message.calls or message.call_id) else key
        encoded.append(message.__dict__.get(name) or message.encoded(name, encode_with_ids))  # a hit, without a call
    return encoded


def _ids(message: Message) -> list[str]:
    return [call.id for call in message.calls]


def files_after_results(messages: Sequence[Message]) -> Sequence[Message]:
    """For protocols whose results hold only text: a round's attachments follow it, in messages from the user."""
    if not any(map(_attachments, messages)):
        return messages
    arranged: list[Message] = []
    due: list[Message] = []
    for message in messages:
        if message.role != "tool":
            arranged += due
            due = []
        elif message.attachments:
            due.append(message.encoded("files", _files_of))
        arranged.append(message)
    return arranged + due


def _files_of(result: Message) -> Message:
    return Message("user", f"(Attached by the tool {alias(result.tool)}, not by the user.)", result.attachments)


def is_blank(message: Message) -> bool:
    """An assistant message with nothing to send. Most providers refuse one."""
    return message.role == "assistant" and not message.calls and not message.text.strip()


def turns(messages: Sequence[Message], encoded: Sequence[bytes], opening: bytes) -> list[tuple[bool, list[bytes]]]:
    """Runs of encoded messages, each with whether it is the model's. They alternate, and the user's comes first."""
    runs: list[tuple[bool, list[bytes]]] = [(False, [])]
    for message, data in zip(messages, encoded, strict=True):
        if data:
            if (from_model := message.role == "assistant") != runs[-1][0]:
                runs.append((from_model, []))
            runs[-1][1].append(data)
    if not runs[0][1]:
        runs[0][1].append(opening)
    return runs


def alternating(messages: Sequence[Message]) -> Iterator[Message]:
    """The messages as strict chat templates want them: the user first, and after that only following the assistant."""
    last = None
    for message in messages:
        if is_blank(message):
            continue
        if last and last.role == message.role != "tool":
            text = "\n\n".join(filter(None, (last.text, message.text)))
            last = replace(message, text=text, attachments=last.attachments + message.attachments)
            continue
        if last:
            yield last
        if not last and message.role != "user":
            yield OPENING
        elif last and (last.role, message.role) == ("tool", "user"):
            yield _BRIDGE
        last = message
    if last:
        yield last
