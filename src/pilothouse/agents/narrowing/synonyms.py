"""A request and a tool compared word by word, by meaning: "film" is near "movie".

Keywords miss that, and one vector for a whole text blurs it.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pilothouse.agents.narrowing.vectors import vectors_of
from pilothouse.agents.narrowing.wording import content_words, without_arguments
from pilothouse.search.embedders import Embedder, Vectors, unit

_UNRELATED = 0.4  # the similarity of two words that have nothing in common
_MOST_WORDS = 24
_MOST_REMEMBERED = 10_000


class Reading(NamedTuple):
    """One request against the tools' words, which are the rows of each array."""

    gist: Vectors  # of the request's words, in which a rare one counts for more
    matches: Vectors  # a column for each of those words
    topics: Vectors  # how near each row is to the request as a whole
    rows_of: Mapping[str, NDArray[np.intp]]

    def shared(self, tool: str) -> float:
        """The sum, over the request's words, of each one's best match in the tool."""
        return float(self.matches[self.rows_of.get(tool, [])].max(axis=0, initial=0).sum())

    def topic(self, tool: str) -> float:
        """How well the tool's aptest word sums up the request."""
        return float(self.topics[self.rows_of.get(tool, [])].max(initial=0))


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

    async def read(self, request: str, whole: Vectors) -> Reading | None:
        """`whole` is the request's own vector."""
        if not (words := content_words(request)[:_MOST_WORDS]):
            return None
        vectors, plain = await self._vectors(words), content_words(without_arguments(request))
        near = np.maximum(self._matrix @ vectors.T - _UNRELATED, 0) / (1 - _UNRELATED)
        rarity = np.log1p(len(self._of_tool) / (1 + self._tools_with @ np.square(np.square(near))))
        gist = unit((rarity * np.isin(words, plain)) @ vectors)
        return Reading(gist, (near * rarity).astype(np.float32), self._matrix @ whole, self._of_tool)

    async def _vectors(self, words: Sequence[str]) -> Vectors:
        if len(self._heard) > _MOST_REMEMBERED:
            self._heard = {}
        heard = self._heard
        new = [word for word in words if word not in self._rows and word not in heard]
        heard.update(zip(new, await self._embedder.embed(new, query=True), strict=True))
        return np.stack([self._matrix[self._rows[word]] if word in self._rows else heard[word] for word in words])
