"""DNS zones and their record sets."""

from typing import Any

from moorage.cloud.shade.choosing import filtered, named
from moorage.cloud.shade.derived import Derived
from moorage.cloud.shade.layer import given, only, ref
from moorage.cloud.shade.results import Munch


class DNS(Derived):
    def create_zone(
        self, name: str, zone_type: str | None = None, email: str | None = None, description: str | None = None,
        ttl: int | None = None, masters: list[str] | None = None,
    ) -> Munch:  # fmt: skip
        inside = given(type=zone_type and zone_type.upper(), masters=masters)
        fields = {"name": name, "email": email, "description": description, "ttl": ttl}
        return self._create(self.cloud.dns_zones, inside, wait=False, **fields)

    def update_zone(self, name_or_id: Any, **changes: Any) -> Munch:
        return self._update(self.cloud.dns_zones, name_or_id, only(changes, "email description ttl masters"))

    def list_recordsets(self, zone: Any) -> list[Munch]:
        zones = self.cloud.dns_zones
        return self._results(self.cloud.dns_records, path=f"{zones._item(zones.get(ref(zone)))}/recordsets")

    def search_recordsets(self, zone: Any, name_or_id: Any = None, filters: Any = None) -> Any:
        return filtered(named(self.list_recordsets(zone), ref(name_or_id)), filters)

    def get_recordset(self, zone: Any, name_or_id: Any) -> Any:
        """The name is taken as it is, since `*` is one in a zone."""
        if self.cloud.dns_zones.find(ref(zone)) is None:
            return None
        found = [each for each in self.list_recordsets(zone) if ref(name_or_id) in (each.id, each.name)]
        return self._single(self.cloud.dns_records, found, name_or_id)

    def create_recordset(
        self, zone: Any, name: str, recordset_type: str, records: list[str], description: str | None = None,
        ttl: int | None = None,
    ) -> Munch:  # fmt: skip
        fields = {"zone": ref(zone), "type": recordset_type, "records": records, "description": description, "ttl": ttl}
        return self._create(self.cloud.dns_records, {}, name=name, wait=False, **fields)

    def update_recordset(self, zone: Any, name_or_id: Any, **changes: Any) -> Munch:
        records = self.cloud.dns_records
        if (found := self.get_recordset(zone, name_or_id)) is None:
            raise records._missing(ref(name_or_id))
        return self._update(records, found, only(changes, "description ttl records"))

    def delete_recordset(self, zone: Any, name_or_id: Any) -> bool:
        found = self.get_recordset(zone, name_or_id)
        return found is not None and self._delete(self.cloud.dns_records, found)
