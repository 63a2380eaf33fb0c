"""Cutting a section into chunks of about equal size, at the largest boundary that will do."""

import math
import re
from collections.abc import Iterator

from pilothouse.models.estimate import estimate_tokens

# Paragraphs, lines, sentences, clauses and words. Each matches the place just after its boundary.
_BOUNDARIES = [
    re.compile(pattern)
    for pattern in (
        r"(?<=\n\n)",
        r"(?<=\n)",
        r"(?<=[.!?] )|(?<=[。！？])(?![”’」』）。！？])|(?<=[。！？][”’」』）])",
        r"(?<=[,;:] )|(?<=[，；：、])",
        r"(?<=\s)",
    )
]


def chunks_of(text: str, size: int) -> list[tuple[int, int]]:
    """Where each chunk of at most about `size` tokens starts and ends. Only white space is left out."""
    pieces = list(_pieces(text, size, 0))
    total = sum(tokens for _, tokens in pieces)
    even = total / max(1, math.ceil(total / size))  # so that the last chunk is not a stray sentence
    spans, start, end, held = [], 0, 0, 0
    for length, tokens in pieces:
        if held and (held + tokens > size or held >= even):
            spans.append((start, end))
            start, held = end, 0
        end, held = end + length, held + tokens
    return [(start, end) for start, end in [*spans, (start, end)] if text[start:end].strip()]


def _pieces(text: str, size: int, level: int) -> Iterator[tuple[int, int]]:
    """The length and the tokens of each piece."""
    if (tokens := estimate_tokens(text)) <= size:
        yield len(text), tokens
    elif level < len(_BOUNDARIES):
        for piece in filter(None, _BOUNDARIES[level].split(text)):
            yield from _pieces(piece, size, level + 1)
    else:
        step = max(1, len(text) * size // tokens)
        yield from ((len(text[at : at + step]), size) for at in range(0, len(text), step))
