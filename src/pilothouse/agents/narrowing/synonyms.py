"""How many of a request's words have a near synonym in a tool's text: "film" for "movie", say.

Keywords miss those, and one vector for a whole text blurs them.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from pilothouse.agents.narrowing.vectors import vectors_of
from pilothouse.search.embedders import Embedder, Vectors

_UNRELATED = 0.4  # the similarity of two words that have nothing in common
_MOST_WORDS = 24
_MOST_REMEMBERED = 10_000


class Synonyms:
    def __init__(self, embedder: Embedder, words: Mapping[str, Sequence[str]], vectors: dict[str, Vectors]) -> None:
        self._embedder = embedder
        self._rows = {word: row for row, word in enumerate(vectors)}
        self._matrix = np.stack(list(vectors.values()))
        self._of_tool = {tool: np.array([self._rows[word] for word in own], int) for tool, own in words.items()}
        self._tools_with = np.bincount(np.concatenate(list(self._of_tool.values()))).astype(np.float32)
        self._heard: dict[str, Vectors] = {}  # users' words stay in memory

    @classmethod
    async def among(cls, embedder: Embedder, words: Mapping[str, Sequence[str]]) -> "Synonyms | None":
        """`words` are each tool's."""
        vectors = await vectors_of(embedder, dict.fromkeys(word for own in words.values() for word in own))
        return cls(embedder, words, vectors) if vectors else None

    async def scores(self, words: Sequence[str], tools: Sequence[str]) -> list[float]:
        """For each tool, the sum over `words` of its closest match, in which a rare word counts for more."""
        if not words:
            return [0.0] * len(tools)
        similar = self._matrix @ (await self._vectors(words[:_MOST_WORDS])).T
        near = np.maximum(similar - _UNRELATED, 0) / (1 - _UNRELATED)
        rarity = np.log1p(len(self._of_tool) / (1 + self._tools_with @ near**4))
        return [float(near[self._of_tool.get(tool, [])].max(axis=0, initial=0) @ rarity) for tool in tools]

    async def _vectors(self, words: Sequence[str]) -> Vectors:
        if len(self._heard) > _MOST_REMEMBERED:
            self._heard = {}
        heard = self._heard
        new = [word for word in words if word not in self._rows and word not in heard]
        heard.update(zip(new, await self._embedder.embed(new, query=True), strict=True))
        return np.stack([self._matrix[self._rows[word]] if word in self._rows else heard[word] for word in words])
