"""Ceph behind the component protocol."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

import msgspec
from msgspec.structs import replace

from moorage.base.editor_schema import Schema
from moorage.base.errors import Faults, listing
from moorage.base.values import Secret
from moorage.ceph import checks, key_requests
from moorage.ceph.looking import host_probe, looked_at, probes, record_of, scene_of, seen_hosts, wanted_in
from moorage.ceph.model import COMPONENT
from moorage.ceph.orders import Maintenance, Pause, Stop
from moorage.ceph.planning import (
    admin_key,
    clients,
    cluster,
    monitors,
    progress,
    readiness,
    teardown,
)
from moorage.ceph.reading import site_keys
from moorage.ceph.remote import auth as remote_auth
from moorage.ceph.remote import osds as remote_osds
from moorage.ceph.scene import Scene
from moorage.ceph.state import RECORD, Record
from moorage.ceph.templates import FOUND_ADDRESSES, MANAGER_TOKEN, declarations, is_rotation_setting, templates
from moorage.ceph.wanted import wanted_of
from moorage.engine.kind import EditorSchema, HostNeeds, Kind, Section, SiteFiles
from moorage.engine.protocol import Observation, Outlook, Probe, RotationRequest, Selection, Situation, Step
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
        """The cluster's record names them, and so does a machine's `Departure`."""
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

    def check(self, views: Views, hosts: Collection[str] | None, faults: Faults) -> None:
        if hosts is None or SITE in hosts:
            checks.check(views, faults)

    def rotation(self, intent: Intent, setting: str, seed: str) -> RotationRequest:
        declared = declarations(intent)
        assert declared
        return key_requests.request(declared[0], setting, seed)

    def observe(self, situation: Situation, observation: Observation) -> list[Probe]:
        if not situation.selection.covers(COMPONENT):
            return []
        if wanted := wanted_in(situation):
            return probes(wanted, situation, observation)
        record = record_of(situation)
        return [host_probe(name, record.fsid, None) for name in _holders(record, situation)]

    def plan(self, situation: Situation, observation: Observation) -> list[Outlook]:
        if not situation.selection.covers(COMPONENT) or not (wanted := wanted_in(situation)):
            return []
        scene, covers = scene_of(wanted, situation, observation), situation.selection.covers
        steps = cluster.steps(scene)
        waiting = list(dict.fromkeys(cluster.awaited(scene, steps)))
        # What an operator keeps down cannot be waited for.
        held_down = scene.orders[Stop] or any(not order.leaving for order in scene.orders[Maintenance].values())
        unseen = [name for name in looked_at(wanted, scene.record, scene.orders, situation) if name not in scene.hosts]
        unknown = any(name in wanted.hosts and covers(host=name) for name in unseen)
        usable = not steps and not waiting and readiness.serves(scene)
        # The copies on a host that is gone do not come back by waiting.
        if scene.cluster and not (steps or waiting or unknown or held_down or (usable and unseen)):
            grown = any(call.is_of(remote_osds.make) for call in situation.done.values())
            waiting += readiness.data_awaited(scene, scene.cluster, grown)
        owns, record = progress.ledger_edits(scene, situation.done, situation.failed), cluster.remembered(scene)
        if scene.cluster and not (steps or waiting or unseen or held_down):
            record = replace(record, completed=True)
        if record.fsid and record != scene.record:
            owns[RECORD] = msgspec.to_builtins(record)
        gone = (f"{name} holds part of the cluster, and cannot be seen" for name in unseen if name not in wanted.hosts)
        return [
            Outlook(
                component=COMPONENT,
                steps=[step for step in steps if covers(host=step.host)],
                waiting=waiting,
                unknown=unknown or not all(covers(host=step.host) for step in steps),
                usable=usable,
                owns=owns,
                provisional=clients.is_rotating(scene) and not situation.applying,
                outputs=_learned(scene) | _learned_keys(scene),
                items=list(readiness.items(scene)),
                warnings=[*cluster.warnings(scene, settled=not steps and not waiting), *gone],
            ),
            *_ending_overlaps(scene, situation.selection),
        ]

    def release(self, situation: Situation, observation: Observation) -> list[Outlook]:
        declared = declarations(situation.views.revision.intent)
        if declared or RECORD not in situation.owned or not situation.selection.covers(COMPONENT):
            return []
        record = record_of(situation)
        hosts = seen_hosts(_holders(record, situation), observation)
        steps = [step for name, host in hosts.items() for step in teardown.plan(record.fsid, name, host)]
        busy = {step.host for step in steps}
        gone = {*situation.forgotten, *(name for name, it in situation.presence.leaving.items() if it.lost)}
        unseen = [name for name in record.hosts if name not in hosts and name not in gone]
        left = replace(record, hosts=[name for name in record.hosts if name in busy or name in unseen])
        owns = (
            {RECORD: msgspec.to_builtins(left) if left.hosts else REMOVED} if left != record or not left.hosts else {}
        )
        # Orders were about this cluster, and must not meet the next one.
        owns |= {} if left.hosts else dict.fromkeys(situation.owned, REMOVED)
        return [Outlook(component=COMPONENT, steps=steps, unknown=bool(unseen), owns=owns)]


def _learned(scene: Scene) -> dict[str, dict[str, Any]]:
    """The addresses that the monitors' hosts turned out to have, if the revision lacks them."""
    found = monitors.found_addresses(scene)
    if found == (scene.wanted.known(FOUND_ADDRESSES) or {}):
        return {}
    return {output_kind(f"{COMPONENT}.{FOUND_ADDRESSES}", generated=False): {SITE: found}}


def _learned_keys(scene: Scene) -> dict[str, dict[str, Any]]:
    return {
        output_kind(f"{COMPONENT}.{name}", generated=not is_rotation_setting(name)): {SITE: Secret(value)}
        for name, value in (admin_key.learned(scene) | clients.learned(scene)).items()
    }


def _ending_overlaps(scene: Scene, selection: Selection) -> list[Outlook]:
    """Clients' old keys end after all components, some of which come after the cluster. So this is no step of that."""
    if not (entities := clients.overlapping(scene)) or scene.orders[Pause]:
        return []
    if selection != Selection():
        warning = f"the old key of {listing(entities)} works until the new one is used, or the whole site is applied"
        return [Outlook(component=_KEYS, warnings=[warning])]
    commit = scene.cluster_call(remote_auth.commit)(entities=entities)
    summary = listing(entities)
    step = Step(component=_KEYS, host=scene.via, name="old keys", action="end", summary=summary, call=commit, last=True)
    return [Outlook(component=_KEYS, steps=[step])]


def _holders(record: Record, situation: Situation) -> list[str]:
    return [name for name in record.hosts if name in situation.hosts and situation.selection.covers(host=name)]
