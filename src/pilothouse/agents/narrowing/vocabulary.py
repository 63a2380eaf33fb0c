"""The tools' words, against which a request is read word by word, by meaning: "film" is near "movie".

Keywords miss that, and one vector for a whole text blurs it.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pilothouse.agents.narrowing.vectors import vectors_of
from pilothouse.agents.narrowing.wording import content_words, without_arguments
from pilothouse.search.cores import on_one_core
from pilothouse.search.embedders import Embedder, Vectors, unit

Rows = NDArray[np.intp]

_UNRELATED = 0.4  # the similarity of two words that have nothing in common
_MOST_WORDS = 40
_MOST_FOREIGN = 6  # words that no tool has, each of which must be embedded
_MOST_REMEMBERED = 10_000
_FEW_WORDS = 5.0  # the rarity of about one word, so that a match of one is not a whole match


class Reading(NamedTuple):
    """One request against the vocabulary. Its plain words are those that are no id, quotation or name."""

    gist: Vectors  # of the plain words, in which a rare one counts for more
    near: Vectors  # a row for each of its words, and a column for each of the vocabulary's
    shares: Vectors  # how much of the request each plain word is
    echoes: Vectors  # for each word of the vocabulary: how near the request's nearest word is


class Vocabulary:
    def __init__(self, embedder: Embedder, tools: Collection[Sequence[str]], vectors: dict[str, Vectors]) -> None:
        self._embedder = embedder
        self._rows = {word: row for row, word in enumerate(vectors)}
        self._tools = len(tools)
        self._tools_with = np.bincount(np.concatenate([self.rows(words) for words in tools])).astype(np.float32)
        self._heard: dict[str, Vectors] = {}  # users' words stay in memory
        self.matrix = np.stack(list(vectors.values()))
        self.rarity = np.log1p(self._tools / self._tools_with)

    @classmethod
    async def of(cls, embedder: Embedder, tools: Collection[Sequence[str]]) -> "Vocabulary | None":
        """`tools` are each tool's words."""
        vectors = await vectors_of(embedder, dict.fromkeys(word for words in tools for word in words))
        return cls(embedder, tools, vectors) if vectors else None

    def rows(self, words: Sequence[str]) -> Rows:
        return np.array([self._rows[word] for word in words if word in self._rows], np.intp)

    async def read(self, request: str) -> Reading | None:
        if not (words := content_words(request)[:_MOST_WORDS]):
            return None
        plain = set(content_words(without_arguments(request)))
        foreign = sorted((word for word in words if word not in self._rows), key=lambda word: word not in plain)
        words = [word for word in words if word not in foreign[_MOST_FOREIGN:]]
        return self._reading(await self._vectors(words), [word in plain for word in words])

    @on_one_core()
    def _reading(self, vectors: Vectors, plain: list[bool]) -> Reading:
        near = np.maximum((vectors @ self.matrix.T - _UNRELATED) / (1 - _UNRELATED), 0, dtype=np.float32)
        rarity = np.log1p(self._tools / (1 + np.square(np.square(near)) @ self._tools_with))
        rarity *= plain
        return Reading(unit(rarity @ vectors), near, rarity / (rarity.sum() + _FEW_WORDS), near.max(axis=0))

    async def _vectors(self, words: Sequence[str]) -> Vectors:
        if len(self._heard) > _MOST_REMEMBERED:
            self._heard = {}
        heard = self._heard
        new = [word for word in words if word not in self._rows and word not in heard]
        heard.update(zip(new, await self._embedder.embed(new, query=True), strict=True))
        return np.stack([self.matrix[self._rows[word]] if word in self._rows else heard[word] for word in words])
