"""Cutting a text into chunks of about equal size, at the largest boundary that will do."""

import math
import re
from collections.abc import Iterator
from itertools import pairwise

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


def chunks_of(text: str, size: int) -> list[str]:
    """Chunks of at most about `size` tokens, none of them blank, which join up to `text` again."""
    pieces = list(_pieces(text, size, 0))
    total = sum(tokens for _, tokens in pieces)
    even = total / max(1, math.ceil(total / size))  # so that the last chunk is not a stray sentence
    starts, at, held = [0], 0, 0
    for piece, tokens in pieces:
        blank = not piece.strip()
        if not blank and held and (held + tokens > size or held >= even):
            starts.append(at)
            held = 0
        held += tokens if held or not blank else 0
        at += len(piece)
    return [text[start:end] for start, end in pairwise([*starts, at])] if held else []


def _pieces(text: str, size: int, level: int) -> Iterator[tuple[str, int]]:
    """Each piece, with its tokens."""
    if (tokens := estimate_tokens(text)) <= size:
        yield text, tokens
    elif level < len(_BOUNDARIES):
        for piece in filter(None, _BOUNDARIES[level].split(text)):
            yield from _pieces(piece, size, level + 1)
    else:
        step = size * 4 if text.isascii() else size
        yield from ((text[at : at + step], size) for at in range(0, len(text), step))
