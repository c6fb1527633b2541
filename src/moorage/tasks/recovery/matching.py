"""Finding generated values in a text from a host, by the places of their stand-ins in the text that it should be."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping

from moorage.views.generate import pattern_of
from moorage.views.generated import Generated
from moorage.views.model import Generate

Parts = tuple[str | Generated, ...]
"""A text, as its literal pieces and the values between them."""


class Matcher:
    """A value is taken only if it has the shape that its generator gives, so an edited line yields nothing."""

    def __init__(self, stand_ins: Mapping[Generated, str], generators: Mapping[str, Generate]) -> None:
        self._generators = generators
        self._width = min(map(len, stand_ins.values()), default=1)
        self._by_start: dict[str, list[tuple[str, Generated]]] = {}
        for each, text in stand_ins.items():
            self._by_start.setdefault(text[: self._width], []).append((text, each))

    def has_stand_in(self, text: str) -> bool:
        return len(self._parts(text)) > 1

    def values(self, expected: str, actual: str) -> dict[Generated, str]:
        """The values in `actual`: by the whole text, or else by each line that has only one counterpart."""
        if whole := self._matches(self._parts(expected), [actual]):
            return whole[0]
        lines = [parts for parts in map(self._parts, expected.splitlines()) if len(parts) > 1]
        alike = Counter(map(self._outline, lines))
        found: dict[Generated, str] = {}
        for parts in (parts for parts in lines if alike[self._outline(parts)] == 1):
            if len(matches := self._matches(parts, actual.splitlines())) == 1:
                found |= matches[0]
        return found

    def _parts(self, text: str) -> Parts:
        parts: list[str | Generated] = []
        end = 0
        for start, stand_in, each in self._occurrences(text):
            if start >= end:
                parts += [text[end:start], each]
                end = start + len(stand_in)
        return (*parts, text[end:])

    def _occurrences(self, text: str) -> Iterator[tuple[int, str, Generated]]:
        for start in range(len(text)):
            for stand_in, each in self._by_start.get(text[start : start + self._width], ()):
                if text.startswith(stand_in, start):
                    yield start, stand_in, each

    def _outline(self, parts: Parts) -> str:
        """A pattern for the text, with a group for each value."""
        return "".join(
            re.escape(part) if isinstance(part, str) else f"({pattern_of(self._generators[part.key])})"
            for part in parts
        )

    def _matches(self, parts: Parts, texts: list[str]) -> list[dict[Generated, str]]:
        """The values in each text that fits. One that stands twice must be the same both times."""
        pattern = re.compile(self._outline(parts))
        wanted = [part for part in parts if not isinstance(part, str)]
        pairs = (set(zip(wanted, match.groups(), strict=True)) for match in map(pattern.fullmatch, texts) if match)
        return [dict(each) for each in pairs if len(each) == len(set(wanted))]
