"""Nodes and edges from plain settings."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from pilothouse.errors import UsageError, suggest

T = TypeVar("T")


def built(what: str, kind: Callable[..., T], settings: Mapping[str, Any]) -> T:
    """`kind(**settings)`, with errors in the words of someone who wrote the settings as data."""
    known = {name: it for name, it in inspect.signature(kind).parameters.items() if it.kind is not it.VAR_KEYWORD}
    takes_any = len(known) < len(inspect.signature(kind).parameters)
    for name in () if takes_any else settings.keys() - known.keys():
        raise UsageError(f'{what} has no setting "{name}". {suggest(str(name), known)}')
    for name, parameter in known.items():
        if parameter.default is parameter.empty and name not in settings:
            raise UsageError(f'{what} needs the setting "{name}".')
    return kind(**settings)
