"""What flows are made of, for whoever prepares or closes their parts."""

import asyncio
from collections.abc import Iterable

from pilothouse.agents import Agent
from pilothouse.agents.flow import Flow
from pilothouse.kernel.failures import log
from pilothouse.tools import Tool, Toolset


def flows_in(parts: Iterable[object]) -> list[Flow]:
    """The flows among these, with their members and the flows that they have as tools, at any depth."""
    found, pending = dict[Flow, None](), list(parts)
    while pending:
        flow = part.agent if isinstance(part := pending.pop(), Tool) else part
        if isinstance(flow, Flow) and flow not in found:
            found[flow] = None
            pending += flow.parts()
    return list(found)


def toolsets_in(parts: Iterable[object]) -> set[Toolset]:
    return {one for flow in flows_in(parts) if isinstance(flow, Agent) for one in flow.tools.lineup.toolsets}


async def close_all(toolsets: Iterable[Toolset]) -> None:
    for failure in await asyncio.gather(*(it.close() for it in toolsets), return_exceptions=True):
        if failure:
            log.warning("A toolset did not close: %s", failure)
