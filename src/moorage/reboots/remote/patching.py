"""Upgrading all of a host's packages, but for those that a component keeps at their versions."""

from __future__ import annotations

from typing import Any

from moorage.hosts.remote.context import Context
from moorage.hosts.remote.package_manager import Package, PackageManager, Request, Wanted, listed
from moorage.hosts.remote.packages import find_manager
from moorage.hosts.remote.system import Failure, require_root


def preview(context: Context, names: list[str], sources: list[str]) -> dict[str, Any]:
    """What `upgrade` would install, and the kept packages that have newer versions. Nothing on the host changes."""
    manager = _manager()
    kept = _kept(manager, names, sources)
    planned, unhindered = manager.preview_patching(kept)
    _refuse_moving(kept, planned)
    return {"installs": planned, "kept": sorted({it.name for it in kept if it.name in unhindered})}


def upgrade(context: Context, names: list[str], sources: list[str]) -> dict[str, str]:
    """The new version of each package that was upgraded or added. Configuration files stay as they are."""
    manager = _manager()
    require_root("change packages")
    manager.repair(Request([]))
    if trouble := manager.refresh():
        raise Failure(f"{manager.name} cannot fetch all its lists, so the newest versions are unknown", trouble)
    before = manager.installed()
    kept = _kept(manager, names, sources)
    _refuse_moving(kept, manager.plan_patching(kept))
    manager.patch(kept)
    return {it.name: it.version for it in sorted(set(manager.installed()).difference(before))}


def _manager() -> PackageManager:
    if manager := find_manager():
        return manager
    raise Failure("it has neither apt nor dnf; leave out --upgrade")


def _kept(manager: PackageManager, names: list[str], sources: list[str]) -> list[Package]:
    named = [Wanted.parse(name)._replace(version="") for name in names]
    installed = manager.installed()
    return [it for it in installed if it.source in sources or any(manager.satisfies(it, each) for each in named)]


def _refuse_moving(kept: list[Package], installs: dict[str, str]) -> None:
    if moved := sorted({it.name for it in kept if it.name in installs}):
        raise Failure(f"the upgrade would change {listed(moved)}, which must stay; look for a pin that forces it")
