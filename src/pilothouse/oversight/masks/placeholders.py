"""`Placeholders`: the model works with `[CARD_1]`, and never sees the number."""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import partial
from itertools import islice
from typing import Any, Literal

from msgspec import msgpack
from msgspec.structs import replace

from pilothouse.kernel.calls import Next
from pilothouse.kernel.record import parent_of
from pilothouse.kernel.values import decode
from pilothouse.models import Emit, Message, ModelCall, Reply
from pilothouse.oversight.masks.formats import KINDS, Kind
from pilothouse.oversight.masks.masker import Masker, StandIn

_PLACEHOLDER = re.compile(r"\[\w{1,48}\]")
_UNFINISHED = re.compile(r"\[\w{0,48}\Z")


class Placeholders:
    """Middleware that swaps values for placeholders in the messages that a model is sent, and back in its reply.

    So tools, reviewers, the journal and the customer all have the real values; add `MaskPII` to keep them from the
    customer too. `kinds` and `patterns` are as for `MaskPII`.
    """

    depth = 35  # inside every rule that reads a request or a reply
    only = "model"

    def __init__(self, *, kinds: Iterable[Kind] = KINDS, patterns: Mapping[str, str] | None = None) -> None:
        self._masker = Masker.of(kinds, patterns)
        self._key = f"placeholders {self._masker.key}"

    async def __call__(self, call: ModelCall, next: Next) -> Any:
        table = _Table()
        if parent_of(call.scope.path):  # a sub-agent's task may repeat the user's values without their context
            self._hidden(Message("user", str(decode(call.scope.record.accepted.input))), table)
        search = partial(self._values, table=table)
        messages = [self._hidden(it, table) if it.encoded(self._key, search) else it for it in call.request.messages]
        if not table.names:
            return await next(call)
        typed = call.request.output is not None
        live = call.emit and _RestoringEmit(table, call.emit, typed)
        reply: Reply = await next(call.replace(request=call.request.replace(messages=messages), emit=live))
        said = reply.message
        calls = tuple(replace(use, arguments=table.restore(use.arguments, in_json=True)) for use in said.calls)
        return replace(reply, message=replace(said, text=table.restore(said.text, in_json=typed), calls=calls))

    def hidden(self, text: str) -> str:
        """`text` without its values, for a provider whose answer needs none put back, such as an embedder's."""
        return self._masker.rewrite_json(text)

    def _hidden(self, message: Message, table: "_Table") -> Message:
        """A message is searched once, and rewritten once for each numbering of its values."""
        values = message.encoded(self._key, lambda it: self._values(it, table))
        if not values:
            return message
        earlier = len(table.names)
        names = "".join([table.name(kind, value) for kind, value in msgpack.decode(values)])

        def swapped(message: Message) -> bytes:
            return msgpack.encode(self._swap(message, table.name, list(islice(table.names, earlier))))

        return msgpack.decode(message.encoded(self._key + names, swapped), type=Message)

    def _values(self, message: Message, table: "_Table") -> bytes:
        found: dict[tuple[str, str], str] = {}
        whole = "\n".join([message.text, *(use.arguments for use in message.calls)])
        if not table.names and not self._masker.may_hold_any(whole):
            return b""
        self._swap(message, lambda kind, value: found.setdefault((kind, value), ""), table.names)
        return msgpack.encode(list(found)) if found else b""

    def _swap(self, message: Message, stand_in: StandIn, known: Collection[tuple[str, str]]) -> Message:
        """A value that is `known` counts anywhere, also where it would not be recognised, as in a tool's result."""
        rewrite = self._masker.rewrite_json
        text = rewrite(message.text, stand_in, known)
        calls = tuple(replace(use, arguments=rewrite(use.arguments, stand_in, known)) for use in message.calls)
        return replace(message, text=text, calls=calls)


class _Table:
    """Values are numbered as they first appear. That needs no key or storage, and says nothing about them."""

    def __init__(self) -> None:
        self.names: dict[tuple[str, str], str] = {}
        self._values: dict[str, str] = {}
        self._counts: dict[str, int] = defaultdict(int)

    def name(self, kind: str, value: str) -> str:
        if (name := self.names.get((kind, value))) is None:
            self._counts[stem := kind.upper()] += 1
            name = self.names[kind, value] = f"[{stem}_{self._counts[stem]}]"
            self._values[name] = value
        return name

    def restore(self, text: str, *, in_json: bool) -> str:
        def real(found: re.Match[str]) -> str:
            value = self._values.get(found[0], found[0])
            return json.dumps(value, ensure_ascii=False)[1:-1] if in_json else value

        return _PLACEHOLDER.sub(real, text)


class _RestoringEmit:
    """Reasoning keeps its placeholders, because it must go back to the provider as it came."""

    def __init__(self, table: _Table, emit: Emit, in_json: bool) -> None:
        self._table, self._emit, self._in_json = table, emit, in_json
        self._held = ""

    def __call__(self, kind: Literal["text", "reasoning", "reset"], piece: str) -> None:
        if kind == "text":
            text = self._held + piece
            end = unfinished.start() if (unfinished := _UNFINISHED.search(text)) else len(text)
            piece, self._held = self._table.restore(text[:end], in_json=self._in_json), text[end:]
        elif kind == "reset":
            self._held = ""
        if piece or kind == "reset":
            self._emit(kind, piece)
