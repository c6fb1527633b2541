"""Where a cluster's things are on a host, and the guard that keeps another cluster's untouched."""

from __future__ import annotations

import glob
import os
import pwd
import re
import shutil
from typing import Any

from moorage.hosts.remote.context import Context
from moorage.hosts.remote.files import read_file, replace_file
from moorage.hosts.remote.system import Failure, has_systemd

CONF = "/etc/ceph/ceph.conf"
ADMIN_KEYRING = "/etc/ceph/ceph.client.admin.keyring"
ACTIVATOR = "/usr/local/lib/moorage/ceph-activate.py"
MANAGER_PATH = "/usr/local/lib/moorage/ceph-mgr"
MANAGER_DROP_IN = "/etc/systemd/system/ceph-mgr@.service.d/moorage.conf"
MODULE = "/usr/share/ceph/mgr/moorage"
CERTIFICATES = "/etc/ssl/ceph"
CLUSTER_MARK = "ceph:cluster"
"""The mark that holds the cluster's `fsid`, and the `files` that were written."""


def folder_of(kind: str, name: object) -> str:
    return f"/var/lib/ceph/{kind}/ceph-{name}"


def accounts_file(service: str) -> str:
    """The file with an iSCSI target's CHAP accounts."""
    return f"/etc/ceph/{service}.accounts.json"


def obstacle(context: Context, fsid: str) -> str:
    """Why this host cannot take part, if it cannot."""
    if os.geteuid():
        return "Ceph needs root; set 'sudo: true' on the host"
    if not has_systemd():
        return "Ceph needs a host that runs systemd"
    if mark := context.marks.get(CLUSTER_MARK):
        cure = "use the store that made it, or its backup, or rebuild that with `moorage recover`"
        return "" if mark["fsid"] == fsid else f"the host is in the cluster {mark['fsid']}; {cure}"
    named = re.search(r"^\s*fsid\s*=\s*(\S+)", (read_file(CONF) or b"").decode(errors="replace"), re.MULTILINE)
    signs = [CONF] if named and named[1] != fsid else []
    for pattern in (
        ADMIN_KEYRING,
        "/var/lib/ceph/mon/*",
        "/var/lib/ceph/mgr/*",
        "/var/lib/ceph/osd/*",
        "/var/lib/ceph/*-*-*-*-*",
    ):
        signs += sorted(glob.glob(pattern))
    if signs:
        return f"{signs[0]} belongs to a cluster that this site did not make; adopt it, or use another host"
    return ""


def guard(context: Context, fsid: str) -> None:
    if reason := obstacle(context, fsid):
        raise Failure(reason)


def require_member(context: Context, fsid: str) -> dict[str, Any]:
    """The mark that makes this host part of the cluster. Whatever changes a daemon asks for it first."""
    mark: dict[str, Any] = context.marks.get(CLUSTER_MARK) or {}
    if mark.get("fsid") != fsid:
        raise Failure(f"the host is not in the cluster {fsid}; plan again")
    return mark


def fresh_folder(path: str) -> None:
    remove_folder(path)
    os.makedirs(path, 0o750)
    shutil.chown(path, "ceph", "ceph")


def remove_folder(path: str) -> None:
    if os.path.isdir(path):
        shutil.rmtree(path)


def write_private(path: str, content: bytes) -> None:
    """A file for the ceph user alone."""
    account = pwd.getpwnam("ceph")
    replace_file(path, content, 0o600, (account.pw_uid, account.pw_gid))
