"""Ceph's versions, as it and package managers write them."""

import re
from collections import Counter
from collections.abc import Iterable


def upstream(version: str) -> str:
    """Ceph's own number: 16.2.15 of `2:16.2.15+ds-1`."""
    return match[1] if (match := re.match(r"(?:\d+:)?(\d+(?:\.\d+)*)", version)) else ""


def numbers(version: str) -> tuple[int, ...]:
    return tuple(int(part) for part in upstream(version).split(".") if part)


def fits(version: str, wanted: str) -> bool:
    """Whether a version is the one wanted, which may be as short as `18` or `18.2`."""
    return numbers(version)[: len(numbers(wanted))] == numbers(wanted)


def major(version: str) -> int:
    return int(upstream(version).partition(".")[0] or 0)


def commonest(versions: Iterable[str]) -> str:
    return next(iter(Counter(sorted(filter(None, versions))).most_common(1)), ("",))[0]
