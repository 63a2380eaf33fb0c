"""Scenes: a tree that bounds agents, tools and knowledge."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, GetCoreSchemaHandler, GetJsonSchemaHandler, ValidationInfo
from pydantic_core import CoreSchema, core_schema

Category = Literal["agents", "toolsets", "knowledge"]
SPEC = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True, defer_build=True)


@dataclass(frozen=True)
class NameIn:
    """Marks a text as the name of an item of `section`."""

    section: str

    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        return core_schema.with_info_after_validator_function(self._known, handler(source))

    def __get_pydantic_json_schema__(self, schema: CoreSchema, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        return {**handler(schema), "x-names": [self.section]}

    def _known(self, name: str, info: ValidationInfo) -> str:
        if info.context and name:
            info.context.check_name(self.section, name)
        return name


AgentName = Annotated[str, NameIn("agents")]
ToolsName = Annotated[str, NameIn("toolsets")]
BaseName = Annotated[str, NameIn("knowledge")]


class SceneSpec(BaseModel):
    """An area of the business, named by its path, such as "bank/cards"."""

    model_config = SPEC

    title: str = ""
    description: str = Field(default="", description="What it covers. The scene tool reads this.")
    agent: AgentName = Field(default="", description="Answers here and below.")
    agents: tuple[AgentName, ...] | None = Field(default=None, description="The agents that may work here.")
    toolsets: tuple[ToolsName, ...] | None = Field(default=None, description='Each as "set" or "set.tool".')
    knowledge: tuple[BaseName, ...] | None = Field(default=None, description="The bases that may be searched.")
    inherit: bool = Field(default=True, description="Whether it also has what the scenes above it list.")


@dataclass(frozen=True)
class Scene:
    path: str
    title: str
    description: str
    children: tuple[str, ...]  # paths


def is_within(path: str, root: str) -> bool:
    return not root or f"{path}/".startswith(f"{root}/")


def parent_of(path: str) -> str:
    return path.rpartition("/")[0]


class SceneTree(Mapping[str, Scene]):
    def __init__(self, specs: Mapping[str, SceneSpec]) -> None:
        self.specs = specs
        self._children: dict[str, list[str]] = {}
        for path in specs:
            self._children.setdefault(parent_of(path), []).append(path)

    def __getitem__(self, path: str) -> Scene:
        spec = self.specs[path]
        return Scene(path, spec.title or path.rpartition("/")[2], spec.description, (*self._children.get(path, ()),))

    def __iter__(self) -> Iterator[str]:
        return iter(self.specs)

    def __len__(self) -> int:
        return len(self.specs)

    def within(self, root: str) -> list[Scene]:
        """`root` and every scene below it."""
        return [self[path] for path in self.specs if is_within(path, root)]

    def upwards(self, path: str) -> Iterator[str]:
        """`path`, and the scenes that it inherits from."""
        while path in self.specs:
            yield path
            path = parent_of(path) if self.specs[path].inherit else ""

    def listed(self, path: str, category: Category) -> tuple[list[str], list[str] | None]:
        """What the scene has; and what belongs to other scenes, or None if it has nothing but the first."""
        above = list(self.upwards(path))
        mine = [self.specs[it] for it in self.specs if it in above or is_within(it, path)]
        has = [name for spec in mine for name in getattr(spec, category) or ()]
        has += [spec.agent for spec in mine if spec.agent and category == "agents"]
        if (path and not above) or any(getattr(self.specs[it], category) is not None for it in above):
            return has if above else [], None
        return has, [name for spec in self.specs.values() for name in getattr(spec, category) or ()]
