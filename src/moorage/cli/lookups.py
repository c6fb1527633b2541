"""`get` and `inventory`, which scripts, Hiera and Ansible call for every host.

Importing click takes longer than either of them, so their usual command lines are read here. Every other line, and so
every mistake, goes to click, whose commands call these same functions.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from moorage.base.errors import listing
from moorage.base.memory import uncollected
from moorage.cli.output import emit, say, show

if TYPE_CHECKING:
    from moorage.results.interface import SiteInterface
    from moorage.results.inventory import SiteInventory

Lookup = tuple[dict[str, str], str, dict[str, Any]]
"""The global options, the command, and its function's arguments."""

_GLOBAL = ("-C", "--store")
_FLAGS = {
    "get": {"--json": "as_json", "--reveal": "reveal", "--versioned": "versioned"},
    "inventory": {"--json": "as_json", "--reveal": "reveal", "--site-wide": "site_wide"},
}


def get(
    site: SiteInterface,
    key: str,
    host: str | None = None,
    at: int | None = None,
    versioned: bool = False,
    reveal: bool = False,
    as_json: bool = False,
) -> None:
    emit(site.get(key, host=host, at=at, versioned=versioned, reveal=reveal), as_json, _show_value)


def _show_value(value: Any) -> None:
    text = value if isinstance(value, str) else _as_yaml(value)
    # For a script, text is given exactly as it is.
    (show if sys.stdout.isatty() else print)(text.removesuffix("\n"))


def _as_yaml(value: Any) -> str:
    from moorage.base.yamlout import dump

    return dump(value)


def inventory(
    site: SiteInterface,
    hosts: Sequence[str] = (),
    site_wide: bool | None = None,
    at: int | None = None,
    reveal: bool = False,
    as_json: bool = False,
) -> None:
    result, unknown = read_inventory(site, hosts, site_wide, at, reveal)
    if unknown:
        say(f"Warning: there is no host {listing(unknown)}.")
    emit(result, as_json, lambda data: print(_as_yaml(data), end=""))


def read_inventory(
    site: SiteInterface, hosts: Sequence[str], site_wide: bool | None, at: int | None, reveal: bool
) -> tuple[SiteInventory, list[str]]:
    """The inventory, and those of `hosts` that it lacks."""
    whole = not hosts if site_wide is None else site_wide
    result = site.inventory(hosts or None, site_wide=whole, at=at, reveal=reveal)
    return result, [name for name in hosts if name not in result.hosts]


def parse(words: list[str]) -> Lookup | None:
    """What a command line asks for, if it is a lookup in a store and is written in the usual way."""
    place: dict[str, str] = {}
    while len(words) > 2 and words[0] in _GLOBAL:
        place[words[0]] = words[1]
        words = words[2:]
    if not words or words[0] not in _FLAGS:
        return None
    if os.environ.get("MOORAGE_SERVER") or not os.path.isdir(place.get("-C", ".")):
        return None
    arguments = _arguments(words[0], words[1:])
    return None if arguments is None else (place, words[0], arguments)


def _arguments(command: str, words: list[str]) -> dict[str, Any] | None:
    arguments: dict[str, Any] = {}
    hosts = []
    keys = []
    rest = iter(words)
    for word in rest:
        if word in _FLAGS[command]:
            arguments[_FLAGS[command][word]] = True
        elif word.startswith("--host="):
            hosts.append(word.removeprefix("--host="))
        elif word == "--host" and (host := next(rest, None)) is not None:
            hosts.append(host)
        elif word.startswith("-"):
            return None
        else:
            keys.append(word)
    if command == "inventory":
        return None if keys else arguments | {"hosts": tuple(hosts)}
    if len(keys) != 1:
        return None
    return arguments | {"key": keys[0], "host": hosts[-1] if hosts else None}


@uncollected()
def run(lookup: Lookup) -> None:
    _import_msgspec()
    from moorage.site import Site

    place, command, arguments = lookup
    with Site(place.get("-C", "."), place.get("--store"), notify=say) as site:
        (get if command == "get" else inventory)(site, **arguments)
    sys.stdout.flush()


def _import_msgspec() -> None:
    """msgspec works without typing_extensions, yet imports it if it is installed, for a seventh of a lookup's time."""
    if "typing_extensions" in sys.modules:
        return
    sys.modules["typing_extensions"] = None  # type: ignore[assignment]
    try:
        with suppress(ImportError):
            import msgspec  # noqa: F401
    finally:
        del sys.modules["typing_extensions"]
