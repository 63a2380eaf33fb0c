"""Where output goes. Nothing printed here is read as markup, or can control the terminal."""

import json
import os
import shlex
import shutil
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any, Self, TextIO

import msgspec
from rich.console import Console
from rich.text import Text

from pilothouse.cli.options import Server
from pilothouse.cli.text import prose

Piece = str | tuple[str, str]
"""Text, or text and its style."""

STATUS_STYLES = {"done": "green", "waiting": "yellow", "queued": "cyan", "running": "cyan", "cancelled": "dim"}


def styled(*pieces: Piece) -> Text:
    return Text.assemble(*(prose(piece) if isinstance(piece, str) else (prose(piece[0]), piece[1]) for piece in pieces))


def _console(file: TextIO, *, quiet: bool = False) -> Console:
    return Console(file=file, quiet=quiet, markup=False, highlight=False, emoji=False)


class Screen:
    """`data` prints only with --json, and `out` only without. Inside `with`, a project's own prints go to stderr."""

    def __init__(self, json: bool, db: str | None = None) -> None:
        self.json = json
        self.out = _console(sys.stdout, quiet=json)
        self.err = _console(sys.stderr)
        self._db = db
        self._stdout = sys.stdout
        self._redirection = redirect_stdout(sys.stderr)

    def __enter__(self) -> Self:
        self._redirection.__enter__()
        return self

    def __exit__(self, *_: object) -> None:
        self._redirection.__exit__(None, None, None)

    @property
    def live(self) -> bool:
        """Whether stdout is a terminal on which text can be taken back."""
        return not self.json and self._stdout.isatty() and not self.out.is_dumb_terminal

    def data(self, value: Any, *, indent: int | None = 2) -> None:
        if self.json:
            text = json.dumps(msgspec.to_builtins(value), indent=indent, ensure_ascii=self.out.encoding != "utf-8")
            print(prose(text), file=self._stdout, flush=True)

    def line(self, *pieces: Piece) -> None:
        """Never broken by us, so that a command can be copied whole."""
        self.out.print(styled(*pieces), soft_wrap=True)

    def say(self, text: str = "", style: str = "") -> None:
        self.line((text, style))

    def paragraph(self, *pieces: Piece, margin: str = "") -> None:
        """On a terminal, broken between words, with `margin` before each row."""
        if not self.live:
            self.line((margin, "dim"), *pieces)
            return
        for row in styled(*pieces).wrap(self.out, max(self.out.width - len(margin), 20)):
            row.rstrip()
            self.out.print(Text.assemble((margin, "dim"), row), soft_wrap=True)

    def note(self, text: str, style: str = "dim") -> None:
        """For the person, not for a pipe."""
        self.err.print(styled((text, style)), soft_wrap=True)

    def command(self, *words: str, anywhere: bool = False) -> str:
        """A command that works as typed in another terminal in this folder, or else `anywhere`."""
        db = ["--server" if isinstance(self._db, Server) else "--db", _without_password(self._db)] if self._db else []
        return shlex.join([*_program(anywhere), *words, *db])


def _program(anywhere: bool) -> list[str]:
    started = Path(sys.argv[0])
    as_module = started.stem != "pilothouse"
    program = Path(sys.executable) if as_module else started.absolute()
    if shutil.which(program.name) == str(program):
        typed = program.name
    elif not anywhere and program.is_relative_to(Path.cwd()):
        typed = f".{os.sep}{program.relative_to(Path.cwd())}"
    else:
        typed = str(program)
    return [typed, "-m", "pilothouse"] if as_module else [typed]


def _without_password(url: str) -> str:
    if not url.startswith("postgres"):
        return url
    from sqlalchemy import make_url

    return make_url(url).difference_update_query(["password"]).render_as_string(hide_password=True)
