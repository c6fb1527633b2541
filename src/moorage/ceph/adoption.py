"""The site documents that describe a cluster as it runs."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from msgspec import Struct

from moorage.base.errors import Fault, listing
from moorage.ceph.conf import parsed
from moorage.ceph.model import FOUNDING_OPTIONS, MGR, MON, OSD
from moorage.ceph.reading.options import DERIVED_OPTIONS
from moorage.ceph.state import ClientState, ClusterState, PoolState
from moorage.ceph.wanted import RECLAIM

Json = dict[str, Any]

NETWORKS = ("public_network", "cluster_network")
ASKED_OPTIONS = [f"{section} {name}" for section in ("global", MON) for name in (*NETWORKS, RECLAIM)]
_SECTIONS = ("global", MON, MGR, OSD)
# Secrets, what says how to reach one daemon, and what a link would misread.
_UNCOPIED = re.compile(r"key|secret|passw|token|addr|^host$|^auth_|[{}]")
_CEPHS_OWN = re.compile(r"\..*|device_health_metrics|.*\.rgw\..*")


class Found(Struct, frozen=True):
    """What a host has of Ceph."""

    conf: str
    key: str
    member_of: str
    in_containers: bool
    daemons: dict[str, list[str]]
    osds: list[Json]
    running: list[str] = []
    """Its metadata servers and gateways that run and are not ours yet, by their names in Ceph's maps."""

    def __repr__(self) -> str:
        return f"Found({self.daemons})"

    def setting(self, name: str) -> str:
        return parsed(self.conf)["global"].get(name, "")

    def is_in(self, fsid: str) -> bool:
        return self.setting("fsid") == fsid and self.member_of in ("", fsid)

    @property
    def takes_part(self) -> bool:
        return bool(self.daemons[MON] or self.daemons[MGR] or self.osds)


def adoption_faults(hosts: Mapping[str, Found], cluster: ClusterState, fsid: str) -> Iterator[Fault]:
    """Why the cluster cannot be adopted. Hosts must have the names that Ceph knows, and every daemon must be seen."""
    for name, host in hosts.items():
        if {host.setting("fsid"), host.member_of} - {"", fsid}:
            yield Fault(None, f"{name} is in another cluster than {fsid}", "adopt each in a site of its own")
        mapped = [cluster.osds[osd["uuid"]].host for osd in host.osds if osd["uuid"] in cluster.osds]
        if other := next((it for it in (*host.daemons[MON], *host.daemons[MGR], *mapped) if it != name), None):
            yield Fault(None, f"the site calls a host '{name}', and Ceph calls it '{other}'", "give it Ceph's name")
    seen = {f"{kind}.{it}" for host in hosts.values() for kind in (MON, MGR) for it in host.daemons[kind]}
    seen |= {f"osd.{osd['id']}" for host in hosts.values() for osd in host.osds}
    named = [*(f"mon.{name}" for name in cluster.mons), *(f"osd.{osd.id}" for osd in cluster.osds.values())]
    if lost := sorted({*named, *(name for name in cluster.up if name.startswith("mgr."))} - seen):
        yield Fault(None, f"{listing(lost)} is on none of the hosts", "add its host, or remove it from the cluster")


def shared_options(hosts: Mapping[str, Found]) -> dict[tuple[str, str], str]:
    """The options that every host's ceph.conf has alike, by section and name. New hosts need them too."""
    each = [
        {(section, name): value for section in _SECTIONS for name, value in parsed(host.conf).get(section, {}).items()}
        for host in hosts.values()
    ]
    return {
        key: value
        for key, value in each[0].items()
        if all(other.get(key) == value for other in each) and is_copied(key[1], value)
    }


def is_copied(option: str, value: str) -> bool:
    """Whether an option can be written into the site's file."""
    if option in (*DERIVED_OPTIONS, *FOUNDING_OPTIONS):
        return False
    return option == RECLAIM or not (_UNCOPIED.search(option) or "{" in value)


def documents(
    hosts: Mapping[str, Found],
    cluster: ClusterState,
    options: Mapping[tuple[str, str], str],
    clients: Mapping[str, ClientState],
) -> list[Json]:
    stored = {key: values[0] for key, values in cluster.options.items()}
    first = hosts[min(cluster.mons)]
    ceph: Json = {name: it for name in NETWORKS if (it := first.setting(name) or stored.get(f"global {name}"))}
    config: Json = {}
    for (section, name), value in options.items():
        config.setdefault(section, {})[name] = value
    if all(name != RECLAIM for _, name in options):
        # Moorage's own default would lock out old clients that the cluster lets in today.
        config.setdefault(MON, {})[RECLAIM] = stored.get(f"mon {RECLAIM}") or stored.get(f"global {RECLAIM}", "true")
    pools = {name: _pool(pool) for name, pool in sorted(cluster.pools.items()) if not _CEPHS_OWN.fullmatch(name)}
    ceph |= {
        "config": config,
        "pools": {name: pool for name, pool in pools.items() if pool.get("application") != "cephfs"},
    }
    if clients:
        ceph["clients"] = {name: {"caps": client.caps, "adopt": True} for name, client in clients.items()}
    mons = [f"{name}:{address}" for name, address in sorted(cluster.mons.items())]
    found: list[Json] = [
        {"ceph": ceph},
        {"service_type": MON, "placement": {"hosts": mons}},
        {"service_type": MGR, "placement": {"hosts": [name for name, host in hosts.items() if host.daemons[MGR]]}},
    ]
    if storing := [name for name, host in hosts.items() if host.osds]:
        spec = {"service_type": OSD, "service_id": "adopted", "placement": {"hosts": storing}}
        found.append(spec | {"unmanaged": True, "spec": {"data_devices": {"all": True}}})
    return found


def _pool(pool: PoolState) -> Json:
    shape: Json = {"erasure": {"k": pool.erasure.k, "m": pool.erasure.m}} if pool.erasure else {"size": pool.size}
    # Declaring the application of an erasure-coded pool would allow overwrites, which cannot be undone.
    named = pool.applications and (not pool.erasure or pool.overwrites or pool.applications[0] == "rgw")
    return ({"application": pool.applications[0]} if named else {}) | shape | {"min_size": pool.min_size}
