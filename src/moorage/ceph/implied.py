"""The ordinary components that carry out the specs of `LIBRARY_SERVICES`, and what was seen of their daemons."""

from collections.abc import Iterable, Iterator, Mapping

from moorage.base.errors import Faults, listing
from moorage.base.fields import NAME
from moorage.ceph import dashboard, tls
from moorage.ceph.addresses import declared_address
from moorage.ceph.given_secrets import check_sources
from moorage.ceph.model import MGR, MON, Cluster, Spec
from moorage.ceph.orders import Orders, ServiceRemoval
from moorage.ceph.services import LIBRARY_SERVICES, SERVICES, components_of
from moorage.ceph.services.library import DASHBOARD_COMPONENT, Surroundings, component_name
from moorage.ceph.status import DaemonState, SeenDaemon
from moorage.ceph.wanted import Wanted, wanted_of
from moorage.engine.implied import Implied
from moorage.engine.protocol import ComponentPlan, Item
from moorage.views.stored import Views


def components(placed: Views, faults: Faults) -> Iterator[Implied]:
    wanted = wanted_of(placed)
    assert wanted
    members = {name: hosts for name, (_, hosts) in (wanted.services | wanted.library_services).items()}
    members |= {MON: wanted.mons, MGR: wanted.mgrs}
    around = Surroundings(wanted.cluster, wanted.declared, members, wanted.daemons, placed.hosts, faults)
    if wanted.cluster.dashboard and wanted.mons:
        yield dashboard.component(wanted.cluster.dashboard, around)
    for spec, hosts in wanted.library_services.values():
        if not all(map(NAME.fullmatch, components_of(spec.name))):
            faults.add(spec.at, f"the name {spec.name} is too long to name its components", "shorten its service_id")
            continue
        for host in hosts if spec.subnets else ():
            if not declared_address(placed.hosts[host], spec.subnets):
                message = f"{spec.name} is placed on a host that has no declared address in {listing(spec.subnets)}"
                faults.add(spec.at, message, "add one to the host's 'addresses', or narrow the placement", host=host)
        for part, definition in LIBRARY_SERVICES[spec.type].definitions(spec, around).items():
            yield Implied(component_name(part, spec.name), definition.at or spec.at, hosts, definition)
    for spec, hosts in wanted.services.values():
        if path := SERVICES[spec.type].certificate(spec):
            yield Implied(_tls_component(spec.name), spec.at, hosts, tls.files_definition(spec, path))


def check_secrets(wanted: Wanted, views: Views, faults: Faults) -> None:
    check_sources(views, [DASHBOARD_COMPONENT], "the dashboard", faults)
    for service in (*wanted.services, *wanted.library_services):
        check_sources(views, _of_all([service]), service, faults)


def is_needed(cluster: Cluster, specs: Mapping[str, Spec]) -> bool:
    return bool(cluster.dashboard) or any(
        spec.type in LIBRARY_SERVICES or tls.TLS in spec.settings for spec in specs.values()
    )


def _tls_component(service: str) -> str:
    """It keeps the certificate of one of Ceph's own services."""
    return component_name(tls.TLS, service)


def possible_components(wanted: Wanted, orders: Orders) -> list[str]:
    """The components that the declared services may have, and those of the services that are being removed."""
    return [DASHBOARD_COMPONENT, *_of_all([*wanted.services, *wanted.library_services, *orders[ServiceRemoval]])]


def free_to_leave(wanted: Wanted, orders: Orders) -> list[str]:
    """The components that need no grant to leave a host: their service goes on elsewhere, or was removed on request.

    The dashboard's runs nothing. Turning its module off needs a grant.
    """
    placed = [name for name, (_, hosts) in (wanted.services | wanted.library_services).items() if hosts]
    return [DASHBOARD_COMPONENT, *_of_all([*placed, *orders[ServiceRemoval]])]


def _of_all(services: Iterable[str]) -> list[str]:
    return [component for service in services for component in components_of(service) or _certifying(service)]


def _certifying(service: str) -> list[str]:
    own = SERVICES.get(service.partition(".")[0])
    return [_tls_component(service)] if own and own.has_tls else []


def daemons(wanted: Wanted, orders: Orders, views: Views, plans: Iterable[ComponentPlan]) -> Iterator[SeenDaemon]:
    """The daemons that are placed, and those that are yet to be removed, under cephadm's names."""
    items: dict[str, dict[str, list[Item]]] = {}
    for item in (item for plan in plans for item in plan.items):
        items.setdefault(item.component, {}).setdefault(item.host, []).append(item)
    for service in sorted({*wanted.library_services, *orders[ServiceRemoval]}):
        kind, _, identifier = service.partition(".")
        for part in LIBRARY_SERVICES[kind].daemons if kind in LIBRARY_SERVICES else ():
            component = component_name(part, service)
            seen = items.get(component, {})
            for host in sorted({*views.members(component), *seen}):
                name = ".".join(filter(None, (part, identifier, host)))
                yield SeenDaemon(name, service, host, *_state(seen.get(host, []), host in orders.away), None)


def _state(items: list[Item], in_maintenance: bool) -> tuple[DaemonState, str]:
    states = {item.state for item in items}
    if not states:
        return "unknown", "unknown, as its host " + ("is in maintenance" if in_maintenance else "cannot be seen")
    if "stopped" in states:
        return "stopped", ""
    if "pending" in states and "running" not in states:
        return "unknown", "unknown, as its settings are pending"
    return "running", "running, and to be removed" if states == {"unwanted"} else ""
