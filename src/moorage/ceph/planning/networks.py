"""Hosts that lack an address in the cluster's networks. A daemon finds that out only when it next starts."""

from typing import NamedTuple

from moorage.base.errors import listing
from moorage.ceph.addresses import is_ipv6, routable, within
from moorage.ceph.conf import parsed
from moorage.ceph.model import MGR, OSD
from moorage.ceph.planning.monitors import addresses, members
from moorage.ceph.services.mds import MDS
from moorage.ceph.snapshot import CephSnapshot, type_of
from moorage.ceph.state import HostState

_LISTENERS = {"public_network": (MGR, OSD, MDS), "cluster_network": (OSD,)}
"""By setting, the daemons that choose their address by it."""


class Misfit(NamedTuple):
    cause: str
    is_new: bool = False
    """Whether the networks have yet to reach the host's ceph.conf."""


def misfits(snapshot: CephSnapshot) -> dict[str, Misfit]:
    """By host, why a daemon that it has or is to get could not start."""
    monitors = list((members(snapshot) or addresses(snapshot)).values())
    declared = [setting for setting in _LISTENERS if getattr(snapshot.wanted.cluster, setting)]
    found = {}
    for name in sorted(snapshot.eligible.keys() & snapshot.wanted.hosts.keys()):
        causes = (_outside(snapshot, name, setting, monitors) for setting in declared)
        if misfit := next(filter(None, causes), None) or _cut_off(snapshot.eligible[name], monitors):
            found[name] = misfit
    return found


def _outside(snapshot: CephSnapshot, name: str, setting: str, monitors: list[str]) -> Misfit | None:
    host, cluster = snapshot.eligible[name], snapshot.wanted.cluster
    networks = getattr(cluster, setting)
    is_foreign = bool(monitors) and all(is_ipv6(it) != is_ipv6(monitors[0]) for it in networks)
    if not host.addresses or (within(host.addresses, networks) and not is_foreign):
        return None
    listeners = _listeners(snapshot, name).intersection(_LISTENERS[setting])
    if not listeners or _chooses_otherwise(snapshot, host, setting):
        return None
    is_new = parsed(host.our_conf.text)["global"].get(setting) != ",".join(networks)
    # A daemon that runs with these networks has an address that will do.
    if not is_new and any(unit.running and type_of(it) in listeners for it, unit in host.units(name).items()):
        return None
    given = f"{setting} {listing(networks)}"
    if is_foreign:
        cause = f"{given} is of another family than the monitor at {monitors[0]}, and a cluster cannot change that"
        return Misfit(f"{cluster.at}: {cause}; correct the network", is_new)
    cause = f"it has no address in {given}, only {listing(routable(host.addresses)) or 'local ones'}"
    cure = "correct the network, or give the host an address in it"
    return Misfit(f"{cluster.at}: {cause}, so no {listing(sorted(listeners))} could start; {cure}", is_new)


def _listeners(snapshot: CephSnapshot, name: str) -> set[str]:
    """The types of daemon that a host has or is to get."""
    wanted = snapshot.wanted
    placed = (kind for kind, hosts in ((MGR, wanted.mgrs), (OSD, wanted.osds)) if name in hosts)
    services = (daemon.spec.type for daemon in wanted.daemons_on(name))
    return {*placed, *services, *map(type_of, snapshot.eligible[name].units(name))}


def _chooses_otherwise(snapshot: CephSnapshot, host: HostState, setting: str) -> bool:
    """Whether the host's daemons are given their addresses, or have the ceph.conf of an adopted cluster."""
    in_conf = (name for section in parsed(host.our_conf.text).values() for name in section)
    options = (*in_conf, *(it.name for it in snapshot.wanted.cluster.options))
    return bool(host.conf) or any(name.startswith(setting.replace("_network", "_addr")) for name in options)


def _cut_off(host: HostState, monitors: list[str]) -> Misfit | None:
    """Any daemon or client has to reach the monitors."""
    own = routable(host.addresses)
    if host.member or not own or not (others := routable(monitors)):
        return None
    if any(is_ipv6(mine) == is_ipv6(theirs) for mine in own for theirs in others):
        return None
    family = "IPv6" if is_ipv6(others[0]) else "IPv4"
    return Misfit(f"the monitors are on {family}, and it has only {listing(own)}; give it an {family} address")
