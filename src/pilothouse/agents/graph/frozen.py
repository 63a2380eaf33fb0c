"""Containers that refuse changes. A resumed run skips finished nodes, so a change made in place would be lost."""

from typing import Any, NoReturn

from pilothouse.errors import UsageError


def refuse(*_: Any, **__: Any) -> NoReturn:
    raise UsageError('The state cannot be changed in place. Return the changes, such as {"notes": [note]}.')


class FrozenList(list[Any]):
    append = extend = insert = remove = pop = clear = sort = reverse = refuse
    __setitem__ = __delitem__ = __iadd__ = __imul__ = refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)  # a copy may be changed


class FrozenDict(dict[Any, Any]):
    update = setdefault = pop = popitem = clear = refuse
    __setitem__ = __delitem__ = __ior__ = refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


def frozen(value: Any) -> Any:
    kind = type(value)
    if kind is list:
        return FrozenList(map(frozen, value))
    if kind is dict:
        return FrozenDict({key: frozen(item) for key, item in value.items()})
    return frozenset(value) if kind is set else value
