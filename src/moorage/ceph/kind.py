"""Ceph as a kind of component."""

from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

import msgspec
from msgspec.structs import replace

from moorage.base.editor_schema import Schema
from moorage.base.errors import Faults, listing
from moorage.base.values import Secret
from moorage.ceph import checks, health, implied, key_requests, reboot_terms
from moorage.ceph.mirroring import planning as mirroring
from moorage.ceph.model import COMPONENT
from moorage.ceph.observing import (
    host_probe,
    looked_at,
    orders_of,
    probes,
    record_of,
    seen_hosts,
    snapshot_of,
    wanted_in,
)
from moorage.ceph.orders import Maintenance, Noout, Orders, Pause, Stop
from moorage.ceph.planning import (
    admin_key,
    chap,
    clients,
    cluster,
    maintenance,
    monitors,
    progress,
    readiness,
    reboots,
    teardown,
)
from moorage.ceph.planning.subjects import OfNoout
from moorage.ceph.reading import site_keys
from moorage.ceph.recovery.note import note_of
from moorage.ceph.remote import auth as remote_auth
from moorage.ceph.remote import osds as remote_osds
from moorage.ceph.s3 import planning as s3
from moorage.ceph.snapshot import CephSnapshot
from moorage.ceph.state import RECORD, ClusterRecord
from moorage.ceph.templates import FOUND_ADDRESSES, MANAGER_TOKEN, declarations, is_rotation_setting, templates
from moorage.ceph.wanted import wanted_of
from moorage.engine.disruption import Disruption, Stance
from moorage.engine.implied import Implied
from moorage.engine.kind import EditorSchema, HostNeeds, Kind, Reach, Section, SiteFiles
from moorage.engine.protocol import (
    ComponentPlan,
    Last,
    Observation,
    PlanContext,
    Probe,
    RotationRequest,
    Selection,
    Step,
)
from moorage.engine.reboot_terms import RebootTerms
from moorage.engine.recovery import Note, Recovered, RecoveryContext
from moorage.engine.status import KindStatus
from moorage.results.health import HealthCheck
from moorage.store.intent import Intent
from moorage.store.table import REMOVED
from moorage.views.model import SITE, Template
from moorage.views.stored import Views, output_kind

_KEYS = f"{COMPONENT}.keys"


class Ceph(Kind):
    name = COMPONENT
    token_setting = MANAGER_TOKEN
    takes_operations = True

    @classmethod
    def read(cls, files: SiteFiles) -> None:
        site_keys.read(files)

    @classmethod
    def editor_schema(cls, host_keys: Mapping[str, Schema]) -> EditorSchema:
        return site_keys.editor_schema()

    @classmethod
    def held_hosts(cls, section: Section) -> Iterator[str]:
        """The hosts in the cluster's record, and those of any machine's `Departure`."""
        return (host for entry in section.values() for host in entry.get("hosts", ()))

    @classmethod
    def operations(cls, section: Section) -> Section:
        return {key: entry for key, entry in section.items() if key != RECORD}

    @classmethod
    def differs(cls, before: Views, after: Views) -> bool:
        return wanted_of(before) != wanted_of(after)

    @classmethod
    def host_needs(cls) -> HostNeeds:
        # The monitors warn from this drift on.
        return HostNeeds(root_for="Ceph", clock_drift=0.05)

    def declare(self, intent: Intent, faults: Faults) -> dict[str, Template]:
        return templates(intent)

    def implied(self, intent: Intent, placed: Callable[[], Views], faults: Faults) -> Iterator[Implied]:
        declared = declarations(intent)
        if declared and implied.is_needed(*declared):
            yield from implied.components(placed(), faults)

    @classmethod
    def parts(cls, views: Views, section: Section) -> Collection[str]:
        wanted = wanted_of(views)
        return implied.possible_components(wanted, Orders(section, views.revision.number)) if wanted else ()

    def check(self, views: Views, reach: Reach, faults: Faults) -> None:
        if not reach.values_only or SITE in reach.rows:
            checks.check(views, faults)

    def status(self, context: PlanContext, observation: Observation, plans: list[ComponentPlan]) -> KindStatus:
        from moorage.ceph.console.status import cluster_status

        if not (wanted := wanted_of(context.views)):
            return KindStatus()
        steps = (step for plan in plans for step in plan.steps)
        return cluster_status(snapshot_of(wanted, context, observation), observation, steps)

    def health(self, context: PlanContext, observation: Observation, plans: list[ComponentPlan]) -> list[HealthCheck]:
        if not context.selection.covers(COMPONENT) or not (wanted := wanted_in(context)):
            return list(super().health(context, observation, plans))
        return list(health.checks(snapshot_of(wanted, context, observation), context.selection))

    def rotation(self, intent: Intent, setting: str, seed: str) -> RotationRequest:
        declared = declarations(intent)
        assert declared
        return key_requests.request(*declared, setting, seed)

    @classmethod
    def note(cls, views: Views, section: Section) -> Note | None:
        return note_of(views, section)

    def traces(self, context: RecoveryContext, observation: Observation) -> list[Probe]:
        from moorage.ceph.recovery.keys import probes

        return list(probes(context, observation))

    def recover(self, context: RecoveryContext, observation: Observation) -> Recovered:
        from moorage.ceph.recovery.recovering import recover

        return recover(context, observation)

    def disruptions(self, context: PlanContext) -> Iterator[Disruption]:
        if declarations(context.views.revision.intent):
            yield from maintenance.disruptions(orders_of(context))

    def stances(self, context: PlanContext, observation: Observation) -> dict[str, Stance]:
        if not context.selection.covers(COMPONENT) or not (wanted := wanted_in(context)):
            return super().stances(context, observation)
        snapshot = snapshot_of(wanted, context, observation)
        return {
            host: maintenance.stance(snapshot, disruption, holds_it=COMPONENT in context.held.get(host, ()))
            for host, disruption in context.disruptions.items()
        }

    def reboot_terms(self, context: PlanContext, observation: Observation) -> RebootTerms:
        if wanted := wanted_in(context):
            return reboot_terms.terms(snapshot_of(wanted, context, observation))
        cause = "it holds part of a Ceph cluster that the site no longer declares; declare that again, or destroy it"
        return RebootTerms(obstacles=dict.fromkeys(record_of(context).hosts, cause))

    def reboot_steps(self, context: PlanContext, plans: list[ComponentPlan]) -> list[Step]:
        return [step for plan in plans for step in plan.steps if isinstance(step.subject, OfNoout)]

    @classmethod
    def reboot_entries(cls, section: Section) -> Section:
        return {key: entry for key, entry in section.items() if key.startswith(Noout.key_of(""))}

    def observe(self, context: PlanContext, observation: Observation) -> list[Probe]:
        if not context.selection.covers(COMPONENT):
            return []
        if wanted := wanted_in(context):
            return probes(wanted, context, observation)
        record = record_of(context)
        return [host_probe(name, record.fsid, None) for name in _holders(record, context)]

    def plan(self, context: PlanContext, observation: Observation) -> list[ComponentPlan]:
        if not context.selection.covers(COMPONENT) or not (wanted := wanted_in(context)):
            return []
        snapshot = snapshot_of(wanted, context, observation)
        covers = context.selection.covers
        steps = cluster.steps(snapshot)
        waiting = list(dict.fromkeys(cluster.awaited(snapshot, steps)))
        # Daemons that an operator keeps stopped are not waited for.
        held_down = snapshot.orders[Stop] or any(not order.leaving for order in snapshot.orders[Maintenance].values())
        unseen = [
            name for name in looked_at(wanted, snapshot.record, snapshot.orders, context) if name not in snapshot.hosts
        ]
        unknown = any(name in wanted.hosts and covers(host=name) for name in unseen)
        usable = not steps and not waiting and readiness.serves(snapshot)
        # The copies on a host that is gone do not come back by waiting.
        if snapshot.cluster and not (steps or waiting or unknown or held_down or (usable and unseen)):
            grown = any(call.is_of(remote_osds.make) for call in context.done.values())
            waiting += readiness.data_awaited(snapshot, snapshot.cluster, grown)
        owns = progress.ledger_edits(snapshot, context.done, context.failed) | reboots.ledger_edits(snapshot)
        record = cluster.remembered(snapshot)
        if snapshot.cluster and not (steps or waiting or unseen or held_down):
            record = replace(record, completed=True)
        if record.fsid and record != snapshot.record:
            owns[RECORD] = msgspec.to_builtins(record)
        gone = (f"{name} holds part of the cluster, and cannot be seen" for name in unseen if name not in wanted.hosts)
        return [
            ComponentPlan(
                component=COMPONENT,
                steps=[step for step in steps if covers(host=step.host)],
                waiting=waiting,
                unknown=unknown or not all(covers(host=step.host) for step in steps),
                usable=usable,
                frees=implied.free_to_leave(wanted, snapshot.orders),
                owns=owns,
                provisional=(clients.is_rotating(snapshot) or s3.is_rotating(snapshot)) and not context.applying,
                outputs=_learned(snapshot) | _learned_keys(snapshot) | s3.learned(snapshot),
                items=[*readiness.items(snapshot), *mirroring.items(snapshot)],
                warnings=[*cluster.warnings(snapshot, settled=not steps and not waiting), *gone],
            ),
            *_ending_overlaps(snapshot, context.selection),
            *s3.ending_old_keys(snapshot, context.selection),
        ]

    def release(self, context: PlanContext, observation: Observation) -> list[ComponentPlan]:
        declared = declarations(context.views.revision.intent)
        if declared or RECORD not in context.owned or not context.selection.covers(COMPONENT):
            return []
        record = record_of(context)
        hosts = seen_hosts(_holders(record, context), observation)
        steps = [step for name, host in hosts.items() for step in teardown.plan(record.fsid, name, host)]
        busy = {step.host for step in steps}
        gone = {*context.forgotten, *(name for name, it in context.presence.leaving.items() if it.lost)}
        unseen = [name for name in record.hosts if name not in hosts and name not in gone]
        left = replace(record, hosts=[name for name in record.hosts if name in busy or name in unseen])
        owns: dict[str, Any] = {}
        if not left.hosts:
            # The orders go with the record, so that none applies to the next cluster.
            owns = dict.fromkeys((RECORD, *context.owned), REMOVED)
        elif left != record:
            owns = {RECORD: msgspec.to_builtins(left)}
        return [ComponentPlan(component=COMPONENT, steps=steps, unknown=bool(unseen), owns=owns)]


def _learned(snapshot: CephSnapshot) -> dict[str, dict[str, Any]]:
    """The addresses that the monitors' hosts turned out to have, if the revision lacks them."""
    found = monitors.found_addresses(snapshot)
    if found == (snapshot.wanted.known(FOUND_ADDRESSES) or {}):
        return {}
    return {output_kind(f"{COMPONENT}.{FOUND_ADDRESSES}", generated=False): {SITE: found}}


def _learned_keys(snapshot: CephSnapshot) -> dict[str, dict[str, Any]]:
    return {
        output_kind(f"{COMPONENT}.{name}", generated=not is_rotation_setting(name)): {SITE: Secret(value)}
        for name, value in (admin_key.learned(snapshot) | clients.learned(snapshot) | chap.learned(snapshot)).items()
    }


def _ending_overlaps(snapshot: CephSnapshot, selection: Selection) -> list[ComponentPlan]:
    """The plan that ends clients' old keys. It is apart from the cluster's, as it must come after every component."""
    if not (entities := clients.overlapping(snapshot)) or snapshot.orders[Pause]:
        return []
    if selection != Selection():
        warning = f"the old key of {listing(entities)} works until the new one is used, or the whole site is applied"
        return [ComponentPlan(component=_KEYS, warnings=[warning])]
    commit = snapshot.cluster_call(remote_auth.commit)(entities=entities)
    summary = listing(entities)
    step = Step(
        component=_KEYS, host=snapshot.via, name="old keys", action="end", summary=summary, call=commit, timing=Last()
    )
    return [ComponentPlan(component=_KEYS, steps=[step])]


def _holders(record: ClusterRecord, context: PlanContext) -> list[str]:
    return [name for name in record.hosts if name in context.hosts and context.selection.covers(host=name)]
