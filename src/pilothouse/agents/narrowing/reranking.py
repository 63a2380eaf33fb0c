"""A closer look at a search's best candidates, with the default embedder."""

import asyncio
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from pilothouse.agents.narrowing.vectors import vectors_of
from pilothouse.agents.narrowing.vocabulary import Reading, Rows, Vocabulary
from pilothouse.agents.narrowing.wording import Description, content_words
from pilothouse.search.cores import on_one_core
from pilothouse.search.embedders import Embedder, Vectors, unit
from pilothouse.search.index import Hit

CANDIDATES = 50


class _Signs(NamedTuple):
    """That a tool fits a request."""

    meaning: float  # its vector is near the request's
    gist: float  # and near that of the request's telling words
    facet: float  # one of its clauses or examples is near the request
    topic: float  # one of its words sums up the request
    shared: float  # it has the request's words, or words like them
    named: float  # the request has the words of its name
    keywords: float  # BM25, against the best candidate's


# These were chosen on half of the requests in benchmarks/tool_search.py.
_WEIGHTS = _Signs(meaning=1, gist=1.15, facet=0.85, topic=1, shared=0.63, named=0.4, keywords=0.43)
_KINSHIP = 0.47  # for being like the candidates that lead
_SHARPNESS = 6.0  # of the line between those and the rest
_STRAY_KEYWORD = 5.0  # the BM25 score of about one word, so that the best of poor matches stays poor


class _Profile(NamedTuple):
    centre: Vectors
    facets: Vectors
    words: Rows
    name: Rows
    name_shares: Vectors  # a rare word is more of the name


class Reranker:
    def __init__(self, vocabulary: Vocabulary, profiles: Mapping[str, _Profile]) -> None:
        self.vocabulary = vocabulary
        self._profiles = profiles

    @classmethod
    async def of(
        cls, embedder: Embedder, tools: Mapping[str, Description], centres: Mapping[str, Vectors | None]
    ) -> "Reranker | None":
        words = await asyncio.to_thread(lambda: {name: content_words(it.keywords) for name, it in tools.items()})
        if (vocabulary := await Vocabulary.of(embedder, words.values())) is None:
            return None
        vectors = await vectors_of(embedder, (text for it in tools.values() for text in it.facets))

        def profile(name: str, centre: Vectors) -> _Profile:
            facets = np.stack([vectors[text] for text in tools[name].facets if text in vectors] or [centre])
            own = vocabulary.rows(content_words(tools[name].name))
            rarity = vocabulary.rarity[own]
            return _Profile(centre, facets, vocabulary.rows(words[name]), own, rarity / rarity.sum())

        understood = {name: centre for name, centre in centres.items() if centre is not None}
        return cls(vocabulary, await asyncio.to_thread(lambda: {it: profile(it, understood[it]) for it in understood}))

    @staticmethod
    def aim(request: Vectors, reading: Reading) -> Vectors:
        """What to look for candidates with."""
        return unit(request + _WEIGHTS.gist / 2 * reading.gist)

    @on_one_core()
    def reordered(self, hits: Sequence[Hit], request: Vectors, reading: Reading) -> list[Hit]:
        """A tool in a language that the embedder does not read is placed by its keywords."""
        if not (known := {hit: self._profiles[hit.key] for hit in hits if hit.key in self._profiles}):
            return list(hits)
        topics = self.vocabulary.matrix @ request
        most_keywords = max(hit.keyword for hit in hits) + _STRAY_KEYWORD
        signs = [
            _Signs(
                meaning=float(tool.centre @ request),
                gist=float(tool.centre @ reading.gist),
                facet=(tool.facets @ request).max(),
                topic=topics[tool.words].max(initial=0),
                shared=reading.near[:, tool.words].max(axis=1, initial=0) @ reading.shares,
                named=float(reading.echoes[tool.name] @ tool.name_shares),
                keywords=hit.keyword / most_keywords,
            )
            for hit, tool in known.items()
        ]
        scores = np.array(signs) @ _WEIGHTS
        scores += _KINSHIP * _likeness_to_leaders(np.stack([tool.centre for tool in known.values()]), scores)
        score_of, best = dict(zip(known, scores, strict=True)), scores.max()
        return sorted(hits, key=lambda hit: -score_of.get(hit, best * hit.score))


def _likeness_to_leaders(centres: Vectors, scores: Vectors) -> Vectors:
    lead = np.exp(_SHARPNESS * (scores - scores.max()))
    likeness: Vectors = centres @ (lead @ centres / lead.sum())
    return likeness
