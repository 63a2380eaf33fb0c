"""One row of training data, before it has a format."""

from hashlib import blake2b

import msgspec
from msgspec import Struct

from pilothouse.models import Message, Request


class Unusable(Exception):
    """An example must be left out. The message says what kind of example it is, for the export's summary."""


class Example(Struct, frozen=True):
    prompt: Request
    reply: Message
    rejected: Message | None = None  # in a pair
    desirable: bool = True  # in an unpaired label
    learnt: set[int] = set()  # the places of the prompt's messages that are targets too
    foreign: bool = False  # the reply is not the model's own, so it may name what the model was not shown
    about: tuple[str | float | tuple[str, ...] | None, ...] = ()  # further cells of a table's row

    def identity(self) -> bytes:
        """Equal for examples that teach the same, whatever ids their calls have."""
        rest = (self.rejected and gist(self.rejected), self.desirable, sorted(self.learnt))
        return blake2b(
            identity_of(self.prompt) + gist(self.reply) + msgspec.msgpack.encode(rest), digest_size=16
        ).digest()


def identity_of(request: Request) -> bytes:
    tools = request.tools.encoded("gist", lambda it: _digest(it.specs))
    return _digest((request.instructions, tools, b"".join(map(gist, request.messages))))


def gist(message: Message) -> bytes:
    return message.encoded("gist", _gist)


def _gist(message: Message) -> bytes:
    calls = [(use.name, use.arguments) for use in message.calls]
    return _digest((message.role, message.text, calls, message.attachments))


def _digest(value: object) -> bytes:
    return blake2b(msgspec.json.encode(value), digest_size=16).digest()
