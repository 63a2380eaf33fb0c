"""Patterns over tool names, as every kind of policy writes them."""

import re
from collections.abc import Iterable
from fnmatch import translate

Patterns = str | Iterable[str]


def listed(given: Patterns) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given)


def matcher(names: Patterns) -> re.Pattern[str]:
    """Matches any of the tool names, in which `*` stands for any text."""
    return re.compile("|".join(map(translate, listed(names))) or "(?!)")


def matches(pattern: re.Pattern[str], names: Iterable[str]) -> bool:
    """Whether the pattern matches any of one tool's `names`."""
    return any(map(pattern.match, names))
