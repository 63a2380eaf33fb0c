"""Checking one run: its chain, and then everything that the other tables say of it."""

from collections.abc import Iterator
from functools import lru_cache, partial

from sqlalchemy import Connection
from sqlalchemy.exc import OperationalError

from pilothouse.kernel.facts import Started
from pilothouse.kernel.forks import copied
from pilothouse.kernel.record import Record
from pilothouse.kernel.values import decode, digest
from pilothouse.models.transcript import Edits
from pilothouse.oversight.audit.reports import Finding
from pilothouse.storage import trail
from pilothouse.storage.chain import Break
from pilothouse.storage.rows import ENDED, Entry, Summary
from pilothouse.storage.store import Store
from pilothouse.storage.trail import IndexedWait


class RunChecker:
    """Checks runs inside one transaction, which must show them all as of one moment."""

    def __init__(self, store: Store, db: Connection) -> None:
        self._store = store
        self._db = db
        self._text_problem = lru_cache(maxsize=1024)(partial(_text_problem, db))

    def check(self, run: Summary) -> tuple[list[Entry], list[Finding]]:
        """The run's events, and what is wrong with it."""
        try:
            entries, head, status = self._store.queries.chained(self._db, run.no)
            broken = self._store.chain.find_break(run.id, entries, head, status)
        except (TypeError, OperationalError):  # SQLite lets a column hold any type, and any bytes as text
            if self._db.dialect.name != "sqlite":
                raise
            return [], [Finding("its row or an event holds a value that cannot be read", run.id)]
        found = [broken] if broken else self._contradictions(run, Record(run.id, entries))
        return entries, [Finding(problem, run.id, event) for event, problem in found]

    def _contradictions(self, run: Summary, record: Record) -> Iterator[Break]:
        yield from _in_row(run, record)
        yield from _in_waits(run, record, trail.waits_of(self._db, run.no))
        for fact in () if record.erased else record.facts:
            if type(fact) is Started and fact.kind == "model" and isinstance(edits := decode(fact.input, Edits), Edits):
                for name in filter(None, (edits.instructions, edits.tools, edits.output)):
                    if problem := self._text_problem(name):
                        yield Break(fact.seq, f"the shared text {name} of event {fact.seq} {problem}")


def _text_problem(db: Connection, name: str) -> str:
    text = trail.shared_text(db, name)
    return "is missing" if text is None else "" if digest(text, len(name) // 2) == name else "was changed"


def _in_row(run: Summary, record: Record) -> Iterator[Break]:
    first, last = record.accepted, record.facts[-1]
    for what, stored, true, event in (
        ("agent", run.runnable, first.runnable, first),
        ("user", run.user, first.user, first),
        ("conversation", run.conversation, first.conversation, first),
        ("start", run.created, first.at, first),
        ("latest time", run.updated, last.at, last),
        ("length", run.seq, last.seq, last),
    ):
        if stored != true:
            yield Break(event.seq, f"its row gives the {what} as {stored!r}, but event {event.seq} as {true!r}")


def _in_waits(run: Summary, record: Record, rows: list[IndexedWait]) -> Iterator[Break]:
    by_id = {row.id: row for row in rows}
    inherited = {fact.seq for fact in copied(record)}  # decided in a fork's source, which has their rows
    for path, opened in record.opened.items():
        if opened.seq in inherited:
            continue
        row, wait = by_id.pop(record.wait_id(path), None), f"the row of the wait that event {opened.seq} opened"
        if row is None:
            yield Break(opened.seq, f"{wait} is missing")
        elif (row.seq, row.kind, row.due) != (opened.seq, opened.kind, opened.due):
            yield Break(opened.seq, f"{wait} was changed")
        elif row.open and (path in record.decided or run.status in ENDED):
            yield Break(opened.seq, f"{wait} was opened again")
        elif not row.open and path in record.open and run.status == "waiting":
            yield Break(opened.seq, f"{wait} was closed without a decision")
    for row in by_id.values():
        yield Break(row.seq, f"no event opened its wait {row.id}")
