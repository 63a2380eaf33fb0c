"""One run of a graph. It moves in steps: the nodes that are ready run side by side, and then their updates merge.

So neither the state nor the path depends on timing, and a resumed run rebuilds both from the recorded updates.
"""

import asyncio
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from pilothouse.agents.graph.dialogue import DialogueNode
from pilothouse.agents.graph.edges import END, Always
from pilothouse.agents.graph.node import Visit, note
from pilothouse.agents.graph.nodes import Step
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


class Walk:
    def __init__(self, graph: "Graph", scope: Scope, visit: Visit) -> None:
        self._graph = graph
        self._scope = scope
        self._visit = visit
        self._step = 0
        self._due: dict[str, Seen] = {}
        self._writes: dict[str, tuple[int, str]] = {}  # by field: the latest one's step and writer
        self._alone = False  # the latest step had the only branch
        self._loops: dict[str, str | None] = {}  # by node: the step that its edge chose last time
        self.spoke = False

    async def to_the_end(self) -> None:
        self._leave(START, {})
        while self._due:
            if self._step == self._graph.max_steps:
                raise self._over_the_limit()
            self._step += 1
            if not self._step % _STEPS_BETWEEN_PAUSES:
                await asyncio.sleep(0)
            self._alone = len(self._due) == 1
            if self._alone:
                name, seen = self._due.popitem()
                self._merge(name, await self._enter(name, self._scope.child(name)), seen)
                self._leave(name, seen)
            else:
                await self._side_by_side({name: self._due.pop(name) for name in self._ready()})

    def _over_the_limit(self) -> Stop:
        limit = f'The graph "{self._graph.name}" has taken its limit of {self._step:,} steps'
        reason = f'{limit}, and "{min(self._due)}" was next. Raise max_steps, or end the cycle.'
        return Stop(reason, within=self._scope.path)

    def _ready(self) -> list[str]:
        """The nodes that are due, in the graph's order, but for joins that another branch may still reach."""
        due, joins = self._due.keys(), self._graph.joins
        ready = [name for name in due if name not in joins or due.isdisjoint(joins[name])] or list(due)
        if sum(isinstance(self._graph.nodes[name], DialogueNode) for name in ready) > 1:
            raise UsageError(f"Only one node at a time can use the agent's thread, but these are due: {ready}.")
        return sorted(ready, key=self._graph.places.__getitem__)

    async def _side_by_side(self, ready: dict[str, Seen]) -> None:
        branches = [(self._scope.child(name), partial(self._enter, name)) for name in ready]
        for (name, seen), updates in zip(ready.items(), await run_branches(branches, None), strict=True):
            self._merge(name, updates, seen)
        for name, seen in ready.items():
            self._leave(name, seen)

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
        if (last := self._writes.get(field)) and last[0] != seen.get(field):
            raise UsageError(
                f'The nodes {last[1]} and {writer} both write "{field}", on branches that run side by side. '
                f'Say how the values combine, such as merges={{"{field}": "append"}}, or give each its own field.'
            )
        self._writes[field] = self._step, writer

    def _leave(self, name: str, seen: Seen) -> None:
        edge = self._graph.edges[name]
        for target in edge.targets if type(edge) is Always else self._decide(name):
            if target in self._due:
                joined = self._due[target]
                joined |= {field: step for field, step in seen.items() if step > joined.get(field, 0)}
            elif target != END:
                self._due[target] = seen.copy()

    def _decide(self, name: str) -> Sequence[str]:
        """A decision is recorded, so it stands even if its function or its threshold is changed.

        When a loop just goes round again to the same step, that step's start is record enough.
        """
        scope, again = self._scope, self._loops.get(name)
        path = scope.claim(decision_after(name))
        if path in scope.record.finished:
            chosen = self._recorded(name, path)
        elif again and scope.execution.recorded and scope.next_path(again) in scope.record.started:
            return (again,)
        else:
            chosen = self._choose(name)
            if self._alone and len(chosen) == 1 and chosen[0] == again:
                return chosen
            note(scope, path, chosen)
        self._loops[name] = chosen[0] if len(chosen) == 1 and type(self._graph.nodes.get(chosen[0])) is Step else None
        return chosen

    def _recorded(self, name: str, path: str) -> Sequence[str]:
        targets: list[str] = self._scope.record.noted(path)
        for target in targets:
            if target != END and target not in self._graph.nodes:
                self._scope.diverge(f'The journal goes from "{name}" to "{target}", which is no longer a node.')
        return targets

    def _choose(self, name: str) -> Sequence[str]:
        try:
            return self._graph.edges[name].choose(self._visit.values, self._visit.schema)
        except Exception as error:
            problem = f'The edge from "{name}" in the graph "{self._graph.name}" failed.'
            raise UsageError(f"{problem} {explain(error)}") from error
