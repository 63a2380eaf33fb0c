"""The files in a tool's result, as a model gets them.

A result stays in the conversation, so a file that a provider refused would fail every later request too.
Only what all of them take is sent; the journal keeps the rest.
"""

from pilothouse.models.messages import Attachment
from pilothouse.models.protocols.bodies import as_text, file_name
from pilothouse.models.provider import ModelError
from pilothouse.secrets import scrub
from pilothouse.tools.result import ToolResult

# These are part of the journal's format: recorded requests are rebuilt with them.
READABLE = ("image/png", "image/jpeg", "image/webp", "application/pdf")
LARGEST = 3_750_000
"""Bytes. In base64 that is 5 MB, the least that a provider allows an image."""
MOST = 20


def for_model(result: ToolResult) -> tuple[str, tuple[Attachment, ...]]:
    """The result's text and attachments. A text file joins the text, where masks, guards and paging reach it."""
    if not result.attachments:
        return result.text, ()
    parts, files = [result.text], list[Attachment]()
    for one in result.attachments:
        if one.media_type in READABLE and 0 < len(one.data) <= LARGEST and not one.url and len(files) < MOST:
            files.append(one)
        else:
            parts.append(_in_words(one))
    return "\n\n".join(parts), tuple(files)


def _in_words(file: Attachment) -> str:
    try:
        text = as_text(file)
    except ModelError:
        text = None
    details = f"{file.media_type}, {file.url or f'{len(file.data)} bytes'}"
    return scrub(text or f"[The result includes {file_name(file)} ({details}), which cannot be shown to you.]")
