"""Fusion: one score from a keyword score and a vector score. Register another as a `"fusion"` plugin."""

from collections.abc import Callable

import numpy as np

from pilothouse import plugins
from pilothouse.search.embedders import Vectors

DEPTH = 100
"""How many candidates each side puts forward."""
_LEAST_SPREAD = 0.1  # similarities closer together than this are not stretched into a winner and a loser
_RANK_OFFSET = 60

Fusion = Callable[[Vectors, Vectors], tuple[Vectors, Vectors]]
"""Puts the candidates' BM25 scores (0 for no match) and cosine similarities on one scale, from 0 to 1."""


def named(name: str) -> Fusion:
    found: Fusion = plugins.load("fusion", name)
    return found


def by_score(keyword: Vectors, similarity: Vectors) -> tuple[Vectors, Vectors]:
    """Each score's place between its side's best and its last candidate, so a clear lead on one side is kept."""
    best, closest = float(keyword.max()), float(similarity.max())
    worst = _last(keyword) if len(keyword) > DEPTH and _last(keyword) < best else 0.0
    farthest = min(_last(similarity), closest - _LEAST_SPREAD)
    return _between(keyword, worst, best), _between(similarity, farthest, closest)


def by_rank(keyword: Vectors, similarity: Vectors) -> tuple[Vectors, Vectors]:
    """Reciprocal ranks, which ignore how far apart the scores are."""
    return _reciprocal(keyword) * (keyword > 0), _reciprocal(similarity)


def _last(scores: Vectors) -> float:
    return float(np.sort(scores)[-DEPTH:][0])


def _between(scores: Vectors, low: float, high: float) -> Vectors:
    return np.clip((scores - low) / max(high - low, 1e-9), 0, 1).astype(np.float32)


def _reciprocal(scores: Vectors) -> Vectors:
    ranks = np.argsort(np.argsort(-scores, kind="stable"))
    return (_RANK_OFFSET / (_RANK_OFFSET + ranks)).astype(np.float32)


plugins.register("fusion", "score", by_score)
plugins.register("fusion", "rank", by_rank)
