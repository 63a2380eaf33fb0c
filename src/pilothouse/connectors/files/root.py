"""A folder that no path can leave: not by `..`, not by a link, and not by a link that appears meanwhile."""

import os
import stat
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from pilothouse.errors import ToolError


@dataclass(frozen=True)
class Root:
    """Names that begin with a dot, such as `.env` and `.git`, are out of reach unless `hidden`."""

    folder: Path
    hidden: bool
    limit: int

    def read(self, path: str) -> bytes:
        with self._parent(path) as (parent, name):
            # Without O_NONBLOCK, opening a named pipe would wait for ever.
            descriptor = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=parent)
            try:
                _require_file(path, os.fstat(descriptor))
                with os.fdopen(descriptor, "rb", closefd=False) as file:
                    return self._within_limit(path, file.read(self.limit + 1))
            finally:
                os.close(descriptor)

    def write(self, path: str, data: bytes, *, overwrite: bool) -> None:
        """All or nothing: a reader never sees half of it."""
        self._within_limit(path, data)
        with self._parent(path, create=True) as (parent, name):
            mode = 0o666
            with suppress(FileNotFoundError):
                _require_file(path, old := os.lstat(name, dir_fd=parent))
                if not (mode := old.st_mode & 0o777) & stat.S_IWUSR:  # renaming over it would ignore that
                    raise ToolError(f"{path} is read-only.")
            draft = f".{uuid.uuid4().hex}.draft"
            try:
                with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode, dir_fd=parent), "wb") as file:
                    file.write(data)
                    file.flush()
                    os.fsync(file.fileno())
                (os.replace if overwrite else os.link)(draft, name, src_dir_fd=parent, dst_dir_fd=parent)
            except FileExistsError:
                raise ToolError(f"{path} already exists.", hint="To replace it, set overwrite.") from None
            finally:
                with suppress(OSError):
                    os.unlink(draft, dir_fd=parent)

    def walk(self, path: str, unreadable: Callable[[OSError], object]) -> Iterator[str]:
        """The files under a folder, in order. Links are not followed."""
        with self._parent(path) as (parent, name):
            start = Path(*self._parts(path))
            if not stat.S_ISDIR(os.lstat(name, dir_fd=parent).st_mode):
                raise ToolError(f"{path} is not a folder.")
            for place, folders, files, descriptor in os.fwalk(name, onerror=unreadable, dir_fd=parent):
                folders[:] = sorted(filter(self._visible, folders))
                for file in sorted(filter(self._visible, files)):
                    with suppress(FileNotFoundError):
                        if stat.S_ISREG(os.lstat(file, dir_fd=descriptor).st_mode):
                            yield str(start.parent / place / file)

    def _visible(self, name: str) -> bool:
        return self.hidden or not name.startswith(".")

    def _within_limit(self, path: str, data: bytes) -> bytes:
        if len(data) > self.limit:
            raise ToolError(f"{path} is larger than the limit of {self.limit:,} bytes.")
        return data

    def _parts(self, path: str) -> tuple[str, ...]:
        """The way from the root to what `path` really names."""
        root = Path(os.path.realpath(self.folder))
        target = Path(os.path.realpath(root / path))
        if not target.is_relative_to(root):
            raise ToolError(f"{path} is outside the folder that you may use.", hint="Give a path relative to it.")
        parts = target.relative_to(root).parts
        if not all(map(self._visible, parts)):
            raise ToolError(f"{path} is hidden. Names that begin with a dot cannot be used.")
        return parts

    @contextmanager
    def _parent(self, path: str, *, create: bool = False) -> Iterator[tuple[int, str]]:
        """The open folder that holds `path`, reached a step at a time through no link; and the name in it."""
        if not self.folder.is_dir():
            raise ToolError(f"The root folder {self.folder} does not exist. Its owner must create it.")
        opened: list[int] = []
        try:
            *folders, name = self._parts(path) or (".",)
            opened.append(os.open(self.folder, os.O_DIRECTORY))
            for folder in folders:
                if create:
                    with suppress(FileExistsError):
                        os.mkdir(folder, dir_fd=opened[-1])
                opened.append(os.open(folder, os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=opened[-1]))
            yield opened[-1], name
        except OSError as error:
            raise ToolError(f"{path}: {error.strerror}.") from None
        finally:
            for descriptor in opened:
                os.close(descriptor)


def _require_file(path: str, found: os.stat_result) -> None:
    if not stat.S_ISREG(found.st_mode):
        raise ToolError(f"{path} is not a regular file.")
