"""The optional stages of a search. Register your own as a `"rewriter"` or a `"reranker"` plugin.

A plugin called `"acme"` is chosen by `"acme:NAME"`, and is a function from `"NAME"` to the stage.
"""

import asyncio
import re
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Any

from pilothouse import plugins
from pilothouse.kernel.calls import Frame
from pilothouse.kernel.scope import Scope
from pilothouse.models import Message, Model, ModelCall, Reply, Request
from pilothouse.models.call import make_model_call
from pilothouse.models.media import rerank
from pilothouse.models.retry import persist
from pilothouse.models.transcript import Transcript
from pilothouse.search.text import mostly_latin, normalised

Rewriter = Callable[[str, Scope | None], Awaitable[Sequence[str]]]
"""From a query to other wordings of it."""
Reranker = Callable[[str, Sequence[str], Scope | None], Awaitable[Sequence[float] | None]]
"""From a query and passages to a score for each, the best highest; or None to leave them as they are."""

_MOST_WORDINGS = 3
_REWRITE = (
    f"The user's message is a query for a search over documents. Write up to {_MOST_WORDINGS} other queries for the "
    "same need, in the words that a document would use. Write one on each line, and nothing else."
)
_BULLET = re.compile(r"^\s*(?:[-*•]\s|\d{1,2}[.)]\s|\d{1,2}、)")
_ENGLISH_ONLY = re.compile(r"ms-marco|-en$")

plugins.register("reranker", "fastembed", lambda name: partial(_cross_encode, name))


def rewriter(chosen: Model | str) -> Rewriter:
    return _plugin("rewriter", chosen) or partial(_rewrite, Model.of(chosen))


def reranker(chosen: Model | str) -> Reranker:
    return _plugin("reranker", chosen) or partial(_ask_endpoint, Model.of(chosen))


def _plugin(kind: str, chosen: Model | str) -> Callable[..., Any] | None:
    prefix, _, name = chosen.partition(":") if isinstance(chosen, str) else ("", "", "")
    return plugins.load(kind, prefix)(name) if prefix in plugins.names(kind) else None


async def _rewrite(model: Model, query: str, scope: Scope | None) -> list[str]:
    request = Request([Message("user", query)], _REWRITE)
    reply = await (_in_run(model, request, scope) if scope else _alone(model, request))
    return [line for it in reply.text.splitlines() if (line := _BULLET.sub("", it).strip())][:_MOST_WORDINGS]


async def _in_run(model: Model, request: Request, scope: Scope) -> Reply:
    frame, transcript = Frame(scope, "model"), Transcript(scope.execution, [])
    call = ModelCall(scope=frame, name=model.name, model=model, request=request, transcript=transcript)
    return frame.replay(Reply) or await make_model_call(call)


async def _alone(model: Model, request: Request) -> Reply:
    async def attempt(one: Model, wait: float) -> Reply:
        await asyncio.sleep(wait)
        return await one.complete(request)

    return await persist(model.chain, attempt, None)


async def _ask_endpoint(model: Model, query: str, passages: Sequence[str], scope: Scope | None) -> list[float]:
    return (await rerank(model, query, passages, scope=scope)).scores


async def _cross_encode(name: str, query: str, passages: Sequence[str], scope: Scope | None) -> list[float] | None:
    from pilothouse.search import onnx

    def load() -> Any:
        from fastembed.rerank.cross_encoder import TextCrossEncoder

        return onnx.opened(TextCrossEncoder, name)

    if _ENGLISH_ONLY.search(name) and not mostly_latin(query):
        return None
    model = await onnx.loaded(f"reranker:{name}", load)
    return await asyncio.to_thread(lambda: [*map(float, model.rerank(normalised(query), passages, batch_size=8))])
