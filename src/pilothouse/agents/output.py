"""An agent's answer as a typed value."""

import re
from typing import Any

import msgspec
from msgspec import Raw
from pydantic import BaseModel, PydanticUserError, TypeAdapter, ValidationError, create_model

from pilothouse.errors import UsageError
from pilothouse.kernel.values import decode
from pilothouse.models import OutputSpec
from pilothouse.tools.arguments import BadArguments
from pilothouse.tools.schema import json_schema, problems

CORRECTIONS = 2
"""How many times an answer that does not fit goes back to the model."""
MISFIT = "Your answer does not fit the required schema:"


class Misfit(ValueError):
    def correction(self) -> str:
        return f"{MISFIT} {self}. Answer again, with the corrected JSON only."


class Output:
    """Reads an answer as a `kind`, or as plain text if that is None."""

    def __init__(self, kind: Any) -> None:
        self.name = re.sub(r"[^A-Za-z0-9_]", "", getattr(kind, "__name__", ""))[:64] or "Answer"
        self.spec: OutputSpec | None = None
        self._boxed = False
        if kind is None:
            return
        try:
            self._boxed = "properties" not in json_schema(kind)  # providers want an object at the top
            whole: type[BaseModel] = create_model("Answer", value=(kind, ...)) if self._boxed else kind
            self.spec = OutputSpec(self.name, json_schema(whole))
        except (TypeError, PydanticUserError) as error:
            raise UsageError(f"{kind!r} cannot be an output type: {str(error).splitlines()[0]}") from error
        self._adapter = TypeAdapter(whole)

    def read(self, text: str, *, as_json: bool = False) -> Any:
        """The value of an answer. A run keeps it `as_json`, the model's own, so that validators apply only once."""
        if self.spec is None:
            return text
        try:
            value: Any = self._adapter.validate_json(text)
            if as_json:
                return (
                    msgspec.json.decode(text, type=dict[str, Raw])["value"]
                    if self._boxed
                    else msgspec.json.decode(text, type=Raw)
                )
        except ValidationError as error:
            raise Misfit(BadArguments.of(problems(error), whole="answer")) from None
        except msgspec.DecodeError as error:  # Pydantic lets NaN pass
            raise Misfit(error) from None
        return value.value if self._boxed else value

    def read_stored(self, stored: Raw) -> Any:
        if self.spec is None:
            return decode(stored)
        text = bytes(stored).decode()
        return self.read(f'{{"value":{text}}}' if self._boxed else text)
