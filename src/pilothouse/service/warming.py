"""The slow work that an assistant's first message would otherwise wait for."""

from collections.abc import Awaitable

from pilothouse.catalog import Assembly
from pilothouse.catalog.contents import flows_in
from pilothouse.kernel.failures import log


async def warm(assembly: Assembly) -> None:
    """Train the intents, and bring each knowledge base into step with its sources."""
    for flow in flows_in(map(assembly.agent, assembly.names("agents"))):
        if ready := getattr(flow, "ready", None):
            await _attempt(f'The agent "{flow.name}"', ready())
    for name in assembly.names("knowledge"):
        if (base := assembly.knowledge(name)).sources:
            await _attempt(f'The knowledge base "{name}"', base.documents(limit=1))


async def _attempt(what: str, work: Awaitable[object]) -> None:
    try:
        await work
    except Exception as error:
        log.warning("%s could not be prepared, and will try again at its first use. %s", what, error)
