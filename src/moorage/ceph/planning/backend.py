"""Moorage's manager module: its files, the restarts that load them, and its choice as the backend of `ceph orch`."""

from collections.abc import Collection, Iterator
from functools import cache

from moorage.base.bundle import bundled
from moorage.base.errors import listing
from moorage.ceph.model import MGR, Backend
from moorage.ceph.orders import Restart
from moorage.ceph.planning.steps import cluster_step, control_call, omission, step
from moorage.ceph.planning.subjects import OfDaemon, OfNewOsd
from moorage.ceph.remote import backend as remote_backend
from moorage.ceph.remote.backend import NAME, digest
from moorage.ceph.remote.layout import MODULE
from moorage.ceph.snapshot import CephSnapshot
from moorage.ceph.state import BackendState, HostState
from moorage.ceph.templates import MANAGER_TOKEN
from moorage.engine.protocol import Step
from moorage.engine.reasons import Settling
from moorage.store.tokens import of_managers

_STEP = "ceph orch"
_RESTARTING = "; the managers restart"
_LOADING = "the managers to load Moorage's module"


@cache
def module_files() -> dict[str, tuple[str, int]]:
    """The content and mode of each of the module's files, by its path on a host."""
    folder = bundled("integrations") / "ceph-mgr/moorage"
    files = sorted(file for file in folder.iterdir() if file.suffix == ".py")
    return {f"{MODULE}/{file.name}": (file.read_text(encoding="utf-8"), 0o644) for file in files}


def files(snapshot: CephSnapshot, name: str, host: HostState) -> dict[str, tuple[str, int]]:
    """The module's files that a host should have. They stay until the module is disabled, or Ceph would miss it."""
    if name not in snapshot.wanted.mgrs and MGR not in host.daemons:
        return {}
    in_use = (
        snapshot.cluster.backend.enabled if snapshot.cluster else not module_files().keys().isdisjoint(host.written)
    )
    return module_files() if snapshot.wanted.cluster.backend or in_use else {}


def before_osds(snapshot: CephSnapshot) -> str:
    """What the first OSDs wait for, if anything.

    Enabling a module restarts the managers, and a manager that misses the first OSDs coming up does not create its
    pool.
    """
    if not snapshot.wanted.cluster.backend or not snapshot.cluster or snapshot.cluster.osds:
        return ""
    found = snapshot.cluster.backend
    hopeless = _obstacle(found) or found.broken or any(name not in snapshot.eligible for name in found.lacking)
    return "" if found.serving or hopeless else _LOADING


def plan(snapshot: CephSnapshot, unprepared: Collection[str]) -> Iterator[Step]:
    """The steps that make Moorage the backend, or undo that. `unprepared` are the hosts whose files are out of date."""
    found = snapshot.cluster.backend if snapshot.cluster else BackendState()
    if wanted := snapshot.wanted.cluster.backend:
        if found.selected in ("", NAME):
            yield from _restart(snapshot, unprepared)
        yield from _select(snapshot, wanted, found, unprepared)
    elif found.digest or found.enabled:
        withdraw = snapshot.cluster_call(remote_backend.withdraw)(selected=found.selected == NAME)
        yield cluster_step(
            snapshot,
            _STEP,
            "remove",
            "Moorage as its backend" + _RESTARTING,
            withdraw,
            destroys=omission(snapshot, _STEP),
        )


def _behind(snapshot: CephSnapshot) -> list[str]:
    """The hosts of managers that started before the module's files were written; that of the active one last."""
    active = snapshot.cluster.active_mgr if snapshot.cluster else ""
    names = (
        name for name in snapshot.wanted.mgrs if name in snapshot.eligible and snapshot.eligible[name].module_unread
    )
    return sorted(names, key=lambda name: (name == active, name))


def _restart(snapshot: CephSnapshot, unprepared: Collection[str]) -> Iterator[Step]:
    """Restart the next manager that has not loaded the module, unless an upgrade or a requested restart is
    under way.
    """
    behind = [name for name in _behind(snapshot) if name not in unprepared]
    if not behind or not snapshot.cluster or snapshot.orders.upgrade or snapshot.orders[Restart]:
        return
    units = {name: host.daemons[MGR] for name, host in snapshot.eligible.items() if MGR in host.daemons}
    unsteady = any(
        it.running and (it.just_started or not snapshot.is_up(name, f"mgr.{name}")) for name, it in units.items()
    )
    daemon = f"mgr.{behind[0]}"
    restart = control_call(snapshot, "restart", daemon)
    waits = Settling("the managers to settle") if unsteady else ""
    yield step(behind[0], OfDaemon(daemon, behind[0]), "restart", "to load Moorage's module", restart, waits=waits)


def _select(
    snapshot: CephSnapshot, wanted: Backend, found: BackendState, unprepared: Collection[str]
) -> Iterator[Step]:
    secret = snapshot.wanted.known(MANAGER_TOKEN)
    token = secret and of_managers(secret)[0]
    settings = {"server": wanted.server, "ca": wanted.ca, "token": token}
    if found.enabled and found.selected == NAME and found.digest == digest(settings):
        return
    if token is None:
        waits = "its token"
    elif found.enabled:
        waits = ""
    else:
        waits = _waits_for(snapshot, found, unprepared)
    loading = not waits and not found.enabled and _is_loading(snapshot, found)
    yield cluster_step(
        snapshot,
        _STEP,
        "update" if found.digest else "set",
        f"to use Moorage at {wanted.server}" + ("" if found.enabled else _RESTARTING),
        snapshot.cluster_call(remote_backend.select)(settings=settings),
        waits=Settling(_LOADING) if loading else waits,
        blocked=_obstacle(found),
    )


def _waits_for(snapshot: CephSnapshot, found: BackendState, unprepared: Collection[str]) -> str:
    """What enabling the module waits for. Ceph enables only a module that every manager has."""
    if unseen := [f"mgr.{name}" for name in found.lacking if name not in snapshot.eligible]:
        return f"the host of {listing(unseen)} to answer"
    return "the module's files" if any(name in unprepared for name in snapshot.wanted.mgrs) else ""


def _is_loading(snapshot: CephSnapshot, found: BackendState) -> bool:
    return bool(snapshot.cluster and (found.lacking or _behind(snapshot) or not snapshot.cluster.active_mgr))


def _obstacle(found: BackendState) -> str:
    if found.selected not in ("", NAME):
        cure = f"run `ceph orch set backend ''` and `ceph mgr module disable {found.selected}`"
        return f"{found.selected} is its backend, and two would work against each other; {cure}"
    causes = (f"mgr.{name} cannot run the module: {why}; see its log" for name, why in found.broken.items())
    return "" if found.enabled else next(causes, "")


def awaited(snapshot: CephSnapshot, steps: list[Step]) -> Iterator[str]:
    if before_osds(snapshot) and any(isinstance(it.subject, OfNewOsd) and not it.blocked for it in steps):
        yield _LOADING
    found = snapshot.cluster.backend if snapshot.cluster and snapshot.cluster.active_mgr else BackendState()
    if snapshot.wanted.cluster.backend and found.enabled and not (found.serving or found.broken or found.lacking):
        yield "the active manager to start Moorage's module"
