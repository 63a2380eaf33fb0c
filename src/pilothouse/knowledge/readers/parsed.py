"""What a reader returns, and the limits that every reader keeps."""

from dataclasses import dataclass, field

from pilothouse.errors import UsageError

MB = 1024 * 1024


class Unreadable(UsageError):
    """A document is damaged, too large, or of a kind that no reader knows."""


@dataclass(frozen=True, slots=True)
class Section:
    """One structural part of a document, with where to find it. `page` (or slide) and `row` count from 1.

    In a question-and-answer table, `heading` is the question and `text` is its answer.
    """

    text: str
    heading: str = ""
    page: int | None = None
    sheet: str = ""
    row: int | None = None
    url: str = ""
    scene: str = ""
    tools: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Parsed:
    """A document's sections, in order. `warnings` name what could not be read, such as scanned pages."""

    title: str = ""
    sections: list[Section] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Limits:
    """The most that one document may hold. `unpacked_bytes` bounds an Office archive and any extracted text."""

    file_bytes: int = 50 * MB
    unpacked_bytes: int = 200 * MB
    pages: int = 5_000
    rows: int = 500_000

    def check(self, limit: str, found: int) -> None:
        most = getattr(self, limit)
        if found > most:
            what = limit.replace("file_", "").replace("_", " ")
            raise Unreadable(f"it holds more than {most:,} {what}. Split it, or raise Limits({limit}=).")


LIMITS = Limits()
