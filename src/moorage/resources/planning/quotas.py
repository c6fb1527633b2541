"""Whether the quotas can hold all that is to be made."""

from collections import Counter
from typing import NamedTuple

from moorage.resources.snapshot import Snapshot, Tenant


class Shortage(NamedTuple):
    quota: str
    needed: int
    left: int
    passes: bool
    """Whether the plan's deletes will make the room."""


def shortages(snapshot: Snapshot) -> dict[tuple[str, str], Shortage]:
    """By component and address, each resource for which there is no room once those before it are made."""
    projects: dict[tuple[str, str], list[Tenant]] = {}
    for tenant in snapshot.tenants.values():
        if tenant.seen:
            projects.setdefault((tenant.seen.project, tenant.seen.region), []).append(tenant)
    return {place: it for tenants in projects.values() for place, it in _in_project(tenants).items()}


def _in_project(tenants: list[Tenant]) -> dict[tuple[str, str], Shortage]:
    room: dict[str, int] = {}
    freed: Counter[str] = Counter()
    needs: dict[tuple[str, str], dict[str, int]] = {}
    for tenant in tenants:
        assert tenant.seen
        room |= tenant.seen.room
        for found in (it for each in tenant.seen.remains.values() for it in each):
            freed.update(found.uses)
        needs |= {(tenant.name, address): finding.needs for address, finding in tenant.seen.findings.items()}
    total: Counter[str] = Counter()
    for each in needs.values():
        total.update(each)
    so_far: Counter[str] = Counter()
    short = {}
    for place, each in needs.items():
        so_far.update(each)
        for quota in (quota for quota, size in each.items() if size and so_far[quota] > room.get(quota, so_far[quota])):
            left = room[quota] + freed[quota]
            if place not in short or so_far[quota] > left:
                short[place] = Shortage(quota, total[quota], left, so_far[quota] <= left)
    return short
