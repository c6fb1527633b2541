"""Differences as text, with names for ids and with no secret."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from moorage.base.values import MASK
from moorage.cloud.core.collection import Diff
from moorage.cloud.core.records import plain
from moorage.cloud.declared.shapes import Shape

_LONGEST = 400
_NOISE = ("id", "status", "mark", "created_at", "project_id", "security_group_id")
"""What a part of a resource, such as a rule, has that says nothing of its meaning."""


def of_new(fields: Mapping[str, Any], secret: Collection[str]) -> str:
    shown = {name: MASK if name in secret else value for name, value in fields.items() if name != "name"}
    return "".join(f"+{line}\n" for name, value in shown.items() for line in _lines(name, value, {}))


def of_change(shape: Shape, diff: Diff, secret: Collection[str], names: Mapping[str, str]) -> str:
    lines = []
    for field, (old, new) in diff.items():
        name = shape.spelt(field)
        if name in secret:
            lines += [f"-{name}: {MASK}", f"+{name}: {MASK}"]
        elif field != "id":
            before, after = (list(_lines(name, plain(side), names)) for side in (old, new))
            # A list may differ only in its order.
            kept = set(before) & set(after) if set(before) != set(after) else set()
            lines += [f"-{line}" for line in before if line not in kept]
            lines += [f"+{line}" for line in after if line not in kept]
    return "".join(f"{line}\n" for line in lines)


def _lines(name: str, value: Any, names: Mapping[str, str]) -> Iterator[str]:
    if isinstance(value, dict):
        yield from (f"{name}.{key}: {_text(item, names)}"[:_LONGEST] for key, item in value.items())
    elif isinstance(value, list):
        yield from (f"{name}: {_text(item, names)}"[:_LONGEST] for item in value)
    elif value not in (None, ""):
        yield f"{name}: {_text(value, names)}"[:_LONGEST]


def _text(value: Any, names: Mapping[str, str]) -> str:
    if isinstance(value, dict):
        told = (f"{key}: {_text(it, names)}" for key, it in value.items() if it not in (None, "") and key not in _NOISE)
        return f"{{{', '.join(told)}}}"
    if isinstance(value, list):
        return f"[{', '.join(_text(item, names) for item in value)}]"
    if isinstance(value, str):
        return names.get(value, value if value.isprintable() else repr(value))
    return str(value).lower()
