"""Text, cards and states, as plain HTML elements."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from typing import Literal

from nicegui import ui
from nicegui.elements.mixins.text_element import TextElement

from pilothouse.console.words import t

Tone = Literal["plain", "good", "warn", "bad", "busy"]


def el(tag: str, text: str = "", classes: str = "", **attributes: object) -> TextElement:
    """`el("a", "Runs", href=..., aria_current=...)`. Unlike with `.props("...")`, no value is ever parsed."""
    element = TextElement(tag=tag, text=text).classes(classes)
    element.props.update({name.replace("_", "-"): value for name, value in attributes.items() if value is not None})
    return element


def link(text: str, url: str, classes: str = "") -> TextElement:
    """`url` comes from `visit.url` or `visit.here`."""
    return el("a", text, classes, href=url)


def icon(name: str) -> TextElement:
    return el("i", name, "material-icons-outlined icon", aria_hidden="true", translate="no")


def badge(text: str, tone: Tone = "plain") -> TextElement:
    return el("span", text, f"badge {tone}")


def moment(when: datetime) -> TextElement:
    """In the browser's time zone."""
    return el("local-time", at=when.isoformat())


@contextmanager
def card(title: str = "", note: str = "", classes: str = "") -> Iterator[ui.element]:
    """`with card("Title") as corner:`. Whatever is put in `corner` stands at the end of the title's line."""
    with el("section", classes=f"card {classes}"):
        with el("div", classes="spread card-title") as top:
            if title:
                el("h2", title)
            corner = el("div", note, "line muted")
        top.set_visibility(bool(title))
        yield corner


def facts(pairs: Mapping[str, str | Callable[[], object] | None]) -> None:
    """Names and values. A value is text, or draws itself. Empty ones are left out."""
    with el("dl", classes="facts"):
        for name, value in pairs.items():
            if value:
                with el("div"):
                    el("dt", name)
                    fill(el("dd"), value)


def fill(element: TextElement, content: str | Callable[[], object]) -> None:
    with element:
        shown = content if isinstance(content, str) else content()
    if isinstance(shown, str):
        element.text = shown


def empty(title: str, advice: str, symbol: str = "inbox") -> ui.element:
    """Nothing to show, and what to do about it. Enter it to add a button."""
    with el("div", classes="state") as state:
        icon(symbol)
        el("p", title, "state-title")
        el("p", advice, "muted")
    return state


def failure(message: str) -> ui.element:
    return empty(t("This cannot be shown"), message, "error_outline").props("role=alert")


def loading() -> ui.element:
    with el("div", classes="state", role="status") as state:
        el("span", classes="spinner")
        el("p", t("Loading…"), "muted")
    return state
