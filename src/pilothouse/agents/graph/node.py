"""What every node has in common, and how nodes read from the state and write to it."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from msgspec import Raw

from pilothouse.agents.graph.state import Schema, Values
from pilothouse.agents.parts import as_text
from pilothouse.errors import UsageError
from pilothouse.kernel.facts import Finished
from pilothouse.kernel.scope import Scope
from pilothouse.kernel.values import decode, encode
from pilothouse.models import Message

if TYPE_CHECKING:
    from pilothouse.agents.graph.dialogue import Dialogue

Update = Mapping[str, Any] | None
Fields = str | Sequence[str]

INPUT, OUTPUT = "input", "output"
_PLACEHOLDER = re.compile(r"\{(\w+)\}")


@dataclass(slots=True)
class Visit:
    """What a node is given. `values` are the state's fields, and must not be changed."""

    values: Values
    schema: Schema
    message: Message | None = None  # the graph's input, if that was a message
    dialogue: "Dialogue | None" = None

    @property
    def state(self) -> Any:
        return self.schema.view(self.values)


class Node(ABC):
    """A kind of node. Write `run`, and offer it to data with `plugins.register("node", name, YourNode)`."""

    fields: Sequence[str] = ()
    """The fields that it reads or writes, for the check when the graph is built."""
    speaks = False
    """Whether its models' text is streamed."""
    replays = False
    """Whether it runs again on resume even if it had finished, to rebuild something that is not in the state."""

    @property
    def kind(self) -> str:
        return type(self).__name__.lower()

    def parts(self) -> Iterable[Any]:
        """The models, tools and flows that it may call."""
        return ()

    @abstractmethod
    async def run(self, scope: Scope, visit: Visit) -> Update:
        """A durable function that returns the fields to change. Until it has finished, a resume calls it again."""

    async def updates(self, scope: Scope, visit: Visit) -> list[Values]:
        """Run it, and record its update at the scope's own path."""
        if scope.path in scope.record.started:
            scope.diverge(f"The journal has a step at {scope.path}, but that node is no longer one.")
        if scope.path in scope.record.finished and not self.replays:
            scope.pass_over()
        else:
            note(scope, scope.path, await scope.enter(self.run, visit))
        return [as_update(scope.record.finished[scope.path].value)]


def note(scope: Scope, path: str, value: Any) -> None:
    """Unlike `Scope.remember`, this lets an offline replay work the value out anew, and so show a difference."""
    if path not in scope.record.finished:
        scope.before_new(path)
        scope.execution.append(path, Finished(encode(value)))


def as_update(stored: Raw) -> Values:
    update = decode(stored)
    if update is not None and type(update) is not dict:
        raise UsageError(f'A node returns the fields to change, such as {{"total": 3}}, or None; not {update!r:.80}.')
    return update or {}


class Reading:
    """A node's `input`: one field, several as a dict, or a text in which each `{field}` is filled in."""

    def __init__(self, source: Fields, *, text: bool = False) -> None:
        self._source = source
        self._is_text = isinstance(source, str) and (text or bool(_PLACEHOLDER.search(source)))
        self.fields: list[str] = _PLACEHOLDER.findall(str(source)) if self._is_text else named(source)

    def of(self, visit: Visit) -> Any:
        values, source = visit.values, self._source
        if not isinstance(source, str):
            return {name: values.get(name) for name in source}
        if missing := [name for name in self.fields if values.get(name) is None]:
            raise UsageError(f'It reads the field "{missing[0]}", which has no value yet.')
        return _PLACEHOLDER.sub(lambda it: as_text(values[it[1]]), source) if self._is_text else values[source]

    def prompt(self, visit: Visit) -> Any:
        """`of`, with the attachments of the graph's input if this is made from its text."""
        value, message = self.of(visit), visit.message
        if message and message.attachments and any(visit.values.get(name) == message.text for name in self.fields):
            return Message("user", as_text(value), message.attachments)
        return value


def named(fields: Fields) -> list[str]:
    names = [fields] if isinstance(fields, str) else fields
    if not isinstance(names, list | tuple) or not all(isinstance(name, str) for name in names):
        raise UsageError(f"Give a field's name or a list of names, not {fields!r:.80}.")
    return list(names)


def written(output: Fields, result: Any) -> Update:
    """A node's `output`: the field that takes the result, or the fields to copy from it."""
    if isinstance(output, str):
        return {output: result}
    plain = decode(encode(result))
    if missing := [name for name in output if not isinstance(plain, dict) or name not in plain]:
        raise UsageError(f'The result has no "{missing[0]}" to copy to the state. It is {plain!r:.200}.')
    return {name: plain[name] for name in output}
