"""S3 as a whole: what to look at, and the steps, the record and the keys that follow from it."""

from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec.structs import replace

from moorage.base.errors import listing
from moorage.base.values import Secret
from moorage.ceph.model import COMPONENT
from moorage.ceph.orders import Pause
from moorage.ceph.planning.steps import cluster_step, data_wait
from moorage.ceph.remote import s3 as remote_s3
from moorage.ceph.remote.cephx import digest
from moorage.ceph.s3 import steps
from moorage.ceph.s3.keys import keys_setting, seed_setting
from moorage.ceph.s3.state import ZoneRecord, ZoneState
from moorage.ceph.s3.steps import ZoneSnapshot
from moorage.ceph.s3.zones import Zone, zones_of
from moorage.ceph.snapshot import CephSnapshot
from moorage.engine.protocol import ComponentPlan, Last, Observation, Probe, Selection, Step
from moorage.views.model import SITE
from moorage.views.stored import output_kind

_PROBE = "ceph s3 zone "
_OLD_KEYS = f"{COMPONENT}.s3-keys"
_ROOT_POOL = ".rgw.root"
_LOOKING_TIME = 900


def _zones(snapshot: CephSnapshot) -> Iterator[ZoneSnapshot]:
    """The zones that are declared or remembered. One that was not seen counts as empty here."""
    wanted = zones_of(snapshot.wanted)
    records = _records(snapshot)
    for name in sorted({*wanted, *records}):
        record = records.get(name, ZoneRecord())
        zone = wanted.get(name) or Zone(record.zone, [], {}, {})
        yield ZoneSnapshot(snapshot, name, zone, record, snapshot.s3.get(name, ZoneState()))


def _records(snapshot: CephSnapshot) -> dict[str, ZoneRecord]:
    """What the ledger remembers, unless the gateways' pools have been deleted since."""
    return {} if snapshot.cluster and _ROOT_POOL not in snapshot.cluster.pools else snapshot.record.s3


def _seen_zones(snapshot: CephSnapshot) -> Iterator[ZoneSnapshot]:
    return (zone for zone in _zones(snapshot) if zone.name in snapshot.s3 and not zone.found.trouble)


def probes(snapshot: CephSnapshot) -> Iterator[Probe]:
    """The look at each zone that is known to exist. `radosgw-admin` would make a default zone that does not."""
    if not snapshot.cluster or data_wait(snapshot):
        return
    for zone in _zones(snapshot):
        if not zone.record.users and not zone.gateways():
            continue
        look = snapshot.cluster_call(remote_s3.look, _LOOKING_TIME)(
            zone=zone.wanted.names,
            users=sorted(zone.wanted.users),
            leaving=[name for name in zone.record.users if name not in zone.wanted.users],
            buckets=sorted({*zone.wanted.buckets, *zone.record.buckets}),
            gateways=[daemon for _, daemon in zone.gateways()] if zone.wanted.buckets else [],
        )
        assert look
        # A bucket is made from another host, whose steps would not renew this answer.
        lacking = bool(zone.wanted.buckets.keys() - zone.found.buckets.keys() and zone.gateways())
        yield Probe(_PROBE + zone.name, snapshot.via, look, "looking at S3's users", volatile=lacking, optional=True)


def seen(observation: Observation) -> dict[str, ZoneState]:
    answers = observation.values | {key: {"trouble": error} for key, error in observation.errors.items()}
    ours = (key for key in answers if key.startswith(_PROBE))
    return {key.removeprefix(_PROBE): msgspec.convert(answers[key], ZoneState) for key in ours}


def plan(snapshot: CephSnapshot) -> Iterator[Step]:
    for zone in _zones(snapshot):
        subject = zone.subject("s3", "users")
        if zone.found.trouble:
            yield cluster_step(snapshot, subject, "check", "", blocked=f"they cannot be seen: {zone.found.trouble}")
        elif zone.name in snapshot.s3:
            yield from steps.plan(zone)
        elif zone.record.users:
            yield cluster_step(snapshot, subject, "check", "", waits=data_wait(snapshot) or "")
        else:
            waits = data_wait(snapshot) if zone.gateways() else None
            for step in steps.plan(zone):
                yield replace(step, waits=waits) if waits else step.also_waiting_for("a gateway to come up")


def remembered(snapshot: CephSnapshot) -> dict[str, ZoneRecord]:
    """The records for the ledger. A zone that cannot be seen is remembered as it was."""
    records = _records(snapshot) | {zone.name: steps.remembered(zone) for zone in _seen_zones(snapshot)}
    return {name: record for name, record in records.items() if record.users}


def learned(snapshot: CephSnapshot) -> dict[str, dict[str, Any]]:
    """The outputs: each user's keys as the cluster has them, and the end of a rotation."""
    values: dict[str, Any] = {}
    for zone in _seen_zones(snapshot):
        for name in zone.wanted.users:
            if keys := zone.keys_for(name):
                values[keys_setting(name)] = keys
            if zone.is_rotated(name):
                values[seed_setting(name)] = ""
    news = {name: value for name, value in values.items() if value != snapshot.wanted.known(name)}
    return {output_kind(f"{COMPONENT}.{name}", generated=False): {SITE: Secret(it)} for name, it in news.items()}


def is_rotating(snapshot: CephSnapshot) -> bool:
    """Whether a user's keys are about to change, and with them whatever links to them."""
    return any(zone.seed(name) for zone in _zones(snapshot) for name in zone.wanted.users)


def ending_old_keys(snapshot: CephSnapshot, selection: Selection) -> list[ComponentPlan]:
    """The plan that ends rotated keys. It is apart from the cluster's, as it must come after every component."""
    ending = [] if snapshot.orders[Pause] else list(_endings(snapshot))
    if ending and selection != Selection():
        warning = f"the {listing(step.name for step in ending)} work until the whole site is applied"
        return [ComponentPlan(component=_OLD_KEYS, warnings=[warning])]
    return [ComponentPlan(component=_OLD_KEYS, steps=ending)] if ending else []


def _endings(snapshot: CephSnapshot) -> Iterator[Step]:
    for zone in _seen_zones(snapshot):
        for name in zone.wanted.users:
            keys = zone.keys_for(name)
            old = [it for it in zone.old_keys(name) if keys and it != digest(keys["access_key"])]
            if old and not zone.seed(name):
                end = snapshot.cluster_call(remote_s3.end_keys, 600)(zone=zone.wanted.names, name=name, digests=old)
                subject = f"old keys of {zone.subject('s3 user', name)}"
                yield Step(component=_OLD_KEYS, host=snapshot.via, name=subject, action="end", call=end, timing=Last())
