"""Reducing file systems to one active MDS during an upgrade, since MDSs of two versions must not share one."""

from collections.abc import Iterator

from moorage.ceph.orders import Ranks, Upgrade
from moorage.ceph.planning.steps import cluster_step, commands_call
from moorage.ceph.planning.subjects import OfUpgrade
from moorage.ceph.snapshot import CephSnapshot
from moorage.ceph.state import ClusterState
from moorage.engine.protocol import Step

_SINGLE = Ranks()


def noted(cluster: ClusterState, order: Upgrade) -> dict[str, Ranks]:
    """The ranks to restore after the upgrade. They are stored in the order before a step changes them."""
    return {name: ranks for name, ranks in cluster.ranks.items() if ranks != _SINGLE} | order.ranks


def reducing(snapshot: CephSnapshot, cluster: ClusterState) -> Iterator[Step]:
    for name, ranks in cluster.ranks.items():
        if ranks != _SINGLE:
            yield _set(snapshot, name, "reduce", ranks, _SINGLE)


def restoring(snapshot: CephSnapshot, cluster: ClusterState, order: Upgrade) -> Iterator[Step]:
    for name, ranks in order.ranks.items():
        if cluster.ranks.get(name) == _SINGLE:
            yield _set(snapshot, name, "restore", _SINGLE, ranks)


def _set(snapshot: CephSnapshot, name: str, action: str, old: Ranks, new: Ranks) -> Step:
    summary = f"{name} from {shown(old)} to {shown(new)}"
    return cluster_step(snapshot, OfUpgrade(), action, summary, commands_call(snapshot, setting_commands(name, new)))


def setting_commands(name: str, ranks: Ranks) -> list[dict[str, str]]:
    settings = {"allow_standby_replay": str(ranks.standby_replay).lower(), "max_mds": str(ranks.max_mds)}
    return [{"prefix": "fs set", "fs_name": name, "var": var, "val": val} for var, val in settings.items()]


def shown(ranks: Ranks) -> str:
    return f"max_mds {ranks.max_mds}" + (" with standby-replay" if ranks.standby_replay else "")
