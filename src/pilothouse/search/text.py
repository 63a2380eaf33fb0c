"""Text as search terms, for English and Chinese alike."""

import math
import re
import unicodedata
from collections import Counter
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
# Questions are full of these and documents are not, so their rarity would make them look important.
_CHATTER = """i me my we our you your he him his she her its them those what which who whom whose when where why how
    am were been being have has had do does did would should could can may might shall don s t d ll m re ve
    so than too very just about from any some here also 我 你 您 吗 呢 吧 啊 请 问 请问 什 么 什么 怎 怎么 哪 谁"""
_CHATTER_WEIGHT = 0.4
_SHORT_QUERY = 10  # terms; the longer a query is, the less it needs its small words
_MOST_TERMS = 512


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


def weighted_terms(query: str) -> dict[str, float]:
    """A query's terms. One that is repeated weighs more, and the small words of a question weigh less."""
    counted = Counter(terms(query)).most_common(_MOST_TERMS)
    small = _CHATTER_WEIGHT * _SHORT_QUERY / max(len(counted), _SHORT_QUERY)
    return {term: small if term in _chatter() else math.sqrt(count) for term, count in counted}


def mostly_latin(text: str) -> bool:
    """Whether Latin letters carry at least half of what `text` says."""
    if text.isascii():
        return True
    text = normalised(text)
    return len(_LATIN.findall(text)) >= _LETTERS_IN_A_CHARACTER * len(_OTHER_LETTER.findall(text))


@cache
def _chatter() -> frozenset[str]:
    return frozenset(terms(_CHATTER))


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
