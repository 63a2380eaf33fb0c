"""What the pick-lists of an editor offer."""

import asyncio
from collections.abc import Sequence

from pilothouse.catalog import PartInfo
from pilothouse.catalog.documents import Document
from pilothouse.console.visit import Visit
from pilothouse.errors import PilothouseError


class Picks:
    """By sort, as `x-names` has it."""

    def __init__(self, document: Document, parts: Sequence[PartInfo], secrets: Sequence[str]) -> None:
        self._known = known = {section: list(items) for section, items in document.items()}
        self._toolsets = list(known.setdefault("toolsets", []))
        known["tools"] = [*self._toolsets, *known.get("knowledge", ()), *known.get("agents", ())]
        known["tools"] += [part.name for part in parts if part.kind == "tool"]
        known["embedders"] = [*known.get("embedders", ()), "none"]
        known["secrets"] = [f"${{{name}}}" for name in secrets]

    def __call__(self, sort: str) -> Sequence[str]:
        return self._known.get(sort, ())

    async def add_single_tools(self, visit: Visit) -> None:
        """It comes after the page, as a server may be slow to list its tools."""

        async def add(toolset: str) -> None:
            try:
                tools = await visit.call(visit.platform.tools.tools, toolset)
            except PilothouseError:  # the Tools page says why
                return
            for sort in ("tools", "toolsets"):
                self._known[sort] += [f"{toolset}.{tool.name}" for tool in tools]

        await asyncio.gather(*map(add, self._toolsets))
