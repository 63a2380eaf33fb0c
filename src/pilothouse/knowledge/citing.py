"""Numbered sources: recorded when a run searches, and read from the journal to tell what an answer cited."""

import re
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from msgspec import structs

from pilothouse.kernel.calls import Frame
from pilothouse.kernel.facts import Fact, Finished
from pilothouse.kernel.record import Record, path_of
from pilothouse.kernel.scope import Scope
from pilothouse.kernel.values import decode
from pilothouse.knowledge.documents import Hit
from pilothouse.search.text import normalised

if TYPE_CHECKING:
    from pilothouse.kernel.runtime import Runtime

_RECORDED = re.compile(r"(?:^|/)knowledge#\d+/sources#0$")
_MARK = re.compile(r"[\[【]\^?([\d\s,、;–-]{1,60})[\]】]")
_NUMBERS = re.compile(r"(\d{1,6})(?:\s*[–-]\s*(\d{1,6}))?")


class Sources:
    """A view of a run's journal: every passage that its searches found, by number."""

    def __init__(self, record: Record) -> None:
        self._record = record
        self.by_number: dict[int, Hit] = {}

    def add(self, new: list[Fact]) -> None:
        for fact in new if not self._record.erased else ():
            if type(fact) is Finished and _RECORDED.search(fact.path):
                self.by_number.update((hit.n, hit) for hit in decode(fact.value, list[Hit]))


async def recorded(scope: Scope, search: Callable[[Scope], Awaitable[list[Hit]]]) -> list[Hit]:
    """Search as a part of the run, once: a resumed run gets the same hits, whatever the base holds by then."""
    with scope:
        frame = Frame(scope, "knowledge")  # unlike a scope, it may ask for other steps after its settings change
        hits, earlier = list[Hit](), list[Record]()
        if path_of(frame.path, "sources", 0) not in scope.record.finished:
            frame.quiet = True
            hits, earlier = await search(frame), await scope.earlier_runs()
        if untrusted := next((hit for hit in hits if hit.untrusted), None):
            scope.taint(untrusted.url or untrusted.document_id)
        numbered: list[Hit] = frame.remember("sources", lambda: _numbered(hits, [*earlier, scope.record]), list[Hit])
        return numbered


def _numbered(hits: Iterable[Hit], records: Iterable[Record]) -> list[Hit]:
    """Numbers run on through a conversation, and a passage that is found again keeps its own."""
    known = _known(records)
    numbers, last = {_identity(hit): n for n, hit in known.items()}, max(known, default=0)
    numbered = []
    for hit in hits:
        n = numbers.setdefault(_identity(hit), last + 1)
        last = max(last, n)
        numbered.append(structs.replace(hit, n=n))
    return numbered


def _identity(hit: Hit) -> tuple[str, str, str]:
    return hit.document_id, hit.place, hit.text


def _known(records: Iterable[Record]) -> dict[int, Hit]:
    return {n: hit for record in records for n, hit in record.view(Sources).by_number.items()}


def citations(record: Record, earlier: Sequence[Record] = ()) -> list[Hit]:
    """The sources that a finished run's answer marks, as in "[2]", in the order of their first marks.

    A number that no search gave is left out. `earlier` are the conversation's earlier runs, whose sources count too.
    """
    if record.erased or record.released is None or record.released.status != "done":
        return []
    known = _known([*earlier, record])
    marked = (n for text in _texts(decode(record.released.output)) for n in _marked(text, max(known, default=0)))
    return [known[n] for n in dict.fromkeys(marked) if n in known]


async def cited(runtime: "Runtime", run_id: str) -> list[Hit]:
    """`citations`, for a stored run with its conversation."""
    worker = await runtime.worker()
    row = await worker.find(run_id)
    record = await worker.record(row.no, row.id)
    return citations(record, await worker.past.of(record, row.no))


def _texts(output: object) -> Iterator[str]:
    if isinstance(output, str):
        yield output
    elif isinstance(output, dict | list):
        for inner in output.values() if isinstance(output, dict) else output:
            yield from _texts(inner)


def _marked(text: str, highest: int) -> Iterator[int]:
    for mark in _MARK.findall(normalised(text)):
        for first, last in _NUMBERS.findall(mark):
            if int(last or first) <= highest:
                yield from range(int(first), int(last or first) + 1)
