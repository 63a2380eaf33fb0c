"""Bytes to text."""

import chardet
from chardet import EncodingEra

from pilothouse.knowledge.readers.parsed import Unreadable


def decode(data: bytes) -> str:
    """The text in `data`, whatever its encoding."""
    found = chardet.detect(data, encoding_era=EncodingEra.MODERN_WEB, max_bytes=len(data) + 1, prefer_superset=True)
    try:
        return data.decode(found["encoding"] or "utf-8")
    except UnicodeDecodeError:
        raise Unreadable("it is not text in a known encoding. Save it as UTF-8.") from None


def with_newlines(text: str) -> str:
    """With every line ended by `\\n`."""
    return text.replace("\r\n", "\n").replace("\r", "\n")
