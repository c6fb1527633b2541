"""Reading a mapping of known keys. What is wrong is recorded with its line, and reading goes on."""

import re
from collections.abc import Collection, Iterator
from typing import Any

from moorage.base.errors import Faults, Position, listing, suggest
from moorage.base.scalars import Plain, as_boolean, as_number, is_emptied, is_null

_DURATION = re.compile(r"([0-9]{1,7}(?:\.[0-9]+)?) ?([smh]?)")
_JOINED = re.compile(r"(\w+) *[:=]")
_WITH_UNIT = re.compile(r"[0-9.]+ ?[kKMGTP]i?B?")

_SECTIONS = frozenset(
    ("hosts", "machines", "components", "values", "ceph", "pools", "clients", "filesystems", "settings", "tasks")
) | {"resources"}
"""Keys that may be left empty, with a warning. Deleting what they used to hold still needs a grant."""

LARGEST_INTEGER = 1 << 31
SITE_FILE = "a site file"
"""What a message calls the top level of a document."""

NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}")
NAME_RULE = "use up to 64 letters, digits, _ and -"


def as_seconds(text: str) -> float | None:
    if (match := _DURATION.fullmatch(text)) and float(match[1]) > 0:
        return float(match[1]) * {"m": 60, "h": 3600}.get(match[2], 1)
    return None


def kind_of(value: Any) -> str:
    """The type of a value, in words. A message shows this and not the value, which may be a secret."""
    if type(value) is Plain:
        value = value.resolve()
    for kind, name in ((bool, "a boolean"), (int, "an integer"), (float, "a number"), (str, "text")):
        if isinstance(value, kind):
            return name
    if value is None:
        return "empty"
    return "a list" if isinstance(value, list | tuple) else "a mapping"


class Fields:
    """One mapping. A key that is absent, null or wrong reads as its default."""

    __slots__ = ("at", "data", "faults", "what")

    def __init__(self, data: Any, what: str, at: Position, faults: Faults, known: Collection[str] | None = None):
        self.what = what
        self.at = at
        self.faults = faults
        self.data: dict[str, Any] = data if isinstance(data, dict) else {}
        if not isinstance(data, dict) and not is_null(data):
            cure = "write it as KEY: VALUE pairs" + (f", with keys from {listing(sorted(known), 12)}" if known else "")
            faults.add(at, f"{what} must be a mapping, but is {kind_of(data)}", cure)
        if known is not None:
            self.allow(known)

    def allow(self, known: Collection[str]) -> None:
        for key, value in self.data.items():
            if key not in known and (joined := _JOINED.match(str(key))) and joined[1] in known and is_null(value):
                # What follows is its value, which may be a secret.
                self.fault(
                    key, f"'{joined[1]}' in {self.what} has no colon and space after it", f"write {joined[1]}: VALUE"
                )
            elif key not in known:
                self.fault(key, f"unknown key '{key}' in {self.what}", self.cure_for_unknown(str(key), known))
            elif is_emptied(value) and key in _SECTIONS:
                cure = "give it a value or remove it, and check the indentation of the lines below"
                self.faults.warn(self.place(key), f"'{key}' in {self.what} has nothing after it", cure)
            elif is_emptied(value):
                self.refuse_empty(key)

    def cure_for_unknown(self, key: str, known: Collection[str]) -> str:
        return suggest(key, known)

    def refuse_emptied(self) -> None:
        """Refuse every empty key, for a filter or a placement, where a missing key would select more."""
        for key in (key for key, value in self.data.items() if is_emptied(value)):
            self.refuse_empty(key)

    def refuse_empty(self, key: str) -> None:
        """Refuse an empty key. Its default could mean no guard, the root user or every host."""
        self.fault(key, f"'{key}' in {self.what} is empty", "give it a value, or remove it")

    def __contains__(self, key: str) -> bool:
        return key in self.data and not is_null(self.data[key])

    def place(self, key: str) -> Position:
        lines = getattr(self.data, "lines", None)
        return Position(self.at.file, lines[key]) if lines and key in lines else self.at

    def fault(self, key: str, message: str, cure: str) -> None:
        self.faults.add(self.place(key), message, cure)

    def wrong(self, key: str, wanted: str, example: str) -> None:
        message = f"'{key}' in {self.what} must be {wanted}"
        self.fault(key, message, f"write it as in {key}: {example}")

    def require(self, key: str, example: str) -> bool:
        if is_emptied(self.data.get(key)):
            self.refuse_empty(key)
        elif key not in self:
            self.faults.add(self.at, f"{self.what} has no '{key}'", f"add it, as in {key}: {example}")
        return key in self

    def text(self, key: str, default: str = "") -> str:
        if key not in self:
            return default
        if isinstance(value := self.data[key], str) and "\0" not in value:
            return str(value)
        self.wrong(key, "text", '"..."')
        return default

    def choice(self, key: str, choices: Collection[str], default: str = "") -> str:
        value = self.text(key, default)
        if value != default and value not in choices:
            self.fault(key, f"'{key}' in {self.what} cannot be '{value}'", suggest(value, choices))
            return default
        return value

    def boolean(self, key: str, default: bool = False) -> bool:
        if key not in self:
            return default
        value = as_boolean(raw) if isinstance(raw := self.data[key], str) else raw
        if isinstance(value, bool):
            return value
        self.wrong(key, "true or false", "true")
        return default

    def integer(
        self, key: str, default: int = 0, least: int = 0, most: int = LARGEST_INTEGER, example: str = ""
    ) -> int:
        if key not in self:
            return default
        value = as_number(raw) if isinstance(raw := self.data[key], str) else raw
        if type(value) is int and least <= value <= most:
            return value
        bounds = f"at least {least}" if most == LARGEST_INTEGER else f"from {least} to {most}"
        if isinstance(raw, str) and _WITH_UNIT.fullmatch(raw):
            self.fault(
                key, f"'{key}' in {self.what} must be a whole number, {bounds}", "write it out in digits, with no unit"
            )
        else:
            self.wrong(key, f"a whole number, {bounds}", example or str(default or max(least, 1)))
        return default

    def seconds(self, key: str, default: float) -> float:
        if key not in self:
            return default
        if seconds := as_seconds(str(self.data[key])):
            return seconds
        self.wrong(key, "a number of seconds above zero, or a time such as 5m", "90")
        return default

    def items(self, key: str, example: str = "[A, B]") -> Iterator[tuple[Any, Position]]:
        """The items of a list, each with its place."""
        if key not in self:
            return
        if not isinstance(value := self.data[key], list | tuple):
            self.wrong(key, "a list", example)
            return
        lines = getattr(value, "lines", None)
        for index, item in enumerate(value):
            yield item, Position(self.at.file, lines[index]) if lines else self.at

    def names(self, key: str) -> list[str]:
        """A list of texts without repeats. One alone needs no brackets."""
        if key not in self:
            return []
        value = self.data[key]
        items = [value] if isinstance(value, str) else value
        if isinstance(items, list | tuple) and all(isinstance(item, str) and item for item in items):
            return list(dict.fromkeys(map(str, items)))
        self.wrong(key, "a list of names", "[A, B]")
        return []

    def texts(self, key: str) -> dict[str, str]:
        """A mapping of texts."""
        if key not in self.data:
            return {}
        inner = self.child(key)
        return {name: inner.text(name) for name in inner.data if name in inner}

    def child(self, key: str, known: Collection[str] | None = None, what: str = "") -> "Fields":
        return Fields(self.data.get(key), what or f"'{key}' of {self.what}", self.place(key), self.faults, known)

    def with_keys_of(self, inner: "Fields", keys: Collection[str]) -> "Fields":
        """Gather keys into one mapping, whether they were written here or in `inner`."""
        for key in keys:
            if key in self and key in inner:
                self.fault(key, f"'{key}' is given both here and at {inner.place(key)}", "remove one of them")
        holders = {key: holder for holder in (self, inner) for key in keys if key in holder}
        data = _Lined({key: holder.data[key] for key, holder in holders.items()})
        data.lines = {key: holder.place(key).line for key, holder in holders.items()}
        return Fields(data, self.what, self.at, self.faults)


class _Lined(dict[str, Any]):
    lines: dict[str, int]
