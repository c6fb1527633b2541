"""One look at all hosts, kept as the rows that pages are cut from."""

import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from moorage.ceph.model import COMPONENT, OSD
from moorage.ceph.observing import snapshot_of
from moorage.ceph.orders import Pause
from moorage.ceph.snapshot import CephSnapshot
from moorage.ceph.wanted import wanted_of
from moorage.engine.protocol import Item
from moorage.orchestrator import reports
from moorage.orchestrator.records import ServiceDescription
from moorage.server.console.catalog import in_natural_order
from moorage.site.changing import Changer
from moorage.site.options import RunOptions
from moorage.site.running import Run, opening_run
from moorage.site.workspace import Json, Workspace
from moorage.tasks.jobs import works_of
from moorage.views.stored import Views

CEPH, TASKS = "ceph", "tasks"
_DAEMON_STATES = {1: "running", 0: "stopped", -1: "failed"}
_SOUND = ("running", "ok")


@dataclass(frozen=True)
class Status:
    """Until a first look has ended, it is empty and has no time."""

    time: float = 0.0
    revision: int = 0
    steps: list[Json] = field(default_factory=list)
    waiting: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    unreachable: dict[str, str] = field(default_factory=dict)
    units: list[Json] = field(default_factory=list)
    """Ceph's daemons, and each task on each host."""
    services: list[Json] = field(default_factory=list)
    snapshot: CephSnapshot | None = None
    cluster: Json | None = None
    removals: list[Json] = field(default_factory=list)


def look(workspace: Workspace, options: RunOptions) -> Status:
    """As for `status`, nothing is written."""
    head, began = workspace.store.revision(), time.time()
    if not head.number:
        return Status(began)
    with opening_run(Changer(workspace), head, options) as run:
        survey, snapshot, views = run.survey, _snapshot(run), Views.of(run.surveyor.revision)
    items = [
        item
        for component_plan in survey.component_plans
        if component_plan.component != COMPONENT
        for item in component_plan.items
    ]
    daemons = reports.daemons(snapshot) if snapshot else []
    units = [*map(_daemon, daemons), *(_task(item, views) for item in items)]
    order = {name: index for index, name in enumerate(in_natural_order({unit["host"] for unit in units}))}
    return Status(
        time=began,
        revision=head.number,
        steps=[entry.as_json() for entry in (*survey.unseen, *survey.plan.shown)],
        waiting=survey.waiting,
        warnings=survey.warnings,
        unreachable={entry.step.place: entry.reason for entry in survey.unseen},
        units=sorted(units, key=lambda unit: order[unit["host"]]),
        services=[*(_ceph_services(snapshot, daemons) if snapshot else ()), *_components(views, items)],
        snapshot=snapshot,
        cluster=_cluster(snapshot) if snapshot else None,
        removals=list(reports.removals(snapshot)) if snapshot else [],
    )


def _snapshot(run: Run) -> CephSnapshot | None:
    if COMPONENT not in run.surveyor.seen:
        return None
    context, observation = run.surveyor.seen[COMPONENT]
    wanted = wanted_of(context.views)
    return snapshot_of(wanted, context, observation) if wanted else None


def is_sound(unit: Json) -> bool:
    return unit["state"] in _SOUND


def _daemon(daemon: ServiceDescription) -> Json:
    state, words = _DAEMON_STATES[daemon.status or 0], daemon.status_desc or ""
    # Such words begin with the state where it is neither of the three.
    state = "unknown" if words.startswith("unknown") else "absent" if words == "not made yet" else state
    return {
        "kind": CEPH,
        "service": daemon.service_name,
        "host": daemon.nodename,
        "name": f"{daemon.service_type}.{daemon.service_instance}",
        "state": state,
        "detail": "" if words == state else words,
        "version": daemon.version,
    }


def _task(item: Item, views: Views) -> Json:
    template = views.templates.get(item.component)
    where = {"kind": TASKS, "service": item.component, "host": item.host, "name": item.name}
    return where | {"state": item.state, "detail": item.detail, "version": template and template.version}


def _ceph_services(snapshot: CephSnapshot, daemons: list[ServiceDescription]) -> Iterator[Json]:
    own: dict[str, list[ServiceDescription]] = {name: [] for name in snapshot.wanted.declared}
    for daemon in daemons:
        own.setdefault(daemon.service_name or "", []).append(daemon)
    for name, its in sorted(own.items()):
        spec = snapshot.wanted.declared.get(name)
        yield {
            "kind": CEPH,
            "name": name,
            "wanted": len(its),
            "running": sum(daemon.status == 1 for daemon in its),
            "hosts": len({daemon.nodename for daemon in its}),
            "versions": Counter(daemon.version for daemon in its if daemon.version),
            "unmanaged": bool(spec and spec.unmanaged),
            "drive_group": bool(spec and spec.type == OSD),
        }


def _components(views: Views, items: list[Item]) -> Iterator[Json]:
    """A component runs on a host once all its tasks there are as declared."""
    seen, behind = dict[str, set[str]](), dict[str, set[str]]()
    for item in items:
        seen.setdefault(item.component, set()).add(item.host)
        behind.setdefault(item.component, set()).update([item.host] * (item.state not in _SOUND))
    for name in sorted({name for name, work in works_of(views).items() if work.tasks} | seen.keys()):
        members, found = set(views.members(name)), seen.get(name, set())
        yield {
            "kind": TASKS,
            "name": name,
            "wanted": len(members),
            "running": len(members & found - behind.get(name, set())),
            "hosts": len(members | found),
            "versions": {views.templates[name].version: len(members)} if name in views.templates else {},
            "unmanaged": False,
            "drive_group": False,
        }


def _cluster(snapshot: CephSnapshot) -> Json:
    known = {"paused": bool(snapshot.orders[Pause]), "upgrade": _upgrade(snapshot)}
    if not (cluster := snapshot.cluster):
        return known | {"health": "no quorum" if snapshot.formed else "absent", "silence": snapshot.answer.silence}
    osds, disks = cluster.osds.values(), (disk for host in snapshot.eligible.values() for disk in host.disks)
    return known | {
        "health": cluster.health,
        "checks": cluster.checks,
        "monitors": {"up": len(cluster.quorum), "total": len(cluster.mons)},
        "osds": {"up": sum(osd.up for osd in osds), "in": sum(osd.taken_in for osd in osds), "total": len(osds)},
        "bytes": sum(disk.size for disk in disks if disk.osds),
        "pools": len(cluster.pools),
        "placement_groups": cluster.pgs,
    }


def _upgrade(snapshot: CephSnapshot) -> Json | None:
    if not (order := snapshot.orders.upgrade):
        return None
    running = sum(unit.running for name, host in snapshot.eligible.items() for unit in host.units(name).values())
    return reports.upgrade(snapshot).to_json() | {"done": running - len(snapshot.outdated(order)), "total": running}
