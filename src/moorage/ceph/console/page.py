"""The console's page of the cluster's health, capacity and pools."""

from moorage.ceph import health
from moorage.ceph.drives.sizes import in_binary_units
from moorage.ceph.model import COMPONENT, MAX_BYTES, MAX_OBJECTS
from moorage.ceph.snapshot import CephSnapshot
from moorage.ceph.state import ClusterState, PoolState
from moorage.engine.health import worst_first
from moorage.engine.pages import FilledPage, Row, hosts_cell
from moorage.engine.protocol import Selection
from moorage.results.health import HealthCheck, HealthLevel
from moorage.results.pages import Cell, KindPage, Panel, Tone

_LEVELS: dict[HealthLevel, Tone] = {"ok": "good", "warning": "warn", "unknown": "warn", "critical": "bad"}
_HEALTH: dict[str, Tone] = {"HEALTH_OK": "good", "HEALTH_WARN": "warn"}
_UNKNOWN = Cell(text="unknown", tone="warn")
_CHECKS = Panel(name="checks", title="Health checks", columns=["Check", "Level", "What", "Hosts"], empty="All is well")
_POOLS = Panel(
    name="pools",
    title="Pools",
    columns=["Pool", "Used by", "Redundancy", "Placement groups", "Stored", "Room left", "Full", "Objects", "Quota"],
    empty="There are no pools",
)
_GROUPS = Panel(name="groups", title="Placement groups", columns=["State", "Count"], empty="There are none")


def page_of(snapshot: CephSnapshot) -> FilledPage:
    checks = worst_first(it for it in health.checks(snapshot, Selection()) if it.level != "ok")
    rows = {_CHECKS.name: list(map(_check, checks))}
    panels = [_CHECKS]
    if cluster := snapshot.cluster:
        facts = _facts(cluster)
        panels += [_POOLS, _GROUPS]
        rows[_POOLS.name] = [_pool(cluster, name, pool) for name, pool in sorted(cluster.pools.items())]
        rows[_GROUPS.name] = [_group(cluster, state, count) for state, count in sorted(cluster.pgs.items())]
    elif snapshot.formed:
        facts = {"Health": Cell(text="no answer", tone="bad", detail=snapshot.answer.silence)}
        facts["Capacity and pools"] = _UNKNOWN
    else:
        facts = {"Health": Cell(text="not made yet", tone="plain")}
    page = KindPage(
        name="ceph",
        title="Ceph",
        attention=len(checks),
        about="Its health, its capacity and its pools.",
        facts=facts,
        panels=panels,
        components=[COMPONENT],
    )
    return FilledPage(page, rows)


def _check(check: HealthCheck) -> Row:
    level = Cell(text=check.level, tone=_LEVELS[check.level])
    return [Cell(text=check.code), level, Cell(text=in_binary_units(check.message)), hosts_cell(check.hosts)]


def _facts(cluster: ClusterState) -> dict[str, Cell]:
    osds = cluster.osds.values()
    up = sum(osd.up for osd in osds)
    taken_in = sum(osd.taken_in for osd in osds)
    facts = {
        "Health": Cell(text=cluster.health, tone=_HEALTH.get(cluster.health, "bad")),
        "Monitors": Cell(text=f"{len(cluster.quorum)} of {len(cluster.mons)} in quorum"),
        "Active manager": hosts_cell([cluster.active_mgr]) if cluster.active_mgr else Cell(text="none", tone="bad"),
        "OSDs": Cell(text=f"{len(osds):,}, of which {up:,} are up and {taken_in:,} in"),
    }
    capacity = cluster.capacity
    if not cluster.active_mgr or not capacity.total:
        return facts | {"Raw capacity": _UNKNOWN}
    limits = f"Ceph warns at {capacity.nearfull_ratio:.0%}, and stops writes at {capacity.full_ratio:.0%}"
    return facts | {
        "Raw capacity": Cell(bytes=capacity.total),
        "Used": Cell(bytes=capacity.used),
        "Full": _fullness(cluster, capacity.used / capacity.total),
        "An OSD's limits": Cell(text=limits),
    }


def _fullness(cluster: ClusterState, share: float) -> Cell:
    tone: Tone = "good"
    if share >= cluster.capacity.full_ratio:
        tone = "bad"
    elif share >= cluster.capacity.nearfull_ratio:
        tone = "warn"
    return Cell(text=f"{share:.0%}", share=share, tone=tone)


def _pool(cluster: ClusterState, name: str, pool: PoolState) -> Row:
    redundancy = f"erasure {pool.erasure.k}+{pool.erasure.m}" if pool.erasure else f"{pool.size} copies"
    groups = f"{pool.pg_num}" if pool.pg_num == pool.pg_num_target else f"{pool.pg_num} → {pool.pg_num_target}"
    declared = [Cell(text=text) for text in (name, ", ".join(pool.applications), redundancy, groups)]
    return [*declared, *_usage(cluster, pool), _quota(pool)]


def _usage(cluster: ClusterState, pool: PoolState) -> Row:
    """Without a manager, the monitors only repeat its last report."""
    if not cluster.active_mgr or not pool.usage:
        return [_UNKNOWN] * 4
    stored = pool.usage[MAX_BYTES]
    room = pool.available
    if quota := int(pool.settings.get(MAX_BYTES, 0)):
        room = max(min(room, quota - stored), 0)
    full = _fullness(cluster, stored / (stored + room)) if stored + room else Cell()
    return [Cell(bytes=stored), Cell(bytes=room), full, Cell(text=f"{pool.usage[MAX_OBJECTS]:,}")]


def _quota(pool: PoolState) -> Cell:
    quota = Cell(text=f"{int(objects):,} objects" if (objects := pool.settings.get(MAX_OBJECTS)) else "")
    if size := pool.settings.get(MAX_BYTES):
        quota.bytes = int(size)
    return quota


def _group(cluster: ClusterState, state: str, count: int) -> Row:
    parts = set(state.split("+"))
    tone: Tone = "good" if {"active", "clean"} <= parts else "warn"
    if state in cluster.unserved or "active" not in parts:
        tone = "bad"
    return [Cell(text=state, tone=tone), Cell(text=f"{count:,}")]
