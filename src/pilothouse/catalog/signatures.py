"""What a constructor's signature and docstring say about its settings."""

import inspect
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any, Unpack, get_args, get_origin, get_type_hints

import docstring_parser

_DEFERRED = {
    "Embedder": "pilothouse.search.embedders:Embedder",
    "KnowledgeBase": "pilothouse.knowledge:KnowledgeBase",
}
"""Names that modules import for type checkers alone."""


@dataclass(frozen=True)
class Setting:
    name: str
    hint: Any
    required: bool = False
    default: Any = None
    description: str = ""
    spread: bool = False  # it is the *arguments


def summary(maker: Any) -> str:
    return " ".join((inspect.getdoc(maker) or "").partition("\n\n")[0].split())


def settings_of(maker: Callable[..., Any], retyped: Mapping[str, Any]) -> Iterator[Setting]:
    described, namespace = _descriptions(maker), _namespace(maker)
    parameters = inspect.signature(maker).parameters
    for name, parameter in parameters.items():
        hint = _evaluated(retyped.get(name, parameter.annotation), namespace)
        if parameter.kind is parameter.VAR_POSITIONAL:
            yield Setting(name, list[hint] | hint, description=described(name), spread=True)  # type: ignore[valid-type]
        elif parameter.kind is not parameter.VAR_KEYWORD:
            yield Setting(name, hint, parameter.default is parameter.empty, parameter.default, described(name))
        elif get_origin(hint) is Unpack:
            for option, kind in get_type_hints(get_args(hint)[0]).items():
                yield Setting(option, kind, description=described(option))
    yield from (
        Setting(name, hint, description=summary(hint)) for name, hint in retyped.items() if name not in parameters
    )


def _namespace(maker: Any) -> dict[str, Any]:
    function = maker.__init__ if inspect.isclass(maker) and inspect.isfunction(maker.__init__) else maker
    module = sys.modules.get(getattr(maker, "__module__", ""))
    return {**getattr(module, "__dict__", {}), **getattr(inspect.unwrap(function), "__globals__", {})}


def _evaluated(hint: Any, namespace: dict[str, Any]) -> Any:
    if hint is inspect.Parameter.empty:
        return Any
    holder = type("Holder", (), {"__annotations__": {"it": hint}})
    while True:
        try:
            return get_type_hints(holder, namespace, namespace, include_extras=True)["it"]
        except NameError as error:
            if error.name not in _DEFERRED:
                raise
            namespace[error.name] = resolve_name(_DEFERRED[error.name])


def _descriptions(maker: Any) -> Callable[[str], str]:
    """A setting's entry under "Args:", or else the sentences that name it."""
    text = inspect.getdoc(maker) or ""
    listed = {it.arg_name: it.description or "" for it in docstring_parser.parse(text).params}
    sentences = re.split(r"(?<=\.) ", " ".join(text.split()))
    return lambda name: listed.get(name) or " ".join(it for it in sentences if f"`{name}`" in it)
