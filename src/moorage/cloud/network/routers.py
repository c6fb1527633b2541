"""Routers, and their interfaces on subnets."""

import builtins
from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from moorage.base.errors import listing
from moorage.cloud.core.collection import Collection, Diff, outcome, parts_diff, without
from moorage.cloud.core.records import Raw, Record, Result
from moorage.cloud.core.resource_api import Fields
from moorage.cloud.errors import Conflict
from moorage.cloud.network.common import narrowed, neutron
from moorage.cloud.network.floating_ips import FloatingIPs
from moorage.cloud.network.networks import Ports, Router, Subnet, Subnets, is_router_interface, unplug


class Routers(Collection[Router]):
    """`subnets` are its interfaces, and `external_network=True` stands for any of the cloud's."""

    _declared = neutron(
        Router,
        "router",
        "router",
        wire={"external_network_id": "external_gateway_info.network_id", "enabled": "admin_state_up"},
        derived={
            "external_ips": lambda raw: [
                fixed["ip_address"] for fixed in (raw.get("external_gateway_info") or {}).get("external_fixed_ips", ())
            ]
        },
        refs={"external_network": "networks", "subnets": "subnets"},
        editable="name description external_network_id subnet_ids routes enabled",
        later="subnet_ids routes",
        affects="ports",
        guarded={"subnet_ids": "any"},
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

    def _with_subnets(self, router: Router, subnet_ids: set[str], dry_run: bool) -> Result[Router]:
        return outcome(*self._converge(router, {"subnet_ids": tuple(sorted(subnet_ids))}, True, dry_run))

    def _wanted(self, name: str | None, fields: Any) -> Fields:
        return super()._wanted(name, fields) | {"_any_gateway": fields.get("external_network") is True}

    def _body(self, wanted: Fields, mark: str) -> Raw:
        return super()._body(without(wanted, "_any_gateway"), mark)

    def _diff(self, record: Router, wanted: Fields) -> Diff:
        met = wanted.get("_any_gateway") and record.external_network_id
        return super()._diff(record, without(wanted, "external_network_id") if met else wanted)

    def _refer(self, ref: str, value: Any) -> Record:
        if ref == "external_network" and value is True:
            return Record(id=self._cloud._of(FloatingIPs)._pools(None)[0])
        return super()._refer(ref, value)

    def _records(self, raws: Sequence[Raw]) -> builtins.list[Router]:
        routers = super()._records(raws)
        ports = self._cloud._of(Ports)
        subnets: dict[str, set[str]] = {}
        if routers:
            found = ports._records(ports._pages(narrowed("device_id", [router.id for router in routers])))
            for port in filter(is_router_interface, found):
                subnets.setdefault(port.device_id, set()).update(fixed.subnet_id for fixed in port.fixed_ips)
        return [replace(router, subnet_ids=tuple(sorted(subnets.get(router.id, ())))) for router in routers]

    def _apply(self, record: Router, diff: Diff) -> None:
        # A route needs the interface to its next hop, so interfaces come first and go last.
        old, new = map(set, diff.get("subnet_ids", ((), ())))
        for subnet_id in sorted(new - old):
            self._plug(record, subnet_id)
        super()._apply(record, without(diff, "subnet_ids"))
        for subnet_id in sorted(old - new):
            unplug(self, record.id, subnet_id)

    def _plug(self, router: Router, subnet_id: str) -> None:
        path = f"{self._item(router)}/add_router_interface"
        body = {"subnet_id": subnet_id}
        self._act(
            router,
            lambda: self._send("PUT", path, json=body, repeatable=False),
            lambda now: subnet_id in now.subnet_ids,
        )

    def _deleted_with(self, record: Router) -> Diff:
        return parts_diff(
            interfaces=[self._cloud._of(Subnets)._by_id(each) or Record(id=each) for each in record.subnet_ids]
        )

    def _request_removal(self, record: Router) -> None:
        # Read again, since a create that failed half way knows nothing of the interfaces that it added.
        if now := self._by_id(record.id):
            if used := [each.address for each in self._cloud._of(FloatingIPs)._through(now.id)]:
                raise Conflict(f"{self._about(now)} carries {listing(used)}; detach those first")
            self._apply(now, self._api.diff(now, {"subnet_ids": (), "routes": ()}))
            super()._request_removal(now)
