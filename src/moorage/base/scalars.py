"""YAML 1.2 scalars, whose meaning is left open until their reader knows which type it wants."""

import math
import re
from typing import Any

_NULLS = frozenset(("", "~", "null", "Null", "NULL"))
_CORE_BOOLEANS = {"true": True, "True": True, "TRUE": True, "false": False, "False": False, "FALSE": False}
_BOOLEANS = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}
_INTEGER = re.compile(r"[-+]?[0-9]{1,400}|0o[0-7]{1,400}|0x[0-9a-fA-F]{1,300}")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_OPENERS = frozenset("0123456789+-.~nNtTfFyYoO")
_SWITCHES = frozenset(("yes", "Yes", "YES", "no", "No", "NO", "on", "On", "ON", "off", "Off", "OFF"))
"""Booleans in YAML 1.1, and so to Ansible and Puppet, but text in YAML 1.2."""
_PADDED = re.compile(r"0[0-9]+|[1-9][0-9]*\.[0-9]+0")


class Plain(str):
    """An unquoted scalar that could be something other than text, as it was typed."""

    __slots__ = ()

    def resolve(self) -> Any:
        """A scalar's value where nothing says which type is wanted."""
        if self in _NULLS:
            return None
        if self in _CORE_BOOLEANS:
            return _CORE_BOOLEANS[self]
        number = as_number(self)
        return str(self) if number is None else number


def unquoted(text: str) -> str:
    """Mark an unquoted scalar if its type is in question."""
    if text and text[0] not in _OPENERS:
        return text
    open_ended = text in _NULLS or text in _CORE_BOOLEANS or _FLOAT.fullmatch(text) or _INTEGER.fullmatch(text)
    return Plain(text) if open_ended or text in _SWITCHES else text


def is_switch(value: Any) -> bool:
    """Whether it is an unquoted yes, no, on or off."""
    return type(value) is Plain and value in _SWITCHES


def is_padded(value: Any) -> bool:
    """Whether it is unquoted, and would lose a zero as a number, as the mode 0644 and the version 1.10 would."""
    return type(value) is Plain and bool(_PADDED.fullmatch(value))


def is_null(value: Any) -> bool:
    return value is None or (type(value) is Plain and value in _NULLS)


def is_emptied(value: Any) -> bool:
    """Whether nothing at all was typed, not even `null`."""
    return type(value) is Plain and not value


def as_boolean(text: str) -> bool | None:
    return _BOOLEANS.get(text.lower())


def as_number(text: str) -> int | float | None:
    if _INTEGER.fullmatch(text):
        return int(text, 0) if text[1:2] in ("o", "x") else int(text)
    if _FLOAT.fullmatch(text) and math.isfinite(number := float(text)):
        return number
    return None


def resolve(value: Any) -> Any:
    """What was read from YAML as plain data, by YAML 1.2's own rules."""
    if type(value) is Plain:
        return value.resolve()
    if isinstance(value, str):
        return str(value)
    if isinstance(value, dict):
        return {key: resolve(item) for key, item in value.items()}
    if isinstance(value, list):
        return [resolve(item) for item in value]
    return value


def as_typed(value: Any) -> Any:
    """What was read from YAML as plain data, with every scalar left as the text that was typed."""
    if isinstance(value, dict):
        return {key: as_typed(item) for key, item in value.items()}
    return [as_typed(item) for item in value] if isinstance(value, list) else str(value)
