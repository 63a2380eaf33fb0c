"""Errors that any layer may raise. Each message says what happened and what to do."""

from collections.abc import Iterable


class PilothouseError(Exception):
    """The base of every error that Pilothouse raises on purpose."""


class UsageError(PilothouseError, ValueError):
    """A setting, an argument or the calling code is wrong."""


class NotFound(PilothouseError, LookupError):
    """No run, wait or agent has that name."""


class Conflict(PilothouseError):
    """The request came too late or twice, and changed nothing."""


class NotAllowed(PilothouseError):
    """This person may not make that decision. The wait is still open."""


class StorageError(PilothouseError):
    """The journal cannot be opened, read or written."""


class DatabaseFailed(StorageError):
    """The database is out of reach, full, or refused a statement. Trying again later may work."""


class LeaseLost(StorageError):
    """Another worker has taken the run over."""


class ToolError(Exception):
    """Raise this from a tool or a step to say: refused, and nothing changed.

    The model is shown `message`, `hint` (what to try) and `data`. After any other exception from a write,
    Pilothouse assumes that the write may have taken effect.
    """

    def __init__(self, message: str, *, hint: str = "", data: object = None) -> None:
        super().__init__(message)
        self.details = {"hint": str(hint or ""), "data": data}


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the closest known name, or else lists the first few."""
    from difflib import get_close_matches

    names = sorted(known)
    if close := get_close_matches(name[:200], names, n=1):
        return f'Did you mean "{close[0]}"?'
    return f"Known: {', '.join(names[:30])}." if names else "There are none."
