"""One base's rows in the database.

A version of a document is written a little at a time, where nobody sees it, and then takes the place of the old
one in a single small transaction. So a failed or killed add changes nothing, and the journal never waits long.
"""

import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from secrets import token_hex
from typing import Any, NamedTuple, TypeAlias, TypeVar

import msgspec
import numpy as np
import sqlalchemy as sa

from pilothouse.errors import Conflict
from pilothouse.kernel.values import clean, digest, encode
from pilothouse.knowledge.documents import Chunk, Document
from pilothouse.knowledge.settings import Settings
from pilothouse.search.embedders import Vectors
from pilothouse.storage.store import Store
from pilothouse.storage.tables.knowledge import bases, chunks, documents

T = TypeVar("T")
Select: TypeAlias = "sa.Select[*tuple[Any, ...]]"

SLICE = 256
"""The most rows that one statement names."""
ABANDONED_SECONDS = 86_400

_chunk = msgspec.json.Decoder(Chunk).decode
_document = msgspec.json.Decoder(Document).decode
_BY_NAME = sa.select(bases).where(bases.c.name == sa.bindparam("name"))
_VERSION = tuple(documents.c["version", "chunks", "digest", "body"])
_RETIRED = {"key": None, "expires": 0}


class Moved(Conflict):
    """The base changed under something that was being done with it, which can be tried again."""

    def __init__(self, name: str) -> None:
        super().__init__(f'The knowledge base "{name}" keeps changing. Try again.')


class Version(NamedTuple):
    """A stored document, without its sections. `digest` covers them."""

    name: str
    chunks: int
    digest: str
    document: Document


class Stored(NamedTuple):
    version: str
    n: int
    chunk: Chunk
    vector: Vectors | None


def sliced(items: Sequence[T], size: int = SLICE) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def new_version() -> str:
    """Never used twice, even by a database that is restored from a backup; and in order of time."""
    return f"{time.time_ns():016x}{token_hex(4)}"


async def names(store: Store) -> list[str]:
    return sorted(await store.read(lambda db: db.scalars(sa.select(bases.c.name)).all()))


@dataclass(frozen=True)
class Shelf:
    """A base as it stood when it was read. It reads and writes `edition`, which is `current` unless it is a draft."""

    store: Store
    id: str
    name: str
    current: str
    edition: str
    revision: int
    removal: int
    settings: Settings

    @classmethod
    async def find(cls, store: Store, name: str) -> "Shelf | None":
        row = await store.read(lambda db: db.execute(_BY_NAME, {"name": name}).first())
        if row is None:
            return None
        settings = msgspec.json.decode(row.settings, type=Settings)
        return cls(store, row.id, name, row.edition, row.edition, row.revision, row.removal, settings)

    @staticmethod
    async def create(store: Store, name: str, settings: Settings) -> None:
        """Unless there is one of that name."""
        row = {"id": token_hex(8), "name": name, "edition": token_hex(8), "settings": _json(settings)}
        insert = store.database.insert(bases).values(**row, revision=0, removal=0).on_conflict_do_nothing()
        await store.write(lambda db: db.execute(insert).close())

    async def now(self) -> "Shelf":
        """This edition at the latest revision. Raises `Moved` if the base was re-indexed or dropped."""
        found = await self.find(self.store, self.name)
        if found is None or found.current != self.current:
            raise Moved(self.name)
        return replace(found, edition=self.edition)

    def draft(self, settings: Settings) -> "Shelf":
        """The next edition. Its name depends only on what it is to be, so work that was cut short is found again."""
        edition = digest(f"{self.current} {settings.embedder_id} {settings.chunk_size}")
        return replace(self, edition=edition, settings=settings)

    # Reading

    def _select(self, *columns: Any) -> Select:
        return sa.select(*columns).where(documents.c.edition == self.edition, documents.c.key.is_not(None))

    async def _versions(self, *queries: Select) -> list[Version]:
        return await self.store.read(lambda db: [_version(*row) for query in queries for row in db.execute(query)])

    async def listed(self, limit: int | None = None, offset: int = 0) -> list[Version]:
        return await self._versions(self._select(*_VERSION).order_by(documents.c.version).limit(limit).offset(offset))

    # Each of the next two says no more than it must. Given `_select`'s conditions too, SQLite reads the whole edition.

    async def by_id(self, ids: Iterable[str]) -> dict[str, Version]:
        query = sa.select(*_VERSION).where(documents.c.edition == self.edition)
        found = await self._versions(*(query.where(documents.c.key.in_(some)) for some in sliced([*map(_key, ids)])))
        return {version.document.id: version for version in found}

    async def by_name(self, names: Iterable[str]) -> dict[str, Version]:
        """Those of the versions that have not been retired."""
        query = sa.select(*_VERSION).where(documents.c.key.is_not(None))
        found = await self._versions(*(query.where(documents.c.version.in_(some)) for some in sliced([*names])))
        return {version.name: version for version in found}

    async def sizes(self, after: int = -1) -> dict[str, int]:
        """How many chunks each version has that is newer than revision `after`."""
        query = self._select(documents.c.version, documents.c.chunks).where(documents.c.revision > after)
        return await self.store.read(lambda db: {row[0]: row[1] for row in db.execute(query)})

    async def chunks_of(self, versions: Collection[Version]) -> dict[str, list[Stored]]:
        """Each version's chunks, in order. One that is being cleared away meanwhile is left out."""
        query = sa.select(chunks).where(chunks.c.version.in_([version.name for version in versions]))
        found: dict[str, list[Stored]] = {version.name: [] for version in versions}
        for stored in await self._chunks(query.order_by(chunks.c.version, chunks.c.n)):
            found[stored.version].append(stored)
        return {it.name: found[it.name] for it in versions if len(found[it.name]) == it.chunks}

    async def chunks_at(self, places: Collection[tuple[str, int]]) -> dict[tuple[str, int], Chunk]:
        versions, numbers = {version for version, _ in places}, {n for _, n in places}
        query = sa.select(*chunks.c["version", "n", "body"], sa.null())
        # Two lists rather than pairs, for which SQLite uses no index.
        query = query.where(chunks.c.version.in_(versions), chunks.c.n.in_(numbers))
        query = query.where(sa.tuple_(chunks.c.version, chunks.c.n).in_(places))
        return {(stored.version, stored.n): stored.chunk for stored in await self._chunks(query)}

    async def _chunks(self, query: Select) -> list[Stored]:
        def read(db: sa.Connection) -> list[Stored]:
            return [
                Stored(version, n, _chunk(body), np.frombuffer(vector, "<f4") if vector else None)
                for version, n, body, vector in db.execute(query)
            ]

        return await self.store.read(read)

    # Writing

    async def stage(self, versions: Sequence[Version]) -> None:
        common = {"base": self.id, "edition": self.edition, "revision": 0, "expires": time.time() + ABANDONED_SECONDS}
        rows = [
            {"version": it.name, "chunks": it.chunks, "digest": it.digest, "body": _json(it.document), **common}
            for it in versions
        ]
        await self.store.write(lambda db: db.execute(sa.insert(documents), rows).close(), flush=False)

    async def fill(self, stored: Sequence[Stored]) -> None:
        rows = [
            {"version": version, "n": n, "body": _json(chunk), "vector": None if it is None else _bytes(it)}
            for version, n, chunk, it in stored
        ]
        await self.store.write(lambda db: db.execute(sa.insert(chunks), rows).close(), flush=False)

    async def publish(self, versions: Sequence[Version]) -> None:
        """Put staged versions in the place of the documents that have their ids."""
        keyed = [{"name": version.name, "new_key": _key(version.document.id)} for version in versions]

        def work(db: sa.Connection, revision: int) -> None:
            self._retire(db, revision, [row["new_key"] for row in keyed])
            values = {"key": sa.bindparam("new_key"), "revision": revision, "expires": None}
            db.execute(sa.update(documents).where(documents.c.version == sa.bindparam("name")).values(values), keyed)

        await self._change(work)

    async def abandon(self, versions: Sequence[Version]) -> None:
        staged = [documents.c.version.in_([version.name for version in versions]), documents.c.key.is_(None)]
        await self.store.write(lambda db: db.execute(sa.update(documents).where(*staged).values(_RETIRED)).close())

    async def delete(self, ids: Sequence[str]) -> None:
        keys = [*map(_key, ids)]
        await self._change(lambda db, revision: self._retire(db, revision, keys))

    async def adopt(self, settings: Settings, edition: str) -> None:
        """Store the settings. Another edition takes over only if it has exactly the documents that this one has."""
        if edition == self.current:
            return await self._change(lambda db, _: self._set(db, settings=_json(settings)))

        def work(db: sa.Connection, revision: int) -> None:
            old, new = (
                it._select(documents.c.key, documents.c.digest) for it in (self, replace(self, edition=edition))
            )
            if any(db.execute(one.except_(other).limit(1)).first() for one, other in ((old, new), (new, old))):
                raise Moved(self.name)
            self._set(db, settings=_json(settings), edition=edition, removal=revision)
            others = [documents.c.base == self.id, documents.c.edition != edition]
            db.execute(sa.update(documents).where(*others).values(_RETIRED))

        return await self._change(work)

    async def drop(self) -> None:
        def work(db: sa.Connection) -> None:
            db.execute(sa.delete(bases).where(bases.c.id == self.id))
            db.execute(sa.update(documents).where(documents.c.base == self.id).values(_RETIRED))

        await self.store.write(work)

    async def sweep(self) -> None:
        """Clear away what was replaced, deleted or abandoned, in any base."""
        while await self.store.write(_sweep, flush=False):
            pass

    async def _change(self, work: Callable[[sa.Connection, int], None]) -> None:
        """Do `work` as the base's next revision. Its row is the lock that puts processes' changes in order."""
        revised = sa.update(bases).where(bases.c.id == self.id, bases.c.edition == self.current)
        revised = revised.values(revision=bases.c.revision + int(self.edition == self.current))

        def change(db: sa.Connection) -> None:
            if (revision := db.scalar(revised.returning(bases.c.revision))) is None:
                raise Moved(self.name)
            work(db, revision)

        await self.store.write(change)

    def _retire(self, db: sa.Connection, revision: int, keys: Sequence[str]) -> None:
        for some in sliced(keys):
            old = sa.update(documents).where(documents.c.edition == self.edition, documents.c.key.in_(some))
            if db.execute(old.values(_RETIRED)).rowcount:
                self._set(db, removal=revision)

    def _set(self, db: sa.Connection, **values: Any) -> None:
        db.execute(sa.update(bases).where(bases.c.id == self.id).values(values))


def _sweep(db: sa.Connection) -> bool:
    """One short turn of clearing away. True if there may be more."""
    due = db.scalars(sa.select(documents.c.version).where(documents.c.expires < time.time()).limit(SLICE)).all()
    if not due:
        return False
    places = db.execute(sa.select(*chunks.c["version", "n"]).where(chunks.c.version.in_(due)).limit(SLICE)).all()
    if places:
        at = [chunks.c.version == sa.bindparam("name"), chunks.c.n == sa.bindparam("number")]
        db.execute(sa.delete(chunks).where(*at), [{"name": version, "number": n} for version, n in places])
    if len(places) < SLICE:
        db.execute(sa.delete(documents).where(documents.c.version.in_(due)))
    return True


def _version(name: str, size: int, whole: str, body: str) -> Version:
    return Version(name, size, whole, _document(body))


def _key(document_id: str) -> str:
    return digest(clean(str(document_id)), 16)


def _json(value: object) -> str:
    return bytes(encode(value)).decode()


def _bytes(vector: Vectors) -> bytes:
    return vector.astype("<f4").tobytes()


def batches(sizes: Iterable[tuple[T, int]], most: int) -> Iterator[list[T]]:
    """Groups of at most `SLICE` items, each of which ends once its sizes reach `most`."""
    batch, held = list[T](), 0
    for item, size in sizes:
        batch.append(item)
        if (held := held + size) >= most or len(batch) >= SLICE:
            yield batch
            batch, held = [], 0
    if batch:
        yield batch
