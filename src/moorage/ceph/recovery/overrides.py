"""The hosts and specs that the orchestrator had added or changed, from its note or else from what runs.

Each function gives the overrides that are still lacking. Wherever the cluster has more than the files, it is kept.
"""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from msgspec.structs import replace

from moorage.base.errors import listing
from moorage.base.host import Host
from moorage.ceph.model import ADMIN_LABEL, MGR, MON, OSD, SERVICE, Spec
from moorage.ceph.reading.found import understood
from moorage.ceph.recovery.keys import Told
from moorage.ceph.recovery.note import Noted
from moorage.ceph.remote.layout import ADMIN_KEYRING
from moorage.ceph.services import SERVICES
from moorage.ceph.snapshot import CephSnapshot, type_of
from moorage.ceph.state import Deployed
from moorage.engine.recovery import Recovered, RecoveryContext
from moorage.results.recovery import Unrecovered
from moorage.store.intent import FILES, OVERRIDES, Intent

Json = dict[str, Any]


def _host(intent: Intent, name: str, document: Json) -> Host | None:
    """The host as the files or their defaults say to reach it, with this address and these labels."""
    given = understood({"service_type": "host", "hostname": name} | {key: it for key, it in document.items() if it})
    if not isinstance(given, Host):
        return None
    filed: Host | None = intent.declared(FILES, "host", Host).get(name)
    if filed:
        address = filed.address if filed.group or filed.local else given.address
        return replace(filed, address=address, labels=given.labels, location=given.location)
    return given.over(intent.merged("host_defaults", Host).get("host") or Host(""))


def _adding(kind: str, entries: Mapping[str, Any], why: str) -> Recovered:
    noun = "host" if kind == "host" else "spec"
    found = [f"the {noun} {name}, as an override ({why})" for name, it in entries.items() if it]
    found += [f"that the {noun} {name} was removed ({why})" for name, it in entries.items() if not it]
    return Recovered(overrides={kind: dict(entries)} if entries else {}, found=found)


def from_note(intent: Intent, noted: Noted) -> Recovered:
    hosts: Json = {}
    for name in noted.hosts.keys() - intent.declared(OVERRIDES, "host").keys():
        if (it := noted.hosts[name]) is None:
            hosts[name] = None
        elif host := _host(intent, name, {"addr": it.address, "labels": list(it.labels), "location": it.location}):
            hosts[name] = host
    specs: Json = {}
    for name in noted.services.keys() - intent.declared(OVERRIDES, SERVICE).keys():
        if (document := noted.services[name]) is None:
            specs[name] = None
        elif isinstance(spec := understood(document), Spec) and spec.name == name:
            specs[name] = spec
    first, second = _adding("host", hosts, "from the note"), _adding(SERVICE, specs, "from the note")
    return Recovered(overrides=first.overrides | second.overrides, found=sorted([*first.found, *second.found]))


def cluster_of(told: Told) -> Recovered:
    """For files that declare no cluster, the least that does."""
    spec = understood({"service_type": MON, "placement": {"hosts": sorted(told.mons)}})
    return _adding(SERVICE, {MON: spec}, "the files declare no cluster")


def daemons_by_host(snapshot: CephSnapshot) -> dict[str, dict[str, str]]:
    """By host, the daemons that the cluster's maps and keys put on it, each with its service."""
    assert snapshot.cluster
    cluster = snapshot.cluster
    found: dict[str, dict[str, str]] = {name: {f"{MON}.{name}": MON} for name in cluster.mons}
    for name in filter(None, (cluster.active_mgr, *cluster.standby_mgrs)):
        found.setdefault(name, {})[f"{MGR}.{name}"] = MGR
    for osd in (osd for osd in cluster.osds.values() if osd.host):
        found.setdefault(osd.host, {})[f"{OSD}.{osd.id}"] = OSD
    marked = (daemon.service for host in snapshot.eligible.values() for daemon in host.services.values())
    elsewhere = [name for name in cluster.stateless if not snapshot.host_of(name)]
    for service in {*snapshot.wanted.services, *marked}:
        for name in (name for name in elsewhere if name.startswith(f"{service}.")):
            found.setdefault(name.removeprefix(f"{service}."), {})[name] = service
    return found


def hosts(context: RecoveryContext, addresses: Mapping[str, str]) -> Recovered:
    """The cluster's hosts that nothing declares. Each is tried by its name, and then at its address in the cluster."""
    intent = context.views.revision.intent
    added = intent.declared(OVERRIDES, "host", Host)
    filed = intent.declared(FILES, "host")
    entries: Json = {}
    for name, address in addresses.items():
        if name not in added and name not in filed:
            entries[name] = _host(intent, name, {})
        elif name in context.silent and name not in filed and context.silent[name].address == name and address:
            entries[name] = _host(intent, name, {"addr": address})
    return _adding("host", {name: host for name, host in entries.items() if host}, "it is in the cluster")


def admin_labels(intent: Intent, snapshot: CephSnapshot, among: Collection[str]) -> Recovered:
    """The label of the hosts that were given the admin keyring, which would otherwise be taken away."""
    assert snapshot.cluster
    declared = intent.merged("host", Host)
    given = (name for name in among if ADMIN_KEYRING in snapshot.eligible[name].written and name in declared)
    lacking = [name for name in given if not snapshot.wanted.is_admin(name) and name not in snapshot.cluster.mons]
    labelled = {name: replace(declared[name], labels=(*declared[name].labels, ADMIN_LABEL)) for name in lacking}
    return _adding("host", labelled, f"with the label {ADMIN_LABEL}, as it has the admin keyring")


def running(snapshot: CephSnapshot, declared: Collection[str]) -> dict[str, list[str]]:
    """By service, the declared hosts that have one of its daemons."""
    found: dict[str, set[str]] = {}
    for name, host in snapshot.eligible.items():
        specs = (osd.spec for osd in host.osds)
        for service in (*host.daemons, *specs, *(daemon.service for daemon in host.services.values())):
            found.setdefault(service, set()).add(name)
    for name, daemons in daemons_by_host(snapshot).items():
        for service in set(daemons.values()) - {OSD}:
            found.setdefault(service, set()).add(name)
    return {service: sorted(names.intersection(declared)) for service, names in sorted(found.items())}


def _document(snapshot: CephSnapshot, service: str, on: list[str]) -> Json:
    """The least document that places a service on these hosts, with as many daemons as the busiest of them has."""
    kind, _, identifier = service.partition(".")
    placement: Json = {"hosts": on}
    if (most := max((it.slot + 1 for it in _marked(snapshot, service).values()), default=1)) > 1:
        placement["count_per_host"] = most
    return {"service_type": kind} | ({"service_id": identifier} if identifier else {}) | {"placement": placement}


def _marked(snapshot: CephSnapshot, service: str) -> dict[str, Deployed]:
    """A stateless service's daemons, by name."""
    daemons = (each for host in snapshot.eligible.values() for each in host.services.items())
    return {name: daemon for name, daemon in daemons if daemon.service == service}


def specs(snapshot: CephSnapshot, runs: Mapping[str, list[str]], among: Collection[str]) -> Recovered:
    """A spec for each service that runs without one, if one can be found that changes nothing."""
    entries = {}
    for service, on in runs.items():
        if service in (MON, MGR, *snapshot.wanted.declared) or set(on).isdisjoint(among):
            continue
        if type_of(service) == OSD:
            more = {"unmanaged": True, "spec": {"data_devices": {"all": True}}}
        else:
            more = {"spec": settings} if (settings := _settings(snapshot, service)) else {}
        spec = understood(_document(snapshot, service, on) | more)
        if isinstance(spec, Spec) and (spec.type == OSD or _gives_what_runs(snapshot, spec, on)):
            entries[service] = spec
    return _adding(SERVICE, entries, "it runs, and no file declares it")


def _settings(snapshot: CephSnapshot, name: str) -> Json:
    """The keys of a service's spec that its marks and its options in the cluster show."""
    assert snapshot.cluster
    if not (service := SERVICES.get(type_of(name))):
        return {}
    found: Json = {}
    for daemon in (it for it in _marked(snapshot, name).values() if not it.slot):
        found |= {service.port_key: daemon.port} if daemon.port else {}
        stored = (key for key in daemon.options if key in snapshot.cluster.options)
        found |= {key.split()[1]: snapshot.cluster.options[key][-1] for key in stored}
    return {key: value for key, value in found.items() if key in service.keys.declared}


def _gives_what_runs(snapshot: CephSnapshot, spec: Spec, on: list[str]) -> bool:
    """Whether no daemon would restart under this spec."""
    assert snapshot.cluster
    wanted = replace(snapshot.wanted, services={spec.name: (spec, on)}, declared={spec.name: spec})
    daemons = replace(snapshot, wanted=wanted).daemons
    digests = {it.name: it.digest(snapshot.cluster.keys.get(it.entity, "")) for it in daemons}
    return all(digests.get(name) == it.digest for name, it in _marked(snapshot, spec.name).items())


def placements(snapshot: CephSnapshot, runs: Mapping[str, list[str]], among: Collection[str]) -> Recovered:
    """For each service that has more daemons than its spec places, that spec with the hosts that it runs on."""
    entries = {}
    for service, on in runs.items():
        if on and not _misplaced(snapshot, service, on).isdisjoint(among):
            entries[service] = understood(_pinned(snapshot, service, on))
    pinned = {service: spec for service, spec in entries.items() if spec}
    return _adding(SERVICE, pinned, "on the hosts where it runs; `moorage orch reset` goes back to the files")


def _misplaced(snapshot: CephSnapshot, service: str, on: list[str]) -> set[str]:
    """The hosts on which the service runs otherwise than it is placed, as far as a plan would act on that."""
    wanted = snapshot.wanted
    if placed := {MON: wanted.mons, MGR: wanted.mgrs}.get(service):
        # Without a spec, these two follow the OSD specs, which may only just have been found.
        return set(on) - set(placed) if service in wanted.declared else set(on) ^ set(placed)
    if service not in wanted.services:
        return set()
    surplus = _marked(snapshot, service).keys() - {daemon.name for daemon in snapshot.daemons}
    return {*map(snapshot.host_of, surplus)}


def _pinned(snapshot: CephSnapshot, service: str, on: list[str]) -> Json:
    if not (spec := snapshot.wanted.declared.get(service)):
        return _document(snapshot, service, on)
    listed = [f"{name}:{spec.networks[name]}" if name in spec.networks else name for name in on]
    kept = {key: it for key, it in spec.document.items() if key not in ("host_pattern", "unmanaged")}
    return kept | _document(snapshot, service, listed)


def lacking(snapshot: CephSnapshot, runs: Mapping[str, list[str]], among: Collection[str]) -> Iterator[Unrecovered]:
    """The stateless services that run by a spec which could not be worked out."""
    for service, on in runs.items():
        if type_of(service) not in SERVICES or set(on).isdisjoint(among):
            continue
        what = f"the spec by which {service} runs on {listing(on)}"
        if not (spec := snapshot.wanted.declared.get(service)):
            yield Unrecovered(what=what, cure="it is removed only under a grant; declare it again in the files")
        elif not _gives_what_runs(snapshot, spec, on):
            yield Unrecovered(what=what, cure=f"the next `apply` brings it to {spec.at}; see `moorage plan` first")
