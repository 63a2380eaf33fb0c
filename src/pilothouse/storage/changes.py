"""Every change to the journal's tables. Each method is one atomic job for the writer.

SQLite ignores FOR UPDATE, but lets one writer in at a time; on PostgreSQL, locks go conversation, run, wait, seal.
"""

import time
from collections.abc import Collection
from functools import partial
from typing import Any

import sqlalchemy as sa
from msgspec.structs import asdict
from sqlalchemy import Connection, bindparam

from pilothouse.errors import Conflict, LeaseLost
from pilothouse.storage.chain import Chain
from pilothouse.storage.database import Database
from pilothouse.storage.prepared import Prepared, PreparedQuery
from pilothouse.storage.rows import ENDED, FORMAT, PARKED, Batch, Behind, Entry, Lease, Letter, Status
from pilothouse.storage.schema import conversations, events, inbox, runs, texts, waits
from pilothouse.storage.seals import report_forgery, seal_run
from pilothouse.storage.writer import ADDED

_FENCE = (runs.c.no == bindparam("run"), runs.c.epoch == bindparam("held"), runs.c.seq == bindparam("after"))
_MOVE_HEAD: dict[str, Any] = {"seq": bindparam("last"), "head": bindparam("tip"), "updated": bindparam("now")}
_APPEND = runs.update().where(*_FENCE).values(_MOVE_HEAD).returning(runs.c.cancelled)
_RELEASE = (
    runs.update()
    .where(*_FENCE, runs.c.mail == sa.literal_column("0"))
    .values(**_MOVE_HEAD, status=bindparam("to"), owner=sa.null(), epoch=runs.c.epoch + sa.literal_column("1"))
    .returning(runs.c.no)
)
_STATUS = runs.c.status + ""  # an expression keeps the planner on the conversation's index
_EARLIER_IN_QUEUE = (_STATUS == "queued") & (
    sa.tuple_(runs.c.queued, runs.c.no)
    < sa.tuple_(bindparam("since", type_=sa.Double), bindparam("run", type_=sa.BigInteger))
)
_AHEAD = (
    sa.select(runs.c.no)
    .where(runs.c.conversation == bindparam("conversation"), _EARLIER_IN_QUEUE | (_STATUS == "running"))
    .order_by(runs.c.status, runs.c.queued.desc(), runs.c.no.desc())
    .limit(1)
)


class Changes:
    def __init__(self, database: Database, chain: Chain, lease_seconds: float) -> None:
        self._database = database
        self._chain = chain
        self._lease_seconds = lease_seconds
        self.leases_new_runs = True
        """False where a scheduler chooses each run's worker."""
        prepare = partial(Prepared, dialect=database.engine.dialect)
        self._append, self._release, self._insert_events = map(prepare, (_APPEND, _RELEASE, events.insert()))
        self._add_texts = prepare(database.insert(texts).on_conflict_do_nothing())
        self._add_run = prepare(
            database.insert(runs).on_conflict_do_nothing().returning(runs.c.no),
            column_keys=[column.name for column in runs.c if not column.primary_key],
        )
        self._first_ahead = PreparedQuery(_AHEAD, database.engine.dialect)
        self._enter_conversation = prepare(
            database.insert(conversations)
            .on_conflict_do_update(index_elements=["id"], set_={"updated": bindparam("now")})
            .returning(conversations.c.user),
            column_keys=["id", "user", "updated"],
        )

    def create(
        self,
        db: Connection,
        run_id: str,
        runnable: str,
        conversation: str | None,
        user: str | None,
        new: list[Entry],
        *,
        ending: bool = False,
    ) -> Lease | int | None:
        """Add a run, leased to us if its turn has come, else queued. None if the id is taken.

        `ending` says that this transaction releases it too, so no scheduler has a say.
        """
        now, link = new[0].at, b""
        for entry in new:
            link = entry.link = self._chain.link(link, run_id, entry)
        ours = self.leases_new_runs or ending
        free = ours and (conversation is None or self._ahead(db, conversation, 0, float("inf")) is None)
        row: dict[str, Any] = {"id": run_id, "runnable": runnable, "conversation": conversation, "user": user}
        row |= {"created": now, "updated": now, "queued": now, "seq": len(new), "mail": 0, "epoch": 0}
        row["cancelled"] = False
        row |= self._holding() if free else {"status": "queued", "owner": None, "lease_until": 0}
        row["head"] = self._chain.head(run_id, row["status"], link)
        if not (added := self._add_run.run(db, row)):
            return None
        no: int = added[0][0]
        self._add_events(db, no, new)
        return Lease(no, run_id, 0, len(new), link) if free else no

    def enter(self, db: Connection, conversation: str, user: str | None) -> None:
        """Lock a conversation for this transaction. It belongs to the user who began it."""
        now = time.time()
        [(owner,)] = self._enter_conversation.run(db, {"id": conversation, "user": user, "updated": now, "now": now})
        if owner != user:
            raise Conflict(f'The conversation "{conversation}" belongs to another user. Begin a new one.')

    def claim(self, db: Connection, no: int, *, parked_too: bool) -> Lease | Behind | None:
        """Take a run's lease. None if a live worker has it, or if there is nothing to do."""
        this = sa.select(runs).where(runs.c.no == no)
        if (run := db.execute(this).one()).conversation is not None:
            self.enter(db, run.conversation, run.user)
        run = db.execute(this.with_for_update()).one()
        if run.status in ENDED or (run.status in PARKED and not parked_too):
            return None
        if run.owner != self._database.worker and is_attended(self._database, db, run):
            return None
        holding = self._holding()
        if run.cancelled:  # it will run no code, so it needs no turn
            holding["status"] = run.status
        elif run.conversation is not None and run.status != "running":
            since = run.queued if run.status == "queued" else float("inf")
            if ahead := self._ahead(db, run.conversation, no, since):
                return Behind(ahead)
        link = self._chain.tip(run.id, run.status, run.head)
        head = self._chain.head(run.id, holding["status"], link)
        db.execute(runs.update().where(runs.c.no == no).values(**holding, epoch=run.epoch + 1, head=head))
        return Lease(no, run.id, run.epoch + 1, run.seq, link, run.mail, holding["status"])

    def _holding(self) -> dict[str, Any]:
        return {"status": "running", "owner": self._database.worker, "lease_until": time.time() + self._lease_seconds}

    def _ahead(self, db: Connection, conversation: str, no: int, since: float) -> int | None:
        """The run just before this one in its conversation's queue, or else the one that is running."""
        ahead = self._first_ahead.first(db, conversation=conversation, run=no, since=since)
        return None if ahead is None else int(ahead.no)

    def append(self, db: Connection, lease: Lease, batch: Batch) -> bool:
        """Add a batch if the lease still holds. True if the run has been told to cancel."""
        if not (held := self._append.run(db, self._fenced(lease, batch.after, batch.entries[-1], lease.status))):
            raise LeaseLost(f"Another worker has taken over run {lease.id}.")
        cancelled = bool(held[0][0])
        self._add_events(db, lease.no, batch.entries)
        if batch.texts:
            self._add_texts.run_many(db, [{"digest": digest, "body": body} for digest, body in batch.texts.items()])
        for wait in batch.opened:
            row = {"id": wait.id, "seq": wait.seq, "kind": wait.kind, "due": wait.due, "worker": wait.worker}
            db.execute(waits.insert(), {**row, "run": lease.no, "open": not cancelled})
        if batch.closed:
            _close_waits(db, waits.c.id.in_(batch.closed))
        if batch.delivered:
            self._take_mail(db, lease, batch)
        return cancelled

    def _take_mail(self, db: Connection, lease: Lease, batch: Batch) -> None:
        columns = (inbox.c.kind, inbox.c.path, inbox.c.body, inbox.c.proof)
        taken = db.execute(inbox.delete().where(inbox.c.no.in_(batch.delivered)).returning(*columns)).all()
        db.execute(runs.update().where(runs.c.no == lease.no).values(mail=runs.c.mail - len(batch.delivered)))
        genuine = sum(proof == self._chain.proof(lease.id, Letter(*letter)) for *letter, proof in taken)
        if genuine < len(batch.delivered):
            report_forgery(db, lease.id, batch.entries[-1])

    def release(self, db: Connection, lease: Lease, last: Entry, status: Status, *, waited: bool) -> bool:
        """Park or end a run with its `last` event. False, with nothing changed, if its inbox is not empty."""
        fenced = self._fenced(lease, last.seq - 1, last, status)
        if not self._release.run(db, {**fenced, "to": status}):
            if db.scalar(sa.select(runs.c.no).where(*_FENCE), fenced) is None:
                raise LeaseLost(f"Another worker has taken over run {lease.id}.")
            return False
        self._add_events(db, lease.no, [last])
        seal_run(db, lease.no, lease.id, last)
        if waited and status in ENDED:
            _close_waits(db, waits.c.run == lease.no)
        return True

    def _fenced(self, lease: Lease, after: int, last: Entry, status: Status) -> dict[str, Any]:
        head = self._chain.head(lease.id, status, last.link)
        return {"run": lease.no, "held": lease.epoch, "after": after, "last": last.seq, "tip": head, "now": last.at}

    def renew(self, db: Connection, held: Collection[int], seconds: float) -> None:
        mine = (runs.c.no.in_(held), runs.c.owner == self._database.worker)
        db.execute(runs.update().where(*mine).values(lease_until=time.time() + seconds))

    def decide(self, db: Connection, no: int, wait_id: str, letter: Letter, request: str | None = None) -> bool:
        """Close a wait and deliver the decision. False, with nothing changed, if it was closed already."""
        run = _lock_run(db, no)
        if not _close_waits(db, waits.c.id == wait_id, request=request):
            return False
        self._deliver(db, run, letter, wake=True)
        return True

    def settle(self, db: Connection, no: int, wait_id: str, letter: Letter) -> None:
        """Deliver a late outcome, whatever has become of its doubt."""
        run = _lock_run(db, no)
        self._deliver(db, run, letter, wake=_close_waits(db, waits.c.id == wait_id))

    def cancel(self, db: Connection, no: int, letter: Letter) -> None:
        run = _lock_run(db, no)
        if run.status not in ENDED and not run.cancelled:
            _close_waits(db, waits.c.run == no)
            db.execute(runs.update().where(runs.c.no == no).values(cancelled=True))
            self._deliver(db, run, letter, wake=True)

    def annotate(self, db: Connection, no: int, letter: Letter) -> None:
        self._deliver(db, _lock_run(db, no), letter, wake=False)

    def _deliver(self, db: Connection, run: Any, letter: Letter, *, wake: bool) -> None:
        """A held run gets the letter in its inbox. Otherwise the row lock makes us its one writer."""
        change: dict[str, Any]
        if run.owner is not None:
            row = {"run": run.no, "kind": letter.kind, "path": letter.path, "body": letter.body}
            db.execute(inbox.insert(), {**row, "proof": self._chain.proof(run.id, letter)})
            change = {"mail": run.mail + 1}
        else:
            entry = Entry(run.seq + 1, letter.kind, letter.path, max(time.time(), run.updated), letter.body)
            entry.link = self._chain.link(self._chain.tip(run.id, run.status, run.head), run.id, entry)
            self._add_events(db, run.no, [entry])
            seal_run(db, run.no, run.id, entry)
            change = {"seq": entry.seq, "status": run.status, "updated": entry.at}
            if wake and run.status in PARKED:
                change |= {"status": "queued", "queued": entry.at}
            change["head"] = self._chain.head(run.id, change["status"], entry.link)
        db.execute(runs.update().where(runs.c.no == run.no).values(change))

    def _add_events(self, db: Connection, no: int, entries: list[Entry]) -> None:
        rows = [{**asdict(entry), "run": no, "format": FORMAT} for entry in entries]
        self._insert_events.run_many(db, rows)
        db.info[ADDED].append((no, entries))


def is_attended(database: Database, db: Connection, run: Any) -> bool:
    """Whether a run's lease is live: not lapsed, and its owner not known to be dead."""
    return run.owner is not None and run.lease_until > time.time() and database.is_alive(db, run.owner)


def _lock_run(db: Connection, no: int) -> Any:
    return db.execute(sa.select(runs).where(runs.c.no == no).with_for_update()).one()


def _close_waits(db: Connection, which: sa.ColumnElement[bool], request: str | None = None) -> bool:
    return db.execute(waits.update().where(which, waits.c.open).values(open=False, request=request)).rowcount > 0
