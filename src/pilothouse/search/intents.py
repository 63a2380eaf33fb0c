"""`Intents`: which of some known requests a message is, if any, with no language model."""

import asyncio
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from pilothouse.errors import PilothouseError, UsageError
from pilothouse.kernel.failures import Stop
from pilothouse.models import Model
from pilothouse.search import intents_wording as wording
from pilothouse.search.embedders import Embedder, NoEmbedder, Vectors
from pilothouse.search.intents_training import Training, log
from pilothouse.search.intents_wording import UNRELATED
from pilothouse.search.local import LocalEmbedder
from pilothouse.search.text import mostly_latin

if TYPE_CHECKING:
    from pilothouse.kernel.scope import Scope
    from pilothouse.search.classifier import Guess

LONGEST = 1000  # characters of an example or a message
MOST_EXAMPLES = 50_000
PRECISION, PATIENCE = 0.975, 5.0
_MOST_PARTS = 12

Phrases = Mapping[str, Iterable[str]]
Embedded = Mapping[str, Vectors]


class Match(Struct, frozen=True):
    """`confidence` runs from 0 to 1: it ranks matches, and is not a probability."""

    name: str
    confidence: float = 1.0
    by: Literal["rule", "example", "wording", "meaning"] = "rule"


class Intents:
    """Matches a message to an intent, by `examples` of each. `unrelated` messages belong to none.

    A keyword or a pattern matches when the rest of the message is only filler, such as "please show my".
    The classifier's threshold is where held-out examples reach `precision`. `embedder=False` goes by wording alone.
    So does a match before the embedder is ready; if that is unsure, it waits up to `patience` seconds for it.
    """

    def __init__(
        self,
        examples: Phrases,
        *,
        keywords: Phrases | None = None,
        patterns: Phrases | None = None,
        unrelated: Iterable[str] = (),
        embedder: Embedder | Model | str | Literal[False] | None = None,
        precision: float = PRECISION,
        patience: float = PATIENCE,
    ) -> None:
        if not 0 < precision < 1 or not patience >= 0:
            raise UsageError(f"precision is between 0 and 1, and patience is seconds; not {precision}, {patience}.")
        taught, keys = _by_intent(examples, "examples"), _by_intent(keywords or {}, "keywords")
        rules = _by_intent(patterns or {}, "patterns")
        self.names = tuple({**taught, **keys, **rules})
        self._rules = [wording.Rule(name, keys.get(name, ()), rules.get(name, ())) for name in {**keys, **rules}]
        if bare := [name for name in self.names if not (taught.get(name) or keys.get(name) or rules.get(name))]:
            raise UsageError(f'The intent "{bare[0]}" could never match. Give it an example, a keyword or a pattern.')
        self._given = [_texts(unrelated, "unrelated"), *(taught.get(name, []) for name in self.names)]
        if not self.names or (total := sum(map(len, self._given))) > MOST_EXAMPLES:
            raise UsageError(
                f"Give from 1 to {MOST_EXAMPLES:,} examples or a rule; not {total if self.names else 0:,}."
            )
        self._embedder = None if embedder is False else Embedder.of(embedder)
        self._precision, self._patience = precision, patience

    async def ready(self) -> None:
        """Download, embed and train now. Raises if the embedder cannot start; `match` would do without it."""
        for training in (await self._study()).trainings:
            await training.finish()

    @property
    def sends_out(self) -> bool:
        """Whether its embedder may be another's service."""
        return not isinstance(self._embedder, LocalEmbedder | NoEmbedder | None)

    async def match(self, text: str, *, vectors: Embedded | None = None) -> Match | None:
        """None when unsure: the message is like no intent or like two, declines one, or asks for something more.

        With `vectors`, of the texts that `to_embed` gave, the embedder is not called. If empty, it goes by wording.
        """
        if not isinstance(text, str):
            raise UsageError(f"match takes text, not {text!r:.80}.")
        found = await self._short_of_meaning(text, self._patience if vectors is None else 0)
        if not isinstance(found, Training):
            return found
        study, text = await self._study(), wording.plain(text)
        try:
            return await self._classify(study, found, text, vectors)
        except _NoVectors:
            return await self._by_wording(study, text)

    async def to_embed(self, text: str) -> list[str]:
        """What `match` may give to the embedder: nothing, if the message is settled without it."""
        if not isinstance(await self._short_of_meaning(text, self._patience), Training):
            return []
        parts = wording.parts(wording.folded(text))
        return [wording.plain(text), *(parts if 1 < len(parts) <= _MOST_PARTS else ())]

    async def embed(self, texts: Sequence[str], scope: "Scope | None" = None) -> Vectors | None:
        """None if the embedder fails or is slow, which is logged. With a `scope`, it is a call of that run."""
        assert self._embedder is not None
        try:
            async with asyncio.timeout(max(self._patience, 1)):
                return await self._embedder.embed(texts, query=True, scope=scope)
        except Stop:
            raise
        except (PilothouseError, TimeoutError) as error:
            log.warning("A message was matched by wording alone, as the embedder failed: %r", error)
            return None

    async def _short_of_meaning(self, text: str, patience: float) -> Match | Training | None:
        """The outcome, or the training whose embedder is needed for one."""
        if len(text) > LONGEST or not wording.has_word(text):
            return None
        study, text, folded = await self._study(), wording.plain(text), wording.folded(text)
        if (label := study.exact.get(wording.bare(folded))) is not None:
            return None if label == UNRELATED else Match(self.names[label - 1], by="example")
        if ruled := [rule.name for rule in self._rules if rule.fits(folded)]:
            return Match(ruled[0]) if len(ruled) == 1 else None
        if wording.holds_data(text):
            return None
        meaning = study.meaning if self._embedder and self._embedder.understands(text) else None
        if meaning is None or not meaning.done:
            found = await self._by_wording(study, text)
            if found or meaning is None or not await meaning.finishes_within(patience):
                return found
        return meaning

    async def _study(self) -> "_Study":
        return self._studied if "_studied" in vars(self) else await asyncio.to_thread(lambda: self._studied)

    @cached_property
    def _studied(self) -> "_Study":
        return _Study(self._given, self._embedder, self._precision)

    async def _by_wording(self, study: "_Study", text: str) -> Match | None:
        training = study.latin if mostly_latin(text) else study.other
        await training.finish()
        return await self._classify(study, training, text)

    async def _classify(
        self, study: "_Study", training: Training, text: str, vectors: Embedded | None = None
    ) -> Match | None:
        folded = wording.folded(text)
        if training.classifier is None or len(parts := wording.parts(folded)) > _MOST_PARTS:
            return None
        [best] = await self._guess(training, [text], vectors)
        usage = study.usage[best.label]
        if not best.sure or best.label == UNRELATED or usage.contradicts(folded):
            return None
        if training.embedder is None and wording.is_terse(folded) and usage.novelty(folded) >= 1 / 3:
            return None  # with no embedder, nothing tells what the new words mean
        strange = [part for part in parts if len(parts) > 1 and usage.novelty(part) >= 1 / 2]
        if strange and _asks_for_more(folded, strange, await self._guess(training, strange, vectors), best.label):
            return None
        by: Literal["meaning", "wording"] = "meaning" if training.embedder else "wording"
        return Match(self.names[best.label - 1], round(min(best.score, 1), 3), by)

    async def _guess(self, training: Training, texts: list[str], given: Embedded | None) -> "list[Guess]":
        assert training.classifier is not None
        guess, folded = training.classifier.guess, map(wording.folded, texts)
        if training.embedder is None:
            return await asyncio.to_thread(list, map(guess, folded))
        vectors = await self.embed(texts) if given is None else [given[text] for text in texts if text in given]
        if vectors is None or len(vectors) < len(texts):
            raise _NoVectors
        return await asyncio.to_thread(list, map(guess, folded, vectors))


def _asks_for_more(text: str, parts: list[str], guesses: "list[Guess]", label: int) -> bool:
    """Whether one of the `parts` is surely another intent, or is a request that none covers."""
    return any(
        guess.label != label if guess.sure else wording.may_ask_twice(text) and wording.is_request(part)
        for part, guess in zip(parts, guesses, strict=True)
    )


class _NoVectors(Exception):
    pass


class _Study:
    """What is worked out from the examples. A label is a place in `given`."""

    def __init__(self, given: Sequence[Sequence[str]], embedder: Embedder | None, precision: float) -> None:
        plain = [dict.fromkeys(map(wording.plain, texts)) for texts in given]
        examples = [(text, label) for label, texts in enumerate(plain) for text in texts]
        self.usage = [wording.Usage(map(wording.folded, texts)) for texts in plain]
        self.exact: dict[str, int] = {}
        for text, label in examples:  # an example of two intents belongs to none
            if self.exact.setdefault(key := wording.bare(wording.folded(text)), label) != label:
                self.exact[key] = UNRELATED
        self.latin = Training(examples, mostly_latin, None, precision)
        self.other = Training(examples, lambda text: not mostly_latin(text), None, precision)
        self.meaning = Training(examples, embedder.understands, embedder, precision) if embedder else None
        self.trainings = [self.other, self.meaning or self.latin]


def _by_intent(given: Phrases, what: str) -> dict[str, list[str]]:
    if not isinstance(given, Mapping) or not all(isinstance(name, str) and name for name in given):
        raise UsageError(f"{what} maps each intent's name to a list of texts; not {given!r:.80}.")
    return {name: _texts(texts, f'The {what} of "{name}"') for name, texts in given.items()}


def _texts(given: Iterable[str], what: str) -> list[str]:
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise UsageError(f"{what} must be a list of texts, even if there is only one; not {given!r:.80}.")
    texts = list(given)
    for text in texts:
        if not isinstance(text, str) or len(text) > LONGEST or not wording.has_word(text):
            raise UsageError(f"{what} must each be words, of up to {LONGEST:,} characters; not {text!r:.80}.")
    return texts
