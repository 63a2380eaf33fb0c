"""A server's knowledge bases. Files are read here and sent, so a document's id is its name and not its full path."""

from pathlib import Path
from typing import Any

import msgspec

from pilothouse.cli.remote.link import Link, segment
from pilothouse.errors import UsageError
from pilothouse.knowledge import Report
from pilothouse.knowledge.documents import Document, Hit
from pilothouse.knowledge.exchange_files import format_of
from pilothouse.knowledge.ingestion import Progress
from pilothouse.knowledge.sources import gather, load_file


class RemoteBase:
    """The part of `KnowledgeBase` that `pilothouse knowledge` uses, and its import and export."""

    def __init__(self, link: Link, name: str) -> None:
        self.name = name
        self._link, self._path = link, f"/knowledge/{segment(name)}"

    async def add(self, source: str, *, prune: bool, progress: Progress, **given: Any) -> Report:
        if source.lower().startswith(("http://", "https://")):
            raise UsageError("A server takes files. Put a URL among the base's sources in pilothouse.yaml.")
        report = Report()
        files = [it async for it in gather(source, on_skip=report.skipped.__setitem__)]
        for done, file in enumerate(files, 1):
            try:
                report.absorb(await self._send("files", file.name, await file.load(), **given))
            except UsageError as error:
                if not Path(source).expanduser().is_dir():
                    raise
                report.failed[file.name] = str(error)
            progress(done, len(files))
        return report

    async def import_(self, file: Path, *, progress: Progress, **given: Any) -> Report:
        if given:
            raise UsageError("On a server, a document's scene and access come from the file's own columns.")
        return await self._send("import", file.name, load_file(file.expanduser()))

    async def _send(self, verb: str, name: str, data: bytes, **given: Any) -> Report:
        return msgspec.convert(await self._link.send("POST", f"{self._path}/{verb}", data, name=name, **given), Report)

    async def export(self, file: Path, *, language: str, overwrite: bool) -> int:
        wanted = {"format": format_of(file)[1:], "language": language}
        await self._link.download(f"{self._path}/export", file.expanduser(), overwrite, **wanted)
        return len(await self.documents())

    async def documents(self, *, limit: int | None = None) -> list[Document]:
        return msgspec.convert(await self._link.items(f"{self._path}/documents", limit), list[Document])

    async def get(self, id: str) -> Document:
        return msgspec.convert(await self._link.get(f"{self._path}/document", id=id), Document)

    async def search(self, text: str, k: int, *, scene: str, roles: None) -> list[Hit]:
        body = {"text": text, "k": k, "scene": scene}
        return msgspec.convert(await self._link.send("POST", f"{self._path}/search", body), list[Hit])

    async def delete(self, *ids: str) -> None:
        """Nothing is deleted unless all of them are there."""
        for method in ("GET", "DELETE"):
            for id in dict.fromkeys(ids):
                await self._link.send(method, f"{self._path}/document", id=id)


async def remote_bases(link: Link) -> list[tuple[str, int, str]]:
    """Each one's name, number of documents, and embedder as it is configured."""
    specs = (await link.get("/config"))["document"].get("knowledge", {})
    return [
        (name, len(await RemoteBase(link, name).documents()), str(spec.get("embedder", "the default")))
        for name, spec in specs.items()
    ]
