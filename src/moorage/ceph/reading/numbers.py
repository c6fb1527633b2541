"""Keys whose values are sizes and ratios."""

import math

from moorage.base.fields import Fields
from moorage.base.keys import Key
from moorage.ceph.drives.sizes import as_bytes

_LARGEST = (1 << 63) - 1
_LEAST_BARE = 1 << 20
"""Ceph prints sizes in bytes, but a smaller number than this has lost its unit."""


def _number(fields: Fields, key: str) -> float:
    """The key's value, or NaN if it is no number."""
    try:
        return float(str(fields.data[key]))
    except ValueError:
        return math.nan


class Fraction(Key[float]):
    """A number above 0 and up to 1. It reads as 0 if it is absent."""

    def read(self, fields: Fields) -> float:
        if self.name not in fields:
            return 0.0
        if 0 < (number := _number(fields, self.name)) <= 1:
            return number
        fields.wrong(self.name, "a number above 0, and at most 1", "0.5")
        return 0.0


class Ratio(Key[float | None]):
    """A number that is not negative."""

    def read(self, fields: Fields) -> float | None:
        if self.name not in fields:
            return None
        if 0 <= (number := _number(fields, self.name)) <= 1e6:
            return number
        fields.wrong(self.name, "a number from 0 to 1000000", "0.5")
        return None


class Bytes(Key[int | None]):
    """A size, whose unit is a power of 1024."""

    def read(self, fields: Fields) -> int | None:
        if self.name not in fields:
            return None
        size = as_bytes(text := str(fields.data[self.name]))
        if size and size < _LEAST_BARE and text.strip()[-1].isdigit():
            fields.fault(
                self.name, f"'{self.name}' in {fields.what} is only {size} bytes", f"add its unit, as in {text}G"
            )
            return None
        if size is not None and size <= _LARGEST and (size or not text.strip("0")):
            return size
        fields.wrong(self.name, "a size, or 0 for none", "500G")
        return None
