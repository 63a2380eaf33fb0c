"""Numbered sources. Every kind of search takes its numbers here, so that "[1]" means one thing in a conversation."""

import re
from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import Any, Literal

from pilothouse.kernel.calls import Frame
from pilothouse.kernel.facts import Fact, Finished
from pilothouse.kernel.record import Record, parent_of, path_of
from pilothouse.kernel.rehearsal import Rehearsal
from pilothouse.kernel.scope import Scope
from pilothouse.kernel.values import decode, encode

Source = dict[str, Any]
"""A `knowledge.Hit` as JSON."""

_NOTE = "sources"
_SEARCH = re.compile(r"(?:^|/)(knowledge|web search)#\d+$")
_IDENTITY = ("url", "title", "heading", "page", "sheet", "row", "text")


def is_search(path: str) -> bool:
    return bool(_SEARCH.search(path))


def noted_at(search: str) -> str:
    return path_of(search, _NOTE, 0)


class Sources:
    """A view of a run's journal: everything that its searches found."""

    def __init__(self, record: Record) -> None:
        self._record = record
        self.by_number: dict[int, Source] = {}
        self.knowledge_urls: set[str] = set()

    def add(self, new: list[Fact]) -> None:
        for fact in new if not self._record.erased else ():
            parent = parent_of(fact.path)
            if type(fact) is Finished and fact.path == noted_at(parent) and (search := _SEARCH.search(parent)):
                for source in decode(fact.value):
                    self.by_number.setdefault(source["n"], source)
                    if search[1] == "knowledge" and source.get("url"):
                        self.knowledge_urls.add(source["url"])


def known_sources(records: Sequence[Record]) -> dict[int, Source]:
    """By number, each as it was first found."""
    return {n: it for record in reversed(records) for n, it in record.view(Sources).by_number.items()}


async def numbered(
    scope: Scope, kind: Literal["knowledge", "web search"], search: Callable[[Scope], Awaitable[Iterable[Any]]]
) -> list[Source]:
    """Search as a part of the run, once: a resumed or replayed run gets the same sources, whatever is there by then."""
    with scope:
        frame = Frame(scope, kind)  # unlike a scope, it may ask for other steps after its settings change
        found, earlier = list[Source](), list[Record]()
        if noted_at(frame.path) not in scope.record.finished and not isinstance(scope.execution, Rehearsal):
            frame.quiet = True
            found, earlier = decode(encode(await search(frame))), await scope.earlier_runs()
        sources: list[Source] = frame.remember(_NOTE, lambda: _with_numbers(found, [*earlier, scope.record]))
    return sources


def _with_numbers(found: Iterable[Source], records: Sequence[Record]) -> list[Source]:
    """Numbers run on through a conversation, and a passage that is found again keeps its own."""
    known = known_sources(records)
    numbers, last = {_identity(it): n for n, it in known.items()}, max(known, default=0)
    given = []
    for source in found:
        n = numbers.setdefault(_identity(source), last + 1)
        last = max(last, n)
        given.append(source | {"n": n})
    return given


def _identity(source: Source) -> tuple[Any, ...]:
    return tuple(source.get(name) or None for name in _IDENTITY)
