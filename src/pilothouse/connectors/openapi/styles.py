"""Values in a path, a query, a header or a form, in each of OpenAPI's styles."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from typing import Any
from urllib.parse import quote, unquote

import msgspec

from pilothouse.errors import ToolError

SEPARATORS = {"form": ",", "spaceDelimited": "%20", "pipeDelimited": "%7C", "deepObject": ","}
ALLOWED = {
    "path": ("simple", "label", "matrix"),
    "query": tuple(SEPARATORS),
    "header": ("simple",),
    "cookie": ("form",),
}
# What allowReserved lets through. The rest, & # + and =, would end the value or change it.
RESERVED = ":/?@!$'()*,;"

escape: Callable[[str], str] = partial(quote, safe="")


@dataclass(frozen=True)
class Style:
    name: str = "form"
    explode: bool = True
    reserved: bool = False
    as_json: bool = False  # the whole value is one JSON text

    def pairs(self, name: str, value: Any) -> list[tuple[str, str]]:
        """For a query, a cookie or a form: names and values, percent-encoded."""
        encode = partial(quote, safe=RESERVED) if self.reserved else escape
        value = as_json(value) if self.as_json else value
        if self.name == "deepObject":
            return [(escape(key), encode(text)) for key, text in _deep(name, value)]
        if not self.explode or not isinstance(value, list | dict):
            return [(escape(name), SEPARATORS[self.name].join(map(encode, _texts(value))))]
        items = value.items() if isinstance(value, dict) else ((name, item) for item in value)
        return [
            (escape(key), encode(text))
            for key, item in items
            for text in (_texts(item) if isinstance(item, list) else [scalar(item)])
            if item is not None
        ]

    def own_pairs(self, name: str, value: Any, declared: Iterable[str]) -> list[tuple[str, str]]:
        """`pairs`, unless an exploded object would set another of the `declared` names."""
        pairs = self.pairs(name, value)
        if clash := {unquote(key) for key, _ in pairs}.intersection(declared) - {name}:
            raise ToolError(f"{name} cannot hold {min(clash)}, which is a parameter of its own.")
        return pairs

    def text(self, name: str, value: Any, encode: Callable[[str], str] = escape) -> str:
        """For a path or a header."""
        value = as_json(value) if self.as_json else value
        lead = {"simple": "", "label": ".", "matrix": ";"}[self.name]
        label = f"{encode(name)}=" if self.name == "matrix" else ""
        if self.explode and isinstance(value, dict):
            parts = [f"{encode(key)}={encode(scalar(item))}" for key, item in value.items()]
        elif self.explode:
            parts = [label + encode(text) for text in _texts(value)]
        else:
            parts = [label + ",".join(map(encode, _texts(value)))]
        return lead + (lead or ",").join(parts)


def scalar(value: Any) -> str:
    if isinstance(value, float):  # never 5.0 for an integer, nor 1e-07
        return f"{Decimal(repr(value)).normalize():f}"
    return value if isinstance(value, str) else "" if value is None else as_json(value)


def as_json(value: Any) -> str:
    return msgspec.json.encode(value).decode()


def _texts(value: Any) -> list[str]:
    if isinstance(value, dict):
        return [scalar(part) for pair in value.items() for part in pair]
    return [scalar(item) for item in value] if isinstance(value, list) else [scalar(value)]


def _deep(name: str, value: Any) -> Iterator[tuple[str, str]]:
    """The specification stops at one level. Deeper ones follow the common practice: a[b][0][c]."""
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _deep(f"{name}[{key}]", item)
    elif value is not None:
        yield name, scalar(value)
