"""Find the documents that a path or a URL stands for."""

import asyncio
import os
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from yarl import URL

from pilothouse.errors import NotFound
from pilothouse.knowledge.readers import LIMITS, Limits, readable
from pilothouse.knowledge.readers.parsed import reading

HIDDEN = (".", "~$", "__MACOSX")  # dot files, Office lock files, and what a Mac leaves in an archive

Skip = Callable[[str, str], object]


@dataclass(frozen=True, slots=True)
class Source:
    """One document. `id` is its full path or its URL, so it is the same however the document was reached.

    Pass `await load()`, `name` and `media_type` to `read`. `load` raises `Unreadable`.
    """

    id: str
    name: str
    media_type: str
    url: str
    load: Callable[[], Awaitable[bytes]] = field(repr=False)


async def gather(
    source: str | Path, *, allow: Sequence[str] = (), limits: Limits = LIMITS, on_skip: Skip = lambda name, why: None
) -> AsyncIterator[Source]:
    """The file, the page at the URL, or every readable file under the folder, in order of name.

    `allow` names the private hosts that a URL may lead to. `on_skip(name, why)` hears of each file in a folder
    that is left out, except hidden ones.
    """
    if isinstance(source, str) and source.lower().startswith(("http://", "https://")):
        yield await _page(source, allow, limits)
        return
    for name, path, why_not in await asyncio.to_thread(lambda: list(_find(source))):
        if why_not:
            on_skip(name, why_not)
        else:
            yield Source(_printable(path), name, "", "", partial(asyncio.to_thread, load_file, path, limits))


def load_file(path: Path, limits: Limits = LIMITS) -> bytes:
    """The file's bytes. A file over the limit is refused before it is read."""
    with reading(_printable(path)):
        limits.check("file_bytes", path.stat().st_size)
        return path.read_bytes()


def _find(source: str | Path) -> Iterator[tuple[str, Path, str]]:
    root = Path(source).expanduser().resolve()
    if source and root.is_file():
        yield _printable(Path(Path(source).name)), root, ""
    elif source and root.is_dir():
        yield from _walk(root, root)
    else:
        raise NotFound(f'There is no file or folder "{source}". A URL starts with https:// or http://.')


def _walk(folder: Path, root: Path) -> Iterator[tuple[str, Path, str]]:
    """Each entry's name, its path, and why it is left out, if it is."""
    try:
        entries = sorted(path for path in folder.iterdir() if not path.name.startswith(HIDDEN))
    except OSError as error:
        yield _printable(folder), folder, str(error.strerror)
        return
    for path in entries:
        name = _printable(path.relative_to(root))
        if path.is_symlink():  # a target inside the folder is found by its own name
            if not Path(os.path.realpath(path)).is_relative_to(root):
                yield name, path, "it is a link that leads out of the folder"
        elif path.is_dir():
            yield from _walk(path, root)
        else:
            yield name, path, "" if path.is_file() and readable(name) else "no reader takes this kind of file"


def _printable(path: Path) -> str:
    """A file name need not be valid UTF-8, but what we store must be."""
    return os.fsencode(path.as_posix()).decode(errors="backslashreplace")


async def _page(url: str, allow: Sequence[str], limits: Limits) -> Source:
    from pilothouse.web.fetch import fetch

    fetched = await fetch(url, allow=allow, limit=limits.file_bytes)

    async def load() -> bytes:
        return fetched.body

    cited = str(URL(url).with_user(None).with_fragment(None))  # a password must not reach a citation
    final = URL(fetched.url)
    return Source(cited, final.name or str(final.host), fetched.media_type, cited, load)
