"""Port forwardings, by which several servers share one floating IP."""

import builtins
import dataclasses
import re
from collections.abc import Callable, Mapping
from typing import Any

from moorage.cloud.core.collection import Diff, without
from moorage.cloud.core.nested import PARENT, Nested
from moorage.cloud.core.records import Change, Raw, Record
from moorage.cloud.core.resource_api import Fields, ResourceApi, ip, segment
from moorage.cloud.network.floating_ips import FloatingIPs, forwards_ports, port_target
from moorage.cloud.network.networks import Ports

_SIDES = ("external_port", "internal_port")


class PortForwarding(Record, frozen=True, kw_only=True):
    """`external_port` and `internal_port` are text: one port, or a range such as "8000-8080"."""

    description: str = ""
    floating_ip_id: str = ""
    protocol: str = ""
    external_port: str = ""
    port_id: str = ""
    internal_ip: str = ""
    internal_port: str = ""
    mark: str = ""


def _ports(value: str) -> str:
    match = re.fullmatch(r"(\d+)(?:[-:](\d+))?", value.strip())
    low, high = (int(match[1]), int(match[2] or match[1])) if match else (0, 0)
    if not 1 <= low <= high <= 65535:
        raise ValueError("a port such as 22, or a range such as 8000-8080")
    return str(low) if low == high else f"{low}-{high}"


def _reader(side: str) -> Callable[[Raw], str]:
    return lambda raw: _ports(str(raw.get(side) or raw[f"{side}_range"]))


def _raw_ports(fields: Mapping[str, str]) -> Raw:
    """A single port goes in the form that every neutron takes. The two forms cannot be mixed."""
    if any("-" in fields[side] for side in _SIDES):
        return {f"{side}_range": fields[side].replace("-", ":") for side in _SIDES}
    return {side: int(fields[side]) for side in _SIDES}


class PortForwardings(Nested[PortForwarding]):
    """A forwarding has no name: `ensure` knows it by its floating IP, protocol and external port.

    Unless they are given, the protocol is TCP, and a new one leads to the same number on the port's first address.
    """

    _declared = ResourceApi(
        PortForwarding, "port forwarding", "network", f"/floatingips/{PARENT}/port_forwardings", "port_forwarding",
        "port_forwardings",
        wire={"port_id": "internal_port_id", "internal_ip": "internal_ip_address"},
        derived={side: _reader(side) for side in _SIDES},
        refs={"floating_ip": "floating_ips", "port": "ports"},
        canonical={"protocol": str.lower, "internal_ip": ip, **dict.fromkeys(_SIDES, _ports)},
        fixed="floating_ip_id protocol external_port",
        editable="description port_id internal_ip internal_port",
        required="floating_ip_id external_port port_id",
        key="floating_ip_id protocol external_port",
        queries="floating_ip_id",
        marked_in="description",
        affects="floating_ips",
        holds="service",
    )  # fmt: skip
    _parent = "floating_ip"

    def _parent_ids(self) -> builtins.list[str]:
        addresses = self._floating_ips()
        return [each.id for each in addresses._visible(addresses._records(self._forwarding_addresses()))]

    def _raw(self, identifier: str) -> Raw | None:
        below = (raw for each in self._forwarding_addresses() for raw in self._pages({"floating_ip_id": each["id"]}))
        return next((raw for raw in below if raw["id"] == identifier), None)

    def _find(self, ref: str | PortForwarding, *, own: bool = False) -> PortForwarding | None:
        if isinstance(ref, PortForwarding) and ref.floating_ip_id:
            return next(iter(self._matching({"floating_ip_id": ref.floating_ip_id, "id": ref.id})), None)
        return super()._find(ref, own=own)

    def _floating_ips(self) -> FloatingIPs:
        if (addresses := self._cloud._of(FloatingIPs))._source != "neutron":
            raise self._transport.not_offered("port forwardings: they need neutron's floating IPs")
        return addresses

    def _forwarding_addresses(self) -> builtins.list[Raw]:
        return [raw for raw in self._floating_ips()._pages({}) if forwards_ports(raw)]

    def _wanted(self, name: str | None, fields: Mapping[str, Any]) -> Fields:
        self._floating_ips()
        wanted = super()._wanted(name, fields)
        return {"protocol": "tcp", **wanted} if "external_port" in wanted else wanted

    def _complete(self, wanted: Fields) -> Fields:
        wanted = super()._complete(wanted)
        address = self._address_of(wanted["port_id"], wanted.get("internal_ip", ""))
        return {"internal_port": wanted["external_port"], **wanted, "internal_ip": address}

    def _address_of(self, port_id: str, asked: str) -> str:
        ports = self._cloud._of(Ports)
        address: str = port_target([ports.get(port_id)], asked)["fixed_ip_address"]
        return address

    def _submit(self, wanted: Fields, mark: str) -> PortForwarding:
        address_id = wanted["floating_ip_id"]
        # Where neutron has no forwardings, this says so, and a create would only say that something is not found.
        self._below(address_id)
        body = self._body(without(wanted, "floating_ip_id", *_SIDES), mark) | _raw_ports(wanted)
        raw = self._unwrap(self._send("POST", self._path_below(address_id), json=self._api.wrap(body)))
        return self._records([{**raw, "floating_ip_id": address_id}])[0]

    def _diff(self, record: PortForwarding, wanted: Fields) -> Diff:
        diff = super()._diff(record, wanted)
        if any("-" in ports for ports in (record.external_port, wanted.get("internal_port", ""))):
            # Neutron mixes the old ports with the new ones when it updates a range.
            dataclasses.replace(self._api, editable="description").check_editable(record, diff)
        return diff

    def _apply(self, record: PortForwarding, diff: Diff) -> None:
        fields = {name: change.new for name, change in diff.items()}
        if "port_id" in fields:
            fields["internal_ip"] = self._address_of(fields["port_id"], fields.get("internal_ip", ""))
        # Neutron's checks of a new target read its number from the request.
        if fields.keys() - {"description"}:
            fields["internal_port"] = int(fields.get("internal_port", record.internal_port))
        super()._apply(record, {name: Change(None, value) for name, value in fields.items()})

    def _item(self, record: PortForwarding) -> str:
        return f"{self._path_below(record.floating_ip_id)}/{segment(record.id)}"
