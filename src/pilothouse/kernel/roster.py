"""Which code serves which run."""

from collections.abc import Awaitable, Callable
from typing import Any

from msgspec import Raw

from pilothouse.errors import NotFound, suggest
from pilothouse.kernel.facts import Accepted
from pilothouse.kernel.runnable import Runnable, name_of, output_reader
from pilothouse.kernel.values import decode

Resolver = Callable[[Accepted], Awaitable[Runnable | None]]
"""Finds the code for a stored run, from its name and labels."""


class Roster:
    """A registered agent serves every run of its name. One that was only handed to a run serves that run alone.

    So agents that are built for each request, around one user's data, never meet another user's run.
    """

    def __init__(self, resolver: Resolver | None = None) -> None:
        self.resolver = resolver
        self.named: dict[str, Runnable] = {}
        self._lent: dict[int, Runnable] = {}
        self._readers: dict[str, Callable[[Raw], Any]] = {}

    def register(self, runnable: Runnable) -> None:
        name = name_of(runnable)
        self.named[name], self._readers[name] = runnable, output_reader(runnable)
        self._lent = {no: other for no, other in self._lent.items() if name_of(other) != name}

    def resolve(self, runnable: Runnable | str) -> Runnable:
        if isinstance(runnable, str) and runnable not in self.named:
            raise NotFound(f'There is no agent called "{runnable}". {suggest(runnable, self.named)}')
        return self.named[runnable] if isinstance(runnable, str) else runnable

    def lend(self, no: int, runnable: Runnable | None) -> None:
        """Let `runnable` serve run `no`, if it has the name of that run's agent."""
        if runnable is not None:
            name = name_of(runnable)
            self._lent.pop(no, None)
            if self.named.get(name) is not runnable:
                self._lent[no], self._readers[name] = runnable, output_reader(runnable)

    def forget(self, no: int) -> None:
        self._lent.pop(no, None)

    def get(self, no: int, name: str) -> Runnable | None:
        lent = self._lent.get(no)
        return lent if lent is not None and name_of(lent) == name else self.named.get(name)

    def reader(self, no: int, name: str) -> Callable[[Raw], Any]:
        """Gives a run's output its type."""
        runnable = self.get(no, name)
        return self._readers.get(name, decode) if runnable is None else output_reader(runnable)
