"""`orch`: the orchestrator, in the words of `ceph orch`."""

from typing import Any

import click

from moorage.base.errors import listing, refusal
from moorage.cli.orch.backend import CephsWords, emit, open_backend, read, writing
from moorage.cli.orch.disks import device, osd
from moorage.cli.orch.hosts import host
from moorage.cli.orch.preview import preview_command
from moorage.cli.orch.services import COMMANDS
from moorage.cli.output import counted, json_option, show
from moorage.results.commands import Adopted


@click.group("orch", cls=CephsWords, commands=[host, device, osd, preview_command, *COMMANDS])
def orch_command() -> None:
    """Operate the Ceph cluster, in the words of `ceph orch`."""


@orch_command.command("status")
@json_option
def orch_status(as_json: bool) -> None:
    """Say whether work is paused, and list the requests that are unfinished."""
    found = read(lambda it: it.get_status())
    lines = ["Backend: moorage", f"Paused: {'yes' if found['paused'] else 'no'}"]
    emit(found, as_json, lambda _: show("\n".join([*lines, *(f"Unfinished: {it}" for it in found["unfinished"])])))


@orch_command.command()
@writing
def pause(orchestrator: Any) -> Any:
    """Take no step on the cluster, here or in `apply`, until `resume`."""
    return orchestrator.pause()


@orch_command.command()
@writing
def resume(orchestrator: Any) -> Any:
    """End a pause, and carry out every request that is unfinished."""
    return orchestrator.resume()


@orch_command.command()
@click.argument("hosts", nargs=-1, metavar="[HOST[=ADDRESS]]...")
@click.option("--accept-store", is_flag=True, help="Take over hosts that another store applied this site to.")
@json_option
def adopt(hosts: tuple[str, ...], accept_store: bool, as_json: bool) -> None:
    """Take over the cluster on the site's hosts and on those named, and write ceph.yaml."""

    def for_people(found: Adopted) -> None:
        show(f"Wrote {found.file}: {counted(found.osds, 'OSD')} on {listing(found.hosts)}.")
        if found.services:
            show(f"Services: {listing(found.services)}.")
        if found.clients:
            show(f"Clients: {listing(found.clients)}. Delete from the file any that another tool manages.")
        if found.left_alone:
            show(f"Left to run as they are: {listing(found.left_alone)}.")
        show("Next: `moorage plan`.")

    emit(open_backend(accept_store=accept_store).adopt(hosts), as_json, for_people)


@orch_command.group()
def upgrade() -> None:
    """Move the cluster to another version of Ceph's packages."""


_NO_OFFER = "None is on offer to every host. `moorage orch upgrade check VERSION` names those that lack one."
_version = click.argument("version", required=False)
_version_option = click.option("--ceph-version", metavar="VERSION", help="The same as giving VERSION.")


def _either(version: str, ceph_version: str) -> str:
    if version and ceph_version and version != ceph_version:
        raise refusal(f"two versions are given, {version} and {ceph_version}", "give one")
    return version or ceph_version


@upgrade.command("ls")
@json_option
def upgrade_ls(as_json: bool) -> None:
    """List the newer versions that every host's sources offer."""
    emit(read(lambda it: it.upgrade_available()), as_json, lambda found: show("\n".join(found) or _NO_OFFER))


@upgrade.command()
@_version
@_version_option
@json_option
def check(version: str, ceph_version: str, as_json: bool) -> None:
    """Say whether the cluster can go to a version, and what would be restarted."""
    found = read(lambda it: it.upgrade_check(_either(version, ceph_version)))
    lines = [
        f"Ceph {found['target_version']} can be installed. To restart: {', '.join(found['needs_update']) or 'nothing'}."
    ]
    lines += [
        f"Other packages to be {verb}: {', '.join(names)}." for verb, names in found["other_packages"].items() if names
    ]
    if pools := found["interrupted_pools"]:
        lines.append(f"With a single copy, these pools stop serving while an OSD restarts: {', '.join(pools)}.")
    emit(found, as_json, lambda _: show("\n".join(lines)))


@upgrade.command()
@_version
@_version_option
@writing
def start(orchestrator: Any, version: str, ceph_version: str) -> Any:
    """Upgrade, restarting as many daemons at a time as is safe."""
    return orchestrator.upgrade_start(_either(version, ceph_version))


@upgrade.command()
@json_option
def status(as_json: bool) -> None:
    """Show how far the upgrade has come."""
    found = read(lambda it: it.upgrade_status())
    done = ""
    if found.in_progress:
        done = f"To {found.target_version}. Complete: {', '.join(found.services_complete) or 'nothing'}. "
    emit(found.to_json(), as_json, lambda _: show(f"{done}{found.message[0].upper()}{found.message[1:]}."))


for _verb, _help in (
    ("pause", "Restart nothing more, until `upgrade resume`."),
    ("resume", "Go on with an upgrade that was paused or cut off."),
    ("stop", "Give the upgrade up. Nothing is rolled back."),
):
    upgrade.command(_verb, help=_help)(
        writing(lambda orchestrator, verb=_verb: getattr(orchestrator, f"upgrade_{verb}")())
    )
