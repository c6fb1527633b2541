"""`orch preview`: what OSD specs would make of some disks. It needs no site, no host and no cluster."""

from pathlib import Path
from typing import Any

import click

from moorage.base.errors import Faults, refusal
from moorage.base.text import read_text
from moorage.cli.options import FILE
from moorage.cli.output import json_option, say, show, show_json

_SHARES = ("db", "wal", "journal")
_NOTES = ("id", "crush_device_class", "method", "objectstore", "osd_type", "encrypted", "tpm2")


@click.command("preview")
@click.argument("spec", metavar="SPEC", type=FILE)
@click.argument("more", metavar="", nargs=-1)
@click.option(
    "--inventory",
    "inventories",
    metavar="HOST=FILE",
    multiple=True,
    required=True,
    help="A host, and the output of `ceph-volume inventory --format json` on it. Give as many as you like.",
)
@json_option
def preview_command(spec: str, more: tuple[str, ...], inventories: tuple[str, ...], as_json: bool) -> None:
    """Say what the OSD specs in a file would make of each disk, and why."""
    from moorage.ceph.drives.inventory import read_inventory
    from moorage.ceph.drives.offline import placed, read_specs
    from moorage.ceph.drives.preview import preview

    files, faults = _files((*inventories, *more)), Faults()
    specs, hosts = read_specs(read_text(Path(spec), spec), spec, faults)
    faults.raise_if_any()
    disks = {host: read_inventory(read_text(Path(file).expanduser(), file), file) for host, file in files.items()}
    result = preview(placed(specs, hosts, disks, faults), disks, faults)
    for warning in faults.warnings:
        say(f"Warning: {warning}")
    faults.raise_if_any()
    (show_json if as_json else _show)(result)


def _files(pairs: tuple[str, ...]) -> dict[str, str]:
    files: dict[str, str] = {}
    for pair in pairs:
        host, _, file = pair.partition("=")
        if not host or not file or not host.isprintable():
            raise refusal(f"'{pair}' is not HOST=FILE", "write it as in --inventory node1=node1.json")
        if host in files:
            raise refusal(f"{host} is given two inventories", "give each host one")
        files[host] = file
    return dict(sorted(files.items()))


def _show(result: dict[str, Any]) -> None:
    rows = [(osd["host"], osd["data"], _osd_text(osd)) for osd in result["osds"]]
    rows += [(disk["host"], disk["path"], f"skipped: {disk['reason']}") for disk in result["skipped"]]
    hosts, paths = (max((len(row[column]) for row in rows), default=0) for column in (0, 1))
    for host, path, text in sorted(rows, key=lambda row: row[0]):
        show(f"{host:{hosts}}  {path:{paths}}  {text}")
    show(f"New OSDs: {len(result['osds']):,}. Skipped disks: {len(result['skipped']):,}.")


def _osd_text(osd: dict[str, Any]) -> str:
    from moorage.ceph.drives.sizes import shown

    size = f" of {shown(osd['data_size'])}" if osd["data_size"] else ""
    shares = (f"{role} of {shown(osd[f'{role}_size'])} on {osd[role]}" for role in _SHARES if osd.get(role))
    notes = (name if osd[name] is True else f"{name} {osd[name]}" for name in _NOTES if name in osd)
    return ", ".join((f"OSD{size} for {osd['spec']}", *shares, *notes))
