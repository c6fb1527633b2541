"""Choosing among results by name, filter or range. No I/O."""

import fnmatch
import operator
import re
from collections.abc import Mapping, Sequence
from typing import Any

import jmespath
from jmespath.exceptions import JMESPathError

from moorage.base.errors import refusal, suggest

_RANGE = re.compile(r"(<=|>=|<|>)?(\d+)")
_COMPARISONS = {"<=": operator.le, ">=": operator.ge, "<": operator.lt, ">": operator.gt, None: operator.eq}
_EXTREMES = {"MIN": min, "MAX": max}


def is_pattern(name: Any) -> bool:
    return isinstance(name, str) and any(sign in name for sign in "*?[")


def named(found: list[Any], name_or_id: Any) -> list[Any]:
    """Those with that name or id, or with a name that fits it as a pattern."""
    if name_or_id is None:
        return found
    wanted = str(name_or_id)
    return [each for each in found if wanted in (str(each.id), each.name) or fnmatch.fnmatchcase(each.name, wanted)]


def filtered(found: list[Any], filters: Any) -> Any:
    """`filters` is a mapping of what must be equal, or a JMESPath expression."""
    if isinstance(filters, str):
        try:
            return jmespath.search(filters, found)
        except JMESPathError as error:
            raise refusal(f"the filter is not valid JMESPath: {error}", "correct it, or give a dictionary") from None
    if filters is None:
        return found
    if not isinstance(filters, Mapping):
        raise TypeError(f"filters must be a dictionary or a JMESPath expression, not {filters!r}")
    # A slip would otherwise look like an empty cloud.
    keys = {key for each in found for key in each}
    for key in sorted(filters.keys() - keys) if found else ():
        raise TypeError(f"results have no '{key}' to filter by; {suggest(str(key), keys)}")
    return [each for each in found if _fits(each, filters)]


def _fits(found: Any, wanted: Any) -> bool:
    if isinstance(wanted, Mapping):
        return isinstance(found, Mapping) and all(_fits(found.get(key), value) for key, value in wanted.items())
    # As in neutron's own filters, a list offers a choice.
    if isinstance(wanted, list) and not isinstance(found, list):
        return found in wanted
    return bool(found == wanted)


def range_search(data: Sequence[Any], filters: Mapping[str, Any]) -> list[Any]:
    """Those within every range. A range is a number, one after `<`, `<=`, `>` or `>=`, or `MIN` or `MAX` of all."""
    chosen = list(data)
    for key, written in filters.items():
        try:
            numbers = [int(each[key]) for each in data]
        except (KeyError, TypeError, ValueError):
            raise refusal(f"not every item has a number as its '{key}'", "search by another key") from None
        if extreme := _EXTREMES.get(str(written).upper()):
            written = extreme(numbers, default=0)
        if not (match := _RANGE.fullmatch(str(written))):
            raise refusal(f"'{written}' is not a range", "write a number, one such as >=4096, MIN or MAX")
        chosen = [each for each in chosen if _COMPARISONS[match[1]](int(each[key]), int(match[2]))]
    return chosen
