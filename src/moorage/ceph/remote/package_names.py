"""What Ceph's packages are called on each kind of system. Callers use Debian's names."""

from __future__ import annotations

from typing import Iterable

SOURCE = "ceph"
COMMON = "ceph-common"
VOLUME = "ceph-volume"
FIRST_WITH_VOLUME = 17
"""Before this release, ceph-volume is part of another package."""

DAEMONS = ("ceph-mon", "ceph-mgr", "ceph-osd", "ceph-mds", "radosgw", "rbd-mirror", "cephfs-mirror")
GATEWAYS = ("nfs-ganesha-ceph", "tgt-rbd")
"""The packages that link to Ceph's libraries, but are not built with Ceph."""
NEEDED = (
    *(COMMON, "ceph-base", VOLUME, "ceph-mgr-dashboard", *DAEMONS, *GATEWAYS),
    *("lvm2", "gdisk", "cryptsetup-bin", "xfsprogs", "openssh-server", "python3", "sudo", "systemd"),
)
"""What the daemons need, and Moorage to reach them. No upgrade may take these away."""

_RENAMED = {
    "dnf": {"radosgw": "ceph-radosgw", "tgt-rbd": "scsi-target-utils-rbd", "cryptsetup-bin": "cryptsetup"},
}
# What Debian has in one package.
_COMPANIONS = {"dnf": {"nfs-ganesha-ceph": ("nfs-ganesha-rados-grace", "nfs-ganesha-rados-urls")}}
# Each would start a server of its own, on the port that ours needs. Its unit has its name.
_EAGER_SERVERS = {"apt": {"nfs-ganesha-ceph": "nfs-ganesha", "tgt-rbd": "tgt"}}


def native_name(manager: str, name: str) -> str:
    return _RENAMED.get(manager, {}).get(name, name)


def native_names(manager: str, names: Iterable[str]) -> list[str]:
    """All the packages that stand for these."""
    companions = _COMPANIONS.get(manager, {})
    return [each for name in names for each in (native_name(manager, name), *companions.get(name, ()))]


def eager_servers(manager: str, names: Iterable[str]) -> list[str]:
    """The packages that come with these, and start a server as soon as they are installed."""
    servers = _EAGER_SERVERS.get(manager, {})
    return [servers[name] for name in names if name in servers]
