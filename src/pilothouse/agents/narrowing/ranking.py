"""Tools in a search index, and their order for a request."""

import asyncio
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from pilothouse.agents.narrowing import wording
from pilothouse.agents.narrowing.synonyms import Reading, Synonyms
from pilothouse.agents.narrowing.vectors import vectors_of
from pilothouse.agents.narrowing.wording import Description
from pilothouse.search.embedders import DEFAULT, Embedder, Vectors, unit
from pilothouse.search.index import Entry, Hit, Index
from pilothouse.tools import Tool

# These were chosen for the default embedder, on half of the requests in benchmarks/tool_search.py.
_GIST = 0.53
_KEYWORDS = 0.008
_SHARED = 0.012
_TOPIC = 0.33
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
        asked, vector, reading = wording.without_asking(request), await self._embedder.query(request), None
        if self._synonyms and vector is not None and (reading := await self._synonyms.read(asked, vector)):
            vector = unit(vector + _GIST * reading.gist)
        where = () if len(among) == len(self._described) else [among]
        hits = [hit for hit in await self._index.rank(asked, vector, k, where=where) if hit.key in among]
        if reading and hits:
            hits = _reordered(hits[: max(k, _CANDIDATES)], reading)
        return [Match(hit.key, _is_clear(hit)) for hit in hits[:k]]


def _words_in(described: Mapping[str, Description]) -> dict[str, list[str]]:
    return {name: wording.content_words(it.keywords) for name, it in described.items()}


def _centre(tool: Description, vectors: Mapping[str, Vectors]) -> Vectors | None:
    """One vector between what the tool says of itself and what people ask of it."""
    parts = [weight * vectors[text] for text, weight in tool.views if text in vectors]
    return unit(np.sum(parts, axis=0)) if parts else None


def _reordered(hits: Sequence[Hit], reading: Reading) -> list[Hit]:
    """A tool in a language that the embedder does not read is placed by its keywords."""
    scores = {
        hit: hit.vector + _KEYWORDS * hit.keyword + _SHARED * reading.shared(hit.key) + _TOPIC * reading.topic(hit.key)
        for hit in hits
        if hit.vector is not None
    }
    best = max(scores.values(), default=1)
    return sorted(hits, key=lambda hit: -scores.get(hit, best * hit.score))


def _is_clear(hit: Hit) -> bool:
    return hit.keyword >= _CLEAR_KEYWORDS or (hit.vector or 0) >= _CLEAR_SIMILARITY
