"""The console's languages. Pages are written in English, and each package's `zh.toml` gives the Chinese."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Literal

from nicegui import context
from starlette.requests import Request

Language = Literal["en-US", "zh-CN"]


def language_of(request: Request) -> Language:
    """The one chosen in the menu, or else the browser's first."""
    wish = request.cookies.get("pilothouse_language") or request.headers.get("accept-language", "")
    return "zh-CN" if wish.lower().startswith("zh") else "en-US"


def t(english: str, /, **values: object) -> str:
    """In the language of the page being drawn, with `values` in place of `{names}`."""
    text = _chinese().get(english, english) if context.client.page.language == "zh-CN" else english
    return text.format(**values) if values else text


def phrase(english: str) -> str:
    """Marks a constant that is given to `t` later, so that the tests require its translation."""
    return english


@cache
def _chinese() -> dict[str, str]:
    catalogues = sorted(Path(__file__).parent.rglob("zh.toml"))
    return {english: text for file in catalogues for english, text in tomllib.loads(file.read_text("utf-8")).items()}
