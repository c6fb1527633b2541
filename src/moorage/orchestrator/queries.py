"""Each read: what it looks at, and what it may take from the cache."""

from collections.abc import Mapping
from dataclasses import asdict

import msgspec

from moorage.base.host import Host
from moorage.ceph.remote import host as remote_host
from moorage.ceph.state import HostState
from moorage.hosts.calls import host_call
from moorage.orchestrator import reports
from moorage.orchestrator.access import SiteAccess
from moorage.orchestrator.batch import FACTS, rehearsed
from moorage.orchestrator.records import InventoryFilter, InventoryNode, Json, ServiceDescription
from moorage.orchestrator.writes import hosts as host_writes
from moorage.results.operations import ListedService

_OLDEST_DISKS = 600
_OLDEST_DAEMONS = 30


def hosts(access: SiteAccess, chosen: Mapping[str, Host] | None = None) -> list[InventoryNode]:
    return [
        InventoryNode(name, [], host.address, list(host.labels), reports.host_status(access.orders, name))
        for name, host in sorted((access.draft().labelled_hosts() if chosen is None else chosen).items())
    ]


def inventory(access: SiteAccess, only: InventoryFilter | None, refresh: bool) -> list[InventoryNode]:
    draft = access.draft()
    only = only or InventoryFilter()
    named = draft.hosts if only.nodes is None else {name: draft.host(name) for name in only.nodes}
    named = named | draft.labels.gains(named)
    chosen = {name: it for name, it in named.items() if only.labels is None or set(only.labels) & set(it.labels)}
    known = {} if refresh else {name: it for name in chosen if (it := access.recalled(f"disks {name}", _OLDEST_DISKS))}
    due = {name: chosen[name] for name in chosen.keys() - known.keys() - access.orders.away}
    replies = access.ask(due, host_call(remote_host.disks)(paths=[]), "looking at its disks")
    seen = {name: reply.value for name, reply in replies.items() if reply.state == "done"}
    access.remember({f"disks {name}": value for name, value in seen.items()})
    known |= {name: (0.0, value) for name, value in seen.items()}
    nodes = hosts(access, chosen)
    for node in nodes:
        if node.name in known:
            node.age, state = known[node.name]
            node.devices = reports.devices(access.orders, node.name, msgspec.convert(state, HostState))
        else:
            node.error = replies[node.name].error if node.name in replies else "it is in maintenance"
    return nodes


def facts(access: SiteAccess, name: str | None) -> list[Json]:
    draft = access.draft()
    chosen = (
        {name: draft.host(name)} if name else {it: draft.hosts[it] for it in draft.hosts.keys() - access.orders.away}
    )
    return [
        {"hostname": host} | found for host, found in sorted(access.answers(chosen, FACTS, "gathering facts").items())
    ]


def daemons(access: SiteAccess, refresh: bool) -> list[ServiceDescription]:
    if not refresh and (known := access.recalled("ceph daemons", _OLDEST_DAEMONS)):
        return [ServiceDescription(**fields) for fields in known[1]]
    world = access.look().world
    found = reports.daemons(world.snapshot, world.library_daemons) if world.snapshot else []
    access.remember({"ceph daemons": list(map(asdict, found))})
    return found


def described(
    access: SiteAccess, kind: str | None, identifier: str | None, host: str | None, refresh: bool
) -> list[ServiceDescription]:
    return [
        it
        for it in daemons(access, refresh)
        if kind in (None, it.service_type)
        and host in (None, it.nodename)
        and (identifier is None or str(identifier) in (it.service_instance, it.service))
    ]


def services(access: SiteAccess, refresh: bool) -> list[ListedService]:
    draft = access.draft()
    return reports.services(draft.specs, draft.members, daemons(access, refresh))


def ok_to_stop(access: SiteAccess, name: str) -> str:
    rehearsed(access, [lambda draft: host_writes.enter_maintenance(draft, name, False)])
    return f"{name} can be stopped"
