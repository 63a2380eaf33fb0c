"""Matching a message inside a run."""

from collections.abc import Iterable, Mapping

from pilothouse.agents.intents import MATCHING
from pilothouse.kernel.scope import Scope
from pilothouse.search.intents import Intents, Match

Examples = Intents | Mapping[str, Iterable[str]]


def as_intents(given: Examples) -> Intents:
    return given if isinstance(given, Intents) else Intents(given)


async def recognise(intents: Intents, scope: Scope, text: str) -> Match | None:
    """A recorded step, so a resumed run goes the same way even if the examples have changed."""

    async def match() -> Match | None:
        return await intents.match(text)

    return await scope.step(match, effect="read", name=MATCHING)
