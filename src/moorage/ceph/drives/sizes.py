"""Sizes, as Ceph reads them.

A filter is not compared with a disk's bytes. ceph-volume divides those by 1024 and rounds to two decimals, and the
selection multiplies that text by 1000 again. Specs in use depend on this, so it is kept, down to the floating point.
"""

import re
from functools import lru_cache

from moorage.ceph.drives.model import SizeRange

_UNITS = "BKMGTP"
_SIZE = re.compile(r"([0-9]{1,20}(?:\.[0-9]{0,20})?) ?(?:([KMGTP])I?B?|(B))?", re.IGNORECASE | re.ASCII)


def _parts(text: str) -> tuple[float, int | None] | None:
    """The number, and the power of its unit if it has one."""
    if not (match := _SIZE.fullmatch(text.strip())):
        return None
    unit = match[2] or match[3]
    return float(match[1]), _UNITS.index(unit.upper()) if unit else None


@lru_cache(maxsize=1024)
def shown(size: int) -> str:
    """Bytes as ceph-volume lists them: a disk sold as 4 TB is `3.64 TB`."""
    power = min(max(size.bit_length() - 1, 0) // 10, len(_UNITS) - 1)
    return f"{size / 1024**power:.2f} {_UNITS[power] if power else ''}B"


def in_binary_units(text: str) -> str:
    """A text with the sizes of `shown` under their true units, to stand beside others that are in TiB."""
    return re.sub(r"(\d\.\d\d [KMGTP])B\b", r"\1iB", text)


@lru_cache(maxsize=1024)
def figure(text: str) -> float | None:
    """What a size with a unit counts as in a comparison."""
    number, power = _parts(text) or (0, None)
    return None if power is None else number * 1000.0**power


def as_range(text: str) -> SizeRange | None:
    """`SIZE`, `LOW:HIGH`, `LOW:` or `:HIGH`."""
    first, colon, second = (part.strip() for part in text.partition(":"))
    ends = (first, second if colon else first)
    if not any(ends) or any(end and figure(end) is None for end in ends):
        return None
    return SizeRange(text, figure(ends[0]) or 0, figure(ends[1]))


def as_bytes(text: str) -> int | None:
    """The size of a volume. Here a unit is a power of 1024, and a bare number is bytes."""
    if not (parts := _parts(text)):
        return None
    return int(parts[0] * 1024 ** (parts[1] or 0))
