"""The few tools, out of many, that an agent offers: kept from turn to turn, and in the journal when they change."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import Struct

from pilothouse.agents.narrowing.policy import Policy, is_request, request_in
from pilothouse.agents.narrowing.search import ToolSearch
from pilothouse.agents.thread import MODEL_CALL
from pilothouse.kernel.calls import Frame
from pilothouse.kernel.facts import Fact, Finished, Returned
from pilothouse.kernel.record import Record, parent_of, path_of
from pilothouse.kernel.scope import Scope
from pilothouse.kernel.values import decode
from pilothouse.models import Message
from pilothouse.tools import ToolResult

_NOTE = "shortlist"
_NOTE_ENDING = f"/{path_of('', _NOTE, 0)}"


class Shortlist(Struct, frozen=True, omit_defaults=True):
    tools: list[str]  # in the order that they were first offered
    speaker: str = ""  # the agent's name, if the list is to outlast the run


class Notes:
    """A view of the journal: each agent's latest shortlist, and the tools that results have pointed to."""

    def __init__(self, record: Record) -> None:
        self._record = record
        self.by_scope: dict[str, Shortlist] = {}
        self.by_speaker: dict[str, Shortlist] = {}
        self.leads: list[tuple[int, list[str]]] = []  # each with the number of its event
        self.replied: dict[str, int] = defaultdict(int)  # by scope: the event of its model's latest reply

    def add(self, new: list[Fact]) -> None:
        record = self._record
        for fact in new:
            if type(fact) is Finished and fact.path.endswith(_NOTE_ENDING) and fact.path not in record.started:
                if isinstance(noted := decode(fact.value, Shortlist), Shortlist):
                    self.by_scope[parent_of(parent_of(fact.path))] = self.by_speaker[noted.speaker] = noted
            elif type(fact) is Returned and not fact.error:
                if record.asked(fact).kind == MODEL_CALL:
                    self.replied[parent_of(fact.path)] = fact.seq
                elif b'"tools"' in bytes(result := record.result(fact)):
                    self.leads.append((fact.seq, list(_bound(decode(result, ToolResult)))))

    def leads_for(self, scope: str) -> list[str]:
        """The tools that were pointed to since the model at `scope` last replied."""
        return [name for seq, names in self.leads if seq > self.replied[scope] for name in names]


def _bound(result: Any) -> Iterator[str]:
    """What `find_tools` found, or a knowledge entry is bound to: `{"sources": [{"tools": [names]}]}`."""
    data = result.data if isinstance(result, ToolResult) and result.ok else None
    for source in _list_at(data, "sources"):
        yield from (name for name in _list_at(source, "tools") if isinstance(name, str))


def _list_at(value: Any, key: str) -> list[Any]:
    return found if isinstance(value, dict) and isinstance(found := value.get(key), list) else []


async def shortlist(
    scope: Scope, frame: Frame, search: ToolSearch, policy: Policy, messages: Sequence[Message]
) -> list[str]:
    """The names to offer in the model call at `frame`, besides those that are pinned."""
    notes = scope.record.view(Notes)
    own = notes.by_scope.get(scope.path)
    if own and (frame.begun or path_of(frame.path, _NOTE, 0) in scope.record.finished):
        return own.tools
    before = own or await _inherited(scope)
    names = [name for name in (before.tools if before else ()) if name in policy.allowed]
    leads = (policy.by_name.get(name) for name in notes.leads_for(scope.path))
    wanted = [*policy.preferred, *(one.name for one in leads if one)]
    found = list[str]()
    if own is None or is_request(messages[-1]):
        found = await search.for_request(frame, request_in(messages), policy.listing, policy.searched, names)
    wanted = [name for name in (*wanted, *found) if name not in policy.pinned]
    names = _merged(names, wanted, messages, max(search.most, len(found), len(names)))
    if own is None or names != own.tools:
        frame.remember(_NOTE, lambda: Shortlist(names, scope.agent if scope.speaks else ""))
    return names


async def _inherited(scope: Scope) -> Shortlist | None:
    """What this agent last offered in the conversation."""
    if not scope.speaks:
        return None
    views = (run.view(Notes) for run in (scope.record, *reversed(await scope.earlier_runs())))
    return next(filter(None, (view.by_speaker.get(scope.agent) for view in views)), None)


def _merged(names: list[str], wanted: list[str], messages: Sequence[Message], most: int) -> list[str]:
    """New names go last, so the start of the prompt stays. Past `most`, the oldest that were never called go."""
    if set(wanted) <= set(names):
        return names
    called = [message.tool for message in reversed(messages) if message.tool in names]
    kept = set([*dict.fromkeys([*wanted, *called, *reversed(names)])][:most])
    return [name for name in dict.fromkeys([*names, *wanted]) if name in kept]
