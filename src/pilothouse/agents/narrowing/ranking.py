"""Tools in a search index, and their order for a request."""

import asyncio
from collections.abc import Collection, Mapping
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from pilothouse.agents.narrowing import wording
from pilothouse.agents.narrowing.reranking import CANDIDATES, Reranker
from pilothouse.agents.narrowing.vectors import vectors_of
from pilothouse.agents.narrowing.wording import Description
from pilothouse.kernel.scope import Scope
from pilothouse.search.embedders import DEFAULT, Embedder, Vectors, unit
from pilothouse.search.index import Entry, Hit, Index
from pilothouse.tools import Tool

_CLEAR_SIMILARITY = 0.25
_CLEAR_KEYWORDS = 2.0  # about one word that few tools have


class Match(NamedTuple):
    name: str
    clear: bool  # it is about the request, and not merely the least far from it


class Ranking:
    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self._index = Index(embedder)
        self._tools: Mapping[str, Tool] = {}
        self._described: dict[str, Description] = {}
        self._centres: dict[str, Vectors | None] = {}
        self._reranker: Reranker | None = None
        self._updating = WeakKeyDictionary[asyncio.AbstractEventLoop, asyncio.Lock]()

    async def _update(self, tools: Mapping[str, Tool]) -> None:
        """Index what is new or has changed."""
        if tools is self._tools:
            return
        async with self._updating.setdefault(asyncio.get_running_loop(), asyncio.Lock()):
            if tools is not self._tools:
                described = await asyncio.to_thread(self._describe, tools)
                if described != self._described:
                    await self._store(described)
                self._tools, self._described = tools, described

    def _describe(self, tools: Mapping[str, Tool]) -> dict[str, Description]:
        return {
            name: self._described[name] if self._tools.get(name) is one else Description.of(one)
            for name, one in tools.items()
        }

    async def _store(self, described: dict[str, Description]) -> None:
        new = {name: it for name, it in described.items() if self._described.get(name) != it}
        vectors = await vectors_of(self._embedder, (text for it in new.values() for text, _ in it.views))
        centres = {name: _centre(new[name], vectors) if name in new else self._centres[name] for name in described}
        if self._embedder.id == DEFAULT:
            self._reranker = await Reranker.of(self._embedder, described, centres)
        entries = [Entry(name, it.keywords, [name], centres[name]) for name, it in new.items()]
        await self._index.add(entries, remove=self._described.keys() - described.keys())
        self._centres = centres

    async def best(
        self, request: str, k: int, tools: Mapping[str, Tool], among: Collection[str], scope: Scope | None = None
    ) -> list[Match]:
        """The best of those `tools` whose names are `among` these. The run at `scope` pays to embed the request."""
        await self._update(tools)
        request, reranker = wording.shortened(request), self._reranker
        asked, embedding = wording.without_asking(request), self._embedder.query(request, scope=scope)
        if reranker:
            vector, reading = await asyncio.gather(embedding, reranker.vocabulary.read(asked))
        else:
            vector, reading = await embedding, None
        if reranker and reading and vector is not None:
            hits = await self._hits(asked, reranker.aim(vector, reading), max(k, CANDIDATES), among)
            hits = reranker.reordered(hits, vector, reading)
        else:
            hits = await self._hits(asked, vector, k, among)
        return [Match(hit.key, _is_clear(hit)) for hit in hits[:k]]

    async def _hits(self, text: str, vector: Vectors | None, k: int, among: Collection[str]) -> list[Hit]:
        where = () if len(among) == len(self._described) else [among]
        return [hit for hit in await self._index.rank(text, vector, k, where=where) if hit.key in among][:k]


def _centre(tool: Description, vectors: Mapping[str, Vectors]) -> Vectors | None:
    """One vector between what the tool says of itself and what people ask of it."""
    parts = [weight * vectors[text] for text, weight in tool.views if text in vectors]
    return unit(np.sum(parts, axis=0)) if parts else None


def _is_clear(hit: Hit) -> bool:
    return hit.keyword >= _CLEAR_KEYWORDS or (hit.vector or 0) >= _CLEAR_SIMILARITY
