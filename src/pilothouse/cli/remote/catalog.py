"""A server's configuration. A file is read here, with what it includes, and checked there."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from pilothouse.access import Caller
from pilothouse.catalog import Change, InvalidConfig, Problem, Version
from pilothouse.catalog.documents import Draft, changes, dotted
from pilothouse.catalog.reading import as_yaml, file_to_apply, read_file
from pilothouse.cli.remote.link import Link
from pilothouse.errors import UsageError


class RemoteCatalog:
    """The part of `Catalog` that `pilothouse config` uses."""

    def __init__(self, link: Link) -> None:
        self._link = link
        self.problems: list[Problem] = []

    async def version(self, number: int | None = None) -> Version:
        return _version(await self._link.get("/config" if number is None else f"/config/versions/{number}"))

    current = version

    async def versions(self, *, limit: int) -> list[Version]:
        """Without their documents."""
        return [_version(it | {"document": {}}) for it in await self._link.items("/config/versions", limit)]

    async def check(self, path: Path, caller: Caller) -> list[Problem]:
        try:
            return await self._check(read_file(path))
        except InvalidConfig as error:
            return error.problems

    async def _check(self, draft: Draft) -> list[Problem]:
        found = await self._link.send("POST", "/config/check", {"document": draft.document})
        return [_placed(problem, draft) for problem in msgspec.convert(found, list[Problem])]

    async def diff(self, before: int | None, after: int | Path) -> list[Change]:
        new = await self.version(after) if isinstance(after, int) else read_file(after)
        return changes((await self.version(before)).document, new.document)

    async def sync_file(self, path: Path, *, force: bool, by: str, note: str) -> Version:
        draft = file_to_apply(path, force=force)
        try:
            body = {"document": draft.document, "force": force, "note": note}
            return _version(await self._link.send("POST", "/config/file", body))
        except UsageError:
            if problems := await self._check(draft):  # the same, with their lines
                raise InvalidConfig(problems) from None
            raise

    async def rollback(self, caller: Caller, number: int, *, base: int) -> Version:
        return _version(await self._link.send("POST", "/config/rollback", {"to": number, "base": base}))

    async def export(self, number: int | None) -> str:
        return as_yaml((await self.version(number)).document)

    async def schema(self) -> Any:
        return await self._link.get("/config/schema")


def _version(shown: Any) -> Version:
    return msgspec.convert(shown, Version)


def _placed(problem: Problem, draft: Draft) -> Problem:
    """With the line of the innermost value that the file has on the way to it."""
    around = [it for it in draft.places if f"{problem.where}.".startswith((f"{dotted(it)}.", f"{dotted(it)}["))]
    return replace(draft.problem(max(around, key=len, default=()), problem.message), where=problem.where)
