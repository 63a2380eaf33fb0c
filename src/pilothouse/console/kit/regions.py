"""Parts of a page that load, and load again."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar

from nicegui import ui

from pilothouse.console.kit.pieces import el, failure, loading
from pilothouse.console.visit import Visit
from pilothouse.server.errors import explain

T = TypeVar("T")

_NOTHING = object()


class Region(Generic[T]):
    """Draws what `load` gives, or why it failed. It is drawn again only if that has changed, so focus stays put."""

    def __init__(self, load: Callable[[], Awaitable[T]], draw: Callable[[T], object]) -> None:
        self.box = el("div", classes="stack")
        self._load = load
        self._draw = draw
        self._shown: object = _NOTHING
        self._turn = asyncio.Lock()

    async def refresh(self) -> None:
        async with self._turn:
            try:
                value = await self._load()
            except Exception as error:
                message = explain(error)[1].message
                self._show(message, lambda: failure(message))
            else:
                self._show(value, lambda: self._draw(value))

    def _show(self, value: object, draw: Callable[[], object]) -> None:
        if value != self._shown and not self.box.is_deleted:
            self._shown = value
            with self.box.clear():
                draw()


async def live(
    load: Callable[[], Awaitable[T]], draw: Callable[[T], object], *, seconds: float | None = 1.0
) -> Region[T]:
    """Drawn now, and kept up to date while the page is open. With `seconds=None`, only at `refresh()`."""
    region = Region(load, draw)
    await region.refresh()
    if seconds is not None:
        Visit.current().every(seconds, region.refresh)
    return region


def later(load: Callable[[], Awaitable[T]], draw: Callable[[T], object]) -> Region[T]:
    """For what may be slow: the page appears at once, with a spinner here."""
    region = Region(load, draw)
    with region.box:
        loading()
    ui.timer(0, region.refresh, once=True)
    return region
