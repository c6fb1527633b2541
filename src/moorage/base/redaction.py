"""Taking secrets out of text that others wrote, such as a command's output."""

import base64
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import quote

from moorage.base.values import MASK

# Masking shorter texts would give them away by the words that they are missing from.
_SHORTEST = 4


class Redactor:
    """Knows some secrets, in the forms that programs commonly print them in."""

    def __init__(self, secrets: Iterable[Any]) -> None:
        forms = {form for secret in secrets for text in _texts(secret) for form in _forms(text)}
        self._forms = sorted((form for form in forms if len(form) >= _SHORTEST), key=len, reverse=True)

    def __call__(self, text: str) -> str:
        present = [re.escape(form) for form in self._forms if form in text]
        return re.sub("|".join(present), MASK, text) if present else text


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
    elif value is not None and not isinstance(value, bool):
        yield str(value)


def _forms(text: str) -> set[str]:
    encoded = base64.b64encode(text.encode(errors="replace")).decode().rstrip("=")
    lines = {line.strip() for line in text.splitlines()}
    return {text, json.dumps(text)[1:-1], repr(text)[1:-1], quote(text, safe="", errors="replace"), encoded, *lines}
