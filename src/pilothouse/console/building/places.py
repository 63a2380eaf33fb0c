"""The places in a configuration that an editor can stand on: an item, an intent, or the project's settings."""

from dataclasses import dataclass
from typing import Any, Protocol

from pilothouse.catalog.documents import Document, dotted, with_item
from pilothouse.console.words import t
from pilothouse.errors import NotFound


class Place(Protocol):
    def read(self, document: Document) -> Any:
        """None if nothing is there."""

    def written(self, document: Document, value: Any) -> Document:
        """A copy. None removes what is there."""

    def where(self, document: Document) -> str:
        """As a problem names it."""


@dataclass(frozen=True)
class ItemPlace:
    section: str
    name: str

    def read(self, document: Document) -> Any:
        return document.get(self.section, {}).get(self.name)

    def written(self, document: Document, value: Any) -> Document:
        return with_item(document, self.section, self.name, value)

    def where(self, document: Document) -> str:
        return dotted((self.section, self.name))


@dataclass(frozen=True)
class IntentPlace:
    """It is found by name, as others may add and remove intents meanwhile. A new one goes last."""

    agent: str
    name: str

    def _among(self, document: Document) -> tuple[list[Any], int]:
        if (intents := intents_of(document).get(self.agent)) is None:
            raise NotFound(t('No agent called "{name}" has intents.', name=self.agent))
        return intents, next((at for at, it in enumerate(intents) if it.get("name") == self.name), len(intents))

    def read(self, document: Document) -> Any:
        intents, at = self._among(document)
        return [*intents, None][at]

    def written(self, document: Document, value: Any) -> Document:
        intents, at = self._among(document)
        intents = [*intents[:at], *[value] * (value is not None), *intents[at + 1 :]]
        return with_item(document, "agents", self.agent, document["agents"][self.agent] | {"intents": intents})

    def where(self, document: Document) -> str:
        return dotted(("agents", self.agent, "intents", self._among(document)[1]))


class ProjectPlace:
    def read(self, document: Document) -> Any:
        return document.get("project", {})

    def written(self, document: Document, value: Any) -> Document:
        return document | {"project": value}

    def where(self, document: Document) -> str:
        return "project"


def intents_of(document: Document) -> dict[str, list[Any]]:
    agents = document.get("agents", {})
    return {name: it.get("intents", []) for name, it in agents.items() if it.get("kind") == "intents"}


def spelt_out(section: str, item: Any) -> Any:
    """A model or a toolset may be written as one word."""
    return {"name" if section == "models" else "module": item} if isinstance(item, str) else item
