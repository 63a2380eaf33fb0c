"""Models, tools, agents, scenes and assistants as data, in versions."""

from pilothouse.catalog.assembly import Assembly
from pilothouse.catalog.assistants import AssistantSpec
from pilothouse.catalog.catalog import Catalog
from pilothouse.catalog.documents import FILE, SECTIONS, Change, InvalidConfig, Problem
from pilothouse.catalog.scenes import Scene, SceneTree
from pilothouse.catalog.schema import PartInfo
from pilothouse.catalog.versions import Version

__all__ = [
    "FILE",
    "SECTIONS",
    "Assembly",
    "AssistantSpec",
    "Catalog",
    "Change",
    "InvalidConfig",
    "PartInfo",
    "Problem",
    "Scene",
    "SceneTree",
    "Version",
]
