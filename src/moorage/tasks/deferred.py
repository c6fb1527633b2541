"""Files' texts that a plan does not hold, since there are too many. Each is rendered again when it is needed."""

from collections.abc import Callable

ROOM = 16 << 20
"""How many characters of long texts one run holds."""
LONG = 16 << 10
"""A shorter text is always held, since fetching it costs its host a round trip."""


class DeferredText:
    """`str` gives the text."""

    __slots__ = ("_digest", "_render")

    def __init__(self, digest: str, render: Callable[[], str]) -> None:
        self._digest = digest
        self._render = render

    def __str__(self) -> str:
        return self._render()

    def __eq__(self, other: object) -> bool:
        return type(other) is DeferredText and other._digest == self._digest

    def __hash__(self) -> int:
        return hash(self._digest)


class Room:
    """What is left of `ROOM`."""

    def __init__(self) -> None:
        self._left = ROOM

    def takes(self, text: str) -> bool:
        if len(text) < LONG:
            return True
        self._left -= len(text)
        return self._left >= 0


class Texts(dict[str, DeferredText]):
    """Answers a host that asks for an item's text, as `0 DIGEST`."""

    def __call__(self, question: str) -> bytes:
        return str(self[question.partition(" ")[2]]).encode()
