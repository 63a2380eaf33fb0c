"""Credentials that Pilothouse was given, and their removal from anything it records or shows."""

import json
import threading
from collections.abc import Hashable

# Shorter values are placeholders such as "ollama" or "not-needed"; removing them would damage ordinary text.
SHORTEST = 12
RENEWALS = 8
"""How many of a renewed token's values are remembered. Older ones have lapsed, and each would slow `scrub` down."""

_known: tuple[str, ...] = ()  # in every spelling, the longest first
_values: dict[Hashable, list[str]] = {}  # by what they renew, the oldest first; those under None are kept for good
_lock = threading.Lock()


class Secret:
    """A credential. It prints as stars, and `scrub` removes its value from now on.

    For a short-lived token, `renews` is any key that is the same for all the tokens of one sign-in.
    """

    __slots__ = ("_value",)

    def __init__(self, value: str, *, renews: Hashable = None) -> None:
        self._value = value
        if len(value) >= SHORTEST and not value.isdigit():  # it could be part of an amount
            _remember(value, renews)

    def reveal(self) -> str:
        return self._value

    def __repr__(self) -> str:
        return "Secret('***')"


def _remember(value: str, renews: Hashable) -> None:
    global _known
    with _lock:
        if value in (values := _values.setdefault(renews, [])):
            return
        values.append(value)
        if renews is not None:
            del values[:-RENEWALS]
        plain = {one for kept in _values.values() for one in kept}
        spellings = plain | {json.dumps(one, ensure_ascii=False)[1:-1] for one in plain}
        _known = tuple(sorted(spellings, key=len, reverse=True))


def scrub(text: str) -> str:
    """`text`, plain or JSON, without the value of any `Secret`."""
    for value in _known:
        text = text.replace(value, "[secret]")
    return text
