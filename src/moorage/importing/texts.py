"""The texts inside a value."""

import re
from collections.abc import Callable, Iterator
from typing import Any


def texts(value: Any) -> Iterator[str]:
    """Each text, but for the keys."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from texts(item)


def mapped(value: Any, convert: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: mapped(item, convert) for key, item in value.items()}
    if isinstance(value, list):
        return [mapped(item, convert) for item in value]
    return convert(value) if isinstance(value, str) else value


def literal(text: str) -> str:
    """A link that gives this text as it is."""
    return re.sub(r"\{[{%#]+", lambda match: f"{{{{ '{match[0]}' }}}}", text)
