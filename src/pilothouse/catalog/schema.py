"""The JSON Schema of a configuration and of each part's settings, for editors and forms."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from pilothouse import plugins
from pilothouse.catalog.assistants import ProjectSpec
from pilothouse.catalog.building import FAMILIES, SPECS, part_in
from pilothouse.catalog.documents import Problem
from pilothouse.catalog.parts import DEFAULT_KINDS, Part, kinds, part_of
from pilothouse.catalog.shapes import FAMILY
from pilothouse.catalog.signatures import summary
from pilothouse.errors import UsageError

Schema = dict[str, Any]

_FAMILIES = ("embedder", "toolset", "agent", "middleware", "node", "skill", "controller", "evaluator")
_SHORT = ("models", "toolsets")
_TEXT: Schema = {"type": "string"}


@dataclass(frozen=True)
class PartInfo:
    kind: str  # its family, such as "toolset"
    name: str
    description: str
    settings: Schema  # its references are to the `$defs` of the whole schema


class Description:
    """What is registered at this moment. Making one imports every part, so it blocks."""

    def __init__(self) -> None:
        self.problems: list[Problem] = []
        parts = [part for family in _FAMILIES for part in self._usable(family)]
        singles: dict[str, type[BaseModel]] = {
            "project": ProjectSpec,
            **{section: part_in(section).settings for section in ("models", "knowledge")},
            **SPECS,
        }
        models = [*singles.values(), *(part.settings for part in parts)]
        places, whole = models_json_schema([(model, "validation") for model in models])
        self._definitions: Schema = _linked(whole["$defs"])
        self.parts = [self._kind(part, places[part.settings, "validation"]) for part in parts]
        self.parts += _without_settings()
        for family in _FAMILIES:
            self._definitions[family] = {
                "anyOf": [places[it.settings, "validation"] for it in parts if it.family == family]
            }
        items = {section: places[model, "validation"] for section, model in singles.items()}
        items |= {section: {"$ref": f"#/$defs/{family}"} for section, family in FAMILIES.items()}
        self._definitions["model"]["properties"]["name"]["examples"] = [f"{it}:" for it in plugins.names("provider")]
        self.schema = self._whole(items)

    def _usable(self, family: str) -> Iterator[Part]:
        for kind in kinds(family):
            try:
                part = part_of(family, kind)
                if not part.maker.__module__.startswith("pilothouse."):
                    part.settings.model_json_schema()
            except Exception as error:
                why = error if isinstance(error, UsageError) else f'The {family} "{kind}" has no schema: {error}'
                self.problems.append(Problem("plugins", f"A plugin was skipped. {why}"))
            else:
                yield part

    def _kind(self, part: Part, place: Schema) -> PartInfo:
        settings = self._definitions[place["$ref"].rpartition("/")[2]]
        settings["properties"] = {"kind": {"const": part.kind}, **settings["properties"]}
        if part.kind != DEFAULT_KINDS.get(part.family):
            settings["required"] = ["kind", *settings.get("required", ())]
        return PartInfo(part.family, part.kind, part.description, settings)

    def _whole(self, items: dict[str, Schema]) -> Schema:
        sections = {
            section: {"type": "object", "additionalProperties": {"anyOf": [item, _TEXT]} if section in _SHORT else item}
            for section, item in items.items()
        }
        return {
            "$schema": "https://json-schema.org/draft/2020-12/schema",
            "title": "pilothouse.yaml",
            "type": "object",
            "properties": sections | {"project": items["project"]},
            "patternProperties": {"^x-": {}},
            "additionalProperties": False,
            "$defs": self._definitions,
        }


def describe() -> Description:
    """It is made again only when the registry has changed."""
    for family in _FAMILIES:
        kinds(family)
    return _described(plugins.revision())


@lru_cache(maxsize=1)
def _described(revision: object) -> Description:
    return Description()


def _without_settings() -> Iterator[PartInfo]:
    """The parts that a document only names."""
    for name in plugins.names("provider"):
        yield PartInfo("provider", name, f'Models named "{name}:NAME".', {"$ref": "#/$defs/model"})
    for name in plugins.names("tool"):
        try:
            tool = plugins.load("tool", name)
        except Exception:  # the document that names it is told why
            continue
        about = getattr(tool, "description", "") or (summary(tool) if callable(tool) else "")
        yield PartInfo("tool", name, about, {"type": "object", "properties": {}})


def _linked(value: Any) -> Any:
    """With a reference in place of each family's mark, and no title that only repeats a setting's name."""
    if isinstance(value, list):
        return list(map(_linked, value))
    if not isinstance(value, dict):
        return value
    linked = {key: _linked(it) for key, it in value.items() if key != "title" or not isinstance(it, str)}
    return {"$ref": f"#/$defs/{linked.pop(FAMILY)}", **linked} if FAMILY in linked else linked
