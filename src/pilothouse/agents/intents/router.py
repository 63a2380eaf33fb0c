"""`IntentRouter`: intents first, and a model only for the rest."""

from collections.abc import Iterable
from functools import partial
from typing import Any, Literal

from pilothouse.agents.flow import Budgets, Flow
from pilothouse.agents.intents.arguments import read_arguments
from pilothouse.agents.intents.exchange import Exchange, NewSubject
from pilothouse.agents.intents.intent import Intent
from pilothouse.agents.intents.recognition import recognise
from pilothouse.agents.intents.templates import Text
from pilothouse.agents.thread import as_prompt
from pilothouse.errors import UsageError
from pilothouse.kernel.calls import Middleware
from pilothouse.kernel.scope import Scope
from pilothouse.models import Message, Model
from pilothouse.oversight.budgets.limits import Budget
from pilothouse.search.embedders import Embedder
from pilothouse.search.intents import PATIENCE, PRECISION, Intents, Match

_UNSURE = {
    "en": "Sorry, I did not understand. Please ask one thing at a time, in other words.",
    "zh": "抱歉，我没有理解。请换个说法，一次只问一件事。",
}


class IntentRouter(Flow):
    """Answers a message by one of `intents`, or else passes it to `fallback`: an agent or other flow, or a fixed text.

    The fallback's middleware also applies to the intents' own answers and tool calls, so they are no way around it.
    `unrelated`, `embedder`, `precision` and `patience` are as for `pilothouse.search.Intents`.
    """

    def __init__(
        self,
        name: str,
        intents: Iterable[Intent],
        *,
        fallback: Flow | Text | None = None,
        unrelated: Iterable[str] = (),
        embedder: Embedder | Model | str | Literal[False] | None = None,
        precision: float = PRECISION,
        patience: float = PATIENCE,
        budget: Budgets = None,
        middleware: Iterable[Middleware] = (),
    ) -> None:
        super().__init__(name, budget or Budget(model_calls=None, seconds=None), middleware)  # its agents have theirs
        self.intents: dict[str, Intent] = {}
        for intent in intents:
            if not isinstance(intent, Intent) or self.intents.setdefault(intent.name, intent) is not intent:
                raise UsageError(f'IntentRouter "{name}" takes Intents with different names; not {intent!r:.80}.')
        self.fallback = fallback if isinstance(fallback, Flow) else None
        reply = None if isinstance(fallback, Flow) else fallback or _UNSURE
        self._otherwise = Intent("fallback", agent=self.fallback, reply=reply)
        self.matcher = Intents(
            {name: intent.examples for name, intent in self.intents.items()},
            keywords={name: intent.keywords for name, intent in self.intents.items()},
            patterns={name: intent.patterns for name, intent in self.intents.items()},
            unrelated=unrelated,
            embedder=embedder,
            precision=precision,
            patience=patience,
        )

    def parts(self) -> Iterable[Any]:
        return [part for intent in (*self.intents.values(), self._otherwise) if (part := intent.tool or intent.agent)]

    async def ready(self) -> None:
        """Do now the training that the first messages would start."""
        await self.matcher.ready()

    async def work(self, scope: Scope, given: Any) -> Any:
        message, middleware = as_prompt(given), self.fallback.middleware if self.fallback else ()
        recognised = partial(recognise, self.matcher, middleware=middleware)
        match = None if message.attachments else await recognised(scope, message.text)
        while True:
            intent, found = self._choose(scope, match, message.text)
            if intent.agent:
                return await scope.hand_over(intent.agent, message if message.attachments else message.text)
            outcome = await scope.hand_over(Exchange(intent, found, middleware, recognised), message)
            if not isinstance(outcome, NewSubject):
                return outcome
            message, match = Message("user", outcome.text), outcome.match

    def _choose(self, scope: Scope, match: Match | None, text: str) -> tuple[Intent, dict[str, str]]:
        if match is None:
            return self._otherwise, {}
        if (intent := self.intents.get(match.name)) is None:
            scope.diverge(f'The journal has the intent "{match.name}", but "{self.name}" no longer does.')
        found = read_arguments(intent.arguments, text) if intent.tool else {}
        return (self._otherwise, {}) if found is None else (intent, found)
