"""Bytes to text."""

import re

import chardet
from chardet import EncodingEra

from pilothouse.knowledge.readers.parsed import Unreadable

_FEW = 40  # bytes beyond ASCII, which are too little evidence for a sure guess
_ASCII = bytes(range(128))


def decode(data: bytes, warnings: list[str] | None = None) -> str:
    """The text in `data`, whatever its encoding. `warnings` gets one if that had to be guessed from very little."""
    found = chardet.detect(data, encoding_era=EncodingEra.MODERN_WEB, max_bytes=len(data) + 1, prefer_superset=True)
    encoding = found["encoding"] or "utf-8"
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError:
        raise Unreadable("it is not text in a known encoding. Save it as UTF-8.") from None
    if warnings is not None and not encoding.lower().startswith("utf") and 0 < len(data.translate(None, _ASCII)) < _FEW:
        read = " ".join(re.findall(r"[^\x00-\x7f]+", text))
        warnings.append(f'Its encoding was guessed to be {encoding}. If "{read}" is wrong, save it as UTF-8.')
    return text


def with_newlines(text: str) -> str:
    """With every line ended by `\\n`."""
    return text.replace("\r\n", "\n").replace("\r", "\n")
