"""A model's choice from a closed list."""

from collections.abc import Mapping
from typing import Literal

from pilothouse.agents.agent import Agent
from pilothouse.errors import UsageError
from pilothouse.models import Model


class Chooser(Agent):
    """Answers with one name from `choices`, which says when each applies. Any other answer goes back to the model."""

    def __init__(self, model: Model | str, choices: Mapping[str, str], instructions: str = "") -> None:
        if not isinstance(choices, Mapping) or not choices or not all(isinstance(name, str) for name in choices):
            raise UsageError(
                f'Choices are such as {{"refunds": "The customer wants money back"}}; not {choices!r:.80}.'
            )
        lines = ["Choose the one that fits the latest message best:", listing(choices), instructions]
        names = Literal[tuple(choices)]  # type: ignore[valid-type]
        super().__init__("choose", model=model, instructions="\n".join(lines).strip(), output=names)


def listing(described: Mapping[str, str]) -> str:
    return "\n".join(f"- {name}: {text}".removesuffix(": ") for name, text in described.items())
