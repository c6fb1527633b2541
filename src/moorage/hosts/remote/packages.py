"""A host's packages, through whichever package manager is its own."""

from __future__ import annotations

import os
import re
from typing import Sequence

from moorage.hosts.remote.apt import Apt
from moorage.hosts.remote.dnf import Dnf
from moorage.hosts.remote.files import discard, make_folder, read_file, replace_file
from moorage.hosts.remote.package_manager import (
    Package,
    PackageManager,
    Repository,
    Request,
    Transaction,
    Wanted,
    listed,
    os_release,
)
from moorage.hosts.remote.system import Failure, require_root

MANAGERS: tuple[PackageManager, ...] = (
    Apt(),
    Dnf(),
)


def choose_manager(usable: Sequence[PackageManager], release: dict[str, str]) -> PackageManager | None:
    """The distribution's own, whatever else is installed. `release` is os-release."""
    for distribution in (release.get("ID", ""), *release.get("ID_LIKE", "").split()):
        for manager in usable:
            if distribution in manager.distributions:
                return manager
    return usable[0] if usable else None


def find_manager() -> PackageManager | None:
    return choose_manager([manager for manager in MANAGERS if manager.is_usable()], os_release())


def require_manager() -> PackageManager:
    if manager := find_manager():
        return manager
    names = " or ".join(manager.name for manager in MANAGERS)
    raise Failure(f"packages need a host with {names}, and this one has neither; install them with a command task")


def unmet(manager: PackageManager, installed: Sequence[Package], wanted: Sequence[Wanted]) -> list[Wanted]:
    return [each for each in wanted if not any(it.complete and manager.satisfies(it, each) for it in installed)]


def missing(names: list[str]) -> list[str]:
    """The packages that are not fully installed. A name may be followed by `=VERSION`."""
    manager = require_manager()
    installed = manager.installed()
    lacking = unmet(manager, installed, [Wanted.parse(name) for name in names])
    _refuse_joined_versions(manager, installed, lacking)
    return [str(it) for it in lacking]


def _refuse_joined_versions(manager: PackageManager, installed: Sequence[Package], lacking: Sequence[Wanted]) -> None:
    """dnf takes NAME-VERSION, but a package of that name would never be found installed, or removed."""
    for each in lacking if isinstance(manager, Dnf) else ():
        for package in (it for it in installed if each.name.startswith(f"{it.name}-")):
            meant = Wanted(package.name, each.name[len(package.name) + 1 :])
            if manager.satisfies(package, meant):
                raise Failure(f"{each.name} is a version of {package.name}; write {meant}")


def present(names: list[str]) -> list[Package]:
    manager = require_manager()
    wanted = [Wanted.parse(name) for name in names]
    installed = manager.installed()
    _refuse_joined_versions(manager, installed, unmet(manager, installed, wanted))
    return [it for it in installed if any(manager.satisfies(it, each) for each in wanted)]


def install(names: list[str], spared_units: Sequence[str] = ()) -> bool:
    """Install what is missing, and say whether anything was. Nothing else is ever removed to make room."""
    manager = require_manager()
    request = Request([Wanted.parse(name) for name in missing(names)], spared_units=spared_units)
    if not request.wanted:
        return False
    require_root("change packages")
    manager.repair(Request([], spared_units=spared_units))
    try:
        _add(manager, request)
    except Failure:
        # The lists are fetched only when they prove empty or stale.
        trouble = manager.refresh()
        try:
            _add(manager, request)
        except Failure as failure:
            raise Failure(str(failure), f"{trouble}\n{failure.output}".strip()) from None
    if left := missing(names):
        cure = "if that is a virtual package, name the one that provides it"
        raise Failure(f"{manager.name} has not installed {listed(left)}; {cure}")
    return True


def _add(manager: PackageManager, request: Request) -> None:
    planned = manager.plan(request)
    refuse_removals(request, planned)
    manager.apply(request, planned)


def refuse_removals(request: Request, planned: Transaction) -> None:
    if not planned.removals:
        return
    if all(it.replaced for it in planned.removals):
        cure = "newer packages replace that, so upgrade the host's packages first"
    else:
        cure = "if that is meant, remove it first, with a package task that has 'state: absent'"
    raise Failure(f"installing {request} would remove {listed([it.name for it in planned.removals])}; {cure}")


def remove(names: list[str]) -> bool:
    """Remove those that are installed, and say whether any was. No other package ever goes with them."""
    manager = require_manager()
    packages = present(names)
    if not packages:
        return False
    require_root("change packages")
    manager.repair(Request([]))
    named = sorted({it.name for it in packages})
    if others := sorted(set(manager.plan_removal(packages)) - set(named)):
        cure = "if that is meant, add what else would go to 'names'"
        raise Failure(f"removing {listed(named)} would also remove {listed(others)}; {cure}")
    manager.remove(packages)
    return True


def set_repository(manager: PackageManager, label: str, repository: Repository | None) -> bool:
    """Write or remove a source and its key. One that would leave the manager unable to work is taken back."""
    files = manager.repository_files(label, repository)
    before = {path: read_file(path) for path in files}
    if before == files:
        return False
    write_repository_files(files)
    if repository and (errors := manager.source_errors()):
        write_repository_files(before)
        cure = "mend the repository, or remove the host's own source that clashes with it"
        raise Failure(f"{manager.name} cannot read its sources with the repository {label} among them; {cure}", errors)
    return True


def is_about(trouble: str, label: str, url: str) -> bool:
    """Whether a manager complains of this repository. dnf names one by its label, and apt by its URL."""
    url = re.sub("^file:/+", "file:/", url).rstrip("/")
    return bool(re.search(rf"{re.escape(label)}(?![\w-])|{re.escape(url)}(/? |/dists/|/\./|/InRelease)", trouble))


def write_repository_files(files: dict[str, bytes | None]) -> None:
    """The key comes first and goes last, so that no source is ever without it."""
    for path, content in files.items():
        if content is not None:
            make_folder(os.path.dirname(path))
            replace_file(path, content)
    for path in reversed(list(files)):
        if files[path] is None:
            discard(path)
