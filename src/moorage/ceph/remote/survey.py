"""What a plan is told of a host's storage: which devices, where the site's paths lead, and where each OSD is now."""

from __future__ import annotations

import os
from typing import Any, Collection

from moorage.ceph.remote.blocks import LOGICAL, SLOT, SMALLEST, Block, has_logical_volumes
from moorage.ceph.remote.disks import DIRECTORY, Devices, content_of, directory
from moorage.ceph.remote.lvm import DATA_ROLES

_NO_SLOT = SLOT + "unknown"


def survey(marks: list[dict[str, Any]], paths: list[str], zapped: Collection[str] = ()) -> dict[str, Any]:
    """The host's OSDs, disks and links. `paths` are as the site names them, perhaps links. `zapped` are identities."""
    real = {path: os.path.realpath(path) for path in paths}
    asked = {*real.values(), *zapped, *(identity for mark in marks for identity in identities_of(mark))}
    disks = _listed(Devices(), marks, asked)
    nodes = {node: disk["path"] for disk in disks for node in (disk["path"], *disk["aliases"])}
    links = {path: nodes.get(it, it) for path, it in real.items() if it in nodes or os.path.exists(path)}
    directories = {identity[len(DIRECTORY) :] for identity in asked if identity.startswith(DIRECTORY)}
    directories.update(links.get(path, path) for path in paths if not path.startswith("/dev/"))
    return {
        "osds": followed(marks, disks),
        "disks": [
            dict(disk, content=content_of(disk)) if disk["identity"] in zapped else disk
            for disk in (*disks, *map(directory, sorted(directories)))
        ],
        "links": links,
    }


def identities_of(mark: dict[str, Any]) -> list[str]:
    return [mark["identity"], *(share["identity"] for share in mark.get("shares", {}).values())]


def _listed(devices: Devices, marks: list[dict[str, Any]], asked: set[str]) -> list[dict[str, Any]]:
    """Every whole disk. Of partitions and logical volumes, those `asked` for, our OSDs', and the blank ones."""
    found = [devices.described(disk) for disk in devices.disks]
    for part in (*devices.partitions, *_volumes(devices, asked)):
        described = devices.described(part)
        blank = not described["unusable"] and part.size >= SMALLEST
        if blank or _is_asked(part, asked) or any(_serves(described, mark) for mark in marks):
            found.append(described)
    return found


def _is_asked(block: Block, asked: set[str]) -> bool:
    return not asked.isdisjoint({block.identity, block.path, *block.nodes})


def _volumes(devices: Devices, asked: set[str]) -> list[Block]:
    # One that is not active has no node, and only LVM knows of it.
    unseen = any(it.startswith(LOGICAL) or (it.startswith("/dev/") and it.count("/") == 3) for it in asked)
    if not unseen and not has_logical_volumes():
        return []
    return [
        block
        for block, volume in devices.volumes.items()
        if _is_asked(block, asked) or not (volume["osd"] or volume["open"])
    ]


def _serves(part: dict[str, Any], mark: dict[str, Any]) -> bool:
    """Whether an OSD is on this partition or volume. One that we cut, or that came with an adoption, does not count."""
    whole = [role for role, share in mark.get("shares", {}).items() if share.get("whole")]
    raw = not mark.get("adopted") and part["osd"] == mark["uuid"] and part["role"] in (*DATA_ROLES, *whole)
    return raw or any(volume["osd"] == mark["uuid"] for volume in _grouped(part))


def _grouped(disk: dict[str, Any]) -> list[dict[str, Any]]:
    return list(disk["group"]["volumes"]) if disk["group"] else []


def as_they_are(marks: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The marks, with the slots in which their disks are now."""
    if not any(identity.startswith(SLOT) for mark in marks for identity in identities_of(mark)):
        return marks
    return followed(marks, _listed(Devices(), marks, set()))


def followed(marks: list[dict[str, Any]], disks: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The marks, with each slot identity corrected to the slot in which the OSD's data is seen now."""
    seen = {(mark["uuid"], role): _seen_on(mark, role, disks) for mark in marks for role in _places(mark)}
    entered = {
        now
        for mark in marks
        for role, was in _places(mark).items()
        if (now := seen[mark["uuid"], role]) not in ("", was)
    }

    def identity(mark: dict[str, Any], role: str) -> str:
        was = _places(mark)[role]
        if not was.startswith(SLOT):
            return was
        return seen[mark["uuid"], role] or (_NO_SLOT if was in entered else was)

    found = []
    for mark in marks:
        found.append(dict(mark, identity=identity(mark, "block")))
        if shares := mark.get("shares"):
            found[-1]["shares"] = {role: dict(it, identity=identity(mark, role)) for role, it in shares.items()}
    return found


def _places(mark: dict[str, Any]) -> dict[str, str]:
    """The identities of an OSD's devices, by role."""
    return dict(zip(("block", *mark.get("shares", ())), identities_of(mark)))


def _seen_on(mark: dict[str, Any], role: str, disks: list[dict[str, Any]]) -> str:
    """The identity of the one device that holds this part of the OSD."""
    roles = DATA_ROLES if role == "block" else (role,)
    partition = mark.get("shares", {}).get(role, {}).get("partition")
    holders = [
        disk["identity"]
        for disk in disks
        if any(it["osd"] == mark["uuid"] and it["role"] in roles for it in (disk, *_grouped(disk)))
        or any(it["uuid"] == partition for it in disk["partitions"])
    ]
    return str(holders[0]) if len(holders) == 1 else ""
