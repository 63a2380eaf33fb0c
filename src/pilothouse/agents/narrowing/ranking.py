"""Tools in a search index, and their order for a request."""

import asyncio
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from pilothouse.agents.narrowing import wording
from pilothouse.agents.narrowing.synonyms import Synonyms
from pilothouse.agents.narrowing.vectors import vectors_of
from pilothouse.agents.narrowing.wording import Description
from pilothouse.search.embedders import DEFAULT, Embedder, Vectors, unit
from pilothouse.search.index import Entry, Hit, Index
from pilothouse.tools import Tool

# These were chosen for the default embedder, on half of the requests in benchmarks/tool_search.py.
_KEYWORDS = 0.012
_SYNONYMS = 0.01
_CANDIDATES = 50
_CLEAR_SIMILARITY = 0.25
_CLEAR_KEYWORDS = 2.0  # about one word that few tools have


class Match(NamedTuple):
    name: str
    clear: bool  # it is about the request, and not merely the least far from it


class Ranking:
    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self._tuned = embedder.id == DEFAULT
        self._index = Index(embedder)
        self._tools: Mapping[str, Tool] = {}
        self._described: dict[str, Description] = {}
        self._synonyms: Synonyms | None = None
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
        texts = (text for it in new.values() for text, _ in it.views)
        vectors = await vectors_of(self._embedder, texts)
        if self._tuned:
            words = await asyncio.to_thread(_words_in, described)
            self._synonyms = await Synonyms.among(self._embedder, words)
        entries = [Entry(name, it.keywords, [name], _centre(it, vectors)) for name, it in new.items()]
        await self._index.add(entries, remove=self._described.keys() - described.keys())

    async def best(self, request: str, k: int, tools: Mapping[str, Tool], among: Collection[str]) -> list[Match]:
        """The best of those `tools` whose names are `among` these."""
        await self._update(tools)
        request = wording.shortened(request)
        vector = await self._vector(request)
        where = () if len(among) == len(self._described) else [among]
        hits = await self._index.rank(wording.without_asking(request), vector, k, where=where)
        hits = [hit for hit in hits if hit.key in among][: max(k, _CANDIDATES)]
        if self._synonyms and vector is not None and hits:
            hits = await _reordered(hits, request, self._synonyms)
        return [Match(hit.key, _is_clear(hit)) for hit in hits[:k]]

    async def _vector(self, request: str) -> Vectors | None:
        whole = await self._embedder.query(request)
        gist = await self._embedder.query(wording.gist(request)) if self._tuned and whole is not None else None
        return whole if whole is None or gist is None else unit(whole + gist)


def _words_in(described: Mapping[str, Description]) -> dict[str, list[str]]:
    return {name: wording.content_words(it.keywords) for name, it in described.items()}


def _centre(tool: Description, vectors: Mapping[str, Vectors]) -> Vectors | None:
    """One vector between what the tool says of itself and what people ask of it."""
    parts = [weight * vectors[text] for text, weight in tool.views if text in vectors]
    return unit(np.sum(parts, axis=0)) if parts else None


async def _reordered(hits: Sequence[Hit], request: str, synonyms: Synonyms) -> list[Hit]:
    shared = await synonyms.scores(wording.content_words(wording.without_asking(request)), [hit.key for hit in hits])
    closest = max(hit.vector or 0 for hit in hits)
    scores = {
        hit: (closest * hit.score if hit.vector is None else hit.vector) + _KEYWORDS * hit.keyword + _SYNONYMS * near
        for hit, near in zip(hits, shared, strict=True)
    }
    return sorted(hits, key=scores.__getitem__, reverse=True)


def _is_clear(hit: Hit) -> bool:
    return hit.keyword >= _CLEAR_KEYWORDS or (hit.vector or 0) >= _CLEAR_SIMILARITY
