"""The earlier runs of a conversation."""

from collections import OrderedDict
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

from pilothouse.kernel.record import Record

if TYPE_CHECKING:
    from sqlalchemy import Connection

    from pilothouse.storage.store import Store

CACHED_CHARACTERS = 8_000_000
_EVENT_OVERHEAD = 300


class Past:
    """Keeps recent runs' records, so that a turn reads only what has changed since the last."""

    def __init__(self, store: "Store") -> None:
        self._store = store
        self._cached: OrderedDict[int, tuple[Record, int]] = OrderedDict()
        self._size = 0
        self.just_ended: WeakValueDictionary[str, Record] = WeakValueDictionary()
        """By id, as each was at its end. A later rating or erasure is not in it."""

    async def of(self, record: Record, no: int, until: float | None = None) -> list[Record]:
        """The history of run `no`. A conversation that began with a fork has its source's history first."""
        conversation, queries = record.accepted.conversation, self._store.queries
        own = [] if conversation is None else await self._before(conversation, no, until)
        forked = (own[0] if own else record).forked
        if forked is None or forked.history is None:
            return own

        def read(db: "Connection") -> tuple[Record, int]:
            row = queries.find(db, forked.source)
            assert row is not None
            return Record(row.id, queries.entries(db, row.no)), row.no

        return [*await self.of(*await self._store.read(read), forked.history), *own]

    async def _before(self, conversation: str, no: int, until: float | None) -> list[Record]:
        """The runs before number `no`, oldest first, without events later than `until`."""
        queries = self._store.queries

        def read(db: "Connection") -> dict[int, tuple[Record, int]]:
            found = {}
            for earlier, run_id, length, updated in queries.earlier(db, conversation, no):
                cached = self._cached.get(earlier)
                if cached and len(cached[0].facts) == length and (until is None or updated <= until):
                    found[earlier] = cached
                elif entries := [e for e in queries.entries(db, earlier) if until is None or e.at <= until]:
                    found[earlier] = Record(run_id, entries), sum(len(e.body) + _EVENT_OVERHEAD for e in entries)
            return found

        found = await self._store.read(read)
        for earlier, held in found.items():
            self._hold(earlier, held)
        return [record for record, _ in found.values()]

    def keep(self, no: int, record: Record, characters: int) -> None:
        """A run that has just ended here need not be read back for its answer, or for the next turn."""
        record.forget_views()
        self.just_ended[record.id] = record
        self._hold(no, (record, characters + len(record.facts) * _EVENT_OVERHEAD))

    def _hold(self, no: int, held: tuple[Record, int]) -> None:
        self._size += held[1] - self._cached.pop(no, (None, 0))[1]
        self._cached[no] = held
        while self._size > CACHED_CHARACTERS:
            self._size -= self._cached.popitem(last=False)[1][1]
