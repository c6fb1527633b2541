"""Run on the guest: OSDs made by the real host functions and the real `ceph-osd --mkfs`, with no monitor to ask."""

import os
from pathlib import Path
from uuid import uuid4

from moorage.ceph.remote import activate, disks, osds, storage, survey, zap
from moorage.ceph.remote.cephx import AES, new_key
from moorage.ceph.remote.layout import CLUSTER_MARK, CONF, folder_of
from moorage.hosts.remote.programs import run

FSID = "11111111-2222-3333-4444-555555555555"


def look(context, *paths):
    activate.settle()
    return survey.survey(osds.marked(context), list(paths))


def _identity(path):
    activate.settle()
    devices = disks.Devices()
    among = (*devices.disks, *devices.partitions, *(devices.volumes if path.count("/") == 3 else ()))
    return next(block.identity for block in among if os.path.realpath(path) in block.nodes)


def make(context, path, method, db=None, encrypted=False):
    """`db` is a share as the plan gives it, with its path as `named`."""
    Path(CONF).write_text(f"[global]\nfsid = {FSID}\n")
    os.environ["CEPH_ARGS"] = "--no-mon-config"
    run(["monmaptool", "--create", "--clobber", "--fsid", FSID, "--add", "a", "127.0.0.1:6789", "/tmp/monmap"])
    shares = {"db": dict(db, identity=_identity(db["named"]), partition=str(uuid4()))} if db else {}
    mark = {"uuid": str(uuid4()), "id": len(osds.marked(context)), "identity": _identity(path), "made": True}
    mark.update(spec="osd.a", method=method, objectstore="bluestore", encrypted=encrypted, fraction=1, shares=shares)
    context.marks.set(CLUSTER_MARK, {"fsid": FSID})
    context.marks.set(osds.MARK + mark["uuid"], mark)
    secrets = {"cephx_secret": new_key(AES), "cephx_lockbox_secret": new_key(AES), "dmcrypt_key": str(uuid4())}
    monmap = Path("/tmp/monmap").read_bytes()
    storage.format_osd(folder_of("osd", mark["id"]), mark, osds.marked(context), FSID, secrets, monmap, {})
    return mark["uuid"]


def start(number):
    """What the OSD's unit does first; then BlueStore opens all its devices. Returns where the links lead."""
    folder = folder_of("osd", number)
    if error := activate.main(folder):
        return error
    run(["ceph-bluestore-tool", "fsck", "--path", folder, "--no-mon-config"], timeout=300)
    return {link.name: os.path.realpath(link) for link in Path(folder).glob("block*")}


def remove(context, uuid):
    """With a wipe of the disk on which the plan would see it."""
    (mark,) = (it for it in survey.as_they_are(osds.marked(context)) if it["uuid"] == uuid)
    return osds.remove(context, FSID, uuid, mark["identity"])


def erase(context, path):
    identity = _identity(path)
    content = zap.content_if_idle(context, identity)
    return content and zap.zap(context, identity, content)


def labels(path):
    """The offsets in MiB at which a disk has a label, of all where a partition or volume could have put one."""
    size = int(run(["blockdev", "--getsize64", path]).stdout) >> 20
    places = (start + copy for copy in (0, 1024, 10240) for start in range(min(size - copy, 130)))
    return [offset for offset in places if activate.label_of(path, offset << 20)]
