"""Lists, a page at a time. A cursor names the last item seen, so a page costs the same wherever it is."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Generic, TypeVar

import msgspec
import sqlalchemy as sa

from pilothouse.errors import UsageError

T = TypeVar("T")
R = TypeVar("R")

LARGEST_PAGE = 200
Number = Annotated[int, msgspec.Meta(ge=0, le=2**31 * 2**20)]
Word = Annotated[str, msgspec.Meta(pattern="^[^\x00]*$")]


@dataclass(frozen=True)
class Page(Generic[T]):
    """Give `next` as `after` for the following page. It is null on the last."""

    items: list[T]
    next: str | None = None


@dataclass(frozen=True)
class Paging:
    after: str | None = None
    limit: int = 50

    def __post_init__(self) -> None:
        if not 1 <= self.limit <= LARGEST_PAGE:
            raise UsageError(f"A page has 1 to {LARGEST_PAGE} items.")

    def place(self, kind: Any) -> Any:
        """What the cursor holds, as a `kind`. None on the first page."""
        try:
            return msgspec.json.decode(urlsafe_b64decode(self.after), type=kind) if self.after else None
        except ValueError:
            raise UsageError('"after" takes the "next" of the previous page of the same list.') from None

    @property
    def fetch(self) -> int:
        """One more than fits, which tells whether there is another page."""
        return self.limit + 1

    def page(self, rows: Sequence[R], place: Callable[[R], Any], show: Callable[[R], T]) -> Page[T]:
        kept = rows[: self.limit]
        more = len(rows) > self.limit
        cursor = urlsafe_b64encode(msgspec.json.encode(place(kept[-1]))).decode() if more else None
        return Page([show(row) for row in kept], cursor)

    def whole(self, items: Sequence[T], place: Callable[[T], Any]) -> Page[T]:
        """`page`, for rows that are shown as they are."""
        return self.page(items, place, lambda item: item)

    def slice(self, items: Sequence[T]) -> Page[T]:
        """A page of a short list that is at hand."""
        start = self.place(Number) or 0
        return self.whole(items[start : start + self.fetch], lambda _: start + self.limit)


FIRST = Paging()


def equal_to(table: sa.Table, **values: str | None) -> list[sa.ColumnElement[bool]]:
    """A condition for each value that is given. Name the narrowest first: only it is left open to an index."""
    given = [(table.c[name], value) for name, value in values.items() if value is not None]
    return [(column + "" if place else column) == value for place, (column, value) in enumerate(given)]
