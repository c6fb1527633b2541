"""Lists and mappings that are written out in a template.

Ansible copies one of these whenever it passes into or out of a macro, a method or a filter. It does not copy a
variable's, or one that a filter made. That shows in what `append` and `update` change, and in YAML's anchors.
"""

from typing import Any


class LiteralList(list[Any]):
    __slots__ = ()

    def __add__(self, other: Any) -> Any:
        joined = list.__add__(self, other)
        return LiteralList(joined) if type(other) is LiteralList else [*map(handed_over, joined)]

    def __mul__(self, times: Any) -> Any:
        return LiteralList(list.__mul__(self, times))


class LiteralDict(dict[Any, Any]):
    __slots__ = ()


MAY_BE_COPIED = frozenset((LiteralList, LiteralDict, tuple))


def handed_over(value: Any) -> Any:
    kind = type(value)
    if kind is LiteralList:
        return [*map(handed_over, value)]
    if kind is LiteralDict:
        return {key: handed_over(item) for key, item in value.items()}
    return tuple(map(handed_over, value)) if kind is tuple else value
