"""What an operation in a link costs, in steps. It is charged before it runs, so that none can run away.

A step is about one turn of a loop, or 256 bytes. Nothing here reads a clock, so a link passes on every machine or on
none; only regular expressions are charged by their time.
"""

import re
from collections.abc import Sequence
from sys import getsizeof
from typing import Any

from moorage.views.language.scope import MAX_SIZE, spend, too_large

_BYTES, _ITEMS = 256, 8
_WIDTH = re.compile("[0-9]{3}")
_NESTING = (list, tuple, dict)
_GLANCING = frozenset(("count", "length", "first", "last", "d", "default", "extract", "mandatory", "ternary"))
_SHALLOW = frozenset("batch combine flatten items list map reject rejectattr reverse select selectattr slice".split())  # noqa: SIM905
_BY_CHARACTER = frozenset("groupby join max min sort title toyaml unique urlencode wordcount wordwrap".split())  # noqa: SIM905
_WRITING_YAML = frozenset(("to_yaml", "to_nice_yaml"))
_OVER_ITEMS = frozenset(
    "difference intersect normpath regex_escape shuffle symmetric_difference union urldecode zip".split()  # noqa: SIM905
)
_SEARCHING = frozenset(("strip", "lstrip", "rstrip", "trim", "rsplit", "rpartition"))
_COMPARING = frozenset("== != < <= > >= eq equalto ne lt lessthan le gt greaterthan ge lower upper".split())  # noqa: SIM905


def weigh(value: Any) -> int:
    """Charge for reading all of a value, and give its size. A part that is shared counts each time that it occurs."""
    if type(value) is str and len(value) < _BYTES:
        return len(value)
    if type(value) is int and value.bit_length() < 64:
        return 8
    size, waiting = 0, [value]
    while waiting:
        if isinstance(item := waiting.pop(), _NESTING):
            spend(len(item) / _ITEMS)
            size += 8 * len(item)
            waiting += [*item, *item.values()] if isinstance(item, dict) else item
        elif isinstance(item, str | int):
            size += len(item) if isinstance(item, str) and item.isascii() else getsizeof(item)
        if size > 4 * MAX_SIZE:
            raise too_large()
    spend(size / _BYTES)
    return size


def copied(value: Any) -> Any:
    """Charge for a text or a list that was put together. That is quick, but large ones could fill the memory."""
    if (size := getsizeof(value)) > 4096:
        spend(size / (_BYTES if size > 1 << 20 else 32 * _BYTES))
    return value


def kept(items: Sequence[Any]) -> None:
    """Charge for what a list or a mapping keeps in memory."""
    spend(sum(map(getsizeof, items)) / _BYTES)


def made(value: Any) -> Any:
    """Charge for what a filter or a method gave."""
    if isinstance(value, str):
        if len(value) >= 32:
            spend(getsizeof(value) / _BYTES)
    elif isinstance(value, _NESTING):
        spend(len(value) / _ITEMS)
    return value


def charge_search(item: Any, container: Any) -> None:
    size = weigh(item)
    if isinstance(container, str | list | tuple):
        spend(len(container) / _BYTES * (1 if isinstance(container, str) else 1 + size / _BYTES))


def charge_test(name: str, value: Any, arguments: Sequence[Any]) -> None:
    if name == "in" and arguments:
        charge_search(value, arguments[0])
    elif name in _COMPARING:
        weigh(value)
    elif name in ("version", "version_compare"):
        spend(weigh([value, arguments]) / 4)
    elif name in ("odd", "even", "divisibleby") and isinstance(value, str):
        raise TypeError(f"'{name}' was given text")


def charge_call(name: str, value: Any, arguments: Sequence[Any]) -> None:
    """For a filter, or for the method of that name."""
    spend(0.5)
    if name in _GLANCING and not (name == "count" and arguments):
        return
    given = weigh(arguments) if arguments else 0
    if name in _SHALLOW:
        spend(len(value) / (2 if isinstance(value, str) else _ITEMS) if hasattr(value, "__len__") else 0)
        if name == "flatten" and isinstance(value, list):
            spend(sum(len(inner) for inner in value if isinstance(inner, list)) / _ITEMS)
        return
    size = weigh(value)
    if name in _BY_CHARACTER and (isinstance(value, str) or name in ("title", "toyaml", "urlencode", "wordcount")):
        spend(size / 2)
    if name in _OVER_ITEMS:
        spend((size + given) / 16)
    elif name in _WRITING_YAML:
        spend(size / 4)
    elif name in _SEARCHING:
        spend(size * given / (32 * _BYTES))
    elif name == "sum" and any(isinstance(argument, list | tuple) for argument in arguments):
        spend(len(value) * (size + given) / (32 * _BYTES))
    elif name == "wordwrap" and isinstance(value, str):
        spend(max(map(len, re.findall(r"\s+|\S+", value)), default=0) ** 2 / (32 * _BYTES))
    elif name == "format":
        text = str(value)
        spend(text.count("%") * (size + given + 10_000 * bool(_WIDTH.search(text))) / _BYTES)
