"""Taking secrets out of text that others wrote, such as a command's output."""

import base64
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import quote

from moorage.base.values import MASK

SHORTEST = 4
"""Masking shorter texts would give them away by the words that they are missing from."""
_RUN = 8
"""So many characters in a row are not shared with a secret by chance."""

Span = tuple[int, int]


class Redactor:
    """Knows some secrets, in the forms that programs commonly print them in.

    Of those that are `divisible`, it also knows each word and each run of characters.
    """

    def __init__(self, secrets: Iterable[Any], divisible: Iterable[Any] = ()) -> None:
        self._divisible = {text for secret in divisible for text in texts_in(secret)}
        texts = {text for secret in secrets for text in texts_in(secret)} | self._divisible
        self._forms = {form for text in texts for form in _forms(text) if len(form) >= SHORTEST}

    def __call__(self, text: str) -> str:
        spans = [span for form in self._forms for span in _occurrences(form, text)]
        if self._divisible:
            spans += [*_shared_words(text, self._divisible), *_shared_runs(text, self._divisible)]
        return _masked(text, spans)


def texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from texts_in(item)
    elif value is not None and not isinstance(value, bool):
        yield str(value)


def _forms(text: str) -> set[str]:
    if len(text) < SHORTEST:
        return set()
    data = text.encode(errors="replace")
    quoted = {json.dumps(text)[1:-1], repr(text)[1:-1], quote(data, safe=""), text.replace("'", "'\\''")}
    lines = {line.strip() for line in text.splitlines()}
    return {text, data.hex(), *quoted, *_in_base64(data), *lines}


def _in_base64(data: bytes) -> Iterator[str]:
    """Alone, and at each of the three alignments within other data, less the characters that depend on that."""
    yield base64.b64encode(data).decode().rstrip("=")
    for shift in range(3):
        encoded = base64.b64encode(bytes(shift) + data).decode()
        yield encoded[(0, 2, 3)[shift] : (shift + len(data)) * 4 // 3]


def _occurrences(form: str, text: str) -> Iterator[Span]:
    start = text.find(form)
    while start >= 0:
        yield start, start + len(form)
        start = text.find(form, start + len(form))


def _shared_words(text: str, secrets: set[str]) -> list[Span]:
    word = re.compile(rf"[^\W_]{{{SHORTEST},}}")
    known = {found.lower() for secret in secrets for found in word.findall(secret)}
    return [match.span() for match in word.finditer(text) if match[0].lower() in known]


def _shared_runs(text: str, secrets: set[str]) -> list[Span]:
    starts: dict[str, list[int]] = {}
    for start in range(len(text) - _RUN + 1):
        starts.setdefault(text[start : start + _RUN], []).append(start)
    runs = (secret[start : start + _RUN] for secret in secrets for start in range(len(secret) - _RUN + 1))
    shared = (run for run in starts.keys() & runs if len(run.split()) == 1 and run == run.strip())
    return [(start, start + _RUN) for run in shared for start in starts[run]]


def _masked(text: str, spans: list[Span]) -> str:
    parts: list[str] = []
    done = 0
    for start, end in sorted(spans):
        if start > done or not parts:
            parts += [text[done:start], MASK]
        done = max(done, end)
    return "".join(parts) + text[done:]
