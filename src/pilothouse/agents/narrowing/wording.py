"""Tools and requests as text to search."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from pilothouse.search.text import weighted_terms
from pilothouse.tools import Tool
from pilothouse.tools.names import words_of

LONGEST = 4000
"""Characters of a request, or of a tool's description and parameters, that are searched."""
_DEEPEST = 8
_MOST_CLAUSES = 10
_CLAUSE_END = re.compile(r"[.,;!?:]\s| and | or ")
_VALUE = re.compile(r"""(?<!\w)'[^']{0,200}'(?!\w)|"[^"]{0,200}"|(?<![!-~])(?=[!-~]*\d)[!-~]+""")
_NAME = re.compile(r"(?<![.?!]) [A-Z][\w-]+,?(?= |[.?!]|$)")
_WORD = re.compile(r"[a-z]{2,30}")
_ASKING = re.compile(r"\b(please|help|need|want|like|know|tell|provide|thanks?|yes|ok|okay|hello|hi)\b", re.IGNORECASE)


class Description(NamedTuple):
    name: str
    views: tuple[tuple[str, float], ...]  # texts to embed, each with its share in the tool's one vector
    facets: tuple[str, ...]  # each thing that it does or is asked, which one vector would blur
    keywords: str

    @classmethod
    def of(cls, tool: Tool) -> "Description":
        name = " ".join(words_of(tool.name))
        said = tool.description[:LONGEST]
        brief = f"{name}: {said}"
        full = " ".join([brief, *_parameter_texts(tool.parameters)])[:LONGEST]
        views = [(name, 0.3), (said, 0.5), (brief, 1), (full, 1), *((example, 1.5) for example in tool.examples)]
        clauses = [*filter(None, map(str.strip, _CLAUSE_END.split(said)))][:_MOST_CLAUSES]
        return cls(
            name=name,
            views=tuple(view for view in views if view[0].strip()),
            facets=(*clauses, *tool.examples),
            keywords=" ".join([name, full, *tool.examples]),
        )


def _parameter_texts(schema: Any, depth: int = 0) -> Iterator[str]:
    if not isinstance(schema, dict) or depth > _DEEPEST:
        return
    for name, inner in schema.get("properties", {}).items():
        yield " ".join(words_of(name))
        yield from _parameter_texts(inner, depth + 1)
    if description := schema.get("description"):
        yield str(description)
    yield from map(str, schema.get("enum", ()))
    for inner in (schema.get("items"), *schema.get("anyOf", ()), *schema.get("$defs", {}).values()):
        yield from _parameter_texts(inner, depth + 1)


def shortened(request: str) -> str:
    """People put what they want before or after what they paste."""
    return request if len(request) <= LONGEST else f"{request[: LONGEST // 2]} {request[-LONGEST // 2 :]}"


def without_arguments(request: str) -> str:
    """Ids, quotations and proper names say little about which tool is meant."""
    return _NAME.sub("", _VALUE.sub(" ", request))


def without_asking(request: str) -> str:
    return _ASKING.sub(" ", request)


def content_words(text: str) -> list[str]:
    return [word for word in dict.fromkeys(_WORD.findall(text.lower())) if _has_content(word)]


@lru_cache(maxsize=20_000)
def _has_content(word: str) -> bool:
    return sum(weighted_terms(word).values()) >= 1
