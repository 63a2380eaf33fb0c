"""The shop's data. It is only read: each conversation has its own changes, in retail.db in the home folder."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from copy import deepcopy
from functools import cache
from pathlib import Path
from typing import Any

from pilothouse import Context, ToolError, UsageError
from pilothouse.home import home
from pilothouse.models.keys import configured

Record = dict[str, Any]

_TABLES = """
CREATE TABLE IF NOT EXISTS changes (conversation, kind, id, body, PRIMARY KEY (conversation, kind, id));
CREATE TABLE IF NOT EXISTS receipts (key PRIMARY KEY, conversation, body);
"""


@cache
def data_file(name: str) -> str:
    folder = configured("RETAIL_DATA")
    if not folder or not (file := Path(folder).expanduser() / name).is_file():
        raise UsageError(f"Set RETAIL_DATA to the folder that has {name}. README.md says where to get it.")
    return file.read_text(encoding="utf-8-sig")


@cache
def original() -> dict[str, dict[str, Record]]:
    return json.loads(data_file("db.json"))


async def with_policy(call, next):
    """Middleware that gives the model the shop's policy as its instructions."""
    return await next(call.replace(request=call.request.replace(instructions=data_file("policy.md"))))


with_policy.only = "model"


class Shop:
    """One conversation's view, for one transaction. Change a record in place, and then `commit`."""

    def __init__(self, db: sqlite3.Connection, ctx: Context) -> None:
        self._db, self._ctx, self._conversation = db, ctx, ctx.conversation or ctx.run_id
        changed = db.execute("SELECT kind, id, body FROM changes WHERE conversation = ?", [self._conversation])
        self._records = {(kind, id): json.loads(body) for kind, id, body in changed}

    def get(self, kind: str, id: str) -> Record:
        if (kind, id) not in self._records:
            if id not in original()[kind]:
                hint = "An order's id is such as #W0000000." * (kind == "orders")
                raise ToolError(f"There is no {kind.removesuffix('s')} {id}.", hint=hint)
            self._records[kind, id] = deepcopy(original()[kind][id])
        return self._records[kind, id]

    def users(self) -> Iterator[Record]:
        return (self._records.get(("users", id), user) for id, user in original()["users"].items())

    def changes(self) -> list[Record]:
        """Every record that is not as it was at first."""
        differing = (it for it in sorted(self._records.items()) if it[1] != original()[it[0][0]][it[0][1]])
        return [{"kind": kind, "id": id, "record": record} for (kind, id), record in differing]

    def commit(self, result: Record) -> Record:
        """The changes and the receipt for this call are stored together, or not at all."""
        rows = [(self._conversation, it["kind"], it["id"], json.dumps(it["record"])) for it in self.changes()]
        self._db.execute("DELETE FROM changes WHERE conversation = ?", [self._conversation])
        self._db.executemany("INSERT INTO changes VALUES (?, ?, ?, ?)", rows)
        receipt = self._ctx.idempotency_key, self._conversation, json.dumps(result)
        self._db.execute("INSERT INTO receipts VALUES (?, ?, ?)", receipt)
        self._db.commit()
        return result

    def receipt(self) -> Record | None:
        found = self._db.execute("SELECT body FROM receipts WHERE key = ?", [self._ctx.idempotency_key]).fetchone()
        return found and json.loads(found[0])


@contextmanager
def opened(ctx: Context) -> Iterator[Shop]:
    with closing(sqlite3.connect(home() / "retail.db", timeout=30)) as db:
        db.executescript(_TABLES)
        db.execute("BEGIN IMMEDIATE")
        yield Shop(db, ctx)
