"""Text as search terms, for English and Chinese alike."""

import re
import unicodedata
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tantivy import TextAnalyzer

# Han, kana and hangul: scripts in which a space does not end a word.
_UNSPACED = re.compile(r"([\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\U00020000-\U000323af]+)")
_LATIN = re.compile(r"[A-Za-z\u00c0-\u024f]")
_OTHER_LETTER = re.compile(r"[^\W\d_A-Za-z\u00c0-\u024f]")
_CAMEL = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z])")
_SURROGATE = re.compile(r"[\ud800-\udfff]")
_LETTERS_IN_A_CHARACTER = 3  # one Chinese character says about as much as three Latin letters


def normalised(text: str) -> str:
    """`text` with full-width letters, ligatures and the like in their plain forms, and no broken characters."""
    return unicodedata.normalize("NFKC", _SURROGATE.sub(" ", text))


def terms(text: str) -> list[str]:
    """What is matched: stems of words other than the commonest, and Chinese characters alone and in pairs."""
    pieces = _UNSPACED.split(normalised(text))
    found = _english().analyze(_CAMEL.sub(" ", " ".join(pieces[::2])))
    for run in pieces[1::2]:
        found += run
        found += map("".join, pairwise(run))
    return found


def mostly_latin(text: str) -> bool:
    """Whether Latin letters carry at least half of what `text` says."""
    if text.isascii():
        return True
    text = normalised(text)
    return len(_LATIN.findall(text)) >= _LETTERS_IN_A_CHARACTER * len(_OTHER_LETTER.findall(text))


@cache
def _english() -> "TextAnalyzer":
    from tantivy import Filter, TextAnalyzerBuilder, Tokenizer

    builder = TextAnalyzerBuilder(Tokenizer.simple())
    for step in (
        Filter.remove_long(64),
        Filter.lowercase(),
        Filter.ascii_fold(),
        Filter.stopword("english"),
        Filter.stemmer("english"),
    ):
        builder = builder.filter(step)
    return builder.build()
