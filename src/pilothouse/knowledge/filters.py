"""Scenes, access and metadata as an index's labels, so that they apply before ranking."""

import json
from collections.abc import Collection, Iterable
from itertools import accumulate

from pilothouse.errors import UsageError
from pilothouse.knowledge.documents import Document, Metadata, Scalar
from pilothouse.knowledge.readers.parsed import Section

_EVERYONE = "everyone"
_DEEPEST_SCENE = 32


def labels_of(document: Document, section: Section) -> list[str]:
    described = [label for labels in _described(document.metadata) for label in labels]
    scenes = _scenes(section.scene or document.scene)
    return [*(_roles(document.access) or [_EVERYONE]), *scenes, _exactly(*scenes[-1:]), *described]


def groups_for(roles: Collection[str] | None, scene: str, *wheres: Metadata) -> list[list[str]]:
    """What a passage needs to be found. With `roles` None, its access does not matter."""
    groups = [labels for where in wheres for labels in _described(where)]
    if roles is not None:
        groups.append([_EVERYONE, *_roles(roles)])
    if within := _scenes(scene):
        groups.append(within[-1:])
    return groups


def seen_from(scene: str) -> list[list[str]]:
    """What a run in `scene` may find: the passages within it, those of a scene above it, and those of none."""
    above = _scenes(scene)
    return [[above[-1], _exactly(), *map(_exactly, above[:-1])]] if above else []


def _exactly(scene: str = "") -> str:
    return f"exactly:{scene}"


def _roles(roles: Iterable[str]) -> list[str]:
    return [f"role:{role}" for role in roles]


def _scenes(scene: str) -> list[str]:
    """The scene, after each one above it."""
    names = [name.strip() for name in scene.split("/", _DEEPEST_SCENE) if name.strip()]
    return list(accumulate(names, "{}/{}".format, initial="scene:"))[1:]


def _described(metadata: Metadata) -> list[list[str]]:
    return [
        [_pair(name, value) for value in (values if isinstance(values, list | tuple | set) else [values])]
        for name, values in metadata.items()
    ]


def _pair(name: str, value: Scalar) -> str:
    if not isinstance(value, Scalar):
        raise UsageError(
            f'A filter on "{name}" is a text, a number, a truth value or a list of them; not {value!r:.80}.'
        )
    return json.dumps([name, int(value) if isinstance(value, float) and value.is_integer() else value])
