"""Models, tools, agents, scenes and assistants as data, in versions."""

from typing import TYPE_CHECKING

from pilothouse.lazy import exports

if TYPE_CHECKING:
    from pilothouse.catalog.assembly import Assembly as Assembly
    from pilothouse.catalog.assistants import AssistantSpec as AssistantSpec
    from pilothouse.catalog.catalog import Catalog as Catalog
    from pilothouse.catalog.documents import (
        FILE as FILE,
        SECTIONS as SECTIONS,
        Change as Change,
        InvalidConfig as InvalidConfig,
        Problem as Problem,
    )
    from pilothouse.catalog.scenes import Scene as Scene, SceneTree as SceneTree
    from pilothouse.catalog.schema import PartInfo as PartInfo
    from pilothouse.catalog.versions import Version as Version
else:
    __getattr__, __all__ = exports(
        __name__,
        {
            "catalog.assembly": "Assembly",
            "catalog.assistants": "AssistantSpec",
            "catalog.catalog": "Catalog",
            "catalog.documents": "FILE SECTIONS Change InvalidConfig Problem",
            "catalog.scenes": "Scene SceneTree",
            "catalog.schema": "PartInfo",
            "catalog.versions": "Version",
        },
    )
