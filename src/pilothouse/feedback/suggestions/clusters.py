"""Questions belong together when they were given the same answer, in the same or other words."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from math import sqrt

import numpy as np

from pilothouse.feedback.suggestions.evidence import Asked
from pilothouse.kernel.values import digest
from pilothouse.search.embedders import Vectors
from pilothouse.search.intents_wording import bare, content, folded, words

Known = Mapping[str, Vectors]
"""The vector of each text that the embedder understands."""

# Answers to different questions can read as alike as two wordings of one. So their questions must agree too.
_SAME_ANSWER = 0.8  # a cosine
_SAME_QUESTIONS = 0.93  # how alike two sets are to each other, against how alike each is within itself
_LONE_QUESTION = 0.8  # stands for the latter, where neither set has two
_SAME_WORDS = 0.8  # the share of an answer's words in common, where the embedder does not know the language
_CANDIDATES = 5
_FACTS = re.compile(r"\d+|\b(?:no|not|never|cannot|cant|dont|wont|isnt)\b|[不没无]")


def wording_of(text: str) -> str:
    return bare(folded(text))


def mark_of(answer: str) -> str:
    return digest(wording_of(answer))


@dataclass(eq=False)
class Cluster:
    """`intent` names the one that gives this answer already, if one does, and `examples` are its own."""

    answer: str
    intent: str = ""
    examples: Sequence[str] = ()
    wordings: Sequence[str] = ()  # the marks of other answers that are known to be the same
    asked: list[Asked] = field(default_factory=list)

    @property
    def askers(self) -> int:
        return len({it.asker for it in self.asked})

    @property
    def questions(self) -> list[str]:
        return [*dict.fromkeys([*self.examples, *(it.question for it in self.asked)])]

    def plainest_answer(self) -> str:
        """The wording with the fewest words, such as a name, that only one person was told."""
        told = Counter(word for _, word in {(it.asker, word) for it in self.asked for word in words(folded(it.answer))})
        given = Counter(it.answer for it in self.asked)
        return min(given, key=lambda text: (sum(told[word] < 2 for word in words(folded(text))), -given[text]))


def cluster(asked: Sequence[Asked], known: Sequence[Cluster], vectors: Known) -> list[Cluster]:
    """Each joins a larger one that it is like itself, or a `known` one; never one that it is only linked to."""
    same = {mark: it for it in known for mark in (mark_of(it.answer), *it.wordings)}
    for one in asked:
        same.setdefault(mark_of(one.answer), Cluster(one.answer)).asked.append(one)
    leaders = defaultdict[tuple[frozenset[str], bool], _Leaders](lambda: _Leaders(vectors))
    for group in sorted(dict.fromkeys(same.values()), key=lambda it: (not it.intent, -len(it.asked))):
        leaders[frozenset(_FACTS.findall(folded(group.answer))), group.answer in vectors].take(group)
    return [one for some in leaders.values() for one in some.clusters]


class Nearness:
    """Puts some runs in order, by how near their questions are to others."""

    def __init__(self, asked: Sequence[Asked], vectors: Known) -> None:
        self._vectors = vectors
        self._embedded = [it for it in asked if it.question in vectors]
        self._rows = np.array([vectors[it.question] for it in self._embedded])
        self._worded = [(it, set(content(folded(it.question)))) for it in asked if it.question not in vectors]

    def to(self, questions: Sequence[str]) -> list[Asked]:
        """The nearest first."""
        total, said = _Sum(questions, self._vectors), {word for it in questions for word in content(folded(it))}
        cosines = self._rows @ total.vector / np.linalg.norm(total.vector) if total.count and self._embedded else None
        scored = [*zip(self._embedded, np.zeros(len(self._embedded)) if cosines is None else cosines, strict=True)]
        scored += [(it, len(own & said) / max(len(own), 1)) for it, own in self._worded]
        return [it for it, _ in sorted(scored, key=lambda pair: -pair[1])]


class _Sum:
    """Of some questions' unit vectors. It tells the mean cosine between any two, with no need to compare them."""

    def __init__(self, questions: Iterable[str], vectors: Known) -> None:
        known = [vectors[it] for it in questions if it in vectors]
        self.count, self.vector = len(known), np.sum(known, axis=0)

    def add(self, other: "_Sum") -> None:
        self.count, self.vector = self.count + other.count, self.vector + other.vector

    def likeness(self, other: "_Sum") -> float:
        """About 1 if both are drawn from the same questions, however few each has."""
        if not (self.count and other.count):
            return 0
        within = [it._within() for it in (self, other) if it.count > 1] or [_LONE_QUESTION]
        return float(self.vector @ other.vector) / (self.count * other.count) / sqrt(within[0] * within[-1])

    def _within(self) -> float:
        """Never so low that unrelated questions would seem alike."""
        return max((float(self.vector @ self.vector) - self.count) / (self.count * (self.count - 1)), 0.4)


class _Leaders:
    """Clusters whose answers have the same numbers and negations."""

    def __init__(self, vectors: Known) -> None:
        self.clusters: list[Cluster] = []
        self._vectors = vectors
        self._answers = np.empty((0, 0), np.float32)
        self._sums: list[_Sum] = []
        self._words: list[set[str]] = []

    def take(self, group: Cluster) -> None:
        answer, total = self._vectors.get(group.answer), _Sum(group.questions, self._vectors)
        said = set(words(folded(group.answer)))
        place = None if group.intent else self._by_words(said) if answer is None else self._by_meaning(answer, total)
        if place is not None:
            self.clusters[place].asked += group.asked
            self._sums[place].add(total)
            return
        if answer is not None:
            if len(self.clusters) == len(self._answers):
                self._answers = np.resize(self._answers, (2 * len(self.clusters) + 1, len(answer)))
            self._answers[len(self.clusters)] = answer
        self.clusters.append(group)
        self._sums.append(total)
        self._words.append(said)

    def _by_meaning(self, answer: Vectors, total: _Sum) -> int | None:
        cosines = self._answers[: len(self.clusters)] @ answer if self.clusters else np.empty(0)
        close = np.flatnonzero(cosines >= _SAME_ANSWER)
        candidates = close[np.argsort(-cosines[close])][:_CANDIDATES].tolist()
        return next((place for place in candidates if self._sums[place].likeness(total) >= _SAME_QUESTIONS), None)

    def _by_words(self, said: set[str]) -> int | None:
        alike = (len(said & theirs) >= _SAME_WORDS * len(said | theirs) for theirs in self._words)
        return next((place for place, is_alike in enumerate(alike) if is_alike), None)
