"""How a parameter's type is written as data: a model by its name, a `Budget` as its settings, a node with its kind."""

import inspect
from collections import abc
from dataclasses import dataclass, field
from datetime import timedelta
from decimal import Decimal
from enum import Enum
from functools import cached_property
from os import PathLike
from pathlib import Path
from types import GenericAlias, ModuleType, NoneType, UnionType
from typing import TYPE_CHECKING, Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    PlainValidator,
    TypeAdapter,
    ValidationInfo,
    WithJsonSchema,
)

from pilothouse.catalog.parts import Part, chosen, kinds, part_for, part_of
from pilothouse.errors import UsageError
from pilothouse.kernel.calls import Middleware

if TYPE_CHECKING:
    from pilothouse.catalog.building import Builder

FAMILY = "x-family"
"""In a JSON Schema, stands for any kind of that family."""
NAMES = "x-names"
"""In a JSON Schema, says what a text may name."""

_REFERENCES = {
    "Model": "models",
    "Embedder": "embedders",
    "Flow": "agents",
    "Named": "agents",
    "Tool": "tools",
    "Toolset": "toolsets",
    "KnowledgeBase": "knowledge",
}
_FAMILIES = {"Node": "node", "Controller": "controller", "Evaluator": "evaluator"}
_LISTS = (list, tuple, set, frozenset, abc.Sequence, abc.Iterable, abc.Collection, abc.Set)
_SCALARS = (str, int, float, Decimal, timedelta, Enum)
_LAX = ConfigDict(coerce_numbers_to_str=True)


def shape_of(hint: Any, *, listed: bool = False) -> Any:
    """The type, for Pydantic, that reads what stands for a `hint`."""
    shape = _Shape(listed)
    shape.add(hint)
    if shape.anything:
        return Any
    if shape.is_plain:
        return _union([*shape.scalars, *[NoneType] * shape.optional])
    return Annotated[Any, PlainValidator(shape.read, json_schema_input_type=shape.written)]


def _union(members: list[Any]) -> Any:
    return Union[*members] if members else Any


@dataclass
class _Shape:
    """The members of a union, by the sort of JSON value that stands for each."""

    listed: bool  # it is a list's item, and the list puts together the tools that come from one set
    anything: bool = False
    optional: bool = False
    scalars: list[Any] = field(default_factory=list)
    names: list[str] = field(default_factory=list)  # what a text may name
    family: str = ""
    classes: list[Part] = field(default_factory=list)
    item: Any = None  # of a list
    mapping: Any = None

    def add(self, hint: Any) -> None:
        origin, arguments = get_origin(hint) or hint, get_args(hint)
        if origin in (Union, UnionType):
            for member in arguments:
                self.add(member)
        elif hint is Any or hint is object:
            self.anything = True
        elif hint is NoneType or hint is None:
            self.optional = True
        elif origin in (Literal, Annotated):
            self.scalars.append(hint)
        elif hint == Middleware:
            self.family = "middleware"
            self.names += ["middleware", "python"]
        elif origin in (abc.Callable, type):
            self.names.append("python")
        elif origin in (dict, abc.Mapping):
            self.mapping = GenericAlias(dict, (str, shape_of(arguments[1] if arguments else Any)))
        elif origin in _LISTS:
            self.item = Union[self.item or arguments[0], arguments[0]] if arguments else Any  # noqa: UP007
        elif inspect.isclass(origin):
            self._add_class(origin)

    def _add_class(self, kind: Any) -> None:
        ours = [base.__name__ for base in kind.__mro__ if base.__module__.startswith("pilothouse.")]
        if issubclass(kind, Path | PathLike):
            self.names.append("files")
        elif kind is ModuleType:
            self.names.append("module")
        elif issubclass(kind, _SCALARS):
            self.scalars.append(kind)
        elif issubclass(kind, BaseModel):
            self.mapping = kind
        elif named := [_REFERENCES[name] for name in ours if name in _REFERENCES]:
            self.names.append(named[0])
        elif kind.__name__ in _FAMILIES and ours:
            self.family = _FAMILIES[kind.__name__]
        elif not inspect.isabstract(kind) and not getattr(kind, "_is_protocol", False) and ours != ["Edge"]:
            self.classes.append(part_for(kind))

    @property
    def is_plain(self) -> bool:
        return not (self.names or self.family or self.classes or self.item or self.mapping)

    @cached_property
    def _family(self) -> str:
        """Wherever an agent, a tool or a model may do a job, so may a chain of them."""
        return self.family or "skill" * ({"agents", "tools", "models"} <= {*self.names})

    @cached_property
    def _list(self) -> Any:
        listed: Any = GenericAlias(list, shape_of(self.item, listed=True))
        return Annotated[listed, AfterValidator(lambda items, info: info.context.gathered(items))]

    @cached_property
    def _adapters(self) -> dict[str, TypeAdapter[Any]]:
        kinds = {
            "list": self.item and self._list,
            "mapping": self.mapping,
            "scalar": self.scalars and _union(self.scalars),
        }
        return {
            name: TypeAdapter(it, config=None if inspect.isclass(it) and issubclass(it, BaseModel) else _LAX)
            for name, it in kinds.items()
            if it
        }

    @property
    def written(self) -> Any:
        members = [it for it in self.scalars if it is not str or not self.names]
        if self.names:
            members.append(Annotated[str, Field(json_schema_extra={NAMES: [*dict.fromkeys(self.names)]})])
        if self._family:
            members.append(Annotated[Any, WithJsonSchema({FAMILY: self._family})])
        members += [part.settings for part in self.classes]
        members += [self.mapping] if self.mapping and not (self.classes or self._family) else []
        members += [self._list] if self.item else []
        return _union([*members, *[NoneType] * self.optional])

    def read(self, given: Any, info: ValidationInfo) -> Any:
        builder: Builder = info.context  # type: ignore[assignment]
        if given is None and self.optional:
            return None
        if isinstance(given, str) and self.names and not (self.item and "toolsets" in self.names):
            return self._named(given, builder)
        if isinstance(given, dict) and (self._family or self.classes):
            return self._part(given).build(given, builder)
        sort = "list" if isinstance(given, list) else "mapping" if isinstance(given, dict) else "scalar"
        if sort == "scalar" and not self.scalars and self.item and given is not None:
            sort, given = "list", [given]
        if sort not in self._adapters:
            raise UsageError(f"Expected {self._expected}.")
        return self._adapters[sort].validate_python(given, context=builder)

    def _named(self, text: str, builder: "Builder") -> Any:
        if "middleware" in self.names and (text in kinds("middleware") or ":" not in text):
            return part_of("middleware", text).build({}, builder)
        found = builder.named(text, self.names, or_text=str in self.scalars)
        return found if self.listed else builder.gathered([found])[0]

    def _part(self, given: dict[str, Any]) -> Part:
        if self._family:
            return chosen(self._family, given)
        return min(self.classes, key=lambda part: len(given.keys() - part.fields.keys()))

    @property
    def _expected(self) -> str:
        sorts = {
            "a name": self.names,
            "a single value": self.scalars and not self.names,
            "a list": self.item,
            "a mapping": self.mapping or self.classes or self._family,
        }
        return " or ".join(sort for sort, possible in sorts.items() if possible)
