"""The `version` test."""

import operator
import re
from collections.abc import Callable
from typing import Any

_SPELLINGS = {
    operator.eq: ("==", "=", "eq"),
    operator.ne: ("!=", "<>", "ne"),
    operator.lt: ("<", "lt"),
    operator.le: ("<=", "le"),
    operator.gt: (">", "gt"),
    operator.ge: (">=", "ge"),
}
_OPERATORS = {sign: function for function, signs in _SPELLINGS.items() for sign in signs}
_PIECE = re.compile(r"[0-9]+|[a-z]+|[^0-9a-z.]+")
_STRICT = re.compile(r"([0-9]+)\.([0-9]+)(?:\.([0-9]+))?(?:([ab])([0-9]+))?")
_NUMBER = "(0|[1-9][0-9]*)"
_SEMANTIC = re.compile(rf"{_NUMBER}\.{_NUMBER}\.{_NUMBER}(?:-([0-9A-Za-z.-]+))?(?:\+[0-9A-Za-z.-]+)?")


def _loose(text: str) -> Any:
    return [int(piece) if piece.isdecimal() else piece for piece in _PIECE.findall(text)]


def _strict(text: str) -> Any:
    if not (found := _STRICT.fullmatch(text)):
        raise ValueError(f"'{text}' is not a strict version, such as 1.2.3 or 1.2b1")
    return int(found[1]), int(found[2]), int(found[3] or 0), found[4] or "final", int(found[5] or 0)


def _semantic(text: str) -> Any:
    if not (found := _SEMANTIC.fullmatch(text)):
        raise ValueError(f"'{text}' is not a semantic version, such as 1.2.3 or 1.2.3-rc.1")
    early = [(0, int(part)) if part.isdecimal() else (1, part) for part in (found[4] or "").split(".")]
    return int(found[1]), int(found[2]), int(found[3]), not found[4], early


def _pep440(text: str) -> Any:
    from packaging.version import Version

    return Version(text)


_SCHEMES: dict[str, Callable[[str], Any]] = {
    "loose": _loose,
    "strict": _strict,
    "semver": _semantic,
    "semantic": _semantic,
    "pep440": _pep440,
}


def is_version(
    value: Any, version: Any, operator: str = "eq", strict: bool | None = None, version_type: str | None = None
) -> bool:
    if strict is not None and version_type is not None:
        raise ValueError("give 'strict' or 'version_type', not both")
    scheme = "strict" if strict else version_type or "loose"
    if scheme not in _SCHEMES:
        raise ValueError(f"version_type must be one of {', '.join(_SCHEMES)}")
    if operator not in _OPERATORS:
        raise ValueError(f"the operator must be one of {' '.join(_OPERATORS)}")
    if not value or not version:
        raise ValueError("a version cannot be empty")
    try:
        return bool(_OPERATORS[operator](_SCHEMES[scheme](str(value)), _SCHEMES[scheme](str(version))))
    except TypeError:
        raise ValueError(f"'{value}' and '{version}' have a number and a word in the same place") from None
