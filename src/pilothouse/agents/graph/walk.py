"""One run of a graph. It moves in steps: the nodes that are ready run side by side, and then their updates merge.

So neither the state nor the path depends on timing, and a resumed run rebuilds both from the recorded updates.
"""

import asyncio
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from pilothouse.agents.graph.dialogue import DialogueNode
from pilothouse.agents.graph.edges import END, Always
from pilothouse.agents.graph.node import Visit, note
from pilothouse.agents.graph.shape import START, decision_after
from pilothouse.agents.graph.state import Values
from pilothouse.errors import PilothouseError, UsageError
from pilothouse.kernel.branches import run_branches
from pilothouse.kernel.failures import Stop, explain
from pilothouse.kernel.scope import Scope

if TYPE_CHECKING:
    from pilothouse.agents.graph.graph import Graph

_STEPS_BETWEEN_PAUSES = 128  # nodes that never wait must not keep other runs, or a cancel, from their turn

Seen = dict[str, int]
"""For each field with no merge, the step of the latest write that came before a branch, on its own path."""


class NodeFailed(PilothouseError):
    """A graph's `node` raised. The original error is its cause."""

    def __init__(self, graph: str, node: str, error: Exception) -> None:
        super().__init__(f'The node "{node}" of the graph "{graph}" failed. {explain(error)}')
        self.node = node


class Write(NamedTuple):
    step: int
    writer: str


class Walk:
    def __init__(self, graph: "Graph", scope: Scope, visit: Visit) -> None:
        self._graph = graph
        self._scope = scope
        self._visit = visit
        self._step = 0
        self._due: dict[str, Seen] = {}
        self._writes: dict[str, Write] = {}
        self.spoke = False

    async def to_the_end(self) -> None:
        self._leave(START, {})
        while self._due:
            ready = {name: self._due.pop(name) for name in self._ready()}
            if self._step == self._graph.max_steps:
                limit = f'The graph "{self._graph.name}" has taken its limit of {self._step:,} steps'
                reason = f'{limit}, and "{min(ready)}" was next. Raise max_steps, or end the cycle.'
                raise Stop(reason, within=self._scope.path)
            self._step += 1
            if not self._step % _STEPS_BETWEEN_PAUSES:
                await asyncio.sleep(0)
            for (name, seen), updates in zip(ready.items(), await self._run(list(ready)), strict=True):
                self._merge(name, updates, seen)
            for name, seen in ready.items():
                self._leave(name, seen)

    def _ready(self) -> list[str]:
        """The nodes that are due, in the graph's order, but for joins that another branch may still reach."""
        due, joins = self._due.keys(), self._graph.joins
        if len(due) == 1:
            return list(due)
        ready = [name for name in due if name not in joins or due.isdisjoint(joins[name])] or list(due)
        if sum(isinstance(self._graph.nodes[name], DialogueNode) for name in ready) > 1:
            raise UsageError(f"Only one node at a time can use the agent's thread, but these are due: {ready}.")
        return sorted(ready, key=self._graph.places.__getitem__)

    async def _run(self, names: list[str]) -> list[list[Values]]:
        if len(names) == 1:
            return [await self._enter(names[0], self._scope.child(names[0]))]
        return await run_branches([(self._scope.child(name), partial(self._enter, name)) for name in names], None)

    async def _enter(self, name: str, scope: Scope) -> list[Values]:
        node = self._graph.nodes[name]
        if node.speaks:
            self.spoke = True
            scope.speaks = self._scope.speaks and self._visit.dialogue is None  # a thread must stay in one piece
        else:
            scope.quiet = True
        try:
            return await node.updates(scope, self._visit)
        except Stop:
            raise
        except UsageError as error:
            raise UsageError(f'In the node "{name}" of the graph "{self._graph.name}": {error}') from error
        except Exception as error:
            raise NodeFailed(self._graph.name, name, error) from error

    def _merge(self, name: str, updates: list[Values], seen: Seen) -> None:
        schema, values, changed = self._visit.schema, self._visit.values, []
        for place, update in enumerate(updates):
            writer = f'"{name}"' if len(updates) == 1 else f'"{name}" (item {place})'
            for field, value in update.items():
                if field not in schema.merges:
                    self._claim(field, writer, seen)
                    changed.append(field)
                schema.apply(values, f"The node {writer}", field, value)
        for field in changed:
            seen[field] = self._step
        if self._graph.output in values:
            self._scope.partial = values[self._graph.output]

    def _claim(self, field: str, writer: str, seen: Seen) -> None:
        """A write may replace only what its own branch has come after."""
        if (last := self._writes.get(field)) and last.step != seen.get(field):
            raise UsageError(
                f'The nodes {last.writer} and {writer} both write "{field}", on branches that run side by side. '
                f'Say how the values combine, such as merges={{"{field}": "append"}}, or give each its own field.'
            )
        self._writes[field] = Write(self._step, writer)

    def _leave(self, name: str, seen: Seen) -> None:
        edge = self._graph.edges[name]
        for target in edge.targets if type(edge) is Always else self._decide(name):
            if target in self._due:
                joined = self._due[target]
                joined |= {field: step for field, step in seen.items() if step > joined.get(field, 0)}
            elif target != END:
                self._due[target] = seen.copy()

    def _decide(self, name: str) -> Sequence[str]:
        """A decision is recorded, so it stands even if its function or its threshold is changed."""
        graph, scope = self._graph, self._scope
        path = scope.claim(decision_after(name))
        if (recorded := scope.record.noted(path)) is not None:
            for target in (it for it in recorded if it != END and it not in graph.nodes):
                scope.diverge(f'The journal goes from "{name}" to "{target}", which is no longer a node.')
            return list(recorded)
        try:
            chosen = graph.edges[name].choose(self._visit.values, self._visit.schema)
        except Exception as error:
            raise UsageError(f'The edge from "{name}" in the graph "{graph.name}" failed. {explain(error)}') from error
        note(scope, path, chosen)
        return chosen
