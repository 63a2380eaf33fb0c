"""The configured knowledge bases: their documents, searches, import and export."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Literal, Unpack

from pilothouse.access import Caller, Permission
from pilothouse.access.ledger import checked
from pilothouse.errors import UsageError
from pilothouse.kernel.values import digest
from pilothouse.knowledge.documents import Attributes, Document, Hit
from pilothouse.knowledge.readers import Section, read
from pilothouse.oversight.audit import Audit
from pilothouse.service.core import Core
from pilothouse.service.paging import FIRST, Number, Page, Paging
from pilothouse.service.viewing import Update, Updates

if TYPE_CHECKING:
    from pilothouse.knowledge import KnowledgeBase, Report
    from pilothouse.knowledge.ingestion import Progress

Format = Literal["csv", "xlsx", "jsonl"]
Job = Callable[["KnowledgeBase", "Progress"], Awaitable["Report"]]


@dataclass(frozen=True)
class Base:
    name: str
    description: str


class Bases:
    """Those who read the configuration see every document, whatever roles it is restricted to."""

    def __init__(self, core: Core) -> None:
        self._core = core

    async def _base(self, caller: Caller, name: str, needs: Permission = Permission.READ_CONFIG) -> "KnowledgeBase":
        caller.require(needs)
        return (await self._core.catalog.assembly()).knowledge(name)

    async def all(self, caller: Caller) -> list[Base]:
        caller.require(Permission.READ_CONFIG)
        bases = (await self._core.catalog.current()).document.get("knowledge") or {}
        return [Base(name, (spec or {}).get("description", "")) for name, spec in bases.items()]

    async def documents(self, caller: Caller, name: str, paging: Paging = FIRST) -> Page[Document]:
        """Without their sections."""
        base, start = await self._base(caller, name), paging.place(Number) or 0
        return paging.whole(await base.documents(limit=paging.fetch, offset=start), lambda _: start + paging.limit)

    async def document(self, caller: Caller, name: str, id: str) -> Document:
        return await (await self._base(caller, name)).get(id)

    async def chunks(self, caller: Caller, name: str, id: str, paging: Paging = FIRST) -> Page[Section]:
        return paging.slice(await (await self._base(caller, name)).chunks(id))

    async def search(self, caller: Caller, name: str, text: str, *, k: int = 5, scene: str = "") -> list[Hit]:
        return await (await self._base(caller, name)).search(text, k, scene=scene, roles=None)

    async def put_text(
        self,
        caller: Caller,
        name: str,
        text: str,
        *,
        id: str = "",
        title: str | None = None,
        **given: Unpack[Attributes],
    ) -> Document:
        base = await self._base(caller, name, Permission.CONFIGURE)
        document = await base.add_text(text, id=id, title=title, **given)
        await self._note(caller, "knowledge_changed", name, document.id)
        return document

    async def remove(self, caller: Caller, name: str, id: str) -> None:
        await (await self._base(caller, name, Permission.CONFIGURE)).delete(id)
        await self._note(caller, "knowledge_removed", name, id)

    def upload(self, caller: Caller, name: str, file: str, data: bytes, **given: Unpack[Attributes]) -> Updates:
        """Add a file, whose name is its id. See `_progress` for the updates."""

        async def add(base: "KnowledgeBase", progress: "Progress") -> "Report":
            parsed = await asyncio.to_thread(read, data, file, limits=base.limits)
            progress(0, 1)
            about = {"title": parsed.title, "warnings": parsed.warnings, "fingerprint": digest(data)}
            before = next((it for it in await base.documents() if it.id == file), Document(file))
            document = await asyncio.to_thread(before.changed, sections=parsed.sections, **about, **given)
            report = await base.add_documents([document], progress=progress)
            report.warnings |= {file: document.warnings} if document.warnings else {}
            return report

        return self._progress(caller, name, file, add)

    def import_(self, caller: Caller, name: str, file: str, data: bytes) -> Updates:
        """Add the documents of an export, or a table of questions and answers."""
        from pilothouse.knowledge.exchange import import_base

        async def add(base: "KnowledgeBase", progress: "Progress") -> "Report":
            if PurePosixPath(file).name != file or file == ".." or "\\" in file or len(file.encode()) > 250:
                raise UsageError("Give the file's own name, such as faq.csv, with no folder.")
            with TemporaryDirectory() as folder:
                await asyncio.to_thread((path := Path(folder, file)).write_bytes, data)
                try:
                    return await import_base(base, path, progress=progress)
                except UsageError as error:
                    raise UsageError(str(error).replace(str(path), file)) from None

        return self._progress(caller, name, file, add)

    async def export(self, caller: Caller, name: str, format: Format, language: Literal["en", "zh"] = "en") -> bytes:
        from pilothouse.knowledge.exchange import export_base

        base = await self._base(caller, name, Permission.EXPORT)
        with TemporaryDirectory() as folder:
            await export_base(base, path := Path(folder, f"export.{format}"), language=language)
            await self._note(caller, "knowledge_exported", name, None)
            return await asyncio.to_thread(path.read_bytes)

    async def _progress(self, caller: Caller, name: str, file: str, job: Job) -> Updates:
        """Each "progress" has `done` and `total` documents, and "report" is last. The job outlives its listener."""
        base = await self._base(caller, name, Permission.CONFIGURE)
        checked("A file's name", file)
        heard: asyncio.Queue[Update | None] = asyncio.Queue()

        async def work() -> "Report | UsageError":
            try:
                report = await job(
                    base, lambda done, total: heard.put_nowait(Update("progress", {"done": done, "total": total}))
                )
            except UsageError as refusal:  # it is the caller's to hear, not the log's
                return refusal
            await self._note(caller, "knowledge_changed", name, file)
            return report

        task = self._core.worker.in_background(work())
        task.add_done_callback(lambda _: heard.put_nowait(None))
        while update := await heard.get():
            yield update
        if isinstance(outcome := task.result(), UsageError):
            raise outcome
        yield Update("report", outcome)

    async def _note(self, caller: Caller, action: str, base: str, document: str | None) -> None:
        await Audit(self._core.runtime).record(action, by=caller.user, input={"base": base, "document": document})
