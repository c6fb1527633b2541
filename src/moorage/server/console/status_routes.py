"""What the server last saw of the hosts, cut into pages."""

from typing import Annotated, Literal, get_args

from msgspec import Meta

from moorage.base.errors import Absent, Fault, refusal
from moorage.base.host import Host
from moorage.base.moments import moment
from moorage.ceph.model import COMPONENT
from moorage.ceph.orders import Orders
from moorage.server.api.orchestrator_results import Removal
from moorage.server.api.results import Page, Step
from moorage.server.console import results, stages
from moorage.server.console.catalog import in_natural_order
from moorage.server.console.disks import disk_rows
from moorage.server.console.status import Status, is_sound
from moorage.server.console.status_cache import Disks, StatusCache
from moorage.server.web.paging import Paged, page
from moorage.server.web.routes import READERS, Call, Name, route
from moorage.site.showing import known_host
from moorage.site.workspace import Json
from moorage.views.stored import Views

_STAGE = f"({'|'.join(get_args(stages.Stage))})"
_DRAWN = ("path", "size", "use", "reason", "osds", "room")


class Staged(Paged, frozen=True, kw_only=True):
    stage: Annotated[str, Meta(pattern=f"^{_STAGE}(,{_STAGE})*$", description="One, or several between commas")]


class HostFilter(Paged, frozen=True, kw_only=True):
    only: Literal["unreachable", "maintenance", "drifted", "sound", "idle", "disks"] | None = None


class UnitFilter(Paged, frozen=True, kw_only=True):
    kind: Name | None = None
    service: Name | None = None
    host: Name | None = None
    unsound: bool = False


def cache_of(call: Call) -> StatusCache:
    cache: StatusCache = call.request.app.state.status_cache
    return cache


def orders_of(call: Call) -> Orders:
    return Orders(dict(call.runtime.store.ledger(COMPONENT).whole()), call.state.head.number)


def _summary(call: Call, *, anyway: bool) -> Json:
    cache = cache_of(call)
    current, status = cache.renew(call.state.root, anyway=anyway), cache.status
    steps = stages.counts(status.steps)
    return {
        "seen": moment(status.time) if status.time else None,
        "current": current,
        "error": cache.error,
        "hosts": {"total": len(Views.of(call.state.head).hosts), "unreachable": len(status.unreachable)},
        "services": {
            "total": len(status.services),
            "sound": sum(it["running"] == it["wanted"] for it in status.services),
        },
        "steps": steps,
        "drifted": len(status.steps) - steps["failed"],
        "cluster": status.cluster and status.cluster | {"removals": len(status.removals)},
    } | stages.remarks(status.waiting, status.warnings)


@route("GET", "/v1/status", READERS, gives=results.StatusSummary)
def get_status(call: Call) -> Json:
    """This server's last look at the hosts, in figures. If it is old or not `current`, another begins."""
    return _summary(call, anyway=False)


@route("POST", "/v1/status", READERS, status=202, gives=results.StatusSummary)
def renew_status(call: Call) -> Json:
    """Begin another look at the hosts."""
    return _summary(call, anyway=True)


@route("GET", "/v1/status/steps", READERS, query=Staged, gives=Page[Step])
def list_seen_steps(call: Call) -> Json:
    """The steps that the last look found due, by stage and host."""
    return page(stages.by_host(cache_of(call).status.steps, call.query.stage.split(",")), call.query)


@route("GET", "/v1/status/targets", READERS, query=Paged, gives=Page[results.Target])
def list_seen_targets(call: Call) -> Json:
    """What those steps would destroy."""
    return page(stages.targets(cache_of(call).status.steps), call.query)


@route("GET", "/v1/status/services", READERS, query=Paged, gives=Page[results.SeenService])
def list_seen_services(call: Call) -> Json:
    """Ceph's services and the components that have tasks, each with how much is wanted and how much runs."""
    return page(cache_of(call).status.services, call.query)


@route("GET", "/v1/status/services/{kind}/{name}", READERS, gives=results.SeenService)
def get_seen_service(call: Call) -> Json:
    """One of those. The kind is `ceph` or `tasks`."""
    for service in cache_of(call).status.services:
        if (service["kind"], service["name"]) == (call.path["kind"], call.path["name"]):
            return service
    raise Absent(Fault(None, f"no service '{call.path['name']}' was seen", "it may have been removed"))


@route("GET", "/v1/status/units", READERS, query=UnitFilter, gives=Page[results.Unit])
def list_seen_units(call: Call) -> Json:
    """Ceph's daemons, and each task on each host."""
    query, units = call.query, cache_of(call).status.units
    for key in ("kind", "service", "host"):
        if wanted := getattr(query, key):
            units = [unit for unit in units if unit[key] == wanted]
    return page([unit for unit in units if not is_sound(unit)] if query.unsound else units, query)


@route("GET", "/v1/status/removals", READERS, query=Paged, gives=Page[Removal])
def list_seen_removals(call: Call) -> Json:
    """The OSDs that are being removed, and what each waits for."""
    return page(cache_of(call).status.removals, call.query)


def _states(status: Status, orders: Orders) -> dict[str, str]:
    """By host. One that is not here is idle."""
    states = {
        unit["host"]: "sound" if is_sound(unit) else "drifted" for unit in sorted(status.units, key=is_sound)[::-1]
    }
    states |= {step["host"]: "drifted" for step in status.steps}
    return states | dict.fromkeys(status.unreachable, "unreachable") | dict.fromkeys(orders.away, "maintenance")


def _host_row(name: str, host: Host) -> Json:
    return {"name": name, "address": host.address, "labels": host.labels}


def disk_fields(name: str, known: Disks, orders: Orders) -> Json:
    rows = disk_rows(orders, name, known.state) if known.state else None
    return {"disks": rows, "disks_seen": moment(known.time) if known.state else None}


def drawn(disks: list[Json] | None) -> list[Json] | None:
    """No more of each than a drawing needs."""
    return disks and [{key: disk[key] for key in _DRAWN} for disk in disks]


@route("GET", "/v1/status/hosts", READERS, query=HostFilter, gives=Page[results.HostOutline])
def list_seen_hosts(call: Call) -> Json:
    """The hosts, each with its state, and its disks if they have been seen."""
    cache, orders, only = cache_of(call), orders_of(call), call.query.only
    hosts, states = Views.of(call.state.head).hosts.whole(), _states(cache.status, orders)
    names = in_natural_order(hosts)
    if only == "disks":
        names = [name for name in names if cache.disks.get(name, Disks()).state]
    elif only:
        names = [name for name in names if states.get(name, "idle") == only]
    found = page([_host_row(name, hosts[name]) for name in names], call.query)
    for row in found["items"]:
        fields = disk_fields(row["name"], cache.disks.get(row["name"], Disks()), orders)
        row |= fields | {"state": states.get(row["name"], "idle"), "disks": drawn(fields["disks"])}
    return found


@route("GET", "/v1/status/hosts/{host}", READERS, gives=results.SeenHost)
def get_seen_host(call: Call) -> Json:
    """One host, with all that is known of its disks."""
    cache, views, orders = cache_of(call), call.views(), orders_of(call)
    name, status = known_host(views, call.path["host"]), cache.status
    host, known = views.hosts[name], cache.disks.get(name, Disks())
    return (
        _host_row(name, host)
        | disk_fields(name, known, orders)
        | {
            "addresses": host.addresses,
            "location": host.location,
            "components": list(views.shown(name)),
            "state": _states(status, orders).get(name, "idle"),
            "error": status.unreachable.get(name, ""),
            "disks_error": "" if name in status.unreachable else known.error,
            "in_cluster": bool(
                status.snapshot and name in (*status.snapshot.wanted.hosts, *status.snapshot.record.hosts)
            ),
        }
    )


@route("POST", "/v1/status/hosts/{host}/disks", READERS, reaches_hosts=True, gives=results.SeenHost)
def look_at_disks(call: Call) -> Json:
    """Look at a host's disks now, and give the host."""
    name = known_host(views := call.views(), call.path["host"])
    if name in orders_of(call).away:
        raise refusal(f"{name} is in maintenance, so it is left alone", "end that first")
    cache_of(call).look_at_disks({name: views.hosts[name]}, [])
    return get_seen_host(call)
