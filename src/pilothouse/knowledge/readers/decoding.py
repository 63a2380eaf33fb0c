"""Bytes to text."""

import chardet

from pilothouse.knowledge.readers.parsed import Unreadable


def decode(data: bytes) -> str:
    """The text in `data`, whatever its encoding, with every line ended by `\\n`."""
    try:
        text = data.decode(chardet.detect(data, max_bytes=len(data) + 1, prefer_superset=True)["encoding"] or "utf-8")
    except UnicodeDecodeError:
        raise Unreadable("it is not text in a known encoding. Save it as UTF-8.") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")
