"""Each reply of a model in a run, with what the run's labels make of it."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count

from msgspec.structs import replace

from pilothouse.agents.thread import CORRECTION, MODEL_CALL, speakers
from pilothouse.feedback.labels import ANSWER, RUN, Correction, Sheet, Verdict
from pilothouse.kernel.facts import Imported, Returned
from pilothouse.kernel.record import Record, ancestors, parent_of, path_of, segment
from pilothouse.kernel.values import decode
from pilothouse.models import Message, Reply, ToolUse
from pilothouse.oversight.masks import mask
from pilothouse.tools import ToolResult
from pilothouse.tools.writes import REPLY_SCOPE

_STAND_IN = re.compile(r"\[\w{1,48}\]")
_MISTAKES = ("invalid", "rejected", "repeated")


@dataclass(slots=True, eq=False)
class Turn:
    path: str  # of the model call
    step: str  # of the attempt that gave the reply
    reply: Message
    calls: Sequence[str]  # the path of each tool call that it asked for
    verbatim: bool  # the model wrote it, and no middleware changed its meaning
    flawed: bool  # the run itself shows a mistake in it, so only a label of its own makes it a target
    speaks: bool  # it is part of the conversation
    counts: bool = False  # it led to the run's answer, so a good score for the run is one for it too
    answers: bool = False
    verdict: Verdict | None = None
    corrected: Message | None = None

    @property
    def agent(self) -> str:
        return parent_of(self.path)

    @property
    def singled_out(self) -> bool:
        """Whether its verdict is on itself, rather than on something that it is a part of."""
        return self.verdict is not None and (self.answers or self.verdict.step in (self.path, *self.calls))

    @property
    def unfit(self) -> bool:
        if self.verdict and self.verdict.step in (self.path, *self.calls):
            return self.verdict.bad
        return self.flawed or bool(self.verdict and self.verdict.bad)


def turns_of(record: Record, sheet: Sheet) -> list[Turn]:
    """In the order in which they were given."""
    replies = {path: call for path, call in record.returned.items() if _is_reply(record, call)}
    by_path = {turn.path: turn for agent in {*map(parent_of, replies)} for turn in _thread(record, agent, replies)}
    turns = [by_path[path] for path in replies if path in by_path]
    _trace_answer(record, turns)
    for turn in turns if sheet.labels else ():
        _judge(turn, sheet, replies)
    if said := sheet.correction(ANSWER):
        answers = sorted((turn for turn in turns if turn.answers), key=lambda turn: turn.step in record.started)
        for turn in answers[-1:]:  # the last that a model was asked for, as a flow may pass it on
            turn.corrected = turn.corrected or _message(said.text, said.calls)
    return turns


def _is_reply(record: Record, call: Returned) -> bool:
    return not call.error and record.asked(call).kind == "model"


def _thread(record: Record, agent: str, replies: Mapping[str, Returned]) -> Iterator[Turn]:
    """Paths are worked out as the agent loop hands them out."""
    acts, answers, speaks = count(), count(), agent in speakers(record)
    skipped = next((fact.unweighted for fact in record.facts[:3] if type(fact) is Imported), ())
    for number in count():
        if (call := replies.get(path := path_of(agent, MODEL_CALL, number))) is None:
            return
        shown: Reply = decode(record.result(call), Reply)
        step, written = _as_written(record, call, shown)
        if shown.message.calls:
            calls = _call_paths(path_of(agent, REPLY_SCOPE, next(acts)), shown.message.calls)
            flawed = any(_went_wrong(record, one) for one in calls)
        else:
            calls, flawed = [], path_of(agent, CORRECTION, next(answers)) in record.finished
        flawed |= shown.finish != "complete" or shown.source == "last_resort" or path in skipped
        yield Turn(path, step, written or shown.message, calls, written is not None, flawed, speaks)


def _as_written(record: Record, call: Returned, shown: Reply) -> tuple[str, Message | None]:
    """The last attempt that gave a reply, and that reply, unless the people who rated it were shown another."""
    step = f"{call.path}/{call.step}"
    if not call.value or f"{call.path}/0" not in record.started:
        return step, shown.message
    for number in count():
        if (outcome := record.finished.get(attempt := f"{call.path}/{number}")) is None:
            break
        step = step if outcome.error else attempt
    if shown.source != "model" or step not in record.finished or record.finished[step].error:
        return step, None
    written: Message = decode(record.finished[step].value, Reply).message
    return step, written if _same_but_for_masks(_gist(written), _gist(shown.message)) else None


def _gist(message: Message) -> str:
    return mask("\n".join([message.text, *(f"{use.name} {use.arguments}" for use in message.calls)]))


def _same_but_for_masks(written: str, shown: str) -> bool:
    first, *rest = _STAND_IN.split(written)
    if not rest or not (shown.startswith(first) and shown.endswith(rest[-1])):
        return written == shown
    at = len(first)
    for piece in rest:
        if (at := shown.find(piece, at)) < 0:
            return False
        at += len(piece)
    return True


def _call_paths(act: str, calls: Sequence[ToolUse]) -> list[str]:
    seen, paths = Counter[str](), list[str]()
    for name in (segment(use.name) for use in calls):
        paths.append(path_of(act, name, seen[name]))
        seen[name] += 1
    return paths


def _went_wrong(record: Record, path: str) -> bool:
    """Whether the call was malformed or a repeat, or a reviewer rejected or edited it."""
    for number in count():
        if (decided := record.decided.get(path_of(path, "approval", number))) is None:
            break
        if decided.edits:
            return True
    call = record.returned.get(path)
    return call is not None and not call.error and decode(record.result(call), ToolResult).status in _MISTAKES


def _trace_answer(record: Record, turns: list[Turn]) -> None:
    """Speakers count, and whoever wrote the run's output, and the agents that those used as tools."""
    done = record.released is not None and record.released.status == "done"
    output = decode(record.released.output) if record.released and done else None
    last_words = {turn.agent: turn for turn in turns}
    final = [turn for turn in turns if turn.speaks][-1:]
    for turn in last_words.values() if done else ():
        turn.answers = not turn.reply.calls and (turn in final or turn.reply.text == output)
    counted = {agent for agent, turn in last_words.items() if turn.speaks or turn.answers}
    asked: set[str] = set()
    for turn in turns:
        turn.counts = turn.agent in counted or parent_of(turn.agent) in asked
        asked.update(turn.calls if turn.counts else ())


def _judge(turn: Turn, sheet: Sheet, replies: Mapping[str, Returned]) -> None:
    """A reply is as good as the worst of its calls."""
    around = [RUN, *reversed(list(ancestors(turn.path)))]
    steps = [*around, turn.path]
    verdicts = [sheet.verdict([*steps, call]) for call in turn.calls]
    verdicts = verdicts or [sheet.verdict([*around, ANSWER, turn.path] if turn.answers else steps)]
    worst = min(filter(None, verdicts), key=lambda it: (it.score, it.step in steps), default=None)
    if worst and not worst.bad:
        serves_a_call = worst.step in replies and worst.step != turn.path  # as a guard's judge does
        if None in verdicts or serves_a_call or (worst.step == RUN and not turn.counts):
            worst = None
    turn.verdict = worst
    if whole := sheet.correction(turn.path):
        turn.corrected = _message(whole.text, whole.calls)
    elif any(fixes := [sheet.correction(call) for call in turn.calls]):
        turn.corrected = _mended(turn.reply, fixes, verdicts)


def _mended(reply: Message, fixes: list[Correction | None], verdicts: list[Verdict | None]) -> Message | None:
    """The reply with some calls replaced. None if one of the others is bad too."""
    if len(reply.calls) != len(fixes) or any(
        it and it.bad and not fix for fix, it in zip(fixes, verdicts, strict=True)
    ):
        return None
    calls = [new for use, fix in zip(reply.calls, fixes, strict=True) for new in (fix.calls if fix else [use])]
    return _message("\n\n".join(fix.text for fix in fixes if fix and fix.text), calls)


def _message(text: str, calls: Sequence[ToolUse]) -> Message:
    named = (replace(use, id=use.id or f"corrected_{number}") for number, use in enumerate(calls))
    return Message("assistant", text, calls=tuple(named))
