"""Declaring and withdrawing services."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from moorage.base.errors import Fault, Faults, InputError, Position, listing, refusal, suggest
from moorage.base.fields import Fields
from moorage.base.host import Host
from moorage.ceph.model import DRAIN_LABEL, MGR, MON, OSD, Spec
from moorage.ceph.orders import ServiceRemoval
from moorage.ceph.reading.documents import read_document
from moorage.ceph.services import SERVICES, SINGLETONS, filesystem_of
from moorage.ceph.snapshot import type_of
from moorage.orchestrator.conditions.hosts import HostAnswers
from moorage.orchestrator.conditions.services import (
    PlacedByDefault,
    ServiceDeployed,
    ServiceRemoved,
    SpecWithdrawn,
    digest_of,
)
from moorage.orchestrator.draft import Draft
from moorage.orchestrator.operation import Operation
from moorage.orchestrator.specs import Json, StatelessServiceSpec
from moorage.orchestrator.writes.omitted import completed
from moorage.views.placement import place

REQUEST = "the request"


def read(draft: Draft, document: Any, source: str = REQUEST) -> tuple[str, Spec | Host]:
    (found,) = read_all(draft, [document], source)
    return found


def read_all(draft: Draft, documents: Iterable[Any], source: str) -> list[tuple[str, Spec | Host]]:
    """The name and the value of each document, without the services that are left out. Some must remain."""
    readings = [parsed(document, source) for document in documents]
    warnings = [warning for _, own in readings for warning in own]
    if not (declared := [found for found, _ in readings if found]):
        raise InputError(*warnings)
    draft.warnings += warnings
    return declared


def parsed(document: Any, source: str) -> tuple[tuple[str, Spec | Host] | None, list[Fault]]:
    faults = Faults()
    line = min(getattr(document, "lines", {}).values(), default=0) if isinstance(document, dict) else 0
    found = read_document(Fields(document, "a document", Position(source, line), faults))
    faults.raise_if_any()
    return found and found[1:], faults.warnings


def read_spec(draft: Draft, document: Json) -> Spec:
    spec = read(draft, document)[1]
    assert isinstance(spec, Spec)
    return spec


def digest(data: Any) -> str:
    return digest_of(data)[:6]


def hosts_of(draft: Draft, spec: Spec) -> list[str]:
    """The hosts that a spec with a placement would be on."""
    faults = Faults()
    hosts = draft.labelled_hosts()
    undrained = {name: host for name, host in hosts.items() if DRAIN_LABEL not in host.labels}
    placement = spec.placement_among(hosts)
    named = placement.hosts and tuple(name for name in placement.hosts if name in undrained or name not in draft.hosts)
    chosen = place(spec.name, replace(placement, hosts=named), undrained, draft.members.get(spec.name, ()), faults)
    faults.raise_if_any()
    return chosen


def on_hosts(spec: Spec, hosts: Sequence[str]) -> Spec:
    """The same service, placed on exactly these."""
    assert spec.placement
    networks = {name: network for name, network in spec.networks.items() if name in hosts}
    listed = [f"{name}:{networks[name]}" if name in networks else name for name in hosts]
    placement = replace(spec.placement, hosts=tuple(hosts), label="", pattern="", count=None)
    document = {key: it for key, it in spec.document.items() if key != "host_pattern"} | {
        "placement": {"hosts": listed}
    }
    return replace(spec, placement=placement, regex="", networks=networks, document=document)


def pin_defaults(draft: Draft, changing: str) -> None:
    """Give default-placed monitors and managers a spec, or they would move with the service that is `changing`."""
    if not draft.formed:
        return
    for kind in {OSD: (MON, MGR), MON: (MGR,)}.get(changing, ()):
        if kind not in draft.specs:
            draft.specs[kind] = read_spec(draft, {"service_type": kind, "placement": {"hosts": draft.members[kind]}})


def keep(draft: Draft, spec: Spec) -> None:
    """Put a spec in the draft. If the same document is declared already, that declaration stays."""
    pin_defaults(draft, spec.type)
    alike = (it for it in (draft.filed.specs.get(spec.name), draft.specs.get(spec.name)) if it)
    draft.specs[spec.name] = next((it for it in alike if it.document == spec.document), spec)
    draft.withdraw(ServiceRemoval, spec.name)


def declare(draft: Draft, spec: Spec) -> Operation:
    frozen = spec.unmanaged and spec.type != OSD
    hosts = hosts_of(draft, spec) if spec.placement and not frozen else []
    if spec.placement and not hosts and spec.type != OSD and not frozen:
        raise refusal(f"the placement of {spec.name} matches no host", "see `moorage orch host ls`", spec.at)
    keep(draft, spec)
    return Operation(spec.name, [ServiceDeployed(spec.name, digest_of(spec.document), tuple(hosts))])


def _known(draft: Draft, name: str) -> Spec:
    if name not in draft.specs:
        raise refusal(f"there is no service '{name}'", suggest(name, draft.specs))
    return draft.specs[name]


def remove(draft: Draft, name: str) -> Operation:
    """Remove a service. An OSD spec's daemons stay. A file system stays too, without its daemons."""
    kind = type_of(name)
    if kind in (MON, MGR):
        raise refusal(f"a cluster cannot do without its {kind} service", f"place it with `moorage orch apply {kind}`")
    filesystem = filesystem_of(name)
    if draft.filed.cluster and (at := draft.filed.cluster.filesystems.get(filesystem)):
        raise refusal(f"the file system {filesystem} needs its MDS", "take it out of 'filesystems'", at)
    pin_defaults(draft, _known(draft, name).type)
    del draft.specs[name]
    if kind == OSD:
        return Operation(name, [SpecWithdrawn(name)])
    draft.order(ServiceRemoval(name))
    return Operation(name, [ServiceRemoved(name)])


def set_unmanaged(draft: Draft, name: str, value: bool) -> Operation:
    kind, _, identifier = name.partition(".")
    by_default = {"service_type": kind} | ({"service_id": identifier} if identifier else {})
    document = by_default if name in draft.members and name not in draft.specs else _known(draft, name).document
    return declare(draft, read_spec(draft, (document or by_default) | {"unmanaged": value}))


def _check_stateless(kind: str) -> None:
    if kind not in SERVICES or kind in SINGLETONS:
        raise refusal(f"'{kind}' is no stateless service", suggest(str(kind), SERVICES.keys() - SINGLETONS))


def remove_stateless(draft: Draft, kind: str, identifier: str) -> Operation:
    _check_stateless(kind)
    return remove(draft, f"{kind}.{identifier}")


def stateless(draft: Draft, kind: str, given: StatelessServiceSpec, *, exists: bool) -> Operation:
    _check_stateless(kind)
    if not isinstance(given, StatelessServiceSpec):
        raise refusal("the service is not described", "give a StatelessServiceSpec")
    label = given.placement and given.placement.label
    own = given.extended or {}
    before = draft.specs.get(f"{kind}.{given.name}")
    if isinstance(own, Mapping) and not (exists and before):
        own = {**SERVICES[kind].implied_settings(given.name), **own}
    where: Json = {}
    if label:
        where = {"label": label}
    elif exists and before:
        where = _where(before, given.count)
    document = {
        "service_type": kind,
        "service_id": given.name,
        "placement": {"count": given.count} | where,
        "spec": own,
    }
    spec = read_spec(draft, completed(draft, document, REQUEST) if exists else document)
    if exists and not before and spec.name not in draft.members:
        raise refusal(f"there is no service '{spec.name}'", "add it first")
    if not exists and before and before.document != spec.document:
        raise refusal(f"{spec.name} exists already, and differs", "update it instead")
    return declare(draft, spec)


def _where(spec: Spec, count: int) -> Json:
    """A spec's placement without its count. A list of hosts is dropped if it is shorter than the new count."""
    placed = spec.document.get("placement")
    kept = {key: it for key, it in placed.items() if key != "count"} if isinstance(placed, Mapping) else {}
    too_few = spec.placement and spec.placement.hosts and len(spec.placement.hosts) < count
    return {} if too_few else kept


def resize(draft: Draft, kind: str, count: int, given: Sequence[Any] | None) -> Operation:
    """Place `count` monitors or managers: on the hosts given, then on those that have one, then if none is given on
    any.
    """
    if type(count) is not int or count < 1:
        raise refusal(f"a cluster needs at least one {kind}, and {count!r} were asked for", "give a number above 0")
    entries = [(it, "") if isinstance(it, str) else (*it, "")[:2] for it in _as_list(given or ())]
    networks = {name: network or "" for name, network in entries if draft.host(name)}
    spec = draft.specs.get(kind)
    if spec and spec.unmanaged:
        raise refusal(
            f"{kind} is unmanaged, so its hosts cannot change", f"run `moorage orch set-managed {kind}` first"
        )
    now = hosts_of(draft, spec) if spec and spec.placement else draft.members.get(kind, [])
    hosts = draft.labelled_hosts()
    others = [] if networks else sorted(name for name, host in hosts.items() if DRAIN_LABEL not in host.labels)
    chosen = list(dict.fromkeys([*sorted(networks, key=lambda name: name not in now), *now, *others]))[:count]
    if len(chosen) < count:
        raise refusal(f"{count} of {kind} need as many hosts, and there are {listing(chosen) or 'none'}", "add hosts")
    if drained := [name for name in chosen if DRAIN_LABEL in hosts[name].labels]:
        raise refusal(f"{listing(drained)} is drained", "choose another host")
    kept = (spec.networks if spec else {}) | {name: network for name, network in networks.items() if network}
    listed = [f"{name}:{kept[name]}" if name in kept else name for name in chosen]
    document = (spec.document if spec else {"service_type": kind}) | {"placement": {"hosts": listed}}
    return declare(draft, read_spec(draft, document))


def _as_list(hosts: Any) -> list[Any]:
    if not isinstance(hosts, list | tuple) or not all(it and isinstance(it, str | list | tuple) for it in hosts):
        raise refusal("the hosts must be a list", "give names, or for monitors pairs of a name and a network")
    return list(hosts)


def fix_in_place(draft: Draft, kind: str) -> Operation:
    """End a rule for monitors or managers."""
    spec = _known(draft, kind)
    return declare(draft, on_hosts(spec, hosts_of(draft, spec)) if spec.placement else spec)


def reset(draft: Draft, name: str) -> Operation:
    """Let the files' declaration of a host or a service count again."""
    if name in draft.filed.specs:
        return declare(draft, draft.filed.specs[name])
    if name in draft.filed.hosts:
        draft.hosts[name] = draft.filed.hosts[name]
        return Operation(name, [HostAnswers(name)])
    if name in (MON, MGR) and name in draft.specs:
        del draft.specs[name]
        return Operation(name, [PlacedByDefault(name)])
    cure = "remove it with `moorage orch rm`" if name in draft.specs else ""
    raise refusal(f"the files declare no '{name}'", cure or suggest(name, [*draft.filed.specs, *draft.filed.hosts]))
