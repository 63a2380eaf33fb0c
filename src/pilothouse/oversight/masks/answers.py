"""`MaskPII`: what a model says is masked before anyone hears it."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from msgspec.structs import replace

from pilothouse.kernel.calls import Next
from pilothouse.kernel.values import encode
from pilothouse.models import Message, ModelCall, Native, Reply, ToolUse
from pilothouse.oversight.masks.formats import KINDS, Kind
from pilothouse.oversight.masks.masker import Masker
from pilothouse.oversight.masks.stream import MaskedEmit
from pilothouse.oversight.masks.thinking import with_own_thinking

ASK_USER = "ask_user"
_SIGNATURE = re.compile(r'"[\w+/=-]{200,}+"', re.ASCII)


class MaskPII:
    """Middleware that masks the answer, its stream, the reasoning and the questions of `ask_user`.

    `kinds` chooses among "id", "card", "phone", "email" and "key". `patterns` adds regular expressions by name:
    with `{"staff": "E[0-9]{6}"}`, a match becomes `[STAFF]`. Tools get their arguments unmasked.
    """

    depth = -10  # outside the user's middleware, so that what they write is masked too
    only = "model"

    def __init__(self, *, kinds: Iterable[Kind] = KINDS, patterns: Mapping[str, str] | None = None) -> None:
        self._masker = Masker.of(kinds, patterns)

    async def __call__(self, call: ModelCall, next: Next) -> Any:
        typed = call.request.output is not None
        live = call.emit and MaskedEmit(self._masker, call.emit, hold_text=typed)
        reply: Reply = await next(with_own_thinking(call.replace(emit=live) if live else call))
        message = self.masked(reply.message, typed)
        if live:
            live.finish(message.reasoning)
        return replace(reply, message=message)

    def masked(self, message: Message, typed: bool) -> Message:
        """`message` as listeners may hear it. If it is `typed`, its text is JSON, and stays so."""
        masker, text = self._masker, message.text
        return replace(
            message,
            text=text and (masker.rewrite_json(text, typed=True) if typed else masker.rewrite(text)),
            reasoning=message.reasoning and masker.rewrite(message.reasoning),
            calls=tuple(map(self._masked_question, message.calls)),
            native=None if message.native and self._holds_a_value(message.native) else message.native,
        )

    def _masked_question(self, use: ToolUse) -> ToolUse:
        return replace(use, arguments=self._masker.rewrite_json(use.arguments)) if use.name == ASK_USER else use

    def _holds_a_value(self, native: Native) -> bool:
        """A provider's own blocks may hold readable text, such as a quotation, and cannot be edited."""
        readable = _SIGNATURE.sub('""', bytes(encode(native.data)).decode())
        return bool(self._masker.find(readable))
