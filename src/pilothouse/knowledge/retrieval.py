"""A search, stage by stage: rewriting, filters, keywords and vectors, fusion, reranking."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

from msgspec import structs

from pilothouse.errors import UsageError
from pilothouse.kernel.calls import Frame
from pilothouse.kernel.scope import Scope
from pilothouse.knowledge import stages
from pilothouse.knowledge.documents import Hit, Metadata, captioned
from pilothouse.knowledge.filters import groups_for, seen_from
from pilothouse.knowledge.mirror import Mirror
from pilothouse.knowledge.settings import MOST_HITS, Parts, Retrieval, require_within
from pilothouse.knowledge.shelf import Moved, Shelf
from pilothouse.search import index
from pilothouse.search.embedders import Embedder

LONGEST_QUERY = 20_000
_REPEAT_WEIGHT = 0.6  # each further chunk of one section counts less, so that other sources get a place


@dataclass(frozen=True)
class Query:
    text: str
    k: int
    scene: str
    where: Metadata
    roles: Collection[str] | None  # None if access does not apply
    bounds: str = ""  # the scene of the run that asks

    def __post_init__(self) -> None:
        require_within("k", self.k, 1, MOST_HITS)
        if not isinstance(self.text, str) or len(self.text) > LONGEST_QUERY:
            raise UsageError(f"A query is text of at most {LONGEST_QUERY:,} characters.")
        if not isinstance(self.scene, str) or not isinstance(self.where, Mapping):
            raise UsageError('scene is a path such as "bank/cards", and where is a dict of metadata.')


async def retrieve(shelf: Shelf, parts: Parts, query: Query, scope: Scope | None) -> list[Hit]:
    """The best hits. Raises `Moved` if the base changed under the search in a way that may have cost it one."""
    retrieval = parts.retrieval(shelf.settings)
    wanted = max(query.k, retrieval.candidates if retrieval.rerank else 0)
    wordings = await retrieval.rewriter(query.text, scope) if retrieval.rewriter else ()
    ranked = await _ranked(shelf, parts.embedder(shelf.settings), retrieval, query, wordings, wanted * 3, scope)
    hits = await _fetched(shelf, ranked)
    if retrieval.reranker and hits:
        hits = await _reranked(retrieval.reranker, query.text, hits[:wanted], scope)
    return hits[: query.k]


async def _ranked(
    shelf: Shelf,
    embedder: Embedder,
    retrieval: Retrieval,
    query: Query,
    wordings: Sequence[str],
    depth: int,
    scope: Scope | None,
) -> list[index.Hit]:
    """Each chunk counts with its best score for any wording."""
    searched, where = (
        await Mirror.of(shelf).index(shelf),
        groups_for(query.roles, query.scene, retrieval.where, query.where) + seen_from(query.bounds),
    )
    weight, found = retrieval.vector_weight, list[index.Hit]()
    scope = scope and Frame(scope, embedder.id)  # so that a resumed run never replays another embedder's vector
    for text in dict.fromkeys([query.text, *wordings]):
        vector = await embedder.query(text, scope=scope) if weight and searched.has_vectors else None
        found += await searched.rank(text, vector, depth, where=where, vector_weight=weight, fusion=retrieval.fusion)
    best: dict[tuple[str, int], index.Hit] = {}
    for hit in sorted(found, key=lambda hit: -hit.score):
        if hit.keyword or (hit.vector or 0) >= retrieval.min_similarity:
            best.setdefault((hit.key, hit.part), hit)
    return list(islice(_shared_out(best.values(), depth * 2 // 3), depth))


def _shared_out(hits: Iterable[index.Hit], most: int) -> Iterator[index.Hit]:
    """No more than `most` of any one document."""
    taken = Counter[str]()
    for hit in hits:
        taken[hit.key] += 1
        if taken[hit.key] <= most:
            yield hit


async def _fetched(shelf: Shelf, ranked: Sequence[index.Hit]) -> list[Hit]:
    if not ranked:
        return []
    chunks = await shelf.chunks_at([(hit.key, hit.part) for hit in ranked])
    versions = await shelf.by_name({hit.key for hit in ranked})  # second, as a version is retired before it is cleared
    if any(hit.key not in versions for hit in ranked):
        raise Moved(shelf.name)
    hits, repeats = [], Counter[tuple[str, int]]()
    for hit in ranked:
        chunk = chunks[hit.key, hit.part]
        score = hit.score * _REPEAT_WEIGHT ** repeats[hit.key, chunk.section]
        repeats[hit.key, chunk.section] += 1
        hits.append(Hit.of(versions[hit.key].document, chunk.part, score, hit.keyword, hit.vector))
    return sorted(hits, key=lambda hit: -hit.score)


async def _reranked(reranker: stages.Reranker, text: str, hits: list[Hit], scope: Scope | None) -> list[Hit]:
    scores = await reranker(text, [captioned(hit.title, hit.heading, hit.text) for hit in hits], scope)
    if scores is None:
        return hits
    scored = (structs.replace(hit, score=float(score)) for hit, score in zip(hits, scores, strict=True))
    return sorted(scored, key=lambda hit: -hit.score)
