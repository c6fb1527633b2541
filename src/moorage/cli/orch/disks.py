"""`orch device` and `orch osd`."""

from typing import Any

import click

from moorage.base.errors import refusal
from moorage.cli.orch.backend import emit, force_option, read, refresh_option, table, writing
from moorage.cli.output import json_option, say
from moorage.cli.tables import show_table

_host = click.argument("host")
_path = click.argument("path")
_identity = click.option("--identity", metavar="ID", help="Refuse unless the disk has this, as `device ls` shows it.")


@click.group()
def device() -> None:
    """List, erase and release disks."""


@device.command()
@click.argument("hosts", nargs=-1, metavar="[HOST]...")
@click.option("--hostname", "more", multiple=True, hidden=True)
@refresh_option
@json_option
def ls(hosts: tuple[str, ...], more: tuple[str, ...], refresh: bool, as_json: bool) -> int:
    """List the disks, each with the reason if it cannot be taken."""
    from moorage.ceph.drives.sizes import shown
    from moorage.orchestrator import InventoryFilter

    nodes = read(lambda it: it.get_inventory(InventoryFilter(nodes=[*hosts, *more] or None), refresh))
    rows = [
        {
            "host": node.name,
            "path": it.id,
            "type": it.type,
            "identity": it.extended["device_id"],
            "size": shown(it.size),
        }
        | {"available": it.available, "age": f"{node.age:.0f} s", "reason": it.extended["rejected_reasons"]}
        for node in nodes
        for it in node.devices
    ]
    columns = ("host", "path", "type", "identity", "size", "available", "age", "reason")
    emit([node.to_json() for node in nodes], as_json, lambda _: show_table(rows, columns))
    for node in (node for node in nodes if node.error):
        say(f"The disks of {node.name} are unknown: {node.error}", "red")
    return int(any(node.error and not node.status for node in nodes))


@device.command()
@_host
@_path
@_identity
@click.option("--force", is_flag=True, help="Confirm that what it holds is to be lost.")
@writing
def zap(orchestrator: Any, host: str, path: str, identity: str | None, force: bool) -> Any:
    """Erase a disk that no OSD uses, and hold it."""
    if not force and not click.get_current_context().params["dry_run"]:
        raise refusal(f"this destroys all data on {host}'s {path}", "pass --force")
    return orchestrator.zap_device(host, path, identity)


@device.command()
@_host
@_path
@_identity
@writing
def release(orchestrator: Any, host: str, path: str, identity: str | None) -> Any:
    """Let specs take a wiped disk again."""
    return orchestrator.release_device(host, path, identity)


class _RemovalByDefault(click.Group):
    """A group whose default command is `start`, so that `osd rm 3` works beside `osd rm stop 3`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        verb = next((word for word in args if word in self.commands), "")
        return super().parse_args(ctx, [verb, *(word for word in args if word != verb)])

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        return args[0], self.commands[args[0] or "start"], args[1:]


@click.group()
def osd() -> None:
    """Remove and replace OSDs."""


@osd.group(cls=_RemovalByDefault)
def rm() -> None:
    """Drain and remove OSDs."""


_ids = click.argument("ids", nargs=-1, required=True, metavar="ID...")


@rm.command()
@_ids
@click.option("--replace", is_flag=True, help="Keep the id for the host's next disk.")
@click.option("--zap", is_flag=True, help="Wipe the disk, and hold it until it is released.")
@force_option
@writing
def start(orchestrator: Any, ids: tuple[str, ...], **flags: bool) -> Any:
    """Drain OSDs, and remove each once Ceph calls that safe.

    `osd rm status` shows how far that has come, and `osd rm stop ID...` gives them their data back.
    """
    return orchestrator.remove_osds(ids, **flags)


@rm.command()
@_ids
@writing
def stop(orchestrator: Any, ids: tuple[str, ...]) -> Any:
    """Stop draining OSDs, and give them their data back."""
    return orchestrator.stop_remove_osds(ids)


@rm.command()
@json_option
def status(as_json: bool) -> None:
    """List the OSDs that are being removed."""
    removals = read(lambda it: it.remove_osds_status())
    table(removals, as_json, "osd", "host", "state", "pgs", "replace", "force", "zap", "reason")
