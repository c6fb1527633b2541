"""Pauses that grow, for whatever is tried or looked at again."""

from collections.abc import Iterator


def backoff(attempt: int, first: float, longest: float, growth: float = 2) -> float:
    """The pause after an attempt, counted from 0."""
    return min(first * growth ** min(attempt, 100), longest)


def pauses(first: float, longest: float, growth: float = 2) -> Iterator[float]:
    """The pause after each attempt in turn, without end."""
    attempt = 0
    while True:
        yield backoff(attempt, first, longest, growth)
        attempt += 1
