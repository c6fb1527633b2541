"""A rolling upgrade, one daemon at a time. Its progress is read from the hosts, so a crash loses nothing."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from moorage.base.errors import listing
from moorage.ceph.model import MDS, MON, OSD
from moorage.ceph.orders import Stop, Upgrade
from moorage.ceph.planning.control import objection
from moorage.ceph.planning.steps import PREPARING, cluster_step, commands_call, control_call, step
from moorage.ceph.scene import Scene, host_call
from moorage.ceph.state import ClusterState
from moorage.ceph.versions import upstream
from moorage.engine.protocol import Step

_RISKS = ("PG_AVAILABILITY", "PG_DEGRADED", "PG_DAMAGED", "OSD_FULL", "MON_DOWN", "FS_DEGRADED")


class Stage(NamedTuple):
    """The next step, or what holds it up. With neither, the upgrade is over."""

    step: Step | None = None
    waits: str = ""


def stage(scene: Scene, order: Upgrade) -> Stage:
    if not (cluster := scene.cluster):
        return Stage(waits="the monitors to answer")
    if not order.cancelled and (rolling := _rolling(scene, cluster, order)) != Stage():
        return rolling
    if order.noout and "noout" in cluster.flags:
        return Stage(_told(scene, "unset", "noout", {"prefix": "osd unset", "key": "noout"}))
    return Stage()


def _rolling(scene: Scene, cluster: ClusterState, order: Upgrade) -> Stage:
    if cause := unsteadiness(scene, cluster):
        return Stage(waits=cause)
    if young := [name for host, it in scene.fit.items() for name, unit in it.units(host).items() if unit.young]:
        return Stage(waits=f"{listing(young)} to settle")
    if old := scene.outdated(order.version):
        if "noout" not in cluster.flags and order.noout:
            return Stage(_told(scene, "set", "noout", {"prefix": "osd set", "key": "noout"}))
        return _renew(scene, cluster, order, *old[0])
    if behind := [name for name, host in scene.fit.items() if host.version not in ("", order.version)]:
        return Stage(_install(scene, behind[0], order))
    target = upstream(order.version)
    if others := sorted(kind for kind, each in cluster.versions.items() if {it.split()[0] for it in each} != {target}):
        return Stage(waits=f"every {listing(others)} to run {target} (upgrade by hand those that Moorage does not run)")
    release = cluster.versions[MON][0].split()[1]
    if cluster.osd_release != release and cluster.versions.get(OSD):
        command = {"prefix": "osd require-osd-release", "release": release}
        return Stage(_told(scene, "require", f"{release} of every OSD", command))
    return Stage()


def unsteadiness(scene: Scene, cluster: ClusterState) -> str:
    """What must be right before anything more is touched."""
    if unseen := [name for name in scene.record.hosts if name not in scene.fit]:
        return f"{listing(unseen)} to answer"
    if down := [name for host in scene.fit for name in scene.lagging(host) if name not in scene.orders[Stop]]:
        return f"{listing(down)} to come up"
    risks = [code for code in cluster.checks if code in _RISKS or cluster.health == "HEALTH_ERR"]
    return f"{listing(risks)} to clear" if risks else ""


def _renew(scene: Scene, cluster: ClusterState, order: Upgrade, host: str, daemon: str) -> Stage:
    # A host gets its packages only in its turn, so that a reboot cannot start a daemon too early.
    if scene.hosts[host].version != order.version or scene.hosts[host].half_installed:
        return Stage(_install(scene, host, order))
    if daemon.startswith(f"{MDS}.") and cluster.ranked:
        return Stage(waits=f"{listing(cluster.ranked)} to have max_mds 1 and no standby-replay")
    if cause := objection(scene, [daemon], briefly=True):
        return Stage(waits=f"a safe moment to restart {daemon} ({cause})")
    return Stage(step(host, daemon, "restart", f"to run {order.version}", control_call(scene, "restart", daemon)))


def _install(scene: Scene, host: str, order: Upgrade) -> Step:
    install = host_call("versions:upgrade", 3600, fsid=scene.fsid, version=order.version)
    return step(host, "upgrade", "install", f"Ceph {order.version}", install, lane=PREPARING)


def _told(scene: Scene, action: str, summary: str, command: dict[str, str]) -> Step:
    return cluster_step(scene, "upgrade", action, summary, commands_call(scene, [command]))


def plan(scene: Scene) -> Iterator[Step]:
    if (order := scene.orders.upgrade) and not order.paused and (next_step := stage(scene, order).step):
        yield next_step


def awaited(scene: Scene) -> Iterator[str]:
    if (order := scene.orders.upgrade) and not order.paused and (cause := stage(scene, order).waits):
        yield f"{cause}, to go on with the upgrade"


def advanced(scene: Scene, order: Upgrade) -> Upgrade | None:
    """The order as it should now stand, or nothing once it is over. One that is held up for too long pauses."""
    if order.paused or not scene.cluster:
        return order
    now, found = scene.cluster.time, stage(scene, order)
    if not found.waits:
        return replace(order, held_since=0.0) if found.step else None
    if order.held_since and now - order.held_since > order.patience and not order.cancelled:
        return replace(order, paused=f"it waited {order.patience:g} s for {found.waits}", held_since=0.0)
    return replace(order, held_since=order.held_since or now)


def warnings(scene: Scene) -> Iterator[str]:
    if (order := scene.orders.upgrade) and order.paused:
        yield f"the upgrade to {order.version} is paused, as {order.paused}; `moorage orch upgrade resume` goes on"
