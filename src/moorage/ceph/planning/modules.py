"""The manager's modules that the site asks for."""

from collections.abc import Iterator

from moorage.base.errors import listing, suggest
from moorage.ceph.model import MODULE_PACKAGES
from moorage.ceph.planning import workarounds
from moorage.ceph.planning.steps import cluster_step
from moorage.ceph.planning.subjects import OfModules
from moorage.ceph.remote import modules as remote_modules
from moorage.ceph.snapshot import CephSnapshot
from moorage.ceph.state import ModulesState
from moorage.engine.protocol import Step, Target

_RESTARTING = "the managers restart"


def _found(snapshot: CephSnapshot) -> ModulesState:
    return snapshot.cluster.modules if snapshot.cluster else ModulesState()


def owned(snapshot: CephSnapshot) -> list[str]:
    """The modules that we turn on for the `ceph` key. Those that were on before, or that a spec needs, stay on."""
    if not snapshot.cluster:
        return snapshot.record.modules
    enabled = set(snapshot.cluster.modules.enabled)
    return sorted(enabled.intersection(snapshot.record.modules) | (snapshot.wanted.cluster.modules.keys() - enabled))


def plan(snapshot: CephSnapshot) -> Iterator[Step]:
    found = _found(snapshot)
    for name in snapshot.wanted.modules:
        if cause := _obstacle(snapshot, name):
            yield cluster_step(snapshot, f"module {name}", "enable", "", blocked=cause)
    if due := _due(snapshot):
        enable = snapshot.cluster_call(remote_modules.switch, 400)(verb="enable", names=due)
        summary = f"{listing(due)}; {_RESTARTING}"
        yield cluster_step(snapshot, OfModules(), "enable", summary, enable, waits=_waits(snapshot, due))
    for name in snapshot.record.modules:
        if name in found.enabled and name not in snapshot.wanted.modules:
            disable = snapshot.cluster_call(remote_modules.switch, 400)(verb="disable", names=[name])
            target = Target(f"module/{name}", f"ceph {snapshot.fsid} module {name}")
            waits = _waits(snapshot, [])
            yield cluster_step(
                snapshot, f"module {name}", "disable", _RESTARTING, disable, waits=waits, destroys=target
            )


def _due(snapshot: CephSnapshot) -> list[str]:
    enabled = _found(snapshot).enabled
    return [name for name in snapshot.wanted.modules if name not in enabled and not _obstacle(snapshot, name)]


def _obstacle(snapshot: CephSnapshot, name: str) -> str:
    found = _found(snapshot)
    at = snapshot.wanted.modules[name]
    if name == "restful" and (hosts := workarounds.without_restful(snapshot)):
        return f"{at}: the manager's packages on {listing(hosts)} cannot load restful; take it out"
    if not snapshot.cluster or not snapshot.cluster.active_mgr or name in found.enabled:
        return ""
    if name in found.broken:
        return f"{at}: a manager cannot run {name}: {found.broken[name]}; install what it lacks, and restart it"
    if name not in found.offered and name not in MODULE_PACKAGES:
        return f"{at}: not every manager has a module '{name}'; {suggest(name, [*found.offered, *MODULE_PACKAGES])}"
    return ""


def _waits(snapshot: CephSnapshot, enabling: list[str]) -> str:
    if snapshot.orders.upgrade:
        return "the upgrade to end"
    if not snapshot.cluster or not snapshot.cluster.active_mgr:
        return "a manager"
    unfound = set(enabling).difference(_found(snapshot).offered)
    for name in snapshot.wanted.mgrs if unfound else ():
        if name not in snapshot.eligible or snapshot.eligible[name].missing:
            return f"the packages of {name}"
    return ""


def before_osds(snapshot: CephSnapshot) -> str:
    """What the first OSDs wait for. A manager that restarts just as they come up does not create its pool."""
    if not snapshot.cluster or snapshot.cluster.osds or not _due(snapshot):
        return ""
    return "the manager's modules" if snapshot.eligible.keys() >= set(snapshot.wanted.mgrs) else ""


def awaited_by_option(snapshot: CephSnapshot, option: str) -> str:
    """What an option such as mgr/dashboard/ssl waits for, since Ceph knows it only from the module."""
    section, _, rest = option.partition("/")
    name = rest.partition("/")[0]
    unknown = section == "mgr" and name in snapshot.wanted.modules and name not in _found(snapshot).offered
    return f"the module {name}" if unknown else ""
