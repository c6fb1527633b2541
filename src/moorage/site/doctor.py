"""Whether this machine, the store, the hosts and the clouds are fit for a run. Nothing is changed."""

import shutil
from collections.abc import Iterator, Mapping
from typing import Any

from moorage.base.errors import MoorageError, listing
from moorage.base.host import Host
from moorage.engine.kind import HostNeeds
from moorage.engine.registry import kinds_among
from moorage.hosts.calls import Claim, Request
from moorage.hosts.clocks import ASK, Offset, offsets
from moorage.hosts.fleet import Fleet
from moorage.results.commands import DoctorsCheck
from moorage.site.changing import Changer
from moorage.site.files import preview, read_files
from moorage.site.login import seed
from moorage.site.workspace import Workspace
from moorage.store.keys import Keyring, key_path
from moorage.store.revision import Revision
from moorage.views.stored import Views

OK, WARNING, FAILED = "ok", "warning", "failed"
_OLDEST_PYTHON = [3, 8]


def _checked(check: str, subject: str, state: str, detail: str) -> DoctorsCheck:
    return DoctorsCheck(check=check, subject=subject, state=state, detail=detail)


def examine(workspace: Workspace, patience: float) -> Iterator[DoctorsCheck]:
    try:
        head = workspace.store.revision()
        yield _checked("store", workspace.store.driver.name, OK, f"revision {head.number}")
        yield _key(workspace)
    except MoorageError as error:
        yield _checked("store", "", FAILED, str(error))
        return
    try:
        changer = Changer(workspace)
        revision = preview(changer, head, read_files(changer))[1].revision
        yield _checked("files", "", WARNING if changer.warnings else OK, "\n".join(map(str, changer.warnings)))
    except MoorageError as error:
        yield _checked("files", "", FAILED, str(error))
        revision = head
    views = Views.of(revision)
    if not all(host.local for host in views.hosts.values()) and not shutil.which("ssh"):
        yield _checked("ssh", "", FAILED, "this machine has no ssh; install OpenSSH's client")
        return
    with Fleet(views.site_name, workspace.path, patience=patience, seed=seed(workspace, lambda: revision)) as fleet:
        fleet.claim = Claim(workspace.store.root().id)
        yield from _hosts(fleet, views)
        yield from _checkups(fleet, revision)


def _key(workspace: Workspace) -> DoctorsCheck:
    try:
        path = key_path()
        keyring = Keyring(workspace.notify)
    except MoorageError as error:
        return _checked("key", "", FAILED, str(error))
    keyring.expected = workspace.store.root().key
    if not keyring.expected and not path.exists():
        return _checked("key", str(path), OK, "it will be made when a secret is first stored")
    try:
        keyring.seal("")
    except MoorageError as error:
        return _checked("key", str(path), FAILED, str(error))
    if path.stat().st_mode & 0o007:
        return _checked("key", str(path), WARNING, "every user can read it; run chmod 600 on it")
    return _checked("key", str(path), OK, "")


def _hosts(fleet: Fleet, views: Views) -> Iterator[DoctorsCheck]:
    hosts = {name: host for name, host in sorted(views.hosts.items()) if host.address}
    yield from (_checked("ssh", name, WARNING, "it has no server yet") for name in views.hosts.keys() - hosts.keys())
    replies = fleet.run({name: [ASK] for name in hosts}, hosts)
    drifts = {name: offset.beyond(Offset(0, 0)) for name, offset in offsets(fleet, hosts).items()}
    needs = [HostNeeds(), *(kind.host_needs() for kind in kinds_among(views.revision.intent.kinds()))]
    for name, (reply,) in replies.items():
        if reply.state == "done":
            yield from _host(name, hosts[name], reply.value, drifts.get(name, 0.0), needs)
        else:
            yield _checked(reply.trouble.value, name, FAILED, reply.error)


def _host(
    name: str, host: Host, seen: Mapping[str, Any], drift: float, needs: list[HostNeeds]
) -> Iterator[DoctorsCheck]:
    yield _checked("ssh", name, OK, "it is this machine" if host.local else host.address)
    needing_root = listing(each.root_for for each in needs if each.root_for)
    if seen["root"] or not needing_root:
        yield _checked("sudo", name, OK, "steps run as root" if seen["root"] else "not asked for")
    else:
        yield _checked("sudo", name, WARNING, f"{needing_root} needs root; if it is to run here, set 'sudo: true'")
    version = ".".join(map(str, seen["python"]))
    if seen["python"] < _OLDEST_PYTHON:
        yield _checked("python", name, FAILED, f"it is {version}; install 3.8 or newer, and name it under 'python'")
    else:
        yield _checked("python", name, OK, version)
    if abs(drift) > min(each.clock_drift for each in needs):
        off = f"at least {abs(drift):.2f} s {'ahead of' if drift > 0 else 'behind'} this machine's"
        yield _checked("clock", name, WARNING, f"it is {off}; run a time service, such as chrony, on both")
    else:
        yield _checked("clock", name, OK, "")


def _checkups(fleet: Fleet, revision: Revision) -> Iterator[DoctorsCheck]:
    checkups = [each for kind in kinds_among(revision.intent.kinds()) for each in kind.checkups(revision.intent)]
    batches: dict[str, list[Request]] = {}
    for checkup in checkups:
        batches.setdefault(checkup.subject, []).append(checkup.request)
    replies = {subject: iter(each) for subject, each in fleet.run(batches, Views.of(revision).hosts).items()}
    for checkup in checkups:
        reply = next(replies[checkup.subject])
        yield _checked(
            checkup.check, checkup.subject, OK if reply.state == "done" else FAILED, reply.value or reply.error
        )
