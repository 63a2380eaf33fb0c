"""Failures that pass, such as a server's restart. Work goes on, and the log hears of each once in a while."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from pilothouse.errors import PilothouseError
from pilothouse.kernel.failures import log
from pilothouse.secrets import scrub

QUIET_SECONDS = 30.0


class Troubles:
    def __init__(self) -> None:
        self._said: set[str] = set()
        self._quiet_until = 0.0

    @contextmanager
    def logged(self) -> Iterator[None]:
        """Any exception ends the block, and goes no further."""
        try:
            yield
        except Exception as error:
            if time.monotonic() > self._quiet_until:
                self._said, self._quiet_until = set(), time.monotonic() + QUIET_SECONDS
            message = str(error) if isinstance(error, PilothouseError) else f"{type(error).__name__}: {error}"
            if message not in self._said:
                self._said.add(message)
                log.error("%s", scrub(message))
