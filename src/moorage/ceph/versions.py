"""Ceph's versions, as apt writes them."""

import re
from collections import Counter
from collections.abc import Iterable

LAST_WITH_FILESTORE = 17


def upstream(version: str) -> str:
    """Ceph's own number: 16.2.15 of `2:16.2.15+ds-1`."""
    return match[1] if (match := re.match(r"(?:\d+:)?(\d+(?:\.\d+)*)", version)) else ""


def major(version: str) -> int:
    return int(upstream(version).partition(".")[0] or 0)


def commonest(versions: Iterable[str]) -> str:
    return next(iter(Counter(sorted(filter(None, versions))).most_common(1)), ("",))[0]
