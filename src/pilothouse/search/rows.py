"""The vector side of an index: one matrix, compared exactly, so that no filter can cost a result."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import chain, count, islice

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from pilothouse.search.embedders import Vectors

Mask = NDArray[np.bool_]


class Row(Struct, frozen=True, array_like=True, gc=False):
    key: str
    part: int
    labels: tuple[str, ...]


class Rows:
    """Numbered rows with their labels and vectors. The number of a removed row is used again."""

    def __init__(self) -> None:
        self.rows: dict[int, Row] = {}
        self.by_key: dict[str, list[int]] = {}
        self.matrix: Vectors = np.zeros((0, 0), np.float32)
        self.embedded: Mask = np.zeros(0, bool)
        self.end = 0  # no row has this number or a higher one
        self._alive: Mask = np.zeros(0, bool)
        self._free: set[int] = set()
        self._labelled: defaultdict[str, set[int]] = defaultdict(set)
        self._as_array: dict[str, NDArray[np.intp]] = {}

    @property
    def width(self) -> int:
        """The length of the vectors, or 0 until there is one."""
        return int(self.matrix.shape[1])

    def vacancies(self, wanted: int) -> list[int]:
        return list(islice(chain(self._free, count(self.end)), wanted))

    def put(self, number: int, row: Row, vector: Vectors | None) -> None:
        self._make_room(number + 1, self.width if vector is None else len(vector))
        self._free.update(range(self.end, number))
        self._free.discard(number)
        self.end = max(self.end, number + 1)
        self.rows[number], self._alive[number], self.embedded[number] = row, True, vector is not None
        self.by_key.setdefault(row.key, []).append(number)
        if vector is not None:
            self.matrix[number] = vector
        for label in row.labels:
            self._labelled[label].add(number)
            self._as_array.pop(label, None)

    def remove(self, key: str) -> None:
        for number in self.by_key.pop(key, ()):
            self._alive[number] = self.embedded[number] = False
            self._free.add(number)
            for label in self.rows.pop(number).labels:
                self._labelled[label].discard(number)
                self._as_array.pop(label, None)

    def allowed(self, where: Sequence[Collection[str]]) -> tuple[Mask, list[Collection[str]]]:
        """The rows that have a label from each group, and the groups that left any out."""
        allowed, narrowing = self._alive[: self.end].copy(), []
        for group in where:
            labelled = np.zeros(self.end, bool)
            for label in filter(self._labelled.__contains__, group):
                if label not in self._as_array:
                    self._as_array[label] = np.fromiter(self._labelled[label], np.intp)
                labelled[self._as_array[label]] = True
            if (allowed & ~labelled).any():
                narrowing.append(group)
                allowed &= labelled
        return allowed, narrowing

    def nearest(self, vector: Vectors, allowed: Mask, limit: int) -> list[int]:
        numbers = np.flatnonzero(allowed & self.embedded[: self.end])
        if len(numbers) > limit:
            similarity = np.einsum("ij,j->i", self.matrix[: self.end], vector)[numbers]  # `@` would take every core
            numbers = numbers[np.argpartition(-similarity, limit)[:limit]]
        found: list[int] = numbers.tolist()
        return found

    def _make_room(self, size: int, width: int) -> None:
        held = len(self._alive)
        if size <= held and width == self.width:
            return
        size = held if size <= held else max(size, held * 3 // 2)
        matrix = np.zeros((size, width), np.float32)
        if width == self.width:
            matrix[:held] = self.matrix
        self.matrix = matrix
        self._alive, self.embedded = (np.pad(mask, (0, size - held)) for mask in (self._alive, self.embedded))
