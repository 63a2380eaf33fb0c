"""A project: a Python file and the agents at its top level. This is the only place that reads one."""

import inspect
import os
import sys
import traceback
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType

from pilothouse.agents import Agent
from pilothouse.agents.flow import Flow
from pilothouse.errors import NotFound, PilothouseError, UsageError, suggest
from pilothouse.kernel.monitors import Monitor
from pilothouse.kernel.roles import Roles
from pilothouse.kernel.runnable import Runnable, name_of
from pilothouse.kernel.scope import Scope
from pilothouse.kernel.signatures import takes_first
from pilothouse.models.keys import project_folders
from pilothouse.tools import Tool

ENTRY = "agent.py"
_MODULE = "pilothouse_project"  # not the file's own name, which may be that of a library

_loaded = ExitStack()


@dataclass(frozen=True)
class Project:
    file: Path
    runnables: dict[str, Runnable]  # its flows and durable functions
    default_user: str | None
    suggestions: tuple[str, ...]
    roles: Roles | None
    monitors: tuple[Monitor, ...]

    @property
    def agents(self) -> list[Agent]:
        return agents_in(self.runnables.values())

    def choose(self, name: str | None) -> Runnable:
        """The agent called `name`, or else the only one that is not a member of another."""
        if name is None:
            flows = [runnable for runnable in self.runnables.values() if isinstance(runnable, Flow)]
            members = _with_members(member for flow in flows for member in _members(flow))
            candidates: list[Runnable] = [flow for flow in flows if flow not in members] or [*self.runnables.values()]
            if len(candidates) > 1:
                raise UsageError(f"{self.file} has several agents: {', '.join(self.runnables)}. Add --agent NAME.")
            return candidates[0]
        if name not in self.runnables:
            raise NotFound(f'{self.file} has no agent called "{name}". {suggest(name, self.runnables)}')
        return self.runnables[name]


def agents_in(runnables: Iterable[Runnable]) -> list[Agent]:
    """The agents among these and their members, at any depth."""
    return [flow for flow in _with_members(runnables) if isinstance(flow, Agent)]


def _with_members(runnables: Iterable[Runnable]) -> list[Flow]:
    found = dict.fromkeys(runnable for runnable in runnables if isinstance(runnable, Flow))
    for flow in (flows := list(found)):
        new = dict.fromkeys(member for member in _members(flow) if member not in found)
        found |= new
        flows += new
    return flows


def _members(flow: Flow) -> list[Flow]:
    """What a router, council, graph or team is made of. An agent has tools, and no members."""
    parts = () if isinstance(flow, Agent) else flow.parts()
    return [inner for part in parts if isinstance(inner := part.agent if isinstance(part, Tool) else part, Flow)]


def project_file(path: Path | None) -> Path:
    """The file that `path` means: itself, or the agent.py in it. None means the working folder."""
    path = (path or Path()).expanduser().absolute()
    file = path / ENTRY if path.is_dir() else path
    if file.suffix != ".py" or not file.is_file():
        raise NotFound(f"There is no project at {file}. Name one with --project, or make one with: pilothouse init DIR")
    return file.resolve()


def load_project(path: Path | None, home: Path) -> Project:
    """Run the project's file. While it loads, `pilothouse.home.home()` is `home`."""
    file = project_file(path)
    _loaded.close()
    _loaded.enter_context(_importable(file.parent))
    with _at_home(home):
        module = _execute(file)
    runnables: dict[str, Runnable] = {}
    for value in filter(_is_runnable, vars(module).values()):
        if runnables.setdefault(name_of(value), value) is not value:
            raise UsageError(f'{file} has two agents called "{name_of(value)}". A stored run finds its agent by name.')
    if not runnables:
        raise NotFound(f'{file} has no agent. Add one at its top level: support = Agent("support", model=...)')
    named = vars(module).get
    suggestions, monitors = tuple(named("SUGGESTIONS", ())), tuple(named("MONITORS", ()))
    return Project(file, runnables, named("DEFAULT_USER"), suggestions, named("ROLES"), monitors)


def _is_runnable(value: object) -> bool:
    if inspect.iscoroutinefunction(value):
        return takes_first(value, Scope)
    return isinstance(value, Flow)


def _execute(file: Path) -> ModuleType:
    spec = spec_from_file_location(_MODULE, file)
    assert spec is not None
    assert spec.loader is not None
    module = sys.modules[_MODULE] = module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except (Exception, SystemExit) as error:
        raise UsageError(_located(error, file)) from error
    return module


def _located(error: BaseException, file: Path) -> str:
    """The error, at the last line of the user's own code that it passed through."""
    if isinstance(error, SyntaxError) and error.filename and error.lineno:
        return f"{error.filename}:{error.lineno}: {type(error).__name__}: {error.msg}"
    places = [
        f"{frame.f_code.co_filename}:{line}"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if frame.f_code.co_filename == str(file) or _belongs(frame.f_globals, file.parent)
    ]
    what = str(error) if isinstance(error, PilothouseError) else f"{type(error).__name__}: {error}"
    return f"{places[-1] if places else file}: {what}"


def _belongs(namespace: dict[str, object], folder: Path) -> bool:
    """Whether a module was imported from `folder` itself, and not from a virtual environment inside it."""
    top, file = folder / str(namespace.get("__name__")).partition(".")[0], Path(str(namespace.get("__file__")))
    return top in (file.with_suffix(""), *file.parents) if file.name else False


@contextmanager
def _importable(folder: Path) -> Iterator[None]:
    """Its modules are forgotten when the next project loads, since that one may use the same names."""
    before = set(sys.modules)
    sys.path.insert(0, str(folder))
    project_folders[:] = [folder]
    yield
    sys.path[:] = [entry for entry in sys.path if entry != str(folder)]
    for name in sys.modules.keys() - before:
        if _belongs(getattr(sys.modules[name], "__dict__", {}), folder):
            del sys.modules[name]


@contextmanager
def _at_home(home: Path) -> Iterator[None]:
    before = os.environ.get("PILOTHOUSE_HOME")
    os.environ["PILOTHOUSE_HOME"] = str(home)
    try:
        yield
    finally:
        if before is None:
            del os.environ["PILOTHOUSE_HOME"]
        else:
            os.environ["PILOTHOUSE_HOME"] = before
