"""Routers, and their interfaces on subnets."""

import builtins
from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from moorage.base.errors import listing, refusal
from moorage.cloud.core.collection import Collection, Diff, outcome, parts_diff, undoing, without
from moorage.cloud.core.records import Change, Raw, Record, Result
from moorage.cloud.core.resource_api import Fields, references
from moorage.cloud.errors import Conflict
from moorage.cloud.network.common import narrowed, neutron
from moorage.cloud.network.floating_ips import FloatingIPs
from moorage.cloud.network.networks import Port, Ports, Router, Subnet, Subnets, as_held, is_router_interface, unplug

_OF_A_GATEWAY = ("external_fixed_ips", "snat")


class Routers(Collection[Router]):
    """`subnets` are its interfaces, with those of `ports`. `external_network=True` stands for any of the cloud's.

    Neutron deletes a port when it stops being an interface.
    """

    _declared = neutron(
        Router,
        "router",
        "router",
        wire={
            "external_network_id": "external_gateway_info.network_id",
            "external_fixed_ips": "external_gateway_info.external_fixed_ips",
            "snat": "external_gateway_info.enable_snat",
            "enabled": "admin_state_up",
        },
        derived={
            "external_ips": lambda raw: [
                fixed["ip_address"] for fixed in (raw.get("external_gateway_info") or {}).get("external_fixed_ips", ())
            ]
        },
        refs={"external_network": "networks", "subnets": "subnets"},
        inputs={"ports": references},
        editable="name description external_network_id external_fixed_ips snat subnet_ids ports routes enabled",
        later="subnet_ids ports routes",
        affects="ports",
        guarded={"subnet_ids": "any"},
        named={"ports": "ports"},
        not_imported="external_fixed_ips",
    )

    def add_interface(self, ref: str | Router, /, subnet: str | Subnet, *, dry_run: bool = False) -> Result[Router]:
        """Plug the router into a subnet, leaving its other interfaces as they are."""
        with self._transport.bounded():
            router = self._owned(ref)
            return self._with_subnets(router, {*router.subnet_ids, self._cloud._of(Subnets).get(subnet).id}, dry_run)

    def remove_interface(self, ref: str | Router, /, subnet: str | Subnet, *, dry_run: bool = False) -> Result[Router]:
        """Unplug the router from a subnet."""
        with self._transport.bounded():
            router = self._owned(ref)
            return self._with_subnets(
                router, set(router.subnet_ids) - {self._cloud._of(Subnets).get(subnet).id}, dry_run
            )

    def add_port(self, ref: str | Router, /, port: str | Port, *, dry_run: bool = False) -> Result[Router]:
        """Make a port one of its interfaces, leaving the others as they are."""
        with self._transport.bounded():
            return outcome(*self._converge(self._owned(ref), {"ports": (port,)}, True, dry_run))

    def remove_port(self, ref: str | Router, /, port: str | Port, *, dry_run: bool = False) -> Result[Router]:
        """Unplug a port, if it is one of its interfaces. Neutron then deletes the port."""
        with self._transport.bounded():
            router = self._owned(ref)
            found = self._cloud._of(Ports)._find(port)
            going = [found] if found and found.id in router.interface_port_ids else []
            return self._with_subnets(router, set(router.subnet_ids) - _subnets_of(going), dry_run)

    def _with_subnets(self, router: Router, subnet_ids: set[str], dry_run: bool) -> Result[Router]:
        return outcome(*self._converge(router, {"subnet_ids": tuple(sorted(subnet_ids))}, True, dry_run))

    def _wanted(self, name: str | None, fields: Any) -> Fields:
        wanted = super()._wanted(name, fields)
        if "ports" in wanted:
            wanted["ports"] = tuple(self._port(each, wanted.get("project_id")) for each in wanted["ports"])
        return wanted | {"_any_gateway": fields.get("external_network") is True}

    def _port(self, ref: Any, project_id: str | None) -> Port:
        ports = self._cloud._of(Ports)
        theirs = ports._matching({"name": ref, "project_id": project_id}) if project_id and isinstance(ref, str) else []
        return ports._only(theirs, f"named '{ref}'", own=False) or ports._owned(ref)

    def _complete(self, wanted: Fields) -> Fields:
        _check_gateway(wanted.get("external_network_id"), wanted)
        self._unplugged(Router(name=wanted.get("name", "")), wanted.get("ports", ()))
        return super()._complete(wanted)

    def _body(self, wanted: Fields, mark: str) -> Raw:
        return super()._body(without(wanted, "_any_gateway"), mark)

    def _create(self, wanted: Fields, wait: bool, mark: str = "") -> Router:
        if not wanted.get("ports"):
            return super()._create(wanted, wait, mark)
        router = super()._create(without(wanted, "ports", "subnet_ids", "routes"), wait, mark)
        with undoing(f"{self._api.called(router)} ({router.id})", lambda: self._withdraw(router, wanted["ports"])):
            return self._after_create(router, wanted)

    def _withdraw(self, router: Router, ports: Sequence[Port]) -> None:
        """Delete a router whose create has failed, unless a port that was there before would go with it."""
        plugged = self.get(router).interface_port_ids
        if kept := [port.name or port.id for port in ports if port.id in plugged]:
            raise Conflict(f"that would delete the port {listing(kept)}")
        self._remove(router, True)

    def _diff(self, record: Router, wanted: Fields) -> Diff:
        if wanted.get("_any_gateway") and record.external_network_id:
            wanted = without(wanted, "external_network_id")
        _check_gateway(wanted.get("external_network_id", record.external_network_id), wanted)
        if "external_fixed_ips" in wanted and "external_network_id" not in self._api.diff(record, wanted):
            wanted = wanted | {"external_fixed_ips": as_held(wanted["external_fixed_ips"], record.external_fixed_ips)}
        ports = [self._cloud._of(Ports)._owned(each) for each in wanted.get("ports", ())]
        if ports and "subnet_ids" in wanted:
            wanted = wanted | {"subnet_ids": tuple(sorted({*wanted["subnet_ids"], *_subnets_of(ports)}))}
        diff = super()._diff(record, wanted)
        missing = self._unplugged(record, ports)
        return {**diff, "ports": Change((), tuple(port.id for port in missing))} if missing else diff

    def _unplugged(self, router: Router, ports: Sequence[Port]) -> builtins.list[Port]:
        """The ports that are not yet its interfaces. One that cannot become one is refused."""
        missing = [port for port in ports if port.id not in router.interface_port_ids]
        for port in missing:
            about = self._cloud._of(Ports)._about(port)
            if port.device_id:
                raise Conflict(f"{about} is used by device {port.device_id}, so it cannot be a router's interface")
            if _subnets_of([port]) & set(router.subnet_ids):
                raise Conflict(
                    f"{about} is on a subnet where router '{router.name}' has an interface; remove that first"
                )
        return missing

    def _refer(self, ref: str, value: Any) -> Record:
        if ref == "external_network" and value is True:
            return Record(id=self._cloud._of(FloatingIPs)._pools(None)[0])
        return super()._refer(ref, value)

    def _records(self, raws: Sequence[Raw]) -> builtins.list[Router]:
        routers = super()._records(raws)
        ports = self._cloud._of(Ports)
        interfaces: dict[str, builtins.list[Port]] = {router.id: [] for router in routers}
        if routers:
            found = ports._records(ports._pages(narrowed("device_id", [router.id for router in routers])))
            for port in filter(is_router_interface, found):
                interfaces.setdefault(port.device_id, []).append(port)
        return [
            replace(
                router,
                subnet_ids=tuple(sorted(_subnets_of(interfaces[router.id]))),
                interface_port_ids=tuple(sorted(port.id for port in interfaces[router.id])),
            )
            for router in routers
        ]

    def _apply(self, record: Router, diff: Diff) -> None:
        # A route needs the interface to its next hop, so interfaces come first and go last.
        old, new = map(set, diff.get("subnet_ids", ((), ())))
        ports = [self._cloud._of(Ports).get(each) for each in diff.get("ports", ((), ()))[1]]
        for subnet_id in sorted(new - old - _subnets_of(ports)):
            self._plug(record, "subnet_id", subnet_id)
        for port in ports:
            self._plug(record, "port_id", port.id)
        super()._apply(record, self._with_whole_gateway(record, without(diff, "subnet_ids", "ports")))
        for subnet_id in sorted(old - new):
            unplug(self, record.id, subnet_id)

    def _with_whole_gateway(self, router: Router, diff: Diff) -> Diff:
        """Neutron needs the network in each change of a gateway, and resets `snat` where that is left out."""
        if not diff.keys() & {"external_network_id", *_OF_A_GATEWAY}:
            return diff
        network = diff.get("external_network_id", Change(None, router.external_network_id))
        if not network.new:
            return without(diff, *_OF_A_GATEWAY)
        kept = {"external_network_id": network}
        # A member may move a gateway, and is forbidden to name `snat`.
        if router.snat is not None and (
            "external_network_id" not in diff or "admin" in self._transport.identity().roles
        ):
            kept["snat"] = Change(None, router.snat)
        return {**kept, **diff}

    def _plug(self, router: Router, key: str, identifier: str) -> None:
        path = f"{self._item(router)}/add_router_interface"
        body = {key: identifier}
        self._act(
            router,
            lambda: self._send("PUT", path, json=body, repeatable=False),
            lambda now: identifier in (*now.subnet_ids, *now.interface_port_ids),
        )

    def _deleted_with(self, record: Router) -> Diff:
        ports = map(self._cloud._of(Ports)._by_id, record.interface_port_ids)
        return parts_diff(
            interfaces=[self._cloud._of(Subnets)._by_id(each) or Record(id=each) for each in record.subnet_ids],
            # The ports that neutron makes for its interfaces have neither.
            ports=[port for port in ports if port and (port.name or port.mark)],
        )

    def _request_removal(self, record: Router) -> None:
        # Read again, since a create that failed half way knows nothing of the interfaces that it added.
        if now := self._by_id(record.id):
            if used := [each.address for each in self._cloud._of(FloatingIPs)._through(now.id)]:
                raise Conflict(f"{self._about(now)} carries {listing(used)}; detach those first")
            self._apply(now, self._api.diff(now, {"subnet_ids": (), "routes": ()}))
            super()._request_removal(now)


def _subnets_of(ports: Sequence[Port]) -> set[str]:
    return {fixed.subnet_id for port in ports for fixed in port.fixed_ips if fixed.subnet_id}


def _check_gateway(network_id: str | None, wanted: Fields) -> None:
    for name in _OF_A_GATEWAY:
        if wanted.get(name) not in (None, ()) and not network_id:
            raise refusal(f"a router with no gateway has no {name}", "give external_network too")
    if network_id and wanted.get("external_fixed_ips") == ():
        raise refusal("a router's gateway cannot be without an address", "leave external_fixed_ips out")
