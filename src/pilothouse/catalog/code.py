"""A project's own Python: its modules, and the files in its plugins/ folder."""

import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, reduce
from importlib import import_module, invalidate_caches
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any, ClassVar

from pilothouse import plugins
from pilothouse.catalog.documents import Problem
from pilothouse.errors import PilothouseError, UsageError, suggest
from pilothouse.models.keys import project_folders


class Code:
    """Each module is imported once. They leave `sys.modules` when another project's come, which may share names."""

    _lock = threading.RLock()
    _active: ClassVar["Code | None"] = None

    def __init__(self, folder: Path | None) -> None:
        self.folder = folder and folder.absolute()
        self._modules: dict[str, ModuleType] = {}
        self._others: set[str] = set()
        self._plugins: dict[Path, Problem | None] = {}

    def enter(self) -> None:
        """Make the folder's modules importable, and its .env the one that is read."""
        with self._lock:
            if self.folder is None:
                return
            project_folders[:] = [self.folder]
            if Code._active is not self:
                if Code._active:
                    Code._active._leave()
                Code._active, self._others = self, set(sys.modules)
                sys.path.insert(0, str(self.folder))
                invalidate_caches()

    def _leave(self) -> None:
        sys.path[:] = [entry for entry in sys.path if entry != str(self.folder)]
        for name in sys.modules.keys() - self._others:
            if self._owns(getattr(sys.modules[name], "__dict__", {})):
                del sys.modules[name]

    def module(self, name: str) -> ModuleType:
        """By a name such as "tools" or "acme.crm", or by a file's path."""
        if name not in self._modules:
            self.enter()
            path = (self.folder or Path()) / name
            if name.endswith(".py") and (path.parent != self.folder or not _is_free(path)):
                self._modules[name] = self.execute(path, f"pilothouse_project_{path.stem}")
            else:
                with self._running(path):
                    self._modules[name] = import_module(name.removesuffix(".py"))
        return self._modules[name]

    def find(self, reference: str) -> Any:
        """What "module:name" names."""
        module, _, name = reference.rpartition(":")
        if not module or not name:
            raise UsageError(f'Name Python code as "module:name", such as "tools:{reference:.60}".')
        found = self.module(module)
        try:
            return reduce(getattr, name.split("."), found)
        except AttributeError:
            public = [it for it in vars(found) if not it.startswith("_")]
            raise UsageError(f'{module} has no "{name:.80}". {suggest(name, public)}') from None

    def execute(self, file: Path, name: str) -> ModuleType:
        """Run a file as the module `name`, since its own may be that of a library."""
        with self._running(file):
            spec = spec_from_file_location(name, file)
            assert spec is not None
            assert spec.loader is not None
            module = sys.modules[name] = module_from_spec(spec)
            spec.loader.exec_module(module)
        return module

    def load_plugins(self) -> list[Problem]:
        """Load those that are new, and say which are broken."""
        with self._lock:
            installed = self._installed
            files = sorted((self.folder / "plugins").glob("[!_.]*.py")) if self.folder else []
            for file in files:
                if self._plugins.get(file, True):
                    self._plugins[file] = self._load_plugin(file)
            return [*installed, *filter(None, map(self._plugins.get, files))]

    @cached_property
    def _installed(self) -> list[Problem]:
        return [_skipped(f"{name}: {why}") for name, why in plugins.discover().items()]

    def _load_plugin(self, file: Path) -> Problem | None:
        try:
            with plugins.all_or_nothing():
                self.execute(file, f"pilothouse_plugin_{file.stem}")
        except UsageError as error:
            return _skipped(str(error))
        return None

    @contextmanager
    def _running(self, file: Path) -> Iterator[None]:
        with self._lock:
            self.enter()
            try:
                yield
            except (Exception, SystemExit) as error:
                raise UsageError(self._located(error, file)) from error

    def _located(self, error: BaseException, file: Path) -> str:
        """The error, at the last line of the user's own code that it passed through."""
        if isinstance(error, SyntaxError) and error.filename and error.lineno:
            return f"{error.filename}:{error.lineno}: {type(error).__name__}: {error.msg}"
        places = [
            f"{frame.f_code.co_filename}:{line}"
            for frame, line in traceback.walk_tb(error.__traceback__)
            if frame.f_code.co_filename == str(file) or self._owns(frame.f_globals)
        ]
        what = str(error) if isinstance(error, PilothouseError) else f"{type(error).__name__}: {error}"
        return f"{places[-1] if places else file}: {what}"

    def _owns(self, namespace: dict[str, object]) -> bool:
        """Whether a module was imported from the folder itself, and not from a virtual environment inside it."""
        file = Path(str(namespace.get("__file__")))
        if self.folder is None or not file.name:
            return False
        return self.folder / str(namespace.get("__name__")).partition(".")[0] in (file.with_suffix(""), *file.parents)


def _is_free(file: Path) -> bool:
    """Whether importing the file's name would give that file, so that the project's other modules share it."""
    taken = getattr(sys.modules.get(file.stem), "__file__", str(file))
    return (
        file.is_file() and file.stem.isidentifier() and file.stem not in sys.stdlib_module_names and taken == str(file)
    )


def _skipped(why: str) -> Problem:
    return Problem("plugins", f"A plugin was skipped. {why}")
