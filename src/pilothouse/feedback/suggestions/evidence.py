"""What well-rated runs show, and which of it is fit to be shown to everyone."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import sqlalchemy as sa

from pilothouse.agents.intents import MATCHING
from pilothouse.agents.narrowing.shortlist import Notes, Shortlist
from pilothouse.agents.thread import MODEL_CALL, as_prompt
from pilothouse.errors import UsageError
from pilothouse.feedback import index
from pilothouse.feedback.labels import GOOD, Sheet, Standing
from pilothouse.kernel.facts import Finished, Returned
from pilothouse.kernel.record import Record, parent_of, path_of
from pilothouse.kernel.runtime import Runtime
from pilothouse.kernel.spend import Spending
from pilothouse.kernel.values import decode
from pilothouse.knowledge.documents import Hit
from pilothouse.knowledge.shelf import Shelf, names
from pilothouse.models import Reply
from pilothouse.oversight.masks import mask
from pilothouse.search.intents import LONGEST, Match
from pilothouse.search.intents_wording import has_word, holds_data, plain
from pilothouse.storage.schema import runs
from pilothouse.storage.store import Store
from pilothouse.storage.tables.evals import evidence, suggestions
from pilothouse.storage.tables.feedback import rated_runs
from pilothouse.tools import ToolResult
from pilothouse.tools.result import FIND_TOOLS

WELL_RATED = 0.8
MOST_RUNS = 20_000
MATCH_PATH = path_of("", MATCHING, 0)
_PAGE = 200
_HARMLESS_STEPS = (MATCHING, "prepare_match", "judge")
_UNFIT = re.compile(r"\d{6}|\$\{")  # someone's own number; or what a configuration would read as a variable
_SOURCES = re.compile(r"(?:^|/)knowledge#\d+/sources#0$")
_CITATION = re.compile(r" ?\[\d{1,3}\]")


@dataclass(frozen=True, slots=True)
class Asked:
    """The opening question of a conversation that went well, or that an intent answered badly.

    `answer` is empty unless it was a good one, and would do for anyone.
    """

    run: str
    user: str | None
    assistant: str
    scene: str
    question: str
    by_staff: bool
    answer: str = ""
    documents: frozenset[str] = frozenset()  # that the model was shown
    missed: tuple[str, ...] = ()  # tools that it used, but had to look for
    model_calls: int = 0
    misled_by: str = ""  # the intent whose answer was bad

    @property
    def asker(self) -> str:
        return self.user or self.run


async def rated_questions(runtime: Runtime) -> list[Asked]:
    """Of the latest runs with a clear verdict, those that no decided suggestion rests on. The oldest come first."""
    store = (await runtime.worker()).store
    await index.catch_up(store)
    decided = sa.select(evidence.c.run).join(suggestions, suggestions.c.id == evidence.c.suggestion)
    earlier = runs.alias()
    query = (
        sa.select(runs.c.no, runs.c.id)
        .join(rated_runs, rated_runs.c.run == runs.c.no)
        .where((rated_runs.c.score >= WELL_RATED) | (rated_runs.c.score < GOOD), runs.c.status == "done")
        .where(runs.c.id.not_in(decided.where(suggestions.c.state != "open", ~evidence.c.unrelated)))
        .where(~sa.exists().where(earlier.c.conversation == runs.c.conversation, earlier.c.no < runs.c.no))
        .order_by(runs.c.no.desc())
        .limit(MOST_RUNS)
    )
    rows, found = await store.read(lambda db: db.execute(query).all()[::-1]), list[Asked]()
    for start in range(0, len(rows), _PAGE):

        def read(db: sa.Connection, start: int = start) -> list[Asked | None]:
            return [_asked(Record(id, store.queries.entries(db, no))) for no, id in rows[start : start + _PAGE]]

        found += filter(None, await store.read(read))
    return found


async def public_documents(store: Store, ids: frozenset[str]) -> frozenset[str]:
    """Those that are still there, and that no base keeps for certain roles."""
    shelves = filter(None, [await Shelf.find(store, name) for name in await names(store)]) if ids else ()
    found = [version.document for shelf in shelves for version in (await shelf.by_id(sorted(ids))).values()]
    return frozenset({it.id for it in found} - {it.id for it in found if it.access})


def _asked(record: Record) -> Asked | None:
    if record.erased or record.undone or record.forked or record.degraded or record.released is None:
        return None
    sheet, accepted = Sheet(record.facts), record.accepted
    verdict = sheet.verdict()
    if verdict is None or verdict.standing == Standing.MODEL or not (question := _question(record)):
        return None
    place = accepted.labels.get("assistant") or accepted.runnable, accepted.labels.get("scene", "")
    asked = Asked(record.id, accepted.user, *place, question, by_staff=verdict.standing == Standing.STAFF)
    if verdict.bad:
        matches = (match_in(record.finished[path]) for path in record.finished if path.endswith(MATCH_PATH))
        return next((replace(asked, misled_by=it.name) for it in matches if it), None)
    if sheet.proposed or any(it.merit is not None and it.merit < GOOD for it in sheet.labels if it.staff):
        return None
    answer = decode(record.released.output)
    return replace(
        asked,
        answer=_CITATION.sub("", answer).strip() if isinstance(answer, str) and _is_general(record, answer) else "",
        documents=frozenset(hit.document_id for hit in _hits(record)),
        missed=tuple(dict.fromkeys(_missed(record))),
        model_calls=record.view(Spending).total.model_calls,
    )


def match_in(outcome: Finished) -> Match | None:
    """Of a step at `MATCH_PATH`."""
    return found if isinstance(found := decode(outcome.value, Match), Match) else None


def _question(record: Record) -> str:
    if "documents" in record.accepted.labels:  # their text is part of the input
        return ""
    try:
        prompt = as_prompt(decode(record.accepted.input))
    except UsageError:  # a durable function's input may be anything
        return ""
    text = plain(prompt.text)
    usable = len(text) <= LONGEST and has_word(text) and not (prompt.attachments or holds_data(text))
    return text if usable and not _is_personal(text, record) and not _UNFIT.search(text) else ""


def _is_personal(text: str, record: Record) -> bool:
    user = record.accepted.user
    return mask(text) != text or bool(user and re.search(rf"(?ai)(?<!\w){re.escape(user)}(?!\w)", text))


def _is_general(record: Record, answer: str) -> bool:
    """Whether it came from the question, the instructions and knowledge alone. What cannot be told so is personal."""
    if record.tainted or record.opened:
        return False
    drafts = [answer]  # the answer may have been masked on its way out
    for path, step in record.started.items():
        outcome = record.finished.get(path)
        if step.kind == MODEL_CALL and outcome and not outcome.error:
            drafts.append(decode(outcome.value, Reply).text)
        elif step.kind == "step" and step.name not in _HARMLESS_STEPS:
            found_nothing = step.effect == "read" and outcome and not outcome.error and decode(outcome.value) == []
            if not found_nothing:  # such as the facts of a user who has none
                return False
    searches = {parent_of(parent_of(path)) for path in record.finished if _SOURCES.search(path)}
    only_searched = all(call.path in searches for call in _tool_calls(record))
    return only_searched and not any(_is_personal(text, record) for text in drafts)


def _tool_calls(record: Record) -> Iterator[Returned]:
    return (call for call in record.returned.values() if record.asked(call).kind == "tool")


def _hits(record: Record) -> Iterator[Hit]:
    for path, noted in record.finished.items():
        yield from decode(noted.value, list[Hit]) if _SOURCES.search(path) else ()


def _missed(record: Record) -> Iterator[str]:
    """Each tool that worked, that was not among those first offered, and that its agent had to ask for."""
    looked: set[str] = set()
    for call in _tool_calls(record):
        name, agent = record.asked(call).name, parent_of(parent_of(call.path))
        first = record.finished.get(path_of(path_of(agent, MODEL_CALL, 0), "shortlist", 0))
        if name in (FIND_TOOLS, "find_more_tools"):
            looked.add(agent)
        elif agent in looked and first and not call.error and decode(record.result(call), ToolResult).ok:
            offered = record.view(Notes).by_scope[agent].tools  # a pinned tool is on no list
            if name in offered and name not in decode(first.value, Shortlist).tools:
                yield name
