"""Reading hosts."""

import re
from collections.abc import Collection
from ipaddress import IPv6Address
from typing import Any

from msgspec.structs import replace

from moorage.base.errors import MissingSshConfig
from moorage.base.fields import Fields
from moorage.base.folder import Folder
from moorage.base.host import LOOPBACK, Host, Ssh, SudoPassword
from moorage.base.keys import Boolean, Child, Choice, Integer, Matching, Names, Section, Text, Texts

WORD = re.compile(r"\w[\w.:/=+@-]{0,252}", re.ASCII)
"""The pattern of a label."""

_HOST_NAME = re.compile(r"\w[\w.-]{0,252}", re.ASCII)
_ADDRESS = re.compile(r"[\w:][\w.:-]{0,252}(%[\w.-]{1,15})?", re.ASCII)
_USER = re.compile(r"\w[\w.@\\$-]*")


class SshKeys(Section):
    user = Matching("The user to log in as", _USER, "a user's name", "ops")
    port = Integer("The port of its SSH server", least=1, most=65535)
    config = Text("A configuration file for ssh, in place of your own")


class SudoPasswordKeys(Section):
    env = Text("An environment variable that holds it")
    file = Text("A file on this machine that holds it")


class HostDefaultsKeys(Section):
    addresses = Texts("Further addresses, by the name of their network")
    labels = Names("Labels, by which placements and values select hosts")
    location = Texts("Where it stands, such as {rack: r1}")
    connection = Choice("How it is reached: over SSH, or as this machine", ("ssh", "local"))
    ssh = Child("How to log in", SshKeys)
    sudo = Boolean("Whether to become root with sudo")
    sudo_password = Child("Where this machine has the password that sudo asks for", SudoPasswordKeys)
    python = Text("The path of its Python")


class _Address(Matching):
    def read(self, fields: Fields) -> str:
        text = fields.text(self.name)
        if text.count(":") > 1 and not _is_ipv6(text):
            fields.wrong(self.name, "a whole IPv6 address, without brackets or a port", "2001:db8::1")
            return ""
        return text and super().read(fields)


def _is_ipv6(text: str) -> bool:
    try:
        IPv6Address(text)
    except ValueError:
        return False
    return True


class HostKeys(HostDefaultsKeys):
    address = _Address("Its address; by default its name", _ADDRESS, "a host name or an IP address, alone", "192.0.2.1")


class HostReader:
    """Reads hosts over `host_defaults`. A host's own keys win: mappings are merged, and lists replaced."""

    def __init__(self, defaults: Fields | None, site: Folder) -> None:
        self._site = site
        self._labels: dict[tuple[Any, ...], tuple[str, ...]] = {}
        self.defaults = Host("")
        if defaults:
            self.defaults = self.over(self.defaults, HostDefaultsKeys.of(defaults), HostDefaultsKeys.known)

    def read(self, name: str, fields: HostKeys) -> Host:
        if not _HOST_NAME.fullmatch(name):
            fields.faults.add(fields.at, f"a host cannot be named '{name}'", "use letters, digits, _, - and .")
        host = self.over(self.defaults, fields, HostKeys.known)
        if host.local and host.address == LOOPBACK:
            return replace(host, says_loopback=True)
        return host if host.address else replace(host, address=LOOPBACK if host.local else name)

    def over(self, base: Host, fields: Fields, keys: Collection[str]) -> Host:
        """Lay some of a host's keys over `base`. `fields` may be another section that has them."""
        given: dict[str, Any] = {}
        for key in fields.data:
            if key not in keys:
                continue
            if key == "labels":
                given[key] = self._read_labels(fields)
                continue
            value = HostKeys.declared[key].read(fields)
            if key in ("addresses", "location"):
                given[key] = getattr(base, key) | value
            elif key == "connection":
                given["local"] = value == "local"
            elif key == "ssh":
                given[key] = self._read_ssh(base.ssh, value)
            elif key == "sudo_password":
                given[key] = self._read_sudo_password(value)
                given.setdefault("sudo", True)
            elif key in fields:
                given[key] = value
        return replace(base, **given)

    def _read_labels(self, fields: Fields) -> tuple[str, ...]:
        """Equal lists of labels are checked once, and their hosts share the result."""
        written = fields.data["labels"]
        key = tuple(written) if isinstance(written, list) and all(type(item) is str for item in written) else None
        if key in self._labels:
            return self._labels[key]
        labels = tuple(HostKeys.labels.read(fields))
        faults_before = len(fields.faults)
        for label in labels:
            if not WORD.fullmatch(label):
                fields.fault("labels", f"'{label}' cannot be a label", "use letters, digits and _.:/=+@-, as in [a, b]")
        if key and labels and len(fields.faults) == faults_before:
            self._labels[key] = labels
        return labels

    def _read_sudo_password(self, keys: SudoPasswordKeys) -> SudoPassword:
        if bool(keys.env) == bool(keys.file):
            keys.faults.add(keys.at, "'sudo_password' needs 'env' or 'file'", "write it as in {env: SUDO_PASSWORD}")
        return SudoPassword(keys.env, keys.file and self._site.beside(keys.at.file).locate(keys.file))

    def _read_ssh(self, base: Ssh, ssh: SshKeys) -> Ssh:
        config = base.config
        if path := ssh.config:
            config = self._site.beside(ssh.at.file).locate(path)
            if not (self._site.site / config).exists():
                cure = "give a path from this file's directory"
                ssh.faults.warn(
                    ssh.place("config"), f"there is no file {config}, which ssh will need", cure, MissingSshConfig
                )
        return Ssh(ssh.user or base.user, ssh.port or base.port, config)
