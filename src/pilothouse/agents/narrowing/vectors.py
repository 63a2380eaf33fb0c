"""Tools' vectors, kept in the user's cache folder so that a restart need not make them again."""

import asyncio
import sqlite3
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from functools import partial
from typing import TypeVar

import numpy as np

from pilothouse.kernel.failures import log
from pilothouse.kernel.values import clean, digest
from pilothouse.models.local.names import cache_folder
from pilothouse.search.embedders import Embedder, Vectors

T = TypeVar("T")

_BATCH = 256  # what is lost if the work is cut short


async def vectors_of(embedder: Embedder, texts: Iterable[str]) -> dict[str, Vectors]:
    """A vector for each text that the embedder understands. The cache holds digests, and no text."""
    keys = {text: digest(clean(f"{embedder.id}\0{text}"), 16) for text in texts if embedder.understands(text)}
    found = (await asyncio.to_thread(_in_cache, partial(_read, keys)) if keys else None) or {}
    missing = sorted((text for text in keys if text not in found), key=len)
    for start in range(0, len(missing), _BATCH):
        batch = missing[start : start + _BATCH]
        found.update(zip(batch, await embedder.embed(batch), strict=True))
        await asyncio.to_thread(_in_cache, partial(_write, [(keys[text], found[text].tobytes()) for text in batch]))
    return found


def _read(keys: dict[str, str], db: sqlite3.Connection) -> dict[str, Vectors]:
    rows = (
        (text, db.execute("SELECT vector FROM vectors WHERE key = ?", [key]).fetchone()) for text, key in keys.items()
    )
    return {text: np.frombuffer(row[0], np.float32) for text, row in rows if row}


def _write(rows: Sequence[tuple[str, bytes]], db: sqlite3.Connection) -> None:
    db.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", rows)


def _in_cache(work: Callable[[sqlite3.Connection], T]) -> T | None:
    """A cache that is read-only or damaged costs time, and nothing else."""
    file = cache_folder() / "tool-vectors.db"
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(file)) as db, db:
            db.execute("CREATE TABLE IF NOT EXISTS vectors (key TEXT PRIMARY KEY, vector BLOB NOT NULL)")
            return work(db)
    except (OSError, sqlite3.Error) as error:
        log.warning("Tools' vectors cannot be kept in %s: %s", file, error)
        return None
