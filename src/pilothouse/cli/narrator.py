"""A run's events, told as they happen."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from typing import Any

from rich.cells import cell_len

from pilothouse.agents.intents import MATCHING
from pilothouse.cli.screen import Piece, Screen, styled
from pilothouse.cli.text import clipped, exact, literal, one_line, prose, signature
from pilothouse.kernel.run import Run
from pilothouse.kernel.watching import Event

DECISIONS = {
    "approve": "approved",
    "reject": "rejected",
    "answer": "answered",
    "done": "confirmed as done",
    "failed": "confirmed as not done",
    "retry": "retry ordered",
}
_LONGEST = 240


def tool_result(result: Any) -> tuple[str, str]:
    """A recorded `ToolResult` on one line."""
    if status := result.get("status"):
        return f"{status}: {one_line(result.get('message', ''))}", "yellow"
    return literal(result.get("data", result.get("message"))), "dim"


class Narrator:
    """On a terminal, text streams. A pipe cannot take text back, so it gets only the final answer, from the caller.

    Without a terminal, tool calls go to stderr unless they are `part_of_output`. `waits` names the waits, by path.
    """

    def __init__(self, screen: Screen, waits: Mapping[str, str] | None = None, *, part_of_output: bool = False) -> None:
        self.said = ""  # the last whole reply that streamed
        self.last_event: int | None = None
        self.begun: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._screen = screen
        self._console = screen.out if screen.live or part_of_output or screen.json else screen.err
        self._waits = dict(waits or {})
        self._draft = ""  # on the screen since the last whole line; it can still be taken back
        self._speaking: str | None = None  # the path whose text that is; None for the sign of thinking

    async def tell(self, events: AsyncIterator[Event]) -> Run:
        try:
            async for event in events:
                if not self.begun.done():
                    self.begun.set_result(None)
                self.last_event = event.id or self.last_event
                self._tell(event)
        finally:
            self._take_back()
        assert event.run is not None
        return event.run

    def _tell(self, event: Event) -> None:
        match event.type, event.kind:
            case "text", _:
                self._stream(event)
            case "reset", _ if self._speaking is not None:
                self._take_back()
            case "start", "model" if self._screen.live and not self._draft:
                self._write("thinking…", "dim")
            case "result", "model":
                self._end_reply(event)
            case "start" | "result", "step" if event.name == MATCHING and not event.error:
                if event.data:
                    self._line((f"Intent: {exact(event.data['name'])}", "dim"))
            case "start", _ if event.kind != "model":
                self._line(("→ ", "cyan"), (clipped(signature(event.name, event.data), _LONGEST), "cyan"))
            case "result", "tool" if not event.error:
                text, style = tool_result(event.data)
                self._line(
                    (f"← {exact(event.name)}: ", "dim"), (clipped(text, self._room(event.name, event.data)), style)
                )
            case "result", _ if event.error:
                self._line((f"← {exact(event.name)}: {clipped(one_line(event.error), _LONGEST)}", "yellow"))
            case "decision", _ if event.data.decision in DECISIONS:
                what = f": {self._waits[event.path]}" if event.path in self._waits else ""
                self._line((f"{DECISIONS[event.data.decision].capitalize()} by {exact(event.data.by)}{what}", "bold"))

    def _room(self, name: str, result: Any) -> int:
        """Data gets one row; the reason for a failure is worth more."""
        one_row = self._screen.live and "status" not in result
        return max(self._console.width - len(name) - 5, 40) if one_row else _LONGEST

    def _stream(self, event: Event) -> None:
        if self._screen.live:
            if self._speaking != event.path:
                self._keep()
            self._speaking = event.path
            self._write(event.text)

    def _end_reply(self, event: Event) -> None:
        """A reply that did not stream whole, as when another process runs it, is printed from the journal."""
        message = (event.data or {}).get("message", {})
        text = message.get("text", "")
        if self._speaking == event.path and self._draft == text:
            self.said = text
            self._rewrap()
            return
        if self._speaking in (None, event.path):
            self._take_back()
        if text.strip() and message.get("calls") and "/" not in event.path:
            self._line(text.strip())

    def _line(self, *pieces: Piece) -> None:
        self._keep()
        self._console.print(styled(*pieces), soft_wrap=True)

    def _write(self, text: str, style: str = "") -> None:
        self._draft += text
        self._console.print(styled((_flat(text), style)), end="", soft_wrap=True)

    def _keep(self) -> None:
        if self._speaking is None:
            self._take_back()
        elif not self._draft.endswith("\n"):
            self._console.print()
        self._draft, self._speaking = "", None

    def _height(self) -> int:
        return sum(_rows(line, self._console.width) for line in prose(_flat(self._draft)).split("\n"))

    def _rewrap(self) -> None:
        """Streamed text breaks at the edge, even inside a word. If it is all still in view, set it again."""
        if self._draft.count("\n") + 1 < self._height() < self._console.height:
            self._take_back()
            self._screen.paragraph(self.said)
        self._keep()

    def _take_back(self) -> None:
        if self._draft:
            rows = self._height()
            self._console.file.write("\r" + f"\x1b[{rows - 1}A" * (rows > 1) + "\x1b[J")
            self._console.file.flush()
            if rows > self._console.height:
                self._console.print("[The text above was withdrawn.]", style="yellow")
        self._draft, self._speaking = "", None


def _flat(text: str) -> str:
    return text.replace("\t", "    ")


def _rows(line: str, width: int) -> int:
    """How many rows a terminal gives a line. A wide character is never split between two."""
    rows, used = 1, 0
    for cells in map(cell_len, line):
        rows, used = (rows + 1, cells) if used + cells > width else (rows, used + cells)
    return rows
