"""Numbers and statuses, as people read them. What is unknown is a dash, never zero."""

from decimal import Decimal

from nicegui import ui

from pilothouse.console.kit.pieces import Tone, badge
from pilothouse.console.words import phrase, t

UNKNOWN = "—"

STATUSES: dict[str, tuple[str, Tone]] = {
    "queued": (phrase("Queued"), "plain"),
    "running": (phrase("Running"), "busy"),
    "waiting": (phrase("Waiting"), "warn"),
    "done": (phrase("Done"), "good"),
    "failed": (phrase("Failed"), "bad"),
    "stopped": (phrase("Stopped"), "bad"),
    "cancelled": (phrase("Cancelled"), "plain"),
    "diverged": (phrase("Diverged"), "warn"),
}


def status_badge(status: str) -> ui.element:
    """Of a run."""
    text, tone = STATUSES.get(status, (status, "plain"))
    return badge(t(text), tone)


def count(number: float) -> str:
    return f"{number:,.0f}"


def share(part: float | None) -> str:
    return UNKNOWN if part is None else f"{part:.0%}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return UNKNOWN
    for unit, size, below in (("ms", 0.001, 0.9995), ("s", 1, 90), ("min", 60, 5400)):
        if seconds < below:
            return f"{seconds / size:.{0 if unit == 'ms' else 1}f} {unit}"
    return f"{seconds / 3600:,.1f} h"


def money(amount: Decimal | float | None, currency: str) -> str:
    return UNKNOWN if amount is None else f"{amount:,.{4 if 0 < amount < 1 else 2}f} {currency}"
