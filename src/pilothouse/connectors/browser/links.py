"""The addresses that knowledge searches have given in a conversation."""

from pilothouse.kernel.scope import Scope
from pilothouse.tools.sources import Sources


async def named_by_knowledge(scope: Scope, url: str) -> bool:
    """Only the exact address counts: with anything added, it could carry data out.

    A tool's result would not do as proof, as it may echo what the model typed.
    """
    return any(url in run.view(Sources).knowledge_urls for run in (scope.record, *await scope.earlier_runs()))
