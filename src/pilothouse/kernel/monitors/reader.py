"""From one run's journal entries to `Activity`. Unlike a `Record`, it forgets what has ended."""

from collections.abc import Callable
from typing import Any, NamedTuple

import msgspec
from msgspec import Raw

from pilothouse.errors import StorageError
from pilothouse.kernel import facts
from pilothouse.kernel.facts import (
    Accepted,
    Claimed,
    Decided,
    Degraded,
    Failure,
    Finished,
    Forked,
    Opened,
    Rated,
    Released,
    Returned,
    Started,
)
from pilothouse.kernel.monitors.activity import Activity, ActivityType
from pilothouse.kernel.record import Record, parent_of
from pilothouse.kernel.spend import UNMETERED
from pilothouse.kernel.usage import Usage
from pilothouse.kernel.values import ABSENT
from pilothouse.storage.rows import ENDED, Entry


class _Result(msgspec.Struct, gc=False):
    """As much of a model's reply or a tool's result as a monitor needs."""

    status: str = "ok"
    usage: Usage | None = None


class _Outcome(NamedTuple):
    value: Raw
    status: str


_read_result = msgspec.json.Decoder(_Result).decode


class Reader:
    """Give it a run's entries in order."""

    def __init__(self, run_id: str, agent: str, user: str | None, conversation: str | None, created: float) -> None:
        self.run_id = run_id
        self.seq = 0
        self.unreadable = 0
        self._given = 1  # how many events the run was stored with
        self._who = (agent, user, conversation)
        self._began = {"": created}  # the time of the first event in each scope
        self._running: dict[str, Started] = {}
        self._open: dict[str, Opened] = {}
        self._calls: dict[str, tuple[Started, dict[str, _Outcome]]] = {}  # the first step, and each step's outcome

    def read(self, entry: Entry) -> Activity | None:
        """None for an entry that monitors are not told of, or that is damaged."""
        self.seq = entry.seq
        if (tell := _TELLERS.get(entry.kind)) is None or 1 < entry.seq <= self._given:
            return None
        try:
            return tell(self, facts.from_entry(entry))
        except (StorageError, msgspec.DecodeError):
            self.unreadable += 1
            return None

    def _told(self, type: ActivityType, fact: facts.Fact, **fields: Any) -> Activity:
        return Activity(type, fact.at, self.run_id, fact.seq, *self._who, fact.path, **fields)

    def _enter(self, path: str, at: float) -> None:
        while (path := parent_of(path)) not in self._began:
            self._began[path] = at

    def _accepted(self, fact: Accepted) -> Activity:
        return self._told("run_started", fact, raw=fact.input)

    def _claimed(self, fact: Claimed) -> Activity | None:
        return self._told("run_resumed", fact) if fact.seq > self._given + 1 else None

    def _forked(self, fact: Forked) -> None:
        self._given = fact.seq + fact.copied

    def _released(self, fact: Released) -> Activity:
        type: ActivityType = "run_ended" if fact.status in ENDED else "run_parked"
        seconds = fact.at - self._began[""]
        return self._told(type, fact, status=fact.status, seconds=seconds, detail=fact.reason, raw=fact.output)

    def _started(self, fact: Started) -> Activity:
        self._running[fact.path] = fact
        self._enter(fact.path, fact.at)
        if fact.kind != "step":
            self._calls.setdefault(parent_of(fact.path), (fact, {}))
        given = ABSENT if fact.kind == "model" else fact.input
        return self._told("step_started", fact, kind=fact.kind, name=fact.name, attempt=fact.attempt, raw=given)

    def _finished(self, fact: Finished) -> Activity | None:
        """Only the first outcome of a step's latest start counts."""
        started = self._running.get(fact.path)
        if started is None or started.attempt != fact.attempt:
            self._enter(fact.path, fact.at)
            return None
        del self._running[fact.path]
        plain = started.kind == "step"
        result = _read_result(fact.value) if fact.value and not plain else _Result()
        if not plain and (call := self._calls.get(parent_of(fact.path))):
            call[1][fact.path] = _Outcome(fact.value, result.status)
        return self._told(
            "step_ended",
            fact,
            kind=started.kind,
            name=started.name,
            seconds=fact.at - started.at,
            usage=None if started.kind in UNMETERED else result.usage,
            attempt=fact.attempt,
            by=fact.by,
            raw=fact.value if plain else ABSENT,  # a call's result is told as its middleware left it
            **_verdict(fact.error, result.status),
        )

    def _returned(self, fact: Returned) -> Activity | None:
        first, outcomes = self._calls.pop(fact.path, (None, {}))
        if (asked := fact if fact.kind else first) is None:
            return None
        if fact.value:
            value, status = fact.value, _read_result(fact.value).status
        else:
            value, status = outcomes.get(f"{fact.path}/{fact.step}", (ABSENT, "ok"))
        return self._told(
            "call_ended",
            fact,
            kind=asked.kind,
            name=asked.name[:200],
            seconds=fact.at - self._began.pop(fact.path, fact.at),
            raw=ABSENT if fact.error else value,
            **_verdict(fact.error, status),
        )

    def _opened(self, fact: Opened) -> Activity:
        self._open[fact.path] = fact
        self._enter(fact.path, fact.at)
        return self._told("wait_opened", fact, **self._about(fact), due=fact.due, detail=fact.reason, raw=fact.input)

    def _decided(self, fact: Decided) -> Activity | None:
        if (opened := self._open.pop(fact.path, None)) is None:
            return None
        said = {"status": fact.decision, "by": fact.by, "detail": fact.reason, "raw": fact.value}
        return self._told("wait_decided", fact, seconds=fact.at - opened.at, **self._about(opened), **said)

    def _about(self, wait: Opened) -> dict[str, str]:
        return {"kind": wait.kind, "name": wait.name, "wait_id": Record(self.run_id).wait_id(wait.path)}

    def _degraded(self, fact: Degraded) -> Activity:
        return self._told("degraded", fact, detail=fact.reason)

    def _rated(self, fact: Rated) -> Activity:
        return self._told("rated", fact, score=fact.score, by=fact.by, detail=fact.comment)


def _verdict(error: Failure | None, status: str) -> dict[str, str]:
    if error is None:
        return {"status": status}
    return {"status": "refused" if error.refused else "error", "error": error.type, "detail": error.message}


_TELLERS: dict[str, Callable[[Reader, Any], Activity | None]] = {
    "accepted": Reader._accepted,
    "forked": Reader._forked,
    "claimed": Reader._claimed,
    "released": Reader._released,
    "started": Reader._started,
    "finished": Reader._finished,
    "returned": Reader._returned,
    "opened": Reader._opened,
    "decided": Reader._decided,
    "degraded": Reader._degraded,
    "rated": Reader._rated,
}
