"""The daemons that mirror RBD images and CephFS snapshots. What they mirror is declared under `ceph.mirroring`."""

from moorage.ceph.mirroring.model import CEPHFS_MIRROR, RBD_MIRROR
from moorage.ceph.model import Spec
from moorage.ceph.services.base import Daemon, Parts, Service, unit_file


class _Mirror(Service):
    """A mirror daemon. It runs under a unit of ours, since Debian 12 has none for cephfs-mirror."""

    single = True

    def parts(self, daemon: Daemon) -> Parts:
        start = f"/usr/bin/{self.type} -f --name {daemon.entity} --setuser ceph --setgroup ceph"
        return {"files": unit_file(daemon, "exec", [f"ExecStart={start}", "TasksMax=infinity"])}


class RbdMirror(_Mirror):
    type = package = RBD_MIRROR
    library = "rbd"

    def caps(self, spec: Spec) -> dict[str, str]:
        return {"mon": "profile rbd-mirror", "osd": "profile rbd"}


class CephfsMirror(_Mirror):
    type = package = CEPHFS_MIRROR
    library = "mds_client"

    def caps(self, spec: Spec) -> dict[str, str]:
        return {
            "mon": "profile cephfs-mirror",
            "mds": "allow r",
            "osd": "allow rw tag cephfs metadata=*, allow r tag cephfs data=*",
            "mgr": "allow r",
        }
