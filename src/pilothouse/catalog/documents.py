"""A configuration as plain data: its sections, what can be wrong with one, and how two differ."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from pilothouse.errors import Conflict, UsageError
from pilothouse.secrets import scrub

FILE = "pilothouse.yaml"
SECTIONS = ("project", "models", "embedders", "toolsets", "knowledge", "agents", "scenes", "assistants")

Document = dict[str, Any]
Where = tuple[str | int, ...]


@dataclass(frozen=True)
class Problem:
    where: str  # such as agents.support.tools[2]
    message: str
    file: str = ""
    line: int | None = None

    def __str__(self) -> str:
        place = f"{self.file or 'line'}{':' if self.file else ' '}{self.line}" if self.line else self.file
        return ": ".join(filter(None, [place, self.where, self.message]))


class InvalidConfig(UsageError):
    """The configuration has `problems`, and nothing was changed."""

    def __init__(self, problems: Sequence[Problem]) -> None:
        more = [f"And {len(problems) - 20} more."] * (len(problems) > 20)
        super().__init__("\n".join([*map(str, problems[:20]), *more]))
        self.problems = list(problems)


@dataclass(frozen=True)
class Draft:
    """A document, and the file and line of each value if it was read from text."""

    document: Document
    places: Mapping[Where, tuple[str, int]] = field(default_factory=dict)

    def problem(self, where: Where, message: str) -> Problem:
        found = (self.places.get(where[:length]) for length in range(len(where), -1, -1))
        return Problem(dotted(where), scrub(message), *next(filter(None, found), ("", None)))


def dotted(where: Where) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step:.100}" for step in where).removeprefix(".")


@dataclass(frozen=True)
class Change:
    """One item as it was and as it is. None means absent."""

    section: str
    name: str
    before: Any
    after: Any

    @property
    def action(self) -> str:
        return "added" if self.before is None else "removed" if self.after is None else "changed"


def items_of(document: Document) -> Iterator[tuple[str, str, Any]]:
    for section, items in document.items():
        for name, item in items.items() if isinstance(items, dict) else ():
            yield section, name, item


def changes(before: Document, after: Document) -> list[Change]:
    old, new = ({(section, name): item for section, name, item in items_of(it)} for it in (before, after))
    return [Change(*key, old.get(key), new.get(key)) for key in old | new if not _same(old.get(key), new.get(key))]


def _same(one: Any, other: Any) -> bool:
    """Order counts within an item: a graph starts at its first node."""
    return json.dumps(one) == json.dumps(other)


def with_item(document: Document, section: str, name: str, item: Any) -> Document:
    items = {key: it for key, it in {**document.get(section, {}), name: item}.items() if it is not None}
    return {key: it for key, it in {**document, section: items}.items() if it}


def merged(current: Document, file_before: Document, file_now: Document) -> Document:
    """`current`, with what has changed in the file. An item that was also changed elsewhere is a `Conflict`."""
    elsewhere = {(it.section, it.name): it.after for it in changes(file_before, current)}
    if not elsewhere:
        return file_now
    clashes = []
    for change in changes(file_before, file_now):
        if not _same(elsewhere.get((change.section, change.name), change.after), change.after):
            clashes.append(f"{change.section}.{change.name}")
        current = with_item(current, change.section, change.name, change.after)
    if clashes:
        raise Conflict(
            f"Changed both in the file and through the console or the API: {', '.join(clashes)}. Nothing was changed. "
            "Compare them with `pilothouse config diff`. Then copy the stored ones from `pilothouse config export`, "
            "or keep the file alone with `pilothouse config apply --force`."
        )
    return current
