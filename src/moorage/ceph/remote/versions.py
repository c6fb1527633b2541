"""Ceph's packages: installing them at the cluster's version, and moving a host to another.

Packages go by Debian's names. A `version` is Ceph's own number, a prefix of it, or "" for the newest on offer. Of a
package's full version only Ceph's number counts, since the rest differs from host to host.
"""

from __future__ import annotations

from contextlib import contextmanager, suppress
from typing import Any, Collection, Iterator, Sequence

from moorage.ceph.remote.layout import guard, require_member
from moorage.ceph.remote.package_choice import (
    additions,
    common_of,
    existing,
    moved,
    number_of,
    numbers_of,
    side_effects,
    to_install,
    to_upgrade,
)
from moorage.ceph.remote.package_names import COMMON, DAEMONS, SOURCE, eager_servers, native_names
from moorage.ceph.remote.package_upgrade import (
    ceph_request,
    concerned,
    is_unfinished,
    note_begun,
    note_finished,
    plan_upgrade,
    unfinished,
)
from moorage.ceph.remote.units import runs_since
from moorage.hosts.remote.context import Context
from moorage.hosts.remote.package_manager import (
    Offers,
    Package,
    PackageManager,
    Repository,
    Request,
    Transaction,
    Unsolvable,
    Wanted,
    listed,
)
from moorage.hosts.remote.packages import find_manager, is_about, refuse_removals, require_manager, unmet
from moorage.hosts.remote.packages import set_repository as write_repository
from moorage.hosts.remote.programs import run
from moorage.hosts.remote.system import Failure

_LABEL = "moorage-ceph"


def look(packages: list[str], repository: dict[str, str] | None) -> dict[str, Any]:
    """The state of the host's packages. Repositories are asked only for a first Ceph, or a new repository."""
    seen = {"version": "", "half_installed": False, "missing": [], "package_manager": "", "repository_stale": False}
    manager = find_manager()
    if not manager:
        return dict(seen, offered=[], offer_trouble="")
    source = _repository(repository)
    installed = manager.installed()
    common = common_of(installed, manager.sort_key)
    stale = not manager.has_repository(_LABEL, source)
    asks = (packages and not common) or (source and stale)
    preview = manager.preview([COMMON], _LABEL, source) if asks else Offers([], "")
    unusable = source and stale and is_about(preview.trouble, _LABEL, source.url)
    return {
        "version": common.version if common else "",
        "half_installed": _half_installed(manager, installed, common),
        "missing": _missing(manager, installed, existing(packages, common)),
        "package_manager": manager.name,
        "repository_stale": stale,
        "repository_unusable": bool(unusable),
        "offered": numbers_of(preview.packages),
        "offer_trouble": preview.trouble,
    }


def _repository(given: dict[str, str] | None) -> Repository | None:
    if not given:
        return None
    repository = Repository(given["url"], given["key"], given.get("suite", ""), given.get("component", ""))
    if len(repository.url.split()) != 1 or not (repository.url + repository.suite + repository.component).isprintable():
        raise Failure("the repository's url must be one word, and its suite and component one line each")
    if "-----BEGIN PGP PUBLIC KEY BLOCK-----" not in repository.key:
        raise Failure("the repository's key is not an armoured OpenPGP public key; use `gpg --export --armor`")
    return repository


def _half_installed(manager: PackageManager, installed: Sequence[Package], common: Package | None) -> bool:
    names = native_names(manager.name, (COMMON, *DAEMONS))
    version = common.version if common else ""
    uneven = any(not it.complete or it.version != version for it in installed if it.name in names)
    return uneven or is_unfinished()


def _missing(manager: PackageManager, installed: Sequence[Package], packages: Sequence[str]) -> list[str]:
    complete = {it.name for it in installed if it.complete}
    return [name for name in packages if not complete.issuperset(native_names(manager.name, [name]))]


def set_repository(context: Context, fsid: str, repository: dict[str, str] | None) -> bool:
    guard(context, fsid)
    return write_repository(require_manager(), _LABEL, _repository(repository))


def install(context: Context, fsid: str, packages: list[str], version: str) -> bool:
    """Install packages at that version if it is offered, or else at the newest of its release. Nothing is upgraded."""
    guard(context, fsid)
    manager = require_manager()
    installed = manager.installed()
    if not _missing(manager, installed, existing(packages, common_of(installed, manager.sort_key))):
        return False
    for server in unmet(manager, installed, [Wanted(name) for name in eager_servers(manager.name, packages)]):
        run(["systemctl", "mask", f"{server.name}.service"])
    with _fresh_lists(manager) as trouble:
        if trouble and not version and not manager.has_repository(_LABEL, None):
            raise Failure("cannot tell which Ceph is the newest while a repository fails; repair it, or name a version")
        offered = manager.offered([COMMON, *native_names(manager.name, packages)])
        pin = to_install(installed, offered, version, manager.sort_key)
        manager.repair(ceph_request([], pin))
        _add(manager, native_names(manager.name, existing(packages, pin)), offered, pin)
    return True


def _add(manager: PackageManager, names: Sequence[str], offered: Sequence[Package], pin: Package) -> None:
    installed = manager.installed()
    lacking = [it.name for it in unmet(manager, installed, [Wanted(name) for name in names])]
    if not lacking:
        return
    request = ceph_request(additions(lacking, offered, pin, manager.sort_key), pin)
    planned = manager.plan(request)
    refuse_removals(request, planned)
    _refuse_moves(request, planned, installed)
    _apply(manager, request, planned)


def _refuse_moves(request: Request, planned: Transaction, installed: Sequence[Package]) -> None:
    if cephs := [f"{it.name} {it.version}" for it in moved(planned, installed) if it.source == SOURCE]:
        cure = "upgrade or remove those first"
        raise Failure(f"installing {request} would change the version of {listed(cephs)}; {cure}")


def offers(context: Context) -> dict[str, Any]:
    """The versions that are no older than the one installed, the newest first, each with what stands against it."""
    manager = require_manager()
    trouble = manager.refresh()
    installed = manager.installed()
    offered = manager.offered(concerned(manager, installed))
    common = common_of(installed, manager.sort_key)
    current = common.version if common else ""
    objections = {}
    changes = {}
    builds = {}
    for number in numbers_of(it for it in (*offered, *installed) if it.name == COMMON):
        if number_of(number) < number_of(current):
            break
        pin = to_upgrade(installed, offered, number, manager.sort_key)
        objections[number], planned = _rehearse(manager, installed, offered, pin)
        changes[number] = side_effects(planned, installed)
        builds[number] = pin.version
    return {"installed": current, "offers": objections, "builds": builds, "changes": changes, "trouble": trouble}


def _rehearse(
    manager: PackageManager, installed: Sequence[Package], offered: Sequence[Package], pin: Package
) -> tuple[str, Transaction]:
    """What stands against an upgrade, and if nothing does, what it would do."""
    try:
        return "", plan_upgrade(manager, installed, offered, pin).planned
    except Unsolvable as failure:
        # dnf 4 knows of holds only with a plug-in.
        with suppress(Failure):
            if held := sorted(set(manager.held()).intersection(concerned(manager, installed))):
                return f"{manager.name} holds {listed(held)} at its version; end that hold", Transaction({}, [])
        last_words = " ".join(failure.output.split()[-60:])
        objection = f"{manager.name} cannot install it: {last_words}" if last_words else str(failure)
        return objection, Transaction({}, [])


def upgrade(context: Context, fsid: str, version: str) -> bool:
    """Upgrade the host's Ceph packages. Python itself may be replaced meanwhile, so nothing here imports late."""
    require_member(context, fsid)
    manager = require_manager()
    with _fresh_lists(manager):
        before = manager.installed()
        names = concerned(manager, before)
        offered = manager.offered(names)
        pin = to_upgrade(before, offered, version, manager.sort_key)
        manager.repair(ceph_request([Wanted(name) for name in names], pin))
        # After an interruption, the first transaction only mends dependencies.
        for _ in range(2):
            installed = manager.installed()
            found = plan_upgrade(manager, installed, offered, pin)
            if found.is_empty:
                break
            note_begun(found, installed, pin)
            _apply(manager, found.request, found.planned)
    if not is_unfinished():
        return manager.installed() != before
    _catch_up(manager, unfinished().installs)
    note_finished()
    return True


@contextmanager
def _fresh_lists(manager: PackageManager) -> Iterator[str]:
    """Refresh the package lists. A repository that fails may not be needed, so it is reported only with a failure."""
    trouble = manager.refresh()
    try:
        yield trouble
    except Failure as failure:
        raise Failure(str(failure), f"{trouble}\n{failure.output}".strip()) from None


def _apply(manager: PackageManager, request: Request, planned: Transaction) -> None:
    try:
        manager.apply(request, planned)
    finally:
        _catch_up(manager, planned.installs)
    if left := unmet(manager, manager.installed(), request.wanted):
        raise Failure(f"{manager.name} has not installed {listed(left)}; look for holds, pins and excludes on the host")


def _catch_up(manager: PackageManager, changed: Collection[str]) -> None:
    """Reload systemd and restart sshd if need be, as the packages' own scripts may have been kept from that."""
    run(["systemctl", "daemon-reexec" if "systemd" in changed else "daemon-reload"], check=False)
    if "openssh-server" not in changed:
        return
    # An sshd that is older than its files may drop every new connection. Those that it has survive a restart.
    unpacked = manager.unpacked_at(["openssh-server"]).get("openssh-server", 0)
    for unit in ("ssh.service", "sshd.service"):
        if runs_since(unit, unpacked) and not run(["sshd", "-t"], check=False).status:
            run(["systemctl", "try-restart", unit], check=False)
