"""A request's body: which media type to send, and its bytes."""

import mimetypes
import re
from base64 import b64decode
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from secrets import token_hex
from typing import Any, Literal, NamedTuple
from urllib.parse import unquote

from pilothouse.connectors.openapi.styles import Style, as_json, escape, scalar
from pilothouse.errors import ToolError

Kind = Literal["json", "form", "multipart", "raw"]

PREFERRED: tuple[Kind, ...] = ("json", "form", "multipart", "raw")
BINARY = "application/octet-stream"
DATA_URL = re.compile(r"data:([\w.+-]+/[\w.+-]+)?((?:;[\w-]+=[^;,]*)*);base64,", re.ASCII)
IN_QUOTES = re.compile(r'["\\\x00-\x1f\x7f]')


class Content(NamedTuple):
    data: bytes
    media_type: str
    file_name: str = ""


@dataclass(frozen=True)
class Encoding:
    """How one field of a form is written. With no `style`, an object is JSON and a list repeats the field."""

    style: Style | None = None
    media_type: str = ""
    is_file: bool = False


@dataclass(frozen=True)
class Body:
    media_type: str
    kind: Kind
    encodings: Mapping[str, Encoding] = field(default_factory=dict)
    is_file: bool = False

    def encode(self, value: Any) -> Content:
        if self.kind == "json":
            return Content(as_json(value).encode(), self.media_type)
        if self.kind == "raw":
            return _file(scalar(value), self.media_type) if self.is_file else _text(scalar(value), self.media_type)
        if not isinstance(value, dict):
            raise ToolError("The body is a form, so it must be an object.")
        fields = [
            (name, item, self.encodings.get(name, Encoding())) for name, item in value.items() if item is not None
        ]
        for name, item, encoding in fields:
            if encoding.style:  # only for its refusal
                encoding.style.own_pairs(name, item, {*value, *self.encodings})
        if self.kind == "form":
            pairs = (f"{key}={text}" for one in fields for key, text in _pairs(*one))
            return Content("&".join(pairs).encode(), self.media_type)
        boundary = token_hex(16)
        parts = (_part(boundary, name, content) for one in fields for name, content in _contents(*one))
        return Content(b"".join(parts) + f"--{boundary}--\r\n".encode(), f"{self.media_type}; boundary={boundary}")


def kind_of(media_type: str) -> Kind:
    bare = media_type.partition(";")[0].strip().lower()
    if bare.endswith(("/json", "+json")):
        return "json"
    return "form" if bare == "application/x-www-form-urlencoded" else "multipart" if "multipart/" in bare else "raw"


def _pairs(name: str, value: Any, encoding: Encoding) -> list[tuple[str, str]]:
    if encoding.style:
        return encoding.style.pairs(name, value)
    return Style(as_json=isinstance(value, dict) or kind_of(encoding.media_type) == "json").pairs(name, value)


def _contents(name: str, value: Any, encoding: Encoding) -> Iterator[tuple[str, Content]]:
    if encoding.style and not encoding.is_file:
        yield from ((unquote(key), _text(unquote(text), "")) for key, text in encoding.style.pairs(name, value))
    elif kind_of(encoding.media_type) == "json" and not encoding.is_file:
        yield name, _text(as_json(value), encoding.media_type)
    else:
        for item in value if isinstance(value, list) else [value]:
            if encoding.is_file:
                file = _file(scalar(item), encoding.media_type)
                suffix = mimetypes.guess_extension(file.media_type) or ""
                yield name, file._replace(file_name=file.file_name or name + suffix)
            else:
                usual = "application/json" if isinstance(item, dict | list) else ""
                yield name, _text(scalar(item), encoding.media_type or usual)


def _text(text: str, media_type: str) -> Content:
    needs_charset = media_type.startswith("text/") and "charset" not in media_type and not text.isascii()
    return Content(text.encode(), _concrete(media_type, "text/plain") + "; charset=utf-8" * needs_charset)


def _file(text: str, declared: str) -> Content:
    """A model names no path: a file is what the argument itself holds."""
    if not (found := DATA_URL.match(text)):
        return Content(text.encode(), _concrete(declared, BINARY) or BINARY)
    try:
        data = b64decode(text[found.end() :], validate=True)
    except ValueError:
        raise ToolError("The data URL does not hold valid base64.") from None
    details = dict(pair.split("=", 1) for pair in found[2].split(";")[1:])
    is_fixed = declared and not re.search("[*,]", declared)
    return Content(data, declared if is_fixed else found[1] or BINARY, unquote(details.get("name", "")))


def _concrete(declared: str, usual: str) -> str:
    """One type, where the description lists several or a range."""
    first = declared.partition(",")[0].strip()
    return usual if "*" in first else first


def _part(boundary: str, name: str, content: Content) -> bytes:
    head = f'--{boundary}\r\nContent-Disposition: form-data; name="{_quotable(name)}"'
    head += f'; filename="{_quotable(content.file_name)}"' if content.file_name else ""
    head += f"\r\nContent-Type: {content.media_type}" if content.media_type else ""
    return b"%b\r\n\r\n%b\r\n" % (head.encode(), content.data)


def _quotable(text: str) -> str:
    return IN_QUOTES.sub(lambda found: escape(found[0]), text)
