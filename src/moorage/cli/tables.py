"""Rows, for people."""

from collections.abc import Mapping, Sequence
from typing import Any

from moorage.cli.output import printable, show


def cell(value: Any) -> str:
    if isinstance(value, Mapping):
        return ",".join(f"{key}={cell(item)}" for key, item in value.items() if item not in (None, ""))
    if isinstance(value, list):
        return " ".join(map(cell, value))
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else str(value)


def show_table(rows: Sequence[Mapping[str, Any]], columns: Sequence[str]) -> None:
    cells = [[printable(cell(row.get(name))).replace("\n", "\\n") for name in columns] for row in rows]
    lines = [[name.upper() for name in columns], *cells]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    show("\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines))
