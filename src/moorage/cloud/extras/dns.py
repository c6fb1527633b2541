"""Designate's zones and record sets."""

from collections.abc import Mapping
from typing import Any

from moorage.cloud.core.collection import Collection
from moorage.cloud.core.records import Resource
from moorage.cloud.core.resource_api import Fields, ResourceApi, segment


class DNSZone(Resource, frozen=True, kw_only=True):
    description: str = ""
    email: str = ""
    ttl: int | None = None
    serial: int = 0
    task: str = ""


class RecordSet(Resource, frozen=True, kw_only=True):
    description: str = ""
    zone_id: str = ""
    type: str = ""
    records: tuple[str, ...] = ()
    ttl: int | None = None
    task: str = ""


def _absolute(name: str) -> str:
    return name.lower().removesuffix(".") + "."


_COMMON: dict[str, Any] = {
    "derived": {"task": lambda raw: None if raw.get("action") == "NONE" else str(raw.get("action", "")).lower()},
    "marked_in": "description",
    "ready": "ACTIVE",
    "failed": "ERROR",
}


class Zones(Collection[DNSZone]):
    """The dot at the end of a name is optional."""

    _declared = ResourceApi(
        DNSZone, "DNS zone", "dns", "/zones", "", "zones",
        canonical={"name": _absolute},
        fixed="name",
        editable="description email ttl",
        required="name email",
        update="PATCH",
        **_COMMON,
    )  # fmt: skip


class RecordSets(Collection[RecordSet]):
    """`ensure` knows one by its zone, name and type. A name with no dot at its end is taken to be inside the zone."""

    _declared = ResourceApi(
        RecordSet, "DNS record set", "dns", "/recordsets", "", "recordsets",
        refs={"zone": "dns_zones"},
        canonical={"name": _absolute, "type": str.upper},
        fixed="name zone_id type",
        editable="description records ttl",
        required="name zone_id type records",
        key="name zone_id type",
        queries="name type",
        holds="service",
        **_COMMON,
    )  # fmt: skip

    def _wanted(self, name: str | None, fields: Mapping[str, Any]) -> Fields:
        if isinstance(name, str) and not name.endswith(".") and fields.get("zone"):
            zone = self._cloud._of(Zones)._lookup(fields["zone"]).name
            inside = f".{_absolute(name)}".endswith(f".{zone}")
            if name == "@":
                name = zone
            elif not inside:
                name = f"{name}.{zone}"
        return super()._wanted(name, fields)

    def _submit(self, wanted: Fields, mark: str) -> RecordSet:
        body = self._body({name: value for name, value in wanted.items() if name != "zone_id"}, mark)
        return self._records(
            [self._unwrap(self._send("POST", f"/zones/{segment(wanted['zone_id'])}/recordsets", json=body))]
        )[0]

    def _item(self, record: RecordSet) -> str:
        return f"/zones/{record.zone_id}/recordsets/{record.id}"
