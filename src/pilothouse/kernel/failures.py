"""How steps and runs fail."""

import logging
import traceback
from typing import Any

from msgspec import structs

from pilothouse.errors import PilothouseError, ToolError
from pilothouse.kernel.facts import Failure
from pilothouse.kernel.values import clean, decode, encode
from pilothouse.secrets import scrub

LONGEST_MESSAGE = 4000
TIMEOUT = "Timeout"

log = logging.getLogger("pilothouse")
log.addHandler(logging.NullHandler())


class StepError(PilothouseError):
    """A step or a call failed. The original exception is not raised, because a replay could not raise it again.

    `type` is the name of its class, or "Timeout". `refused` is true if it is known that nothing changed.
    """

    def __init__(self, failure: Failure) -> None:
        plain = failure.refused or failure.type in (TIMEOUT, "ModelError", "UsageError")
        super().__init__(failure.message if plain else f"{failure.type}: {failure.message}".removesuffix(": "))
        self.failure = failure
        self.type = failure.type
        self.refused = failure.refused
        self.details = failure.details


class Stop(PilothouseError):
    """Raise this to end a run as `stopped`. With `within`, a scope's path, only that scope is to end."""

    def __init__(self, reason: str, *, within: str = "") -> None:
        super().__init__(reason)
        self.within = within

    @property
    def details(self) -> dict[str, Any]:
        return {"within": self.within}


class EndOfTurn(Stop):
    """Middleware raises this in place of a call that is no longer wanted. It is not recorded as a call that failed."""


def failure_of(error: BaseException) -> Failure:
    if isinstance(error, StepError):
        return error.failure
    if isinstance(error, BaseExceptionGroup) and len(error.exceptions) == 1:
        return structs.replace(failure_of(error.exceptions[0]), refused=False)
    ours = isinstance(error, PilothouseError | ToolError)
    try:
        message = scrub(clean(str(error)))[:LONGEST_MESSAGE]
    except Exception:
        message = ""
    if not ours:
        log.warning("%s", scrub("".join(traceback.format_exception(error))))
    details = decode(encode(getattr(error, "details", {}))) if ours else {}
    kind = "Stop" if isinstance(error, Stop) else type(error).__name__
    return Failure(kind, message, isinstance(error, ToolError), details)


def exception_of(failure: Failure) -> Exception:
    if failure.type == "Stop" and "within" in failure.details:
        return Stop(failure.message, within=failure.details["within"])
    return StepError(failure)


def explain(error: BaseException) -> str:
    """One line on why a run failed, with the place if the error is not one of ours."""
    text = str(StepError(failure_of(error)))
    if isinstance(error, PilothouseError) or error.__traceback__ is None:
        return text
    place = traceback.extract_tb(error.__traceback__)[-1]
    return f"{text} ({place.filename}:{place.lineno})"
