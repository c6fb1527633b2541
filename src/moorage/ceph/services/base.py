"""What a stateless service declares about itself, with the defaults of one that runs under a unit of ours."""

import hashlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import Any, ClassVar, NamedTuple

from moorage.base.fields import Fields
from moorage.base.keys import (
    Section,
)
from moorage.base.values import revealed
from moorage.ceph.model import MOST_PER_HOST, Spec
from moorage.ceph.remote.layout import folder_of
from moorage.ceph.remote.units import unit_of

Keys = type[Section]

Parts = dict[str, Any]
"""What a daemon needs beyond its keyring: `files` on its host, and `objects` and `images` in its `pool`.

The files whose paths are in `private` are for root alone.
"""


class Service:
    """A stateless service. By default its daemons share one key, and Ceph keeps no map of them."""

    type: ClassVar[str]
    package: ClassVar[str]
    keys: ClassVar[Keys] = Section
    """The keys of its spec's own section."""
    refused: ClassVar[Mapping[str, Any]] = {}
    """Cephadm's keys that are not supported, each with the one value that asks for nothing, if it has one."""
    refusal_cure: ClassVar[str] = "remove it"
    cures: ClassVar[Mapping[str, str]] = {}
    """The cures of those refused keys that have one of their own."""
    library: ClassVar[str] = ""
    """The client library that it runs on, whose options it reads, by its name among the `services` of an option."""
    memory: ClassVar[int] = 1 << 30
    """The bytes that are set aside for one daemon when OSDs share out their host's memory."""
    memory_option: ClassVar[str] = ""
    """The option that gives another figure for that."""
    colocates: ClassVar[bool] = False
    """Whether a host can run several of its daemons, each on the next port. It must be `mapped` for that."""
    port_key: ClassVar[str] = "port"
    scheme: ClassVar[str] = ""
    """The scheme of its URL, if clients reach it by one."""
    has_tls: ClassVar[bool] = False
    """Whether a spec can give it a `certificate`."""
    pool_application: ClassVar[str] = ""
    """The application of the pool that its `pool` setting names."""
    mapped: ClassVar[bool] = False
    """Whether each daemon has a key of its own, and is in one of Ceph's maps."""
    serves_filesystem: ClassVar[bool] = False
    """Whether its id names a file system, which is made with the service and upgraded with one active daemon."""
    single: ClassVar[bool] = False
    """Whether a cluster has one such service, with no id."""
    agent: ClassVar[bool] = False
    """Whether it serves nobody: a cluster has one such service, by default on every host, whose daemons restart
    together.
    """

    def read(self, identifier: str, fields: Fields) -> dict[str, Any]:
        """A spec's `settings`. Every value is checked here, so that it can be written into files as it is."""
        return {}

    def implied_settings(self, identifier: str) -> dict[str, Any]:
        """What the interface of 2019, which gives only a name, means for a new service."""
        return {}

    def outdated_keys(self, had: Mapping[str, Any], given: Mapping[str, Any]) -> Collection[str]:
        """The keys whose old values do not go with what a request gives, and so are not kept."""
        return ()

    def caps(self, spec: Spec) -> dict[str, str]:
        raise NotImplementedError

    def entity(self, name: str) -> str:
        """The entity of a service or, if it is `mapped`, of a daemon.

        A service's is also its section of the options.
        """
        return f"client.{name}"

    def unit(self, daemon: "Daemon") -> str:
        return f"ceph-{daemon.spec.name}.service"

    def keyring(self, daemon: "Daemon") -> str:
        return f"/etc/ceph/ceph.{daemon.entity}.keyring"

    def options(self, spec: Spec) -> dict[str, str]:
        """What its daemons read from the monitors' database, by section and name."""
        return {}

    def own_options(self, daemon: "Daemon") -> dict[str, str]:
        """Those `options` that differ for one daemon, such as where it listens, in that daemon's section."""
        return {}

    def certificate(self, spec: Spec) -> str:
        """The path of its certificate, if it has one. A component keeps that file, and a change restarts the daemon."""
        return ""

    def zone(self, spec: Spec) -> dict[str, str]:
        """The realm, zone group and zone that must exist before its options are set."""
        return {}

    def parts(self, daemon: "Daemon") -> Parts:
        """What a daemon needs beyond its keyring. A change to this restarts the daemon."""
        return {}

    def deployed_parts(self, daemon: "Daemon") -> Parts:
        """The `parts`, plus what a daemon needs only when it starts, which is no reason for a restart."""
        return self.parts(daemon)

    def filesystems(self, spec: Spec) -> set[str]:
        """The file systems that must be active before a daemon starts."""
        return set()

    def directories(self, spec: Spec) -> list["Directory"]:
        """The directories in CephFS that are to exist with a given owner or mode."""
        return []

    def luns(self, spec: Spec, known: Mapping[str, int]) -> dict[str, int] | None:
        """By image, the numbers that the ledger is to keep, if it serves any."""
        return None

    def config_location(self, spec: Spec) -> str | None:
        """Where its configuration is in RADOS."""
        return None

    def unmapping(self, daemon: str) -> list[dict[str, Any]]:
        """The commands that take a stopped daemon out of Ceph's map."""
        return []


class MappedService(Service):
    """A service that runs under Ceph's own unit."""

    mapped = True
    program: ClassVar[str]
    """The program's name, as in the unit's name and the daemon's folder."""

    def instance(self, daemon: "Daemon") -> str:
        return daemon.entity.partition(".")[2]

    def unit(self, daemon: "Daemon") -> str:
        return unit_of(self.program, self.instance(daemon))

    def keyring(self, daemon: "Daemon") -> str:
        return f"{folder_of(self.program, self.instance(daemon))}/keyring"


class Directory(NamedTuple):
    filesystem: str
    path: str
    owner: tuple[int, ...]
    """Its uid and gid, or nothing."""
    mode: int | None

    @property
    def name(self) -> str:
        return f"{self.filesystem}:{self.path}"


class Daemon(NamedTuple):
    service: Service
    spec: Spec
    host: str
    ipv6: bool = False
    """Whether the cluster is on IPv6."""
    luns: Mapping[str, int] = MappingProxyType({})
    """The numbers that an iSCSI target's images have had so far."""
    slot: int = 0
    """How many of its service's daemons come before it on its host."""
    address: str = ""
    """Its host's address in the spec's `networks`, once the host has been seen. Without those it listens on all."""
    passwords: Mapping[str, str] = MappingProxyType({})
    """The passwords of an iSCSI target's accounts, by their kind. One that is pending is empty."""
    certificate: str = ""
    """The fingerprint of the certificate that its host has for it."""
    proxies: tuple[str, ...] = ()
    """The addresses from which an ingress tells it those of its clients."""
    adopted_name: str = ""
    """The name of the adopted daemon that stands in for it. That one keeps its own options and capabilities."""

    @property
    def name(self) -> str:
        first = f"{self.spec.name}.{self.host}"
        return self.adopted_name or (f"{first}_{self.slot + 1}" if self.slot else first)

    @property
    def port(self) -> int:
        first = port_of(self.spec)
        return first + self.slot if first else 0

    @property
    def options(self) -> dict[str, str]:
        return {} if self.adopted_name else self.service.options(self.spec) | self.service.own_options(self)

    @property
    def entity(self) -> str:
        return self.service.entity(self.name if self.service.mapped else self.spec.name)

    def digest(self, key: str) -> str:
        """A digest of the daemon's options, files, key and certificate. It is restarted when that changes."""
        content = self.options, self.service.parts(self), key + self.certificate
        return hashlib.sha256(repr(content).encode()).hexdigest()

    @property
    def terms(self) -> str:
        """A digest of what its spec asks of it. An adopted daemon stands in for as long as that is unchanged."""
        content = self.service.options(self.spec), sorted((it.name, revealed(it.text)) for it in self.spec.options)
        return hashlib.sha256(repr((content, bool(self.spec.subnets))).encode()).hexdigest()

    def mark(self, key: str) -> dict[str, Any]:
        """What its host is to remember of it."""
        mark = {
            "service": self.spec.name,
            "entity": self.entity,
            "unit": self.service.unit(self),
            "keyring": self.service.keyring(self),
            "port": self.port,
            "options": list(self.options),
            "digest": self.digest(key),
        }
        optional = {"slot": self.slot, "address": self.address, "adopted": self.adopted_name and self.terms}
        return mark | {name: value for name, value in optional.items() if value}


def slots_of(spec: Spec, hosts: Sequence[str], *, colocates: bool) -> Iterator[tuple[str, int]]:
    """The host and the slot of each daemon. A `count` above the number of hosts goes round them again."""
    count = len(hosts) * (spec.per_host or 1)
    asked = spec.placement.count if spec.placement else spec.needed
    if colocates and asked and not spec.per_host and not spec.unmanaged:
        count = min(asked, len(hosts) * MOST_PER_HOST)
    for index in range(count):
        slot, turn = divmod(index, len(hosts))
        yield hosts[turn], slot


def port_of(spec: Spec) -> int:
    """The port of the service's first daemon on each host."""
    return int(spec.settings.get("port", 0))


def unit_file(daemon: Daemon, kind: str, lines: list[str]) -> dict[str, str]:
    """By its path, the unit of a service that is not `mapped`. `kind` is its Type, and `lines` go under [Service]."""
    head = [f"Description=Ceph {daemon.spec.name}", "Wants=network-online.target", "After=network-online.target"]
    service = [f"Type={kind}", *lines, "Restart=on-failure", "RestartSec=10", "LimitNOFILE=1048576"]
    text = "\n".join(["[Unit]", *head, "", "[Service]", *service, "", "[Install]", "WantedBy=ceph.target", ""])
    return {f"/etc/systemd/system/{daemon.service.unit(daemon)}": text}
