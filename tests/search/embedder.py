"""Embedders for tests. Import the fixture into the test module:

    from tests.search.embedder import embedder  # noqa: F401

It gives the default embedder, and skips the test rather than download, unless PILOTHOUSE_TEST_DOWNLOAD=1.
"""

import zlib

import numpy as np
import pytest

from pilothouse.search import Embedder
from pilothouse.search.text import terms
from tests.models.local.cached import require_download_allowed


def require_embedder():
    default = Embedder.of(None)
    if not default.downloaded:
        require_download_allowed(default.name)
    return default


@pytest.fixture
def embedder():
    return require_embedder()


class Hashing(Embedder):
    """Needs no model: texts that share terms get close vectors. `seen` lists every text that it was given."""

    def __init__(self, name="", size=64):
        self.id, self.size, self.seen = f"hashing:{name}", size, []

    async def vectors(self, texts, query, scope):
        self.seen += texts
        rows = np.zeros((len(texts), self.size))
        for row, text in zip(rows, texts, strict=True):
            for term in terms(text):
                row[zlib.crc32(f"{self.id}{term}".encode()) % self.size] += 1
        return rows
