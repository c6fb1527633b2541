"""Finding a transaction that takes a host to another build of Ceph, and remembering one that is under way."""

from __future__ import annotations

import json
import os
from contextlib import suppress
from typing import NamedTuple, Sequence

from moorage.ceph.remote.package_choice import losses, moved, of_build
from moorage.ceph.remote.package_names import COMMON, GATEWAYS, NEEDED, SOURCE, VOLUME, native_names
from moorage.hosts.remote.files import discard, make_folder, read_file, replace_file
from moorage.hosts.remote.package_manager import (
    Package,
    PackageManager,
    Request,
    Transaction,
    Unsolvable,
    Wanted,
    listed,
)
from moorage.hosts.remote.packages import unmet

_JOURNAL = "/var/lib/ceph/.moorage-upgrade"
_SPARED_UNITS = ("ceph*", "radosgw*", "rbd*", "nfs-ganesha*", "tgt*")
_MOST_RESCUES = 4


class Journal(NamedTuple):
    """What an upgrade that is under way, or was interrupted, set out to do."""

    version: str
    installs: dict[str, str]
    """New dependencies are left out, for the manager to find again."""
    removals: list[str]

    def installs_for(self, pin: Package) -> dict[str, str]:
        """The installs that are left, if they were for this version. Those of an abandoned upgrade do not count."""
        return self.installs if self.version == pin.version else {}


class Upgrade(NamedTuple):
    request: Request
    planned: Transaction

    @property
    def is_empty(self) -> bool:
        return not (self.request.wanted or self.planned.installs or self.planned.removals)


def ceph_request(wanted: Sequence[Wanted], pin: Package) -> Request:
    """A request during which packages' scripts leave Ceph's daemons alone, as Moorage restarts each in its turn."""
    return Request(wanted, pin, _SPARED_UNITS)


def unfinished() -> Journal:
    return Journal(**json.loads(read_file(_JOURNAL) or '{"version": "", "installs": {}, "removals": []}'))


def note_begun(upgrade: Upgrade, installed: Sequence[Package], pin: Package) -> None:
    earlier = unfinished()
    planned = upgrade.planned
    names = {it.name for it in upgrade.request.wanted} | {it.name for it in moved(planned, installed)}
    installs = {name: version for name, version in planned.installs.items() if name in names}
    removals = {*earlier.removals, *(it.name for it in planned.removals)}
    journal = Journal(pin.version, {**earlier.installs_for(pin), **installs}, sorted(removals))
    make_folder(os.path.dirname(_JOURNAL))
    replace_file(_JOURNAL, json.dumps(journal._asdict()).encode())


def is_unfinished() -> bool:
    return os.path.exists(_JOURNAL)


def note_finished() -> None:
    discard(_JOURNAL)


def concerned(manager: PackageManager, installed: Sequence[Package]) -> list[str]:
    """The names whose offers an upgrade has to know."""
    gateways = native_names(manager.name, GATEWAYS)
    names = {COMMON, *(it.name for it in installed if it.source == SOURCE or it.name in gateways)}
    names.update(unfinished().installs)
    # ceph-volume starts some OSDs, and becomes a package of its own in Ceph 17.
    if os.path.exists("/usr/sbin/ceph-volume"):
        names.add(VOLUME)
    return sorted(names)


def plan_upgrade(
    manager: PackageManager, installed: Sequence[Package], offered: Sequence[Package], pin: Package
) -> Upgrade:
    """The transaction that upgrades the host to `pin`. `offered` covers the packages `concerned`.

    It raises `Unsolvable`. If an interruption has left dependencies unmet, the result only meets those, and the rest
    must be planned after it.
    """
    if is_unfinished() or not all(it.complete for it in installed):
        mending = _without_losses(manager, ceph_request([], pin))
        if not mending.is_empty:
            return mending
    cephs = of_build(concerned(manager, installed), offered, pin, manager.sort_key)
    others = {Wanted(it.name, it.version) for it in offered if it.source != SOURCE}
    resumed = sorted(others.intersection(Wanted(*it) for it in unfinished().installs_for(pin).items()))
    wanted = unmet(manager, installed, [*cephs, *resumed])
    if not wanted:
        return Upgrade(ceph_request([], pin), Transaction({}, []))
    # Best are gateways that were built against the new libraries. Failing that, those that the host has stay.
    request = ceph_request(wanted, pin)
    gateways = _outdated(manager, installed, offered, native_names(manager.name, GATEWAYS))
    upgrade = _widened(manager, request, gateways) or _without_losses(manager, request)
    if _changes_python(installed, upgrade.planned):
        # Nothing says that these need the old Python, yet the manager's modules fail on what it has dropped.
        removed = {it.name for it in upgrade.planned.removals}
        libraries = [it.name for it in installed if it.name.startswith("python3-") and it.name not in removed]
        outdated = _outdated(manager, installed, manager.offered(libraries), libraries)
        upgrade = _widened(manager, upgrade.request, outdated) or upgrade
    return upgrade


def _changes_python(installed: Sequence[Package], planned: Transaction) -> bool:
    versions = [it.version for it in installed if it.name == "python3"]
    new = planned.installs.get("python3")
    return any(new and new.split(".")[:2] != version.split(".")[:2] for version in versions)


def _widened(manager: PackageManager, request: Request, names: Sequence[str]) -> Upgrade | None:
    """The upgrade with the newest of these packages too, if that can be solved."""
    named = {it.name for it in request.wanted}
    if more := [Wanted(name) for name in names if name not in named]:
        with suppress(Unsolvable):
            return _without_losses(manager, request._replace(wanted=[*request.wanted, *more]))
    return None


def _outdated(
    manager: PackageManager, installed: Sequence[Package], offered: Sequence[Package], names: Sequence[str]
) -> list[str]:
    versions = {it.name: manager.sort_key(it.version) for it in installed if it.name in names and it.source != SOURCE}
    return sorted(
        {it.name for it in offered if it.name in versions and manager.sort_key(it.version) > versions[it.name]}
    )


def _without_losses(manager: PackageManager, request: Request) -> Upgrade:
    """Solve a request without losing packages. One that the solver would remove is added to the request instead."""
    needed = native_names(manager.name, NEEDED)
    # Before it begins, apt forgets that what it is about to remove came as a dependency.
    accepted = unfinished().removals
    request = request._replace(make_room=True)
    planned = manager.plan(request)
    for _ in range(_MOST_RESCUES):
        lost = losses(planned, needed, accepted)
        if {it.name for it in request.wanted}.issuperset(lost):
            break
        wider = request._replace(wanted=[*request.wanted, *map(Wanted, lost)])
        try:
            planned = manager.plan(wider)
        except Unsolvable:
            break
        request = wider
    if lost := losses(planned, needed, accepted):
        cure = "add a repository with a version of it that fits, or remove it yourself"
        raise Unsolvable(f"{manager.name} would have to remove {listed(lost)}; {cure}")
    return Upgrade(request, planned)
