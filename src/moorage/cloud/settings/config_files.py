"""Finds and reads OpenStack's configuration files, keeping the place of every setting."""

import importlib.util
import os
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from moorage.base import yamldoc
from moorage.base.bundle import installing
from moorage.base.deadlines import within
from moorage.base.errors import Faults, Position, refusal
from moorage.base.scalars import is_null
from moorage.base.text import decode, read_text
from moorage.base.values import revealed
from moorage.cloud.errors import network_failure

Key = tuple[str, ...]
_PROFILE_SECONDS = 30


class Entry(NamedTuple):
    value: Any
    at: Position


Layer = dict[Key, Entry]

_OLD_NAMES = {
    "tenant_id": "project_id",
    "tenant_name": "project_name",
    "auth_plugin": "auth_type",
    "auth_token": "token",
    "cloud": "profile",
    "max_age": "expiration_time",
    "expirations": "expiration",
}


class Document(NamedTuple):
    file: str
    content: Mapping[str, Any]

    def section(self, key: str) -> Mapping[str, Any]:
        """A top-level mapping, such as `clouds`."""
        return mapping(self.content, key, self.file)


def place(parent: Any, key: Any, file: str) -> Position:
    return Position(file, parent.lines[key] if hasattr(parent, "lines") else 0)


def mapping(parent: Mapping[str, Any], key: str, file: str) -> Mapping[str, Any]:
    value = parent.get(key)
    if is_null(value):
        return {}
    if not isinstance(value, Mapping):
        cure = "put `name: value` lines under it, indented further than it is"
        raise refusal(f"'{key}' must be a mapping", cure, place(parent, key, file))
    return value


def spelling(key: str) -> str:
    key = key.replace("-", "_")
    return _OLD_NAMES.get(key) or (key[:-13] + "interface" if key.endswith("endpoint_type") else key)


def flatten(node: Mapping[str, Any], file: str, above: Key = ()) -> Layer:
    layer: Layer = {}
    for name, value in node.items():
        # The keys under this one are image properties, not settings.
        key = (*above, name if above == ("disable_vendor_agent",) else spelling(name))
        if isinstance(value, Mapping):
            layer |= flatten(value, file, key)
        elif not is_null(value):
            layer[key] = Entry(revealed(value), place(node, name, file))
        elif key[-1].endswith("_source"):
            layer[key] = Entry("None", place(node, name, file))
    return layer


def folders(environ: Mapping[str, str]) -> Iterator[Path]:
    home = Path(environ.get("HOME") or os.path.expanduser("~"))
    if sys.platform == "darwin":
        user = home / "Library/Application Support"
        site = Path("/Library/Application Support")
    else:
        user = Path(environ.get("XDG_CONFIG_HOME") or home / ".config")
        site = Path((environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(os.pathsep)[0])
    yield Path()
    yield from (folder / "openstack" for folder in (user, home / ".config", site, Path("/etc")))


def find(stem: str, variable: str, environ: Mapping[str, str]) -> Document:
    """The first such file on the search path, or an empty document."""
    if named := environ.get(variable):
        return read(Path(named).expanduser(), Position(variable))
    for folder in folders(environ):
        for suffix in ("yaml", "yml", "json"):
            if os.path.exists(path := folder / f"{stem}.{suffix}"):
                return read(path)
    return Document("", {})


def read(path: Path, at: Position | None = None) -> Document:
    return parse(read_text(path, str(path), at), str(path))


def parse(text: str, file: str, first_key: str = "clouds") -> Document:
    faults = Faults()
    documents = [(content, line) for content, line in yamldoc.parse(text, file, faults) if not is_null(content)]
    faults.raise_if_any()
    if len(documents) > 1:
        raise refusal("a second document starts here", "join the two into one", Position(file, documents[1][1]))
    content, line = documents[0] if documents else ({}, 0)
    if not isinstance(content, Mapping):
        raise refusal("this file must hold a mapping", f"start it with `{first_key}:`", Position(file, line))
    return Document(file, content)


def sdk_profile(name: str) -> Document | None:
    """A vendor's profile from openstacksdk, if that is installed. It is read as data, and not imported."""
    spec = importlib.util.find_spec("openstack")
    for folder in (spec and spec.submodule_search_locations) or ():
        for path in sorted(Path(folder, "config/vendors").glob("*.[jy][sa]*")):
            if (document := read(path)).content.get("name") == name:
                return document
    return None


def published_profile(url: str, at: Position) -> Document:
    """The profile that a vendor serves. It is read before the cloud has settings, so it cannot use their connection."""
    try:
        # This is part of the extra, which reading settings from files does not need.
        import requests
    except ImportError:
        raise refusal("a profile at a URL needs Moorage's extra 'cloud'", installing("cloud"), at) from None
    try:
        response = within(_PROFILE_SECONDS, lambda: requests.get(url, timeout=_PROFILE_SECONDS))
    except (OSError, ValueError) as error:
        problem = network_failure(error)
    else:
        if response.ok:
            return parse(decode(response.content, url), url)
        problem = f"HTTP {response.status_code}"
    raise refusal(f"cannot fetch the profile {url}: {problem}", "check the URL, or use clouds-public.yaml", at)
