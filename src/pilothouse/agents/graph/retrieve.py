"""A search of a knowledge base as a node."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from pilothouse import knowledge
from pilothouse.agents.graph.node import INPUT, Fields, Node, Reading, Update, Visit
from pilothouse.agents.parts import as_text
from pilothouse.kernel.scope import Scope

if TYPE_CHECKING:
    from pilothouse.knowledge import KnowledgeBase


class Retrieve(Node):
    """Searches `base` for `input`, as the run's user, and writes a list of the `k` best passages to `output`.

    Each has `n`, the number to cite it by, `title`, `text` and `document_id`. `scene` and `where` narrow the search.
    """

    def __init__(
        self,
        base: "KnowledgeBase | str",
        *,
        k: int = 5,
        scene: str = "",
        where: Mapping[str, Any] | None = None,
        input: Fields = INPUT,
        output: str = "sources",
    ) -> None:
        self._base = knowledge.KnowledgeBase(None, base) if isinstance(base, str) else base
        self._k, self._scene, self._where = k, scene, dict(where or {})
        self._input, self._output = Reading(input), output
        self.fields = [*self._input.fields, output]

    async def run(self, scope: Scope, visit: Visit) -> Update:
        query = as_text(self._input.of(visit))
        hits = await self._base.search(query, self._k, scene=self._scene, where=self._where, scope=scope)
        return {self._output: [{"n": it.n, "title": it.title, "text": it.text, "document_id": it.name} for it in hits]}
