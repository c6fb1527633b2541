"""CephFS's metadata servers. The service's id names its file system."""

from typing import Any

from moorage.base.errors import Position
from moorage.ceph.model import Spec
from moorage.ceph.services.base import MappedService

MDS = "mds"


class Mds(MappedService):
    type = program = MDS
    package = "ceph-mds"
    serves_filesystem = True
    colocates = True
    memory = 4 << 30
    memory_option = "mds_cache_memory_limit"

    def caps(self, spec: Spec) -> dict[str, str]:
        return {"mon": "profile mds", "osd": "allow rw tag cephfs *=*", "mds": "allow", "mgr": "profile mds"}

    def entity(self, name: str) -> str:
        return name

    def options(self, spec: Spec) -> dict[str, str]:
        return {f"{spec.name} mds_join_fs": spec.id}

    def unmapping(self, daemon: str) -> list[dict[str, Any]]:
        return [{"prefix": "mds fail", "role_or_gid": daemon.removeprefix("mds.")}]


def service_for(filesystem: str) -> str:
    return f"{MDS}.{filesystem}"


def spec_for(filesystem: str, at: Position) -> Spec:
    """The service of a file system that has no spec of its own."""
    return Spec(at, MDS, filesystem)


def daemons_needed(max_mds: int, *, replay: bool) -> int:
    """The fewest daemons with which each rank has a standby. One in standby-replay is only for the rank it follows."""
    return 2 * max_mds if replay else max_mds + 1


def pools_of(filesystem: str) -> tuple[str, str]:
    """The names of a file system's metadata and data pools, as `ceph fs volume create` gives them."""
    return f"cephfs.{filesystem}.meta", f"cephfs.{filesystem}.data"
