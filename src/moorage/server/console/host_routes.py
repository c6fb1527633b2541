"""The hosts as the server last saw them, with their disks."""

from typing import Literal

from moorage.base.errors import refusal
from moorage.base.moments import moment
from moorage.ceph.model import COMPONENT
from moorage.ceph.orders import Orders, Reservation
from moorage.orchestrator.operation_log import OperationLog
from moorage.results.api import Page
from moorage.server.console.catalog import in_natural_order
from moorage.server.console.disk_cache import ceph_snapshot
from moorage.server.console.disks import disk_rows, outline
from moorage.server.console.hosts import Conditions, Member, replacements
from moorage.server.console.results import HostCondition, HostOutline, SeenHost
from moorage.server.console.status_routes import cache_of
from moorage.server.web.paging import Paged, page
from moorage.server.web.routes import READERS, Call, route
from moorage.site.showing import known_host
from moorage.views.stored import Views


class SeenHostFilter(Paged, frozen=True, kw_only=True):
    only: Literal[HostCondition, "disks"] | None = None


def orders_of(call: Call) -> Orders:
    return Orders(dict(call.runtime.store.ledger(COMPONENT).whole()), call.state.head.number)


@route("GET", "/v1/status/hosts", READERS, query=SeenHostFilter, gives=Page[HostOutline])
def list_seen_hosts(call: Call) -> Page[HostOutline]:
    """The hosts, each with its state, and its disks if they have been seen."""
    cache = cache_of(call)
    orders = orders_of(call)
    hosts = Views.of(call.state.head).hosts.whole()
    conditions = Conditions(cache.status, orders)
    names = in_natural_order(hosts)
    if call.query.only == "disks":
        names = [name for name in names if cache.disks.of(name).state]
    elif call.query.only:
        names = [name for name in names if call.query.only in conditions.of(name, hosts[name])]

    def row(name: str) -> HostOutline:
        known = cache.disks.of(name)
        states = conditions.of(name, hosts[name])
        return HostOutline(
            name=name,
            address=hosts[name].address,
            labels=list(hosts[name].labels),
            disks=list(map(outline, disk_rows(orders, name, known.state))) if known.state else None,
            disks_seen=moment(known.time) if known.state else None,
            state=states[0],
            states=states,
        )

    # A search covers only these three, and disks are worked out only for the page.
    found = page([(name, hosts[name].address, hosts[name].labels) for name in names], call.query)
    return Page(items_=[row(name) for name, _, _ in found.items_], total=found.total, next=found.next)


@route("GET", "/v1/status/hosts/{host}", READERS, gives=SeenHost)
def get_seen_host(call: Call) -> SeenHost:
    """One host, with all that is known of its disks."""
    views = call.views()
    name = known_host(views, call.path["host"])
    host = views.hosts[name]
    orders = orders_of(call)
    status = cache_of(call).status
    known = cache_of(call).disks.of(name)
    states = Conditions(status, orders).of(name, host)
    snapshot = ceph_snapshot(status)
    in_cluster = any(name in kind.cluster_hosts for kind in status.kinds) or bool(orders.on(name, Reservation))
    member = Member(name, host, states, orders, snapshot.cluster if snapshot and in_cluster else None)
    operations = OperationLog(call.runtime.store).newest_first()
    return SeenHost(
        name=name,
        address=host.address,
        labels=list(host.labels),
        disks=member.disks(known.state) if known.state else None,
        disks_seen=moment(known.time) if known.state else None,
        addresses=host.addresses,
        location=host.location,
        components=list(views.shown(name)),
        state=states[0],
        states=states,
        offers=list(member.offers()) if in_cluster else [],
        replacements=list(replacements(name, status, orders, operations)),
        drive_groups=[spec.name for spec in snapshot.wanted.osds.get(name, ())] if snapshot else [],
        error=status.unreachable.get(name, ""),
        disks_error="" if name in status.unreachable else known.error,
        in_cluster=in_cluster,
    )


@route("POST", "/v1/status/hosts/{host}/disks", READERS, reaches_hosts=True, gives=SeenHost)
def look_at_disks(call: Call) -> SeenHost:
    """Look at a host's disks now, and give the host."""
    views = call.views()
    name = known_host(views, call.path["host"])
    if name in orders_of(call).away:
        raise refusal(f"{name} is in maintenance, so it is left alone", "end that first")
    cache_of(call).disks.refresh({name: views.hosts[name]}, [])
    return get_seen_host(call)
