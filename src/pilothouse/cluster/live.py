"""Live text on its way from the worker that executes a run to a listener on any replica."""

import time
from collections import deque
from collections.abc import Callable, Iterable

from pilothouse.cluster.notices import Said
from pilothouse.kernel import facts
from pilothouse.kernel.execution import Execution
from pilothouse.kernel.facts import Claimed, Fact, Finished, Started
from pilothouse.kernel.values import clean
from pilothouse.kernel.watching import Watcher
from pilothouse.storage.rows import Entry

WATCHED_SECONDS = 5.0


class Audience:
    """The runs that someone, somewhere, has lately said that they stream. Only their text is sent."""

    def __init__(self) -> None:
        self._until: dict[int, float] = {}

    def __contains__(self, no: int) -> bool:
        return no in self._until

    def add(self, runs: Iterable[int]) -> None:
        self._until.update(dict.fromkeys(runs, time.monotonic() + WATCHED_SECONDS))

    def thin(self) -> None:
        now = time.monotonic()
        self._until = {no: until for no, until in self._until.items() if until > now}


class Microphone(Watcher):
    """Stands in an execution for all its distant listeners. They read its events from the database."""

    def __init__(self, execution: Execution, post: Callable[[Said], None]) -> None:
        super().__init__()
        self._execution = execution
        self._post = post

    def put(self, fact: Fact) -> None:
        pass

    def say(self, kind: str, text: str, path: str) -> None:
        execution = self._execution
        self._post(Said(execution.no, len(execution.record.facts), execution.worker.id, kind, clean(text), path))


class Speaker:
    """Gives one listener a run's events and its text, in the order that the worker had them."""

    def __init__(self, watcher: Watcher) -> None:
        self.watcher = watcher
        self.known = 0
        """How far the run may be read. All text from before that event has arrived."""
        self._early: deque[Said] = deque()
        self._worker = ""
        self._speaking: set[str] = set()  # the scopes whose text is unfinished
        self._interrupted: float | None = None  # when; nothing is said until a step that began later

    @property
    def seen(self) -> int:
        return len(self.watcher.record.facts)

    def moved(self, seq: int) -> None:
        if seq > self.known:
            self.known = seq
            self.watcher.wake()

    def hear(self, said: Said) -> None:
        self._early.append(said)
        self._speak()

    def read(self, entries: Iterable[Entry]) -> None:
        for fact in map(facts.from_entry, entries):
            if isinstance(fact, Claimed):
                self._take_back()
                self._worker = fact.worker
            elif isinstance(fact, Started) and fact.at > (self._interrupted or 0):
                self._interrupted = None
            elif isinstance(fact, Finished):
                self._speaking = {path for path in self._speaking if not fact.path.startswith(path)}
            self.watcher.put(fact)
            self._speak()

    def _speak(self) -> None:
        while self._early and self._early[0].seq <= self.seen:
            said = self._early.popleft()
            if said.worker == self._worker and not self._interrupted:  # a worker that lost the run is not heard
                self._speaking.add(said.path)
                self.watcher.say(said.kind, said.text, said.path)

    def interrupt(self) -> None:
        """Some text may be lost. Take back what was begun, rather than leave a hole in it."""
        self._interrupted = time.time()
        self._take_back()

    def _take_back(self) -> None:
        for path in self._speaking:
            self.watcher.say("reset", "", path)
        self._speaking = set()
