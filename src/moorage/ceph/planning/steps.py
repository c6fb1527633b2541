"""The shapes of step that the planners share."""

from typing import Any

from moorage.base.errors import Position
from moorage.ceph.model import COMPONENT, MON
from moorage.ceph.remote import changes as remote_changes
from moorage.ceph.remote import cluster as remote_cluster
from moorage.ceph.remote import host as remote_host
from moorage.ceph.scene import Scene, type_of
from moorage.ceph.state import Unit
from moorage.engine.protocol import Step, Target
from moorage.hosts.calls import Call, host_call

QUORUM = "a quorum of monitors"
PREPARING = "host"
"""The lane of a host's packages, files and monitor. Every other step has a lane of its own."""


def step(host: str, name: str, action: str, summary: str, call: Call | None = None, **more: Any) -> Step:
    more.setdefault("lane", name)
    return Step(component=COMPONENT, host=host, name=name, action=action, summary=summary, call=call, **more)


def start_step(host: str, name: str, unit: Unit, start: Call, **more: Any) -> Step:
    if unit.running:
        return step(host, name, "update", "have it start at boot", start, **more)
    return step(host, name, "start", "it has crashed" if unit.crashed else "it is not running", start, **more)


def cluster_step(scene: Scene, name: str, action: str, summary: str, call: Call | None = None, **more: Any) -> Step:
    """Before there is a cluster, such a step is only foreseen."""
    if not scene.cluster:
        more["waits"] = QUORUM
    return step(scene.via or min(scene.wanted.mons), name, action, summary, call, **more)


def commands_call(scene: Scene, commands: list[dict[str, Any]], at: Position | None = None) -> Call | None:
    return scene.cluster_call(remote_cluster.send)(commands=commands, at=str(at or ""))


def control_call(scene: Scene, verb: str, daemon: str, *, forced: bool = False) -> Call | None:
    """Stop or restart a daemon. A monitor's host has the key with which to count the quorum once more."""
    if type_of(daemon) == MON and not forced:
        return scene.cluster_call(remote_changes.control_monitor, 600)(verb=verb, daemons=[daemon])
    return host_call(remote_host.control, 600)(fsid=scene.fsid, verb=verb, daemons=[daemon])


def pool_creation(name: str) -> dict[str, Any]:
    """Since Ceph 18, a name that starts with a dot, such as .nfs, has to be insisted on."""
    return {"prefix": "osd pool create", "pool": name} | ({"yes_i_really_mean_it": True} if name[0] == "." else {})


def omission(scene: Scene, name: str) -> Target | None:
    """Without the `ceph:` key, a file may merely have been left out, so nothing that it declared goes unasked."""
    return Target(COMPONENT, f"ceph {scene.fsid} {name}") if scene.wanted.implied else None
