"""`orch preview`: what OSD specs would make of some disks. It needs no site, no host and no cluster."""

from pathlib import Path
from typing import TYPE_CHECKING

import click
from msgspec import UNSET

from moorage.base.errors import Faults, listing, refusal
from moorage.base.text import read_text
from moorage.cli.options import FILE
from moorage.cli.output import json_option, say, show, show_json
from moorage.results.disks import OsdPreview, PreviewedOsd

if TYPE_CHECKING:
    from moorage.ceph.drives.inventory import Inventory


@click.command("preview")
@click.argument("spec", metavar="SPEC", type=FILE)
@click.argument("more", metavar="", nargs=-1)
@click.option(
    "--inventory",
    "inventories",
    metavar="[HOST=]FILE",
    multiple=True,
    required=True,
    help="The output of `ceph orch device ls --format json`; or a host, and that of `ceph-volume inventory --format"
    " json` on it. Give as many as you like.",
)
@json_option
def preview_command(spec: str, more: tuple[str, ...], inventories: tuple[str, ...], as_json: bool) -> None:
    """Say what the OSD specs in a file would make of each disk, and why."""
    from moorage.ceph.drives.offline import labelled, placed, read_specs, refusals
    from moorage.ceph.drives.preview import preview

    text = read_text(Path(spec), spec)
    faults = Faults()
    specs, declared = read_specs(text, spec, faults)
    faults.raise_if_any()
    refused = {}
    for name, fault in refusals(text, spec).items():
        faults.warn(fault.at, f"{name} makes no OSD, since {fault.message}", fault.cure)
        refused[name] = f"`apply` refuses the spec: {fault.message}"
    disks = {}
    hosts = {}
    for word in (*inventories, *more):
        found = _read(word)
        if twice := next((it.host for it in found if it.host in disks), None):
            raise refusal(f"{twice} is given two inventories", "give each host one")
        disks.update({inventory.host: inventory.disks for inventory in found})
        hosts.update(labelled(found))
    disks = dict(sorted(disks.items()))
    result = preview(placed(specs, hosts | declared, disks, faults), disks, faults, refused)
    for warning in faults.warnings:
        say(f"Warning: {warning}")
    faults.raise_if_any()
    (show_json if as_json else _show)(result)


def _read(word: str) -> "list[Inventory]":
    """The inventories that one `--inventory` gives, each with its host."""
    from moorage.ceph.drives.inventory import read_inventories

    host, named, file = word.partition("=") if "=" in word else ("", "", word)
    cure = "write it as in --inventory node1=node1.json"
    if not file or (named and not host) or not host.isprintable():
        raise refusal(f"'{word}' is not HOST=FILE", cure)
    found = read_inventories(read_text(Path(file).expanduser(), file), file)
    if not found[0].host:
        if not host:
            raise refusal(f"{file} names no host, and '{word}' is not HOST=FILE", cure)
        return [found[0]._replace(host=host)]
    chosen = [inventory for inventory in found if host in ("", inventory.host)]
    if not chosen:
        raise refusal(f"{file} has no host {host}", f"choose from {listing(it.host for it in found)}, or name none")
    return chosen


def _show(result: OsdPreview) -> None:
    rows = [(osd.host, osd.data, _osd_text(osd)) for osd in result.osds]
    rows += [(disk.host, disk.path, f"skipped: {disk.reason}") for disk in result.skipped]
    hosts, paths = (max((len(row[column]) for row in rows), default=0) for column in (0, 1))
    for host, path, text in sorted(rows, key=lambda row: row[0]):
        show(f"{host:{hosts}}  {path:{paths}}  {text}")
    show(f"New OSDs: {len(result.osds):,}. Skipped disks: {len(result.skipped):,}.")


def _osd_text(osd: PreviewedOsd) -> str:
    from moorage.ceph.drives.sizes import shown

    size = f" of {shown(osd.data_size)}" if osd.data_size else ""
    parts = [f"OSD{size} for {osd.spec}"]
    shares = (("db", osd.db, osd.db_size), ("wal", osd.wal, osd.wal_size), ("journal", osd.journal, osd.journal_size))
    parts += [f"{role} of {shown(size)} on {path}" for role, path, size in shares if path and isinstance(size, int)]
    if osd.id is not UNSET:
        parts.append(f"id {osd.id}")
    options = {"crush_device_class": osd.crush_device_class, "method": osd.method, "objectstore": osd.objectstore}
    parts += [f"{name} {value}" for name, value in options.items() if value]
    if osd.encrypted:
        parts.append("encrypted")
    return ", ".join(parts)
