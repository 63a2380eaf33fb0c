"""The addresses that knowledge searches have given in a conversation."""

import re

from pilothouse.kernel.facts import Fact, Finished
from pilothouse.kernel.record import Record
from pilothouse.kernel.scope import Scope
from pilothouse.kernel.values import decode

# Where `knowledge.citing` records a search's hits. A tool's result would not do: it may echo what the model typed.
_HITS = re.compile(r"(?:^|/)knowledge#\d+/sources#0$")


class _Links:
    """A view of a run's journal."""

    def __init__(self, record: Record) -> None:
        self._record = record
        self.urls: set[str] = set()

    def add(self, new: list[Fact]) -> None:
        for fact in new:
            if type(fact) is Finished and _HITS.search(fact.path) and not self._record.erased:
                self.urls.update(url for hit in decode(fact.value) if (url := hit.get("url")))


async def named_by_knowledge(scope: Scope, url: str) -> bool:
    """Only the exact address counts: with anything added, it could carry data out."""
    return any(url in run.view(_Links).urls for run in (scope.record, *await scope.earlier_runs()))
