"""A knowledge base that keeps to the scene of the run that searches it."""

from typing import Any

from pilothouse.catalog.policy import Bounds
from pilothouse.errors import ToolError
from pilothouse.kernel.scope import Scope
from pilothouse.knowledge import Hit, KnowledgeBase


class SceneKnowledge(KnowledgeBase):
    """Documents that are searched by keywords and by meaning.

    `sources` are files, folders and URLs that it is brought into step with at first use. `description` tells an agent
    what is in it. `embedder` is an embedder's or a model's name, or "none" for keywords alone. `chunk_size` is in
    tokens. `allow` names the private hosts that URLs may lead to.
    """

    async def search(self, text: str, k: int = 5, *, scope: Scope | None = None, **options: Any) -> list[Hit]:
        if scope and (bounds := Bounds.of(scope)) and not (await bounds.reach()).has("knowledge", self.name):
            raise ToolError(f'The knowledge base "{self.name}" is not available here.')
        return await super().search(text, k, scope=scope, **options)
