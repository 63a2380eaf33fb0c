"""A conversation's messages as each of its runs saw them, without reading the whole of it again for every run."""

import math
from bisect import bisect_right, insort

from pilothouse.agents.thread import Thread
from pilothouse.feedback.datasets.journal import Journal, Stored
from pilothouse.kernel.facts import Accepted, Branched, Ranked, Rated, Reviewed
from pilothouse.kernel.record import Record
from pilothouse.kernel.run import RunErased
from pilothouse.models import Message

_UNSEEN = (Accepted, Rated, Ranked, Reviewed, Branched)


class History:
    """It grows at its end for as long as the runs took turns. After a late approval or a rollback, it is read anew."""

    def __init__(self, journal: Journal, first: Record) -> None:
        self._journal = journal
        self._thread = Thread()
        self._as_of = math.inf if first.forked and first.forked.history is not None else -math.inf
        self._waiting: list[Record] = []  # earlier runs that are not in the thread yet
        self._changes: list[float] = []  # the times of the events of those that are, whether it shows them yet or not
        self._erased = False

    def passed(self, record: Record) -> None:
        """Give it every run in turn, after any call of `at` for that run."""
        self._waiting.append(record)

    def at(self, run: Stored, until: float) -> list[Message]:
        if not self._erased:
            self._move_to(run, until)
        if self._erased:
            raise RunErased(f"The history of run {run.record.id} was erased.")
        return self._thread.messages

    def _move_to(self, run: Stored, until: float) -> None:
        times = [fact.at for record in self._waiting for fact in record.facts if type(fact) not in _UNSEEN]
        unchanged = bisect_right(self._changes, self._as_of) == bisect_right(self._changes, until)
        if unchanged and all(self._as_of <= at <= until for at in (until, *times)):
            earlier = self._waiting
        else:
            earlier, self._thread = self._journal.past(run, until), Thread()
        self._thread.add_earlier(earlier)
        self._erased = any(record.erased for record in earlier)
        for at in times:
            insort(self._changes, at)
        self._as_of, self._waiting = until, []
