"""Reading a JSON Schema for a form: which ways there are to write a value, and which one a value takes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

Schema = dict[str, Any]
Sort = Literal[
    "text", "number", "switch", "choice", "name", "names", "lines", "list", "map", "record", "part", "fixed", "yaml"
]

_TYPED_OUT = {"python", "module", "files"}
_DESCRIBED_IN_PLACE = ("middleware", "node", "controller")
_SCALARS: dict[str, Sort] = {"string": "text", "integer": "number", "number": "number", "boolean": "switch"}
_TYPES: dict[Sort, tuple[type, ...]] = {
    "text": (str,),
    "name": (str,),
    "number": (int, float),
    "switch": (bool,),
    **dict.fromkeys(("names", "lines", "list"), (list,)),
    **dict.fromkeys(("map", "record", "part"), (dict,)),
}


@dataclass(frozen=True)
class Way:
    """One way to write a value. `name` is that of its definition. A list with `lone` may be just its one item."""

    sort: Sort
    schema: Schema
    name: str = ""
    lone: bool = False

    @property
    def settings(self) -> dict[str, Schema]:
        """Of a record. A tool's schema may give one as just `true`."""
        return {name: it if isinstance(it, dict) else {} for name, it in self.schema.get("properties", {}).items()}

    def misfit(self, value: Any) -> int | None:
        """None if `value` is not written this way. Otherwise the less, the surer that it is."""
        if self.sort in ("choice", "fixed"):
            return 0 if value in self.schema.get("enum", [self.schema.get("const")]) else None
        if type(value) not in _TYPES.get(self.sort, (type(value),)):
            return 100 if self.lone else None
        if self.sort != "record":
            return 0
        return len(value.keys() - self.schema["properties"].keys()) + len({*self.schema.get("required", ())} - {*value})


class Shapes:
    def __init__(self, definitions: Schema) -> None:
        self._definitions = definitions

    def kinds(self, family: str) -> dict[str, Way]:
        options = (way for it in self._definitions[family]["anyOf"] for way in self._options(it))
        return {way.schema["properties"]["kind"]["const"]: way for way in options}

    def ways(self, schema: Schema | bool) -> list[Way]:
        """The one to offer for a new value comes first."""
        found = list(self._options(schema)) or [Way("yaml", {})]
        for many in [way for way in found if "items" in way.schema]:
            items = list(self._options(many.schema["items"]))
            ones = [way for way in found if any(_stands_for(way, item) for item in items)]
            if ones:
                found = [replace(many, lone=True) if way is many else way for way in found if way not in ones]
        return sorted(found, key=_preference)

    def way_of(self, ways: list[Way], value: Any) -> Way:
        """YAML serves for whatever fits none, so that it is neither hidden nor lost."""
        if value is None:
            return ways[0]
        for way in ways:
            if way.sort == "part" and way.name == "middleware" and value in list(self.kinds(way.name)):
                return way
        fitting = [
            (misfit, place) for place, way in enumerate(ways) if (misfit := self._misfit(way, value)) is not None
        ]
        return ways[min(fitting)[1]] if fitting else Way("yaml", {})

    def _misfit(self, way: Way, value: Any) -> int | None:
        items = value if isinstance(value, list) else [value]
        if way.sort in ("names", "lines") and not all(isinstance(it, str) and "\n" not in it for it in items):
            return None
        return way.misfit(value)

    def _options(self, schema: Schema | bool, name: str = "") -> Iterator[Way]:
        if isinstance(schema, bool):
            return
        options = schema.get("anyOf") or schema.get("oneOf")
        if "$ref" in schema:
            name = schema["$ref"].rpartition("/")[2]
            yield from self._options(self._definitions.get(name, True), name)
        elif options and name and all(it.get("$ref", "").startswith(f"#/$defs/{name}_") for it in options):
            yield Way("part", schema, name)
        elif options:
            for option in options:
                yield from self._options(option)
        elif schema.get("type") != "null":
            yield Way(self._sort(schema), schema, name)

    def _sort(self, schema: Schema) -> Sort:
        if "enum" in schema or "const" in schema:
            return "choice" if "enum" in schema else "fixed"
        if "x-names" in schema:
            return "text" if _TYPED_OUT.issuperset(schema["x-names"]) else "name"
        if "properties" in schema:
            return "record"
        if schema.get("type") == "object":
            return "map"
        if "items" not in schema:
            return _SCALARS.get(str(schema.get("type")), "yaml")
        item = schema["items"]
        sort = self._sort(item) if isinstance(item, dict) and item.get("type") == "string" else ""
        return "names" if sort in ("name", "choice") else "lines" if sort == "text" else "list"


def _stands_for(one: Way, item: Way) -> bool:
    return (one.sort, one.name) == (item.sort, item.name) and not is_code(one)


def is_code(way: Way) -> bool:
    return way.schema.get("x-names") == ["python"]


def _preference(way: Way) -> int:
    if way.name in _DESCRIBED_IN_PLACE:
        return 0
    return 3 if is_code(way) or way.sort == "fixed" else 2 if way.sort == "map" else 1
