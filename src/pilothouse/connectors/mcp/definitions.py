"""Tools' definitions, and the record of which have been reviewed. A server's first listing is its baseline."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import msgspec
import sqlalchemy as sa

from pilothouse.errors import NotFound
from pilothouse.kernel.runtime import Runtime
from pilothouse.kernel.values import clean, digest
from pilothouse.storage.store import Store
from pilothouse.storage.tables.connections import tool_definitions as table


class Definition(msgspec.Struct, frozen=True):
    """All that a server says of a tool and that a model reads or a policy rests on."""

    description: str
    parameters: dict[str, Any]
    hints: dict[str, Any]


ABSENT = Definition("", {}, {})
"""What stands as reviewed for a tool that its server added after the baseline."""


@dataclass(frozen=True)
class Listing:
    tools: dict[str, Definition]
    problems: dict[str, str]  # why a tool cannot be used, by its name


@dataclass(frozen=True)
class Change:
    """A tool whose definition is not the reviewed one. `id` stands for exactly this new definition.

    For a tool that was added, `reviewed` is empty.
    """

    id: str
    server: str
    tool: str
    reviewed: Definition
    changed: Definition


def _text(value: object) -> str:
    return msgspec.json.encode(value).decode()


def _definition(text: str) -> Definition:
    return msgspec.json.decode(text, type=Definition)


async def _compare(store: Store, server: str, seen: Mapping[str, Definition]) -> dict[str, Definition]:
    """Note what a server lists now. Returns the reviewed definition of each tool that differs from it."""
    keys = {name: _text(name) for name in seen}
    query = sa.select(table).where(table.c.server == server, table.c.tool.in_(keys.values()))

    def stored(db: sa.Connection) -> dict[str, sa.Row[Any]]:
        return {row.tool: row for row in db.execute(query)}

    def add(db: sa.Connection) -> dict[str, sa.Row[Any]]:
        known = db.scalar(sa.select(sa.exists().where(table.c.server == server)))
        new = [{"tool": keys[name], "reviewed": _text(ABSENT if known else seen[name])} for name in unknown]
        db.execute(store.database.insert(table).values(server=server, since=time.time()).on_conflict_do_nothing(), new)
        return stored(db)

    def mark(db: sa.Connection) -> None:
        for key, changed in marks.items():
            db.execute(table.update().where(table.c.server == server, table.c.tool == key).values(changed=changed))

    rows = await store.read(stored)
    if unknown := [name for name in sorted(seen) if keys[name] not in rows]:
        rows = await store.write(add)
    differing = {name: old for name in seen if (old := _definition(rows[keys[name]].reviewed)) != seen[name]}
    due = {keys[name]: _text(seen[name]) if name in differing else None for name in sorted(seen)}
    if marks := {key: changed for key, changed in due.items() if rows[key].changed != changed}:
        await store.write(mark)
    return differing


class Baseline:
    """One server's reviewed definitions. A database is asked again only about tools that were not as reviewed."""

    def __init__(self, server: str) -> None:
        self._server = server
        self._sound: WeakKeyDictionary[Store, dict[str, Definition]] = WeakKeyDictionary()

    def has_met(self, store: Store) -> bool:
        return bool(self._sound.get(store))

    async def differing(self, store: Store, seen: Mapping[str, Definition]) -> dict[str, Definition]:
        """The reviewed definition of each of these tools that differs from it."""
        sound = self._sound.setdefault(store, {})
        if not (unsure := {name: one for name, one in seen.items() if sound.get(name) != one}):
            return {}
        differing = await _compare(store, self._server, unsure)
        sound.update({name: one for name, one in unsure.items() if name not in differing})
        return differing


class Reviews:
    """The changed definitions that any process has seen, for a person to accept. It contacts no server."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    async def pending(self) -> list[Change]:
        return [_change(row) for row in await (await self._runtime.worker()).store.read(_changed_rows)]

    async def accept(self, change_id: str, *, by: str) -> Change:
        """Make a change the reviewed definition, unless the tool has changed again since that id was shown."""

        def work(db: sa.Connection) -> Change | None:
            for row in _changed_rows(db):
                if (change := _change(row)).id == change_id:
                    same = table.c.server == row.server, table.c.tool == row.tool, table.c.changed == row.changed
                    values = {"reviewed": row.changed, "changed": None, "reviewer": clean(by), "since": time.time()}
                    return change if db.execute(table.update().where(*same).values(values)).rowcount else None
            return None

        if accepted := await (await self._runtime.worker()).store.write(work):
            return accepted
        raise NotFound(f'No change "{change_id}" awaits review: it was accepted, or the tool has changed again.')


def _changed_rows(db: sa.Connection) -> list[sa.Row[Any]]:
    return list(db.execute(sa.select(table).where(table.c.changed.is_not(None)).order_by(table.c.server, table.c.tool)))


def _change(row: sa.Row[Any]) -> Change:
    named = digest(_text([row.server, row.tool, row.changed]), 12)
    return Change(named, row.server, msgspec.json.decode(row.tool), _definition(row.reviewed), _definition(row.changed))
