"""Matching a message inside a run: with its conversation, and under the run's oversight."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Final

from pilothouse.agents.intents import MATCHING
from pilothouse.agents.thread import MODEL_CALL, Thread, speakers
from pilothouse.kernel.calls import Middleware
from pilothouse.kernel.record import Record, path_of
from pilothouse.kernel.scope import Scope
from pilothouse.kernel.values import decode
from pilothouse.models import Reply
from pilothouse.oversight.guards.inputs import InputGuard
from pilothouse.oversight.masks.masker import mask
from pilothouse.search import intents_wording as wording
from pilothouse.search.embedders import Vectors
from pilothouse.search.intents import Intents, Match

Examples = Intents | Mapping[str, Iterable[str]]

SOURCE: Final = "intent"
"""The `source` of a reply that an intent gave."""


def as_intents(given: Examples) -> Intents:
    return given if isinstance(given, Intents) else Intents(given)


async def recognise(intents: Intents, scope: Scope, text: str, middleware: Iterable[Middleware] = ()) -> Match | None:
    """A recorded step, so a resumed run goes the same way even if the examples have changed.

    `middleware` applies, with the scope's own, to what is sent to an embedder.
    """
    earlier = (await scope.earlier_runs())[-1:] if scope.speaks else []
    vectors = await _embedded(intents, scope, text, middleware) if intents.sends_out else None

    async def match() -> Match | None:
        found = await intents.match(text, vectors=vectors)
        return None if found and earlier and _follows_up(wording.folded(text), earlier) else found

    return await scope.step(match, effect="read", name=MATCHING)


async def _embedded(intents: Intents, scope: Scope, text: str, middleware: Iterable[Middleware]) -> dict[str, Vectors]:
    """Only a message that the input guards pass is sent out, with no personal numbers, and the run pays for it."""

    async def choose() -> list[str]:
        return await intents.to_embed(text)

    async def embed(inner: Scope) -> dict[str, Vectors]:
        inner.use(*middleware)
        for guard in inner.middleware:
            if isinstance(guard, InputGuard):
                await guard.check(inner, text)
        found = await intents.embed([mask(one) for one in texts], inner)
        return {} if found is None else dict(zip(texts, found, strict=True))

    texts = await scope.step(choose, effect="read", name="prepare_match")
    return await scope.run(embed) if texts else {}


def _follows_up(text: str, earlier: Sequence[Record]) -> bool:
    """Whether `text` means what it does only after the previous turn, which an intent knows nothing of."""
    if wording.refers_back(text):
        return True
    if not wording.may_be_an_answer(text) or _intent_spoke_last(earlier[-1]):
        return False
    thread = Thread()
    thread.add_earlier(earlier)
    return any(wording.asks_something(wording.folded(said.text)) for said in thread.messages[-1:])


def _intent_spoke_last(run: Record) -> bool:
    replies = (run.returned.get(path_of(speaker, MODEL_CALL, 0)) for speaker in speakers(run)[-1:])
    return any(one and not one.error and decode(run.result(one), Reply).source == SOURCE for one in replies)
