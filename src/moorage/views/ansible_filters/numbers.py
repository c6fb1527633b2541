"""Numbers: sizes, logarithms and roots, and choices that a seed decides."""

import math
import random
import re
from typing import Any

_PREFIXES = {
    "K": "kilo",
    "M": "mega",
    "G": "giga",
    "T": "tera",
    "P": "peta",
    "E": "exa",
    "Z": "zetta",
    "Y": "yotta",
}
_SIZES = {letter: 1 << 10 * power for power, letter in enumerate(["B", *_PREFIXES])}
_SIZE = re.compile(r"([0-9]*\.[0-9]+|[0-9]+)\s*([A-Za-z]*)\s*")
NEEDS_A_SEED = "give it a seed, as in random(seed=inventory_hostname), or use a setting with 'generate'"


def human_readable(size: float, isbits: bool = False, unit: str | None = None) -> str:
    fitting = [letter for letter, least in _SIZES.items() if (unit.upper() == letter if unit else size >= least)]
    letter = fitting[-1] if fitting else "B"
    word = "bits" if isbits else "Bytes"
    return f"{size / _SIZES[letter]:.2f} {word if letter == 'B' else letter + word[0]}"


def human_to_bytes(size: Any, default_unit: str | None = None, isbits: bool = False) -> int:
    if not (found := _SIZE.fullmatch(str(size))):
        raise ValueError("a size is a number and a unit, as in 1.5 GB")
    unit = found[2] or default_unit or "B"
    letter = unit[0].upper()
    word, sign = ("bit", "b") if isbits else ("byte", "B")
    short = letter + sign if letter != "B" else sign
    if letter not in _SIZES or (len(unit) > 1 and unit != short and unit.lower() != _PREFIXES.get(letter, "") + word):
        raise ValueError(f"'{unit}' is not a unit; write it as in M, M{sign} or mega{word}")
    return round(float(found[1]) * _SIZES[letter])


def logarithm(x: float, base: float = math.e) -> float:
    return math.log10(x) if base == 10 else math.log(x, base)


def power(x: float, y: float) -> float:
    return math.pow(x, y)


def root(x: float, base: float = 2) -> float:
    return math.sqrt(x) if base == 2 else math.pow(x, 1.0 / float(base))


def is_nan(value: Any) -> bool:
    return isinstance(value, float) and math.isnan(value)


def _seeded(seed: Any) -> random.Random:
    if seed is None:
        raise ValueError(f"a random result would differ on every run: {NEEDS_A_SEED}")
    return random.Random(seed)


def chosen(end: Any, start: int | None = None, step: int | None = None, seed: Any = None) -> Any:
    if isinstance(end, int):
        return _seeded(seed).randrange(start or 0, end, step or 1)
    if start or step:
        raise ValueError("start and step are only for a number")
    return _seeded(seed).choice(end)


def shuffled(mylist: Any, seed: Any = None) -> list[Any]:
    items = list(mylist)
    # Ansible takes an empty seed for none.
    _seeded(seed or None).shuffle(items)
    return items
