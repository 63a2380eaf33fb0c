"""Whether a value has what was expected of it."""

from decimal import Decimal, InvalidOperation
from typing import Any

from pilothouse.kernel.values import encode


def shown(value: Any) -> str:
    text = bytes(encode(value)).decode()
    return text if len(text) <= 300 else f"{text[:300]}…"


def mismatch(expected: Any, found: Any, path: str = "") -> str:
    """The first difference, or "". An object may have more keys; a list has the same items in the same order."""
    if isinstance(expected, dict) and isinstance(found, dict):
        inner = (
            mismatch(value, found[key], f"{path}.{key}") if key in found else f"{path}.{key} is missing"
            for key, value in expected.items()
        )
    elif isinstance(expected, list) and isinstance(found, list) and len(expected) == len(found):
        inner = (mismatch(value, found[place], f"{path}[{place}]") for place, value in enumerate(expected))
    else:
        return "" if _same(expected, found) else f"{path or 'it'} is {shown(found)}, not {shown(expected)}"
    return next(filter(None, inner), "").removeprefix(".")


def _same(expected: Any, found: Any) -> bool:
    """A model may write an amount as 12.5 or "12.50". Two texts must be equal, and true is not 1."""
    kinds = {type(expected), type(found)}
    if kinds <= {int, float, str} and kinds != {str}:
        try:
            return Decimal(str(expected)) == Decimal(str(found))
        except InvalidOperation:
            return False
    return len(kinds) == 1 and bool(expected == found)
