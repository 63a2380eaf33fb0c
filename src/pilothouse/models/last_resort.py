"""A fixed reply for when no model answers."""

from dataclasses import dataclass
from typing import Any, ClassVar

from pilothouse.kernel.calls import Next
from pilothouse.kernel.facts import Degraded
from pilothouse.kernel.failures import StepError
from pilothouse.kernel.usage import NOTHING
from pilothouse.models.call import ModelCall
from pilothouse.models.messages import Message, Reply
from pilothouse.models.provider import ModelError


@dataclass(frozen=True)
class LastResort:
    """Middleware that answers with `text` once every retry and fallback has failed.

    The run is `done`, with `run.degraded` true and the failure in `run.reason`. With `provider`, it stands in only
    for that provider's models.
    """

    depth: ClassVar[int] = 40
    only: ClassVar[str] = "model"
    text: str
    provider: str = ""

    async def __call__(self, call: ModelCall, next: Next) -> Any:
        try:
            return await next(call)
        except (ModelError, StepError) as error:
            if "cause" not in error.details or self.provider not in ("", call.model.endpoint.provider):
                raise
            call.scope.execution.append(call.scope.path, Degraded(f"No model answered. {error}"))
            return Reply(Message("assistant", self.text), NOTHING, source="last_resort")
