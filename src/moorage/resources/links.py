"""Finding the records that a link names."""

import re
from collections.abc import Callable, Collection, Iterator
from typing import Any, NamedTuple

from moorage.resources.model import address_of, record_setting

_MARKUP = re.compile(r"\{\{.*?\}\}|\{%.*?%\}", re.DOTALL)
# A name that is called is a method, such as `values`.
_NAME = r"\.([A-Za-z_]\w*+)(?!\s*\()"
_STEP = rf"""(?:{_NAME}|\[\s*'([^']*)'\s*\]|\[\s*"([^"]*)"\s*\])"""
_TEXT_OR_PATH = re.compile(rf"""'[^']*'|"[^"]*"|(?<![\w.])([A-Za-z]\w*+)\.(\w++){_STEP}?({_STEP})?""")


class Path(NamedTuple):
    """As in `shop.volumes.orders.id`. The last parts are empty if the link stops short of them, or computes them."""

    component: str
    collection: str
    key: str
    field: str


def paths(link: Any) -> Iterator[Path]:
    found: list[Path] = []

    def note(match: re.Match[str]) -> str:
        if match[1]:
            found.append(_path(match))
        return match[0]

    _substituted(link, note)
    yield from found


def to_own_records(link: Any, component: str, addresses: Collection[str]) -> Any:
    """The link, reading each of its own component's records by itself.

    A collection is pending until all of it is made, so that no resource could link to another in the same one.
    """

    def direct(match: re.Match[str]) -> str:
        if match[1] not in ("self", component):
            return match[0]
        path = _path(match)
        if (address := address_of(path.collection, path.key)) not in addresses:
            return match[0]
        return f"self.{record_setting(address)}{match[6] or ''}"

    return _substituted(link, direct)


def _path(match: re.Match[str]) -> Path:
    return Path(match[1], match[2], match[3] or match[4] or match[5] or "", match[7] or match[8] or match[9] or "")


def _substituted(link: Any, change: Callable[[re.Match[str]], str]) -> Any:
    if isinstance(link, str):
        return _MARKUP.sub(lambda markup: _TEXT_OR_PATH.sub(change, markup[0]), link)
    if isinstance(link, dict):
        return {key: _substituted(item, change) for key, item in link.items()}
    return [_substituted(item, change) for item in link] if isinstance(link, list) else link
