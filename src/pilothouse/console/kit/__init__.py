"""What pages are made of. Every piece shows what it is given as text; never use `ui.html` or `ui.markdown` for it.

There is no Tailwind. `static/console.css` has the layout classes: stack, line, spread, columns, split, muted, mono.
"""

from pilothouse.console.kit.controls import ask, button, choice, confirm, filters, json_input, tabs, text_input, toast
from pilothouse.console.kit.pieces import Tone, badge, card, el, empty, facts, failure, icon, link, moment
from pilothouse.console.kit.regions import Region, later, live
from pilothouse.console.kit.rich import diagram, json_view, markdown
from pilothouse.console.kit.tables import Column, paged_table, pager, paging_of, table

__all__ = [
    "Column",
    "Region",
    "Tone",
    "ask",
    "badge",
    "button",
    "card",
    "choice",
    "confirm",
    "diagram",
    "el",
    "empty",
    "facts",
    "failure",
    "filters",
    "icon",
    "json_input",
    "json_view",
    "later",
    "link",
    "live",
    "markdown",
    "moment",
    "paged_table",
    "pager",
    "paging_of",
    "table",
    "tabs",
    "text_input",
    "toast",
]
