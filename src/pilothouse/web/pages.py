"""Web pages as text that a model or an index can use."""

from dataclasses import dataclass, replace

from html_to_markdown import ConversionError, ConversionOptions, PreprocessingOptions, WarningKind, convert
from w3lib.encoding import html_to_unicode

from pilothouse.errors import UsageError


@dataclass(frozen=True)
class Page:
    title: str
    markdown: str


def decoded(body: bytes, charset: str | None = None, media_type: str = "text/html") -> str:
    """Text by its byte order mark, the server's `charset` or, in HTML and XML, its own declaration; else UTF-8."""
    charset = charset or (None if media_type.endswith(("html", "xml")) else "utf-8")
    return html_to_unicode(f"charset={charset}" if charset else None, body)[1]


def page_text(html: str | bytes, *, url: str | None = None, charset: str | None = None) -> Page:
    """The page's headings, text, tables and links, without scripts, menus and hidden parts.

    Given its `url`, links are made absolute. Raises `UsageError` if it cannot be read.
    """
    options = ConversionOptions(
        base_url=url,
        compact_tables=True,
        extract_metadata=False,
        inline_data_media="alt_text_only",
        preprocessing=PreprocessingOptions(remove_forms=False),  # some sites wrap the whole page in a form
    )
    text = html if isinstance(html, str) else decoded(html, charset)
    try:
        body = convert(text, options)
        head = convert(text, replace(options, extract_metadata=True))  # apart, as it writes a preamble into the text
    except (ConversionError, UnicodeError) as error:
        raise UsageError(f"The page cannot be read as HTML: {error}") from None
    if any(warning.kind == WarningKind.DEPTH_LIMIT_EXCEEDED for warning in body.warnings):
        raise UsageError("The page nests its elements too deeply to be read whole.")
    return Page((head.metadata.document.title or "").strip(), (body.content or "").strip())
