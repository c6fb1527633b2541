"""The clients, file systems and gateways of a cluster that is being adopted.

A daemon is taken over only if a spec can describe it, since a change of that spec replaces it with one of ours.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from ipaddress import ip_address, ip_network
from typing import Any, NamedTuple

from msgspec import Struct

from moorage.ceph.adoption import Found, is_copied
from moorage.ceph.conf import parsed
from moorage.ceph.model import Spec
from moorage.ceph.reading.cluster import CapsKeys
from moorage.ceph.reading.found import understood
from moorage.ceph.reading.names import is_name
from moorage.ceph.services import SERVICES
from moorage.ceph.services.base import Daemon
from moorage.ceph.services.mds import MDS
from moorage.ceph.state import ClientState

Json = dict[str, Any]

_RGW = "rgw"
_OF_DAEMONS = re.compile(rf"admin|bootstrap-.*|(osd-lockbox|ceph-exporter|{'|'.join(SERVICES)})([.-].*)?")
_GRANT = re.compile(r"(allow|profile)[ -z|~]*")
_LISTENER = re.compile(r"port=(?P<port>\d+)|endpoint=\[?(?P<address>[\d.]+|[\da-f:]+(?=\]))\]?(:(?P<at>\d+))?")
# A daemon of ours has these from its name or its spec.
_IMPLIED = ("host", "keyring", "log_file", "mds_join_fs", "rgw_frontends")


class MetadataServer(Struct, frozen=True):
    filesystem: str
    """The one that it serves or prefers. Any other standby has none."""
    ranked: bool


class Gateway(Struct, frozen=True):
    frontends: list[str]
    zonegroup: str
    zone: str


class Contents(Struct, frozen=True):
    """What the monitors know beyond the cluster's core. Daemons are by their names in Ceph's maps."""

    entities: dict[str, ClientState]
    filesystems: list[str]
    mds: dict[str, MetadataServer]
    gateways: dict[str, Gateway]
    options: dict[str, dict[str, str]]
    """By section, what their database has for single daemons."""


class Running(NamedTuple):
    name: str
    host: str
    options: dict[str, str]
    """Those that are set for it alone."""
    address: str = ""


class Takeover(NamedTuple):
    documents: list[Json]
    marks: dict[str, dict[str, Json]]
    """By host and name, the marks of the daemons that become the site's."""


def clients(hosts: Mapping[str, Found], contents: Contents) -> dict[str, ClientState]:
    """The clients that a site can declare, by name. The keys of Ceph's daemons are not among them."""
    gateways = {name for host in hosts.values() for name in host.daemons["radosgw"]}
    found = {}
    for entity, client in sorted(contents.entities.items()):
        kind, _, name = entity.partition(".")
        plain = all(
            to in CapsKeys.declared and _GRANT.fullmatch(it) and it == it.strip() for to, it in client.caps.items()
        )
        named = is_name(name) and not (name.startswith("client.") or name in gateways or _OF_DAEMONS.fullmatch(name))
        if kind == "client" and named and client.caps and plain:
            found[name] = client
    return found


def running(hosts: Mapping[str, Found], contents: Contents) -> list[Running]:
    """The daemons that run under Ceph's own units, are in its maps, and have a key to themselves."""
    hosts_of = Counter(name for host in hosts.values() for name in host.running)
    found = []
    for host, state in sorted(hosts.items()):
        for name in (name for name in state.running if name in contents.mds or name in contents.gateways):
            entity = SERVICES[name.partition(".")[0]].entity(name)
            options = contents.options.get(entity, {}) | parsed(state.conf).get(entity, {})
            if hosts_of[name] == 1 and entity in contents.entities:
                found.append(Running(name, host, {key: it for key, it in options.items() if key not in _IMPLIED}))
    return found


def takeover(daemons: list[Running], contents: Contents, storable: Collection[str]) -> Takeover:
    def is_described(daemon: Running) -> bool:
        return all(name in storable and is_copied(name, value) for name, value in daemon.options.items())

    described = list(filter(is_described, daemons))
    taken = Takeover([], {})
    for document, own in (*_filesystems(described, contents), *_gateways(described, contents)):
        if isinstance(spec := understood(document), Spec):
            taken.documents.append(document)
            for found in own:
                on_host = taken.marks.setdefault(found.host, {})
                slot = sum(mark["service"] == spec.name for mark in on_host.values())
                daemon = Daemon(SERVICES[spec.type], spec, found.host, slot=slot, address=found.address)
                daemon = daemon._replace(adopted_name=found.name)
                on_host[found.name] = daemon.mark(contents.entities[daemon.entity].key)
    return taken


def _document(kind: str, identifier: str, daemons: list[Running]) -> Json:
    hosts = sorted({it.host for it in daemons})
    placement = {"hosts": hosts} | ({"count_per_host": len(daemons) // len(hosts)} if len(daemons) > len(hosts) else {})
    first, *others = (it.options for it in daemons)
    config = {name: value for name, value in sorted(first.items()) if all(it.get(name) == value for it in others)}
    return {"service_type": kind, "service_id": identifier, "placement": placement} | (
        {"config": config} if config else {}
    )


def _filesystems(daemons: list[Running], contents: Contents) -> Iterator[tuple[Json, list[Running]]]:
    """A standby that prefers no file system goes to the one with the fewest daemons."""
    roles = contents.mds
    servers = sorted((it for it in daemons if it.name in roles), key=lambda it: not roles[it.name].ranked)
    own = {name: [it for it in servers if roles[it.name].filesystem == name] for name in sorted(contents.filesystems)}
    for standby in (it for it in servers if own and not roles[it.name].filesystem):
        min(own.values(), key=len).append(standby)
    for name, serving in own.items():
        by_host = {host: [it for it in serving if it.host == host] for host in sorted({it.host for it in serving})}
        # A placement gives each of its hosts the same number.
        each = min(map(len, by_host.values()), default=0)
        if kept := [it for there in by_host.values() for it in there[:each]]:
            yield _document(MDS, name, kept), kept


def _gateways(daemons: list[Running], contents: Contents) -> Iterator[tuple[Json, list[Running]]]:
    """One service for each set of gateways that differ only in their hosts."""
    groups: list[tuple[Json, list[Running]]] = []
    ports: set[tuple[str, int]] = set()
    for found in (it for it in daemons if it.name in contents.gateways):
        if not (described := _described(found, contents.gateways[found.name])):
            continue
        keys, daemon = described
        if (listener := (daemon.host, keys["rgw_frontend_port"])) in ports:
            continue
        ports.add(listener)
        alike = (own for its, own in groups if its == keys and _are_alike(own[0], daemon))
        if (group := next(alike, None)) is None:
            groups.append((keys, group := []))
        group.append(daemon)
    for number, (keys, own) in enumerate(groups, 1):
        networks = [str(ip_network(it.address)) for it in own if it.address]
        document = _document(_RGW, f"adopted{number}" if number > 1 else "adopted", own)
        yield document | ({"networks": networks} if networks else {}) | {"spec": keys}, own


def _are_alike(one: Running, other: Running) -> bool:
    return one.options == other.options and bool(one.address) == bool(other.address)


def _described(daemon: Running, gateway: Gateway) -> tuple[Json, Running] | None:
    """The keys of a gateway's spec, and the daemon with what is left. There are none unless it has one plain port."""
    server, *words = " ".join(gateway.frontends).split() or [""]
    listeners = [match for word in words if (match := _LISTENER.fullmatch(word))]
    others = [word for word in words if not _LISTENER.fullmatch(word)]
    if server != "beast" or len(gateway.frontends) != 1 or len(listeners) != 1 or any("ssl" in it for it in others):
        return None
    (listener,) = listeners
    keys: Json = {"rgw_frontend_port": int(listener["port"] or listener["at"] or 80)}
    keys |= {"rgw_frontend_extra_args": others} if others else {}
    if realm := daemon.options.get("rgw_realm"):
        keys |= {"rgw_realm": realm, "rgw_zonegroup": gateway.zonegroup, "rgw_zone": gateway.zone}
    address = ip_address(listener["address"] or "::")
    if address.is_loopback:
        return None
    options = {name: value for name, value in daemon.options.items() if name not in keys}
    return keys, daemon._replace(options=options, address="" if address.is_unspecified else str(address))


def left_alone(hosts: Mapping[str, Found], marks: Mapping[str, Collection[str]]) -> Iterator[str]:
    for name, host in hosts.items():
        for kind, prefix in ((MDS, f"{MDS}."), ("radosgw", "")):
            yield from (f"{kind} {it} on {name}" for it in host.daemons[kind] if prefix + it not in marks.get(name, ()))
