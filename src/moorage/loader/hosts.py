"""Reading hosts."""

import re
from collections.abc import Collection
from typing import Any

from msgspec.structs import replace

from moorage.base.errors import Faults, Position
from moorage.base.fields import Fields
from moorage.base.folder import Folder
from moorage.base.host import Host, Ssh

KEYS = frozenset(("address", "addresses", "labels", "location", "connection", "ssh", "sudo", "python"))
SSH_KEYS = ("user", "port", "config")
WORD = re.compile(r"\w[\w.:/=+@-]{0,252}", re.ASCII)
"""A label."""

_HOST_NAME = re.compile(r"\w[\w.-]{0,252}", re.ASCII)
_ADDRESS = re.compile(r"[\w:][\w.:-]{0,252}(%[\w.-]{1,15})?", re.ASCII)
_USER = re.compile(r"\w[\w.@\\$-]*")


class HostReader:
    """A host's own keys win over the defaults. Mappings are merged, and lists replaced."""

    def __init__(self, defaults: Fields | None, site: Folder) -> None:
        self._site = site
        self._labels: dict[tuple[Any, ...], tuple[str, ...]] = {}
        self.defaults = Host("")
        if defaults:
            defaults.allow(KEYS - {"address"})
            self.defaults = self.over(self.defaults, defaults)

    def read(self, name: str, data: Any, at: Position, faults: Faults) -> Host:
        if not _HOST_NAME.fullmatch(name):
            faults.add(at, f"a host cannot be named '{name}'", "use letters, digits, _, - and .")
        host = self.over(self.defaults, Fields(data, f"host {name}", at, faults, KEYS))
        return host if host.address else replace(host, address="127.0.0.1" if host.local else name)

    def over(self, base: Host, fields: Fields, keys: Collection[str] = KEYS) -> Host:
        given: dict[str, Any] = {}
        for key in filter(keys.__contains__, fields.data):
            if key == "address":
                given[key] = _matching(fields, key, _ADDRESS, "a host name or an IP address, alone", "192.0.2.1")
            elif key == "labels":
                given[key] = self._read_labels(fields)
            elif key in ("addresses", "location"):
                given[key] = getattr(base, key) | fields.texts(key)
            elif key == "connection":
                given["local"] = fields.choice(key, ("ssh", "local")) == "local"
            elif key == "ssh":
                given[key] = self._read_ssh(base.ssh, fields.child(key, SSH_KEYS))
            elif key == "sudo":
                given[key] = fields.boolean(key, base.sudo)
            elif key == "python":
                given[key] = fields.text(key, base.python)
        return replace(base, **given)

    def _read_labels(self, fields: Fields) -> tuple[str, ...]:
        """Hosts share equal labels, which are checked once."""
        written = fields.data["labels"]
        key = tuple(written) if isinstance(written, list) and all(type(item) is str for item in written) else None
        if key in self._labels:
            return self._labels[key]
        labels, before = tuple(fields.names("labels")), len(fields.faults)
        for label in labels:
            if not WORD.fullmatch(label):
                fields.fault("labels", f"'{label}' cannot be a label", "use letters, digits and _.:/=+@-, as in [a, b]")
        if key and labels and len(fields.faults) == before:
            self._labels[key] = labels
        return labels

    def _read_ssh(self, base: Ssh, fields: Fields) -> Ssh:
        config = base.config
        if path := fields.text("config"):
            config = self._site.beside(fields.at.file).locate(path)
            if not (self._site.site / config).exists():
                cure = "give a path from this file's directory"
                fields.faults.warn(fields.place("config"), f"there is no file {config}, which ssh will need", cure)
        user = _matching(fields, "user", _USER, "a user's name", "ops") or base.user
        return Ssh(user, fields.integer("port", base.port, 1, 65535), config)


def _matching(fields: Fields, key: str, pattern: re.Pattern[str], wanted: str, example: str) -> str:
    if (text := fields.text(key)) and not pattern.fullmatch(text):
        fields.wrong(key, wanted, example)
    return text
