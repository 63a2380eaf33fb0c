"""`Slot`: one place in the value that a form edits. What nobody touches stays exactly as it was written."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass
class Slot:
    """None means left out. `where` gives its path as problems name it, such as ".tools[2]"."""

    value: Any
    tell: Callable[[Any], object]
    where: Callable[[], str] = str

    def set(self, value: Any) -> None:
        self.value = value
        self.tell(value)

    def setting(self, name: str) -> "Slot":
        def put(value: Any) -> None:
            settings = {**(self.value or {}), name: value}
            if value is None:
                del settings[name]
            self.set(settings or None)

        return Slot((self.value or {}).get(name), put, lambda: f"{self.where()}.{name}")

    def seen_as(self, value: Any, written: Callable[[Any], Any] = lambda value: value) -> "Slot":
        """The same place, in a form that is easier to edit."""
        return Slot(value, lambda new: self.set(written(new)), self.where)


def is_within(where: str, place: str) -> bool:
    return where.startswith(place) and where[len(place) : len(place) + 1] in ("", ".", "[")
