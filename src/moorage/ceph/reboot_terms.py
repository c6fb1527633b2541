"""What the cluster can spare in a rolling reboot, and which of its hosts would not come back as they are."""

from collections.abc import Collection, Iterator

from moorage.base.errors import listing
from moorage.ceph.model import COMPONENT, MGR, MON
from moorage.ceph.orders import Pause
from moorage.ceph.planning.reboots import is_expected
from moorage.ceph.remote.package_names import SOURCE
from moorage.ceph.restarts import failure_domains
from moorage.ceph.services import AGENTS, components_of, filesystem_of
from moorage.ceph.snapshot import CephSnapshot, type_of
from moorage.ceph.state import ClusterState, HostState
from moorage.ceph.versions import major
from moorage.engine.reboot_terms import Budget, KeptPackages, RebootTerms, each_alone

_GATEWAYS = ("mds", "rgw", "nfs", "iscsi", "ingress")
"""The types of service through which clients reach their data."""
_EXPORTERS = ("node-exporter",)


def terms(snapshot: CephSnapshot) -> RebootTerms:
    hosts = snapshot.record.hosts
    kept = dict.fromkeys(hosts, KeptPackages(sources=[SOURCE]))
    obstacles = {host: cause for host in hosts if (cause := _obstacle(snapshot, host))}
    if not (cluster := snapshot.cluster):
        unknown = Budget(component=COMPONENT, groups=each_alone(hosts), most=0, limit="its monitors do not answer")
        return RebootTerms([unknown], obstacles, {}, kept)
    budgets = [_monitors(snapshot, cluster), _osds(snapshot, cluster)]
    warnings: dict[str, list[str]] = {}
    for service, daemons in _services(snapshot).items():
        budgets.append(budget := _service(snapshot, cluster, service, daemons))
        if len(budget.groups) == 1 and budget.most:
            (host,) = budget.groups
            warnings.setdefault(host, []).append(f"Ceph's {service} runs only on {host}, and is down meanwhile")
    return RebootTerms(
        budgets, obstacles, warnings, kept, _implied(snapshot, _EXPORTERS), _implied(snapshot, _GATEWAYS)
    )


def _implied(snapshot: CephSnapshot, types: Collection[str]) -> list[str]:
    """The components that carry out the services of these types."""
    return [name for it in snapshot.wanted.library_services if type_of(it) in types for name in components_of(it)]


def _is_up(snapshot: CephSnapshot, cluster: ClusterState, host: str, daemon: str) -> bool:
    """For a host that cannot be seen, the cluster's word counts, unless the host is known to be out of service."""
    if host in snapshot.eligible:
        return snapshot.is_up(host, daemon)
    return daemon in cluster.up and host not in snapshot.orders.away


def _monitors(snapshot: CephSnapshot, cluster: ClusterState) -> Budget:
    count = len(cluster.mons)
    needed = count // 2 + 1
    return Budget(
        component=COMPONENT,
        groups=each_alone(cluster.mons),
        most=count - needed,
        down=frozenset(host for host in cluster.mons if not _is_up(snapshot, cluster, host, f"{MON}.{host}")),
        limit=f"a quorum needs {needed} of its {count} monitors" if count > 1 else "it has only one monitor",
    )


def _osds(snapshot: CephSnapshot, cluster: ClusterState) -> Budget:
    osds = [osd for osd in cluster.osds.values() if osd.host]
    holding = (osd for osd in osds if osd.taken_in and osd.weight)
    return Budget(
        component=COMPONENT,
        groups={host: next(iter(failure_domains(cluster, host)), host) for host in {osd.host for osd in osds}},
        most=1,
        down=frozenset(osd.host for osd in holding if not _is_up(snapshot, cluster, osd.host, f"osd.{osd.id}")),
        limit="its OSDs may be down in only one failure domain",
    )


def _services(snapshot: CephSnapshot) -> dict[str, dict[str, str]]:
    """By service, the host of each daemon. Those of hosts that cannot be seen are taken to be as declared."""
    found: dict[str, dict[str, str]] = {}
    unseen = set(snapshot.record.hosts) - snapshot.eligible.keys()
    managers = [name for name, host in snapshot.eligible.items() if MGR in host.daemons]
    for name in (*managers, *unseen.intersection(snapshot.wanted.mgrs)):
        found.setdefault(MGR, {})[f"{MGR}.{name}"] = name
    for name, host in snapshot.eligible.items():
        for daemon, deployed in host.services.items():
            found.setdefault(deployed.service, {})[daemon] = name
    for placed in (it for it in snapshot.wanted.daemons if it.host in unseen):
        found.setdefault(placed.spec.name, {})[placed.name] = placed.host
    return {service: daemons for service, daemons in sorted(found.items()) if type_of(service) not in AGENTS}


def _service(snapshot: CephSnapshot, cluster: ClusterState, service: str, daemons: dict[str, str]) -> Budget:
    """At most half of a service's hosts go at a time. A gateway must also keep enough to serve its clients."""
    hosts = set(daemons.values())
    down = frozenset(host for daemon, host in daemons.items() if not _is_up(snapshot, cluster, host, daemon))
    most = max(len(hosts) // 2, 1)
    limit = f"{service} may be down on {most} of its {len(hosts)} hosts"
    if type_of(service) in _GATEWAYS:
        ranks = cluster.ranks.get(filesystem_of(service))
        most = min(most, _spare_hosts(list(daemons.values()), ranks.max_mds if ranks else 1))
    if not most:
        limit = f"{service} has no daemon on another host to take over"
    return Budget(component=COMPONENT, groups=each_alone(hosts), most=most, down=down, limit=limit)


def _spare_hosts(homes: list[str], needed: int) -> int:
    """How many hosts can go, whichever they are, with `needed` daemons left. `homes` has each daemon's host."""
    counts = sorted(map(homes.count, set(homes)), reverse=True)
    return sum(sum(counts[gone:]) >= needed for gone in range(1, len(counts)))


def _obstacle(snapshot: CephSnapshot, name: str) -> str:
    if snapshot.orders[Pause]:
        return "Ceph's orchestration is paused; run `moorage orch resume` first"
    if snapshot.orders.upgrade:
        return "Ceph is being upgraded; let that end first"
    if name not in snapshot.hosts:
        return "its Ceph daemons cannot be seen; run `moorage status` for the cause"
    host = snapshot.hosts[name]
    if host.obstacle:
        return host.obstacle
    if host.half_installed:
        return "an installation of Ceph's packages was interrupted there; run `moorage apply` first"
    if ahead := list(_of_another_release(snapshot, name, host)):
        cure = "upgrade the cluster with `moorage orch upgrade start` first"
        return f"{listing(ahead)} would start as Ceph {major(host.version)}, which the cluster does not run; {cure}"
    units = host.units(name).items()
    if idle := [daemon for daemon, unit in units if not unit.enabled and is_expected(snapshot, daemon)]:
        return f"{listing(idle)} would not start at boot; run `moorage apply` first"
    return ""


def _of_another_release(snapshot: CephSnapshot, name: str, host: HostState) -> Iterator[str]:
    """The daemons whose packages are of a release that no daemon of their type runs."""
    versions = snapshot.cluster.versions if snapshot.cluster and host.version else {}
    for daemon in host.units(name):
        running = {major(version) for version in versions.get(type_of(daemon), ())}
        if running and major(host.version) not in running:
            yield daemon
