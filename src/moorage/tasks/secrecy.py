"""Which parts of a task's arguments came from secrets."""

from collections.abc import Iterator
from typing import Any

from moorage.base.redaction import SHORTEST, texts_in
from moorage.base.values import MASK


def secret_parts(value: Any, shown: Any) -> Iterator[str]:
    """`shown` is the same argument as a preview has it, with a mask for each expression that read a secret."""
    if isinstance(value, list) and isinstance(shown, list) and len(value) == len(shown):
        for pair in zip(value, shown, strict=True):
            yield from secret_parts(*pair)
    elif isinstance(value, dict) and isinstance(shown, dict) and value.keys() == shown.keys():
        for key in value:
            yield from secret_parts(value[key], shown[key])
    elif isinstance(value, str) and isinstance(shown, str) and value != shown:
        parts = _behind_the_masks(value, shown)
        yield from parts
        # Together with the text around it, a short secret can still be masked.
        if any(len(part) < SHORTEST for part in parts):
            yield value
    elif value != shown:
        yield from texts_in(value)


def _behind_the_masks(text: str, shown: str) -> list[str]:
    """All of the text, unless there is just one way in which the two fit."""
    first, *middle = shown.split(MASK)
    last = middle.pop() if middle else None
    if last is None or not text.startswith(first) or not text[len(first) :].endswith(last):
        return [text]
    rest = text[len(first) : len(text) - len(last)]
    literals = [literal for literal in middle if literal]
    forwards, backwards = _between(rest, literals), _between(rest[::-1], [each[::-1] for each in literals[::-1]])
    if forwards and forwards == [part[::-1] for part in backwards[::-1]]:
        return [part for part in forwards if part]
    return [rest]


def _between(text: str, literals: list[str]) -> list[str]:
    parts = []
    for literal in literals:
        part, found, text = text.partition(literal)
        if not found:
            return []
        parts.append(part)
    return [*parts, text]
