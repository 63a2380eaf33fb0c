"""The one chain across the whole journal. It seals each run that nobody holds, and takes acts outside runs."""

import time
from functools import partial

import sqlalchemy as sa
from msgspec.structs import asdict
from sqlalchemy import Connection, bindparam

from pilothouse.storage.chain import BROKEN, Chain
from pilothouse.storage.database import Database
from pilothouse.storage.prepared import Prepared
from pilothouse.storage.rows import FORGERY, SEAL, Entry, Seal
from pilothouse.storage.schema import last_seal, seals
from pilothouse.storage.writer import UNSEALED

_LOCK = sa.select(last_seal.c.no, last_seal.c.head).with_for_update()
_MOVE = last_seal.update().values(no=bindparam("last"), head=bindparam("stamped"))


def seal_run(db: Connection, no: int, run_id: str, last: Entry) -> None:
    """Vouch, as the transaction ends, that the run exists and has come as far as `last`."""
    db.info[UNSEALED].append(Seal(0, SEAL, run_id, last.seq, last.at, vouched(no, last.link)))


def report_forgery(db: Connection, run_id: str, last: Entry) -> None:
    """The letter is now an event with a true link, so only this remains to tell of it."""
    db.info[UNSEALED].append(Seal(0, FORGERY, run_id, last.seq, last.at, ""))


def add_act(db: Connection, kind: str, body: str) -> None:
    """Record, as the transaction ends, something that was done outside any run."""
    db.info[UNSEALED].append(Seal(0, kind, "", 0, time.time(), body))


def vouched(no: int, link: bytes) -> str:
    """The body of a run's seal."""
    return f"{no}:{link.hex()}"


class Sealer:
    """All workers take turns on one row. It is a transaction's last lock, so it is brief and cannot deadlock."""

    def __init__(self, database: Database, chain: Chain) -> None:
        self._chain = chain
        self._database = database
        prepare = partial(Prepared, dialect=database.engine.dialect)
        self._lock, self._insert, self._move = map(prepare, (_LOCK, seals.insert(), _MOVE))
        self._begin = database.insert(last_seal).values(id=1, no=0, head=b"").on_conflict_do_nothing()

    def __call__(self, db: Connection, unsealed: list[Seal]) -> None:
        no, link = self._end(db)
        for seal in unsealed:
            seal.no = no = no + 1
            seal.link = link = self._chain.seal(link, seal)
        self._insert.run_many(db, [asdict(seal) for seal in unsealed])
        self._move.run_many(db, [{"last": no, "stamped": self._chain.head("", str(no), link)}])
        if any(not seal.run_id for seal in unsealed):
            self._database.announce_act(db)

    def _end(self, db: Connection) -> tuple[int, bytes]:
        """The number and link to go on from."""
        while not (found := self._lock.run(db, {})):
            db.execute(self._begin)
        no, head = found[0]
        if (link := self._chain.tip("", str(no), head)) != BROKEN:
            return no, link
        no = db.scalar(sa.select(sa.func.max(seals.c.no))) or 0
        return no, BROKEN if no or head else b""
