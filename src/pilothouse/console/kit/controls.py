"""Buttons, fields and dialogs. Each action goes through `Visit.attempt`."""

import json
from collections.abc import Callable, Mapping
from typing import Any, Literal

from nicegui import context, ui

from pilothouse.console.kit.pieces import el, icon
from pilothouse.console.kit.rich import as_json
from pilothouse.console.visit import Visit
from pilothouse.console.words import t
from pilothouse.errors import UsageError

Look = Literal["plain", "primary", "danger", "quiet"]


def button(
    label: str, work: Callable[[], object], look: Look = "plain", *, symbol: str = "", key: str = ""
) -> ui.element:
    """`work` may be async. Presses are ignored until it ends. `key` presses it too, unless one is typing."""
    visit = Visit.current()

    async def press() -> None:
        if not element.props.get("aria-busy"):
            element.props["aria-busy"] = "true"
            await visit.attempt(work)
            if not element.is_deleted:
                del element.props["aria-busy"]

    with el("button", classes=f"button {look}", type="button", aria_keyshortcuts=key or None) as element:
        if symbol:
            icon(symbol)
        el("span", label)
        if key:
            el("kbd", key, aria_hidden="true")
    return element.on("click", press, args=[])


def toast(text: str) -> None:
    ui.notify(text, position="bottom-right")


def text_input(label: str, value: str = "", *, lines: int = 1, hint: str = "") -> ui.input:
    with el("div", classes="field"):
        el("span", label, aria_hidden="true")
        control = ui.input(value=value) if lines == 1 else ui.textarea(value=value).props(f"rows={lines}")
    control.props.update({"aria-label": label, "placeholder": hint})
    return control


def json_input(label: str, value: object, *, lines: int = 6) -> Callable[[], Any]:
    """Returns what reads it, which raises if it is not JSON."""
    control = text_input(label, as_json(value), lines=lines).classes("mono")

    def read() -> Any:
        try:
            return json.loads(control.value or "")
        except ValueError as error:
            raise UsageError(t("{field} is not valid JSON: {why}", field=label, why=error)) from None

    return read


def choice(label: str, options: Mapping[Any, str], value: Any = None, *, multiple: bool = False) -> ui.select:
    """`options` gives each value's text."""
    with el("div", classes="field"):
        el("span", label, aria_hidden="true")
        control = ui.select(dict(options), value=value, multiple=multiple)
    control.props["aria-label"] = label
    return control


async def ask(
    title: str, verb: str, form: Callable[[], Callable[[], object] | None], *, look: Look = "primary"
) -> bool:
    """A dialog. `form` draws its fields, and returns what `verb` does. It stays open until that works."""

    async def submit() -> None:
        if work is None or await Visit.current().attempt(work):
            dialog.submit(True)

    with context.client.content, ui.dialog() as dialog, el("div", classes="card dialog"):
        dialog.props["aria-label"] = title
        el("h2", title)
        work = form()
        with el("div", classes="line end"):
            button(t("Back"), dialog.close)
            button(verb, submit, look)
    done = bool(await dialog)
    if not dialog.is_deleted:
        dialog.delete()
    return done


async def confirm(question: str, consequence: str, verb: str) -> bool:
    def explain() -> None:
        el("p", consequence)

    return await ask(question, verb, explain, look="danger")


def tabs(options: Mapping[str, str], name: str = "tab", *, label: str = "") -> str:
    """Links that set `name` in the query and drop the rest of it. Returns the chosen one, by default the first."""
    visit = Visit.current()
    chosen = visit.query[name] if visit.query.get(name) in options else next(iter(options))
    with el("nav", classes="tabs", aria_label=label or t("Views")):
        for value, text in options.items():
            url = visit.url(visit.path, **{name: value})
            el("a", text, href=url, aria_current="page" if value == chosen else None)
    return chosen


def filters(fields: Mapping[str, str | tuple[str, Mapping[str, str]]], *, keep: tuple[str, ...] = ("tab",)) -> None:
    """A form that puts its values in the query. A field is a label for text, or a label and options."""
    visit = Visit.current()
    with el("form", classes="filters", role="search", action=visit.url(visit.path)):
        for name in keep:
            if name in visit.query:
                el("input", type="hidden", name=name, value=visit.query[name])
        for name, field in fields.items():
            _filter(name, field, visit.query.get(name, ""))
        el("button", t("Apply"), "button")


def _filter(name: str, field: str | tuple[str, Mapping[str, str]], value: str) -> None:
    # The browser owns the values: ".default…" sets them once, where "value" would at every redrawing.
    with el("label", classes="field"):
        if isinstance(field, str):
            el("span", field)
            el("input", type="search", name=name, autocomplete="off").props[".defaultValue"] = value
            return
        el("span", field[0])
        with el("select", name=name, aria_label=field[0]):
            for option, text in field[1].items():
                el("option", text, value=option).props[".defaultSelected"] = option == value
