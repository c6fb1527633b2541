"""The shapes of step that the planners share."""

from typing import Any, TypedDict, Unpack

from moorage.base.errors import Position
from moorage.ceph.model import COMPONENT, MON
from moorage.ceph.planning.subjects import CephSubject, OfDaemon, OfOsd
from moorage.ceph.remote import changes as remote_changes
from moorage.ceph.remote import cluster as remote_cluster
from moorage.ceph.remote import host as remote_host
from moorage.ceph.snapshot import CephSnapshot, type_of
from moorage.ceph.state import Unit
from moorage.engine.protocol import Step, Target
from moorage.engine.reasons import Settling, Wait, obstacle, wait_for
from moorage.hosts.calls import Call, host_call

QUORUM = "a quorum of monitors"
PREPARING = "host"
"""The lane of a host's packages, files and monitor. Every other step has a lane of its own."""


class Details(TypedDict, total=False):
    """A step's optional fields. An empty `waits` or `blocked` means that it is not held up."""

    waits: str | Wait
    blocked: str
    destroys: Target | None
    disrupts: bool
    lane: str
    diff: str


def step(
    host: str, subject: CephSubject | str, action: str, summary: str, call: Call | None = None, **more: Unpack[Details]
) -> Step:
    """Build one of Ceph's steps. A subject that no other code looks for, such as a pool, is given as a string."""
    return Step(
        component=COMPONENT,
        host=host,
        name=str(subject),
        subject=subject if isinstance(subject, CephSubject) else None,
        action=action,
        summary=summary,
        diff=more.get("diff", ""),
        call=call,
        waits=wait_for(more.get("waits", "")),
        blocked=obstacle(more.get("blocked", "")),
        destroys=more.get("destroys"),
        disrupts=more.get("disrupts", False),
        lane=more.get("lane", str(subject)),
    )


def start_step(host: str, daemon: OfDaemon | OfOsd, unit: Unit, start: Call, **more: Unpack[Details]) -> Step:
    if unit.running:
        return step(host, daemon, "update", "have it start at boot", start, **more)
    return step(host, daemon, "start", "it has crashed" if unit.crashed else "it is not running", start, **more)


def cluster_step(
    snapshot: CephSnapshot,
    subject: CephSubject | str,
    action: str,
    summary: str,
    call: Call | None = None,
    **more: Unpack[Details],
) -> Step:
    """A step that is taken through the monitors. Before there is a cluster, it is only foreseen."""
    if not snapshot.cluster:
        more["waits"] = QUORUM
    via = snapshot.via or min(snapshot.wanted.mons, key=lambda name: (name in snapshot.orders.away, name))
    return step(via, subject, action, summary, call, **more)


def data_wait(snapshot: CephSnapshot) -> Settling | None:
    """What a look at the cluster's objects, or a change to them, has to wait for so as not to hang."""
    if not (cluster := snapshot.cluster):
        return None
    if not cluster.active_mgr:
        return Settling("a manager to become active")
    active = all("active" in state.split("+") for state in cluster.pgs)
    return None if active and not cluster.unserved else Settling("placement groups to be active")


def commands_call(snapshot: CephSnapshot, commands: list[dict[str, Any]], at: Position | None = None) -> Call | None:
    return snapshot.cluster_call(remote_cluster.send)(commands=commands, at=str(at or ""))


def control_call(snapshot: CephSnapshot, verb: str, daemon: str, *, forced: bool = False) -> Call | None:
    """The call that stops or restarts a daemon. For a monitor it checks the quorum again on the host, unless forced."""
    if type_of(daemon) == MON and not forced:
        return snapshot.cluster_call(remote_changes.control_monitor, 600)(verb=verb, daemons=[daemon])
    return host_call(remote_host.control, 600)(fsid=snapshot.fsid, verb=verb, daemons=[daemon])


def pool_creation(name: str) -> dict[str, Any]:
    """The command that creates a pool. Since Ceph 18 a name that starts with a dot, such as .nfs, needs confirming."""
    return {"prefix": "osd pool create", "pool": name} | ({"yes_i_really_mean_it": True} if name[0] == "." else {})


def omission(snapshot: CephSnapshot, name: str) -> Target | None:
    """The grant that a removal needs if the site has no `ceph:` key, since a file may merely have been left out."""
    return Target(COMPONENT, f"ceph {snapshot.fsid} {name}") if snapshot.wanted.implied else None
