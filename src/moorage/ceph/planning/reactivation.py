"""Bringing back a reinstalled host's intact OSDs. They keep their ids and their data."""

from collections.abc import Iterator
from typing import NamedTuple

from moorage.base.errors import listing
from moorage.ceph.drives.matching import mismatch
from moorage.ceph.model import OSD, Spec
from moorage.ceph.observing import paths_of
from moorage.ceph.planning.steps import step
from moorage.ceph.planning.subjects import OfOsd
from moorage.ceph.remote import reactivation as remote_reactivation
from moorage.ceph.snapshot import CephSnapshot
from moorage.ceph.state import HostState, IntactOsd, OsdRecord
from moorage.ceph.unmarked import unmarked
from moorage.engine.protocol import Step
from moorage.hosts.calls import host_call


class _Origin(NamedTuple):
    spec: Spec
    named: str = ""
    """The path that the spec gives for the disk, if it gives one."""


def plan(snapshot: CephSnapshot, waits: dict[str, str]) -> Iterator[Step]:
    """A step for each OSD that is to come back. Its host gets no new OSD meanwhile, as a spec's limit counts it."""
    for name, osds in unmarked(snapshot).items():
        search = snapshot.searches.get(name)
        for uuid, number in osds.items() if name in snapshot.wanted.osds else ():
            subject = OfOsd(f"{OSD}.{number}")
            if search and uuid in search.by_hand:
                continue
            if search and uuid in search.intact and uuid in snapshot.osd_records:
                yield _activate(snapshot, name, uuid, number, search.intact[uuid], waits[name])
            elif not search or uuid in search.intact or snapshot.hosts[name].missing:
                # Logical volumes cannot be seen before LVM is installed.
                yield step(name, subject, "activate", "if it is intact", waits=waits[name] or "a look at its disks")


def awaited(snapshot: CephSnapshot, host: str) -> list[str]:
    """The names of a host's OSDs that are yet to come back."""
    return [each.name for each in plan(snapshot, dict.fromkeys(snapshot.eligible, "")) if each.host == host]


def _activate(snapshot: CephSnapshot, name: str, uuid: str, number: int, intact: IntactOsd, waits: str) -> Step:
    record = snapshot.osd_records[uuid]
    origin = _origin(snapshot.wanted.osds[name], snapshot.hosts[name], intact, record)
    mark = {
        "uuid": uuid,
        "id": number,
        "identity": intact.identity,
        "spec": origin.spec.name,
        "named": origin.named,
        "ordered": origin.spec.unmanaged,
        "method": intact.method,
        "objectstore": record.objectstore,
        "encrypted": intact.encrypted,
        "shares": intact.shares,
    }
    activate = host_call(remote_reactivation.activate, 900)(
        fsid=snapshot.fsid, mark=mark, key=record.key, lockbox_key=record.lockbox_key
    )
    summary = f"from {intact.paths[0]}, with its data, for {origin.spec.name}"
    blocked = _obstacle(number, intact, record)
    return step(name, OfOsd(f"{OSD}.{number}"), "activate", summary, activate, waits=waits, blocked=blocked)


def _obstacle(number: int, intact: IntactOsd, record: OsdRecord) -> str:
    giving_up = f"give the OSD up with `moorage orch osd rm {number}`"
    if len(intact.paths) > 1:
        return f"{listing(intact.paths)} each hold it; take the copy away"
    if absent := [role for role in record.roles if role not in intact.shares]:
        return f"its {listing(absent)} is on none of the host's disks; put that disk back, or {giving_up}"
    if not record.key or (intact.encrypted and not record.lockbox_key):
        return f"the cluster no longer has its key; {giving_up}"
    return ""


def _origin(specs: list[Spec], host: HostState, intact: IntactOsd, record: OsdRecord) -> _Origin:
    """The spec that made an OSD: the one that it was tagged for, or else the one that would take its disk.

    In doubt a managed spec gets it, which then takes fewer new disks and not more.
    """
    disk = next((it for it in host.disks if it.identity == intact.identity), None)
    paths = {*intact.paths, *([disk.path] if disk else ())}
    origins = [
        _Origin(spec, next((it for it in paths_of([spec]) if host.links.get(it) in paths), "")) for spec in specs
    ]

    def likelihood(origin: _Origin) -> tuple[bool, ...]:
        wanted = origin.spec.data_devices
        matches = bool(wanted and disk and not wanted.paths and not mismatch(wanted, disk))
        tagged = bool(origin.spec.id) and origin.spec.id in (intact.affinity, record.affinity)
        same_roles = origin.spec.layout.tiers.keys() == intact.shares.keys()
        return tagged, bool(origin.named), matches, same_roles, not origin.spec.unmanaged

    return max(origins, key=likelihood)


def warnings(snapshot: CephSnapshot) -> Iterator[str]:
    for name, osds in unmarked(snapshot).items():
        host = snapshot.hosts[name]
        search = snapshot.searches.get(name)
        if name not in snapshot.wanted.osds and not host.member:
            names = listing(f"{OSD}.{number}" for number in sorted(osds.values()))
            yield f"{name} has lost its record of {names}; place an OSD spec on it, even an unmanaged one"
        for uuid, number in osds.items() if search and not host.missing else ():
            if search and uuid not in search.intact and uuid not in search.by_hand:
                cure = f"put its disk back, or give it up with `moorage orch osd rm {number}`"
                yield f"{OSD}.{number} is on none of the disks of {name}; {cure}"
