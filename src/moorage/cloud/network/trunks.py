"""Trunks, by which one port carries the networks of others as VLANs."""

from collections.abc import Mapping, Sequence
from typing import Any

from moorage.base.errors import refusal
from moorage.cloud.core.collection import Collection, Diff, without
from moorage.cloud.core.records import Change, FrozenMap, Raw, Resource, Value, integer, several
from moorage.cloud.core.resource_api import Fields, one_of, reference
from moorage.cloud.errors import Conflict
from moorage.cloud.network.common import neutron

_INHERIT = "inherit"
_KEYS = {"port": reference, "segmentation_id": integer, "segmentation_type": one_of("vlan", _INHERIT)}
_VLANS = range(1, 4095)


class Subport(Value, frozen=True):
    port_id: str
    segmentation_id: int | None = None
    segmentation_type: str = "vlan"


class Trunk(Resource, frozen=True, kw_only=True):
    description: str = ""
    port_id: str = ""
    subports: tuple[Subport, ...] = ()
    enabled: bool = True
    tags: tuple[str, ...] = ()


def _entry(item: Any) -> FrozenMap:
    if isinstance(item, Subport):
        item = {
            "port": item.port_id,
            "segmentation_id": item.segmentation_id,
            "segmentation_type": item.segmentation_type,
        }
    if isinstance(item, Mapping) and "port_id" in item and "port" not in item:
        item = {"port": item["port_id"], **without(item, "port_id")}
    if not isinstance(item, Mapping) or not item.get("port") or item.keys() - _KEYS.keys():
        raise ValueError("mappings with port, segmentation_id and perhaps segmentation_type")
    entry = {key: _KEYS[key](value) for key, value in item.items() if value is not None}
    if entry.get("segmentation_type") == _INHERIT:
        if "segmentation_id" in entry:
            raise ValueError("no segmentation_id where it is inherited")
    elif entry.get("segmentation_id") not in _VLANS:
        raise ValueError("each a segmentation_id from 1 to 4094")
    return FrozenMap(entry)


def _raw_subport(subport: Subport) -> Raw:
    number = {} if subport.segmentation_id is None else {"segmentation_id": subport.segmentation_id}
    return {"port_id": subport.port_id, "segmentation_type": subport.segmentation_type, **number}


class Trunks(Collection[Trunk]):
    """`subports` are all of its subports. Neutron neither changes those of a disabled trunk, nor deletes it."""

    _declared = neutron(
        Trunk,
        "trunk",
        "trunk",
        wire={"subports": "sub_ports", "enabled": "admin_state_up"},
        derived={"subports": lambda raw: sorted(raw.get("sub_ports") or (), key=lambda each: each["port_id"])},
        inputs={"subports": lambda value: tuple(map(_entry, several(value)))},
        refs={"port": "ports"},
        fixed="port_id",
        editable="name description subports enabled",
        required="name port_id",
        # A create that fails half way could not remove a disabled one.
        later="enabled",
        queries="name port_id",
        affects="ports",
        holds="service",
        guarded={"subports": "any"},
        named={"subports.port": "ports", "subports.port_id": "ports"},
    )

    def _wanted(self, name: str | None, fields: Mapping[str, Any]) -> Fields:
        wanted = super()._wanted(name, fields)
        if "subports" not in wanted:
            return wanted
        subports = []
        for entry in wanted["subports"]:
            port = self._within(wanted.get("project_id"), "port", entry["port"]) or self._refer("port", entry["port"])
            subports.append(Subport(port.id, **without(entry, "port")))
        numbers = [each.segmentation_id for each in subports if each.segmentation_id]
        if len(set(numbers)) < len(numbers) or len({each.port_id for each in subports}) < len(subports):
            raise refusal("two subports have the same port or segmentation_id", "give each its own")
        return wanted | {"subports": tuple(subports)}

    def _body(self, wanted: Fields, mark: str) -> Raw:
        return super()._body(wanted | {"subports": [*map(_raw_subport, wanted.get("subports", ()))]}, mark)

    def _diff(self, record: Trunk, wanted: Fields) -> Diff:
        diff = super()._diff(record, wanted)
        if "subports" not in wanted:
            return diff
        # Neutron shows what a subport has inherited, and not that it has.
        held = {each.port_id: each for each in record.subports}
        listed = [held.get(it.port_id, it) if it.segmentation_type == _INHERIT else it for it in wanted["subports"]]
        if set(listed) == set(record.subports):
            return diff
        if not record.enabled and not wanted.get("enabled"):
            raise Conflict(f"{self._about(record)} is disabled, so its subports cannot change; enable it first")
        return {**diff, "subports": Change(record.subports, tuple(listed))}

    def _apply(self, record: Trunk, diff: Diff) -> None:
        rest = without(diff, "subports")
        if not record.enabled:
            super()._apply(record, rest)
        old, new = diff.get("subports", ((), ()))
        # A port or a VLAN can be in a trunk only once, so those that go come first.
        self._change(record, [each for each in old if each not in new], adding=False)
        self._change(record, [each for each in new if each not in old], adding=True)
        if record.enabled:
            super()._apply(record, rest)

    def _change(self, trunk: Trunk, subports: Sequence[Subport], *, adding: bool) -> None:
        if not subports:
            return
        path = f"{self._item(trunk)}/{'add' if adding else 'remove'}_subports"
        body = {"sub_ports": [*map(_raw_subport, subports)]}
        self._act(
            trunk,
            lambda: self._send("PUT", path, json=body, repeatable=False),
            lambda now: any(each.port_id == subports[0].port_id for each in now.subports) == adding,
        )

    def _remove(self, record: Trunk, wait: bool) -> None:
        if not record.enabled:
            raise Conflict(f"{self._about(record)} is disabled, so it cannot be deleted; enable it first")
        super()._remove(record, wait)
