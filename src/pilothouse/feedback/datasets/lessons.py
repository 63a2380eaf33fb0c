"""What one conversation has to teach: its examples of each kind."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial

from msgspec.structs import replace

from pilothouse.agents.inspection import requests_of
from pilothouse.feedback.datasets.choice import Choice, Kind
from pilothouse.feedback.datasets.example import Example, gist, identity_of
from pilothouse.feedback.datasets.history import History
from pilothouse.feedback.datasets.journal import Journal, Stored
from pilothouse.feedback.datasets.turns import Turn, turns_of
from pilothouse.feedback.labels import ANSWER, Sheet
from pilothouse.feedback.ratings import family_of, origin_of
from pilothouse.feedback.selection import matches
from pilothouse.kernel.facts import Branched
from pilothouse.kernel.record import Record
from pilothouse.kernel.run import RunErased
from pilothouse.kernel.values import decode
from pilothouse.models import Message, Request
from pilothouse.oversight.masks import mask

QA_COLUMNS = ("question", "answer", "agent", "scene", "score", "tags", "run_id")


@dataclass
class _Judged:
    """A run, with its labels applied. Its requests are rebuilt only if they are needed."""

    record: Record
    read_requests: Callable[[], dict[str, Request]]

    @cached_property
    def sheet(self) -> Sheet:
        return Sheet(self.record.facts)

    @cached_property
    def turns(self) -> list[Turn]:
        return turns_of(self.record, self.sheet)

    @cached_property
    def requests(self) -> dict[str, Request]:
        return self.read_requests()

    @property
    def stands(self) -> bool:
        """Whether it is done, and was not rolled back or replaced."""
        return bool(self.record.released and self.record.released.status == "done" and not self.record.undone)

    @property
    def spoils(self) -> bool:
        """Whether it may have put a reply that must not be learnt in its conversation, with or without a model."""
        verdict = self.sheet.verdict()
        return _copies(self.record) or bool(verdict and verdict.bad) or any(turn.unfit for turn in self.turns)

    def by_prompt(self) -> dict[bytes, Turn]:
        return {identity_of(self.requests[it.step]): it for it in self.turns if it.step in self.requests}


class Lessons:
    """Reads one conversation, which begins with the run `first`. `left_out` counts what it cannot use."""

    def __init__(self, journal: Journal, choice: Choice, first: Record, left_out: Counter[str]) -> None:
        self._journal, self._choice, self._left_out = journal, choice, left_out
        self._history = History(journal, first)
        self._growing: dict[str, Example] = {}  # for each thread, the example that its next reply may extend
        # ShareGPT has every reply in a row learnt, so its rows must end before the first that is unfit.
        self._learns_all = (choice.format, choice.kind) == ("sharegpt", "supervised")
        self._spoiled_until = math.inf if first.forked and first.forked.history is not None else 0.0

    def of(self, runs: Iterable[Stored]) -> Iterator[Example]:
        for stored in runs:
            record = stored.record
            run = _Judged(record, partial(requests_of, record, partial(self._history.at, stored), self._journal.text))
            try:
                yield from _KINDS[self._choice.kind](self, run) if self._wanted(run) else ()
            except RunErased:
                self._left_out["runs whose user or history was erased"] += 1
            if self._learns_all and not record.erased and run.spoils:
                self._spoiled_until = max(self._spoiled_until, record.undone.at if record.undone else math.inf)
            self._history.passed(record)
        yield from self._growing.values()

    def _wanted(self, run: _Judged) -> bool:
        choice, accepted = self._choice, run.record.accepted
        since, until = (it.timestamp() if it else end for it, end in ((choice.since, 0), (choice.until, math.inf)))
        if not (
            since <= accepted.at < until
            and (choice.agent or accepted.runnable) == accepted.runnable
            and matches(accepted.labels, assistant=choice.assistant, scene=choice.scene)
            and (choice.unrated or run.sheet.labels or run.sheet.rankings)
            and (not choice.tag or choice.tag in run.sheet.tags)
        ):
            return False
        if self._journal.is_erased(run.record):
            raise RunErased(run.record.id)
        self._left_out["runs that have not ended"] += not run.record.ended
        return run.record.ended

    def _is_good(self, run: _Judged, turn: Turn) -> bool:
        if turn.verdict is None:
            return self._choice.unrated and run.stands and turn.counts and not turn.unfit
        return self._choice.praises(turn.verdict) and not turn.unfit

    def _example(self, run: _Judged, turn: Turn, reply: Message) -> Iterator[Example]:
        """One, or none if it cannot be made."""
        if (request := run.requests.get(turn.step)) is None:
            self._left_out["replies that no model was asked for, as from a cache or an intent"] += 1
        elif reply is turn.corrected and not {use.name for use in reply.calls} <= {it.name for it in request.tools}:
            self._left_out["corrections that call a tool which the model was not offered"] += 1
        else:
            yield Example(request, reply, foreign=reply is turn.corrected or not turn.verbatim)

    def _target(self, run: _Judged, turn: Turn) -> Iterator[Example]:
        if reply := turn.corrected or (turn.reply if self._is_good(run, turn) else None):
            yield from self._example(run, turn, reply)

    def supervised(self, run: _Judged) -> Iterator[Example]:
        spoiled = {""} if self._spoiled_until > run.record.accepted.at else set[str]()
        for turn in run.turns:
            thread = "" if turn.speaks else turn.agent
            for example in self._target(run, turn):
                if self._learns_all and (thread in spoiled or _copies(run.record)):
                    self._left_out["replies after a bad one, which ShareGPT would have learnt too"] += 1
                elif self._choice.format == "trl":
                    yield example
                else:
                    yield from self._grow(thread, example)
            spoiled |= {thread} if turn.unfit else set()
        yield from (self._growing.pop(thread) for thread in list(self._growing) if thread)

    def _grow(self, thread: str, new: Example) -> Iterator[Example]:
        """Replies share a row for as long as each one's prompt is the last one's, continued."""
        if (old := self._growing.pop(thread, None)) and _continues(new, old):
            old.learnt.add(len(old.prompt.messages))
            new = replace(new, learnt=old.learnt)
        elif old:
            yield old
        self._growing[thread] = new

    def labels(self, run: _Judged) -> Iterator[Example]:
        """A bad score for a whole run does not say which step was at fault, so it goes to the answer alone."""
        for turn in run.turns:
            yield from self._target(run, turn)
            if turn.singled_out and self._choice.blames(turn.verdict):
                yield from (replace(it, desirable=False) for it in self._example(run, turn, turn.reply))

    def pairs(self, run: _Judged) -> Iterator[Example]:
        for turn in run.turns:
            if turn.corrected and gist(turn.corrected) != gist(turn.reply):
                plain = replace(turn.reply, reasoning="")  # a correction has none, and must not win for that
                yield from (replace(it, rejected=plain) for it in self._example(run, turn, turn.corrected))
        record = run.record
        if record.forked or any(type(fact) is Branched for fact in record.facts):
            for other in family_of(self._journal.record(origin_of(record))):
                yield from () if other == record.id else self._above(run, other)

    def _above(self, run: _Judged, other: str) -> Iterator[Example]:
        """The pair at the point where two alternatives part, if `run` was ranked above the other or rated so."""
        ranked = run.sheet.prefers(run.record.id, other, self._choice.trusts)
        rival = _Judged(self._journal.record(other), partial(self._journal.requests, other))
        if ranked is False or not (ranked or rival.sheet.labels):
            return
        theirs = rival.by_prompt()
        for prompt, turn in run.by_prompt().items():
            if (worse := theirs.get(prompt)) and gist(worse.reply) != gist(turn.reply):
                fit = self._is_good(run, turn) if turn.verdict else ranked and not turn.unfit
                if fit and (ranked or self._choice.blames(worse.verdict)):
                    yield from (replace(it, rejected=worse.reply) for it in self._example(run, turn, turn.reply))
                return
        self._left_out["ranked alternatives that did not answer the same prompt differently"] += bool(ranked)

    def qa(self, run: _Judged) -> Iterator[Example]:
        if (found := self._answer(run)) is None:
            return
        accepted, (answer, score) = run.record.accepted, found
        asked = decode(accepted.input)
        question = asked["text"] if isinstance(asked, dict) and asked.keys() == {"role", "text"} else asked
        if isinstance(question, str) and isinstance(answer, str) and question and answer:
            tags = tuple(map(mask, run.sheet.tags)) if self._choice.mask else run.sheet.tags
            about = (accepted.runnable, accepted.labels.get("scene", ""), score, tags, run.record.id)
            yield Example(Request([Message("user", question)]), Message("assistant", answer), about=about)
        else:
            self._left_out["questions or answers that are not plain text"] += 1

    def _answer(self, run: _Judged) -> tuple[object, float | None] | None:
        """The run's output or its correction, and its score, if it is good enough."""
        turns, ended = [turn for turn in run.turns if turn.answers], run.record.released
        if corrected := run.sheet.correction(ANSWER) or next((it.corrected for it in turns if it.corrected), None):
            return corrected.text, 1.0
        verdict = turns[-1].verdict if turns else run.sheet.verdict()
        good = self._choice.praises(verdict) if verdict else self._choice.unrated and run.stands
        if not (good and ended and ended.status == "done") or any(turn.unfit for turn in turns):
            return None
        return decode(ended.output), verdict.score if verdict else None


_KINDS: dict[Kind, Callable[[Lessons, _Judged], Iterator[Example]]] = {
    "supervised": Lessons.supervised,
    "pairs": Lessons.pairs,
    "labels": Lessons.labels,
    "qa": Lessons.qa,
}


def _copies(record: Record) -> bool:
    """Whether it is a fork with steps from its source, whose labels on them it does not have."""
    return bool(record.forked and record.forked.copied)


def _continues(new: Example, old: Example) -> bool:
    before, now, length = old.prompt, new.prompt, len(old.prompt.messages)
    return (
        (now.instructions, now.tools.specs) == (before.instructions, before.tools.specs)
        and list(now.messages[length : length + 1]) == [old.reply]
        and not any(message.attachments for message in now.messages[length:])
        and now.messages[:length] == before.messages
    )
