"""What nova has beside servers: flavors, key pairs, groups, zones, aggregates and hypervisors."""

from collections.abc import Iterable, Mapping
from typing import Any

from moorage.base.values import revealed
from moorage.cloud.errors import NotFound
from moorage.cloud.shade.derived import Derived
from moorage.cloud.shade.layer import given, only, ref
from moorage.cloud.shade.results import Munch


class Compute(Derived):
    def create_flavor(
        self, name: str, ram: int, vcpus: int, disk: int, flavorid: str = "auto", ephemeral: int = 0, swap: int = 0,
        rxtx_factor: float = 1.0, is_public: bool = True,
    ) -> Munch:  # fmt: skip
        inside = given(id=None if flavorid == "auto" else flavorid, swap=swap, rxtx_factor=rxtx_factor)
        sizes = {"ram": ram, "vcpus": vcpus, "disk": disk, "ephemeral": ephemeral}
        return self._create(self.cloud.flavors, inside, name=name, public=is_public, **sizes)

    def get_flavor_name(self, flavor_id: Any) -> str | None:
        return getattr(self.get_flavor(flavor_id), "name", None)

    def get_flavor_by_ram(self, ram: int, include: str | None = None, get_extra: bool = True) -> Munch:
        for flavor in sorted(self._results(self.cloud.flavors), key=lambda each: (each.ram, each.vcpus, each.disk)):
            if flavor.ram >= ram and (include or "") in flavor.name:
                return flavor
        such = f" and '{include}' in its name" if include else ""
        raise NotFound(f"cloud {self.name} has no flavor with {ram} MiB{such}")

    def set_flavor_specs(self, flavor_id: Any, extra_specs: Mapping[str, Any]) -> None:
        self.cloud.flavors.update(ref(flavor_id), extra_specs=extra_specs)

    def unset_flavor_specs(self, flavor_id: Any, keys: Iterable[str]) -> None:
        self.set_flavor_specs(flavor_id, dict.fromkeys(keys))

    def add_flavor_access(self, flavor_id: Any, project_id: Any) -> None:
        self.cloud.flavor_access.ensure(flavor=ref(flavor_id), target_project=ref(project_id))

    def remove_flavor_access(self, flavor_id: Any, project_id: Any) -> None:
        if access := self.cloud.flavor_access.match(flavor=ref(flavor_id), target_project=ref(project_id)):
            self.cloud.flavor_access.delete(access)

    def list_flavor_access(self, flavor_id: Any) -> list[Munch]:
        found = self.cloud.flavor_access.list(flavor=ref(flavor_id))
        return [Munch(flavor_id=each.flavor_id, project_id=each.target_project_id) for each in found]

    def create_keypair(self, name: str, public_key: str | None = None) -> Munch:
        made = self.cloud.keypairs.create(name, public_key=public_key)
        return Munch(self._shown(self.cloud.keypairs, made), private_key=revealed(made.private_key))

    def create_server_group(self, name: str, policies: list[str]) -> Munch:
        if isinstance(policies, str) or len(policies) != 1:
            raise TypeError(f"a server group takes a list of one policy, not {policies!r}")
        return self._create(self.cloud.server_groups, {}, name=name, policy=policies[0])

    def list_availability_zone_names(self, unavailable: bool = False) -> list[str]:
        return [zone.name for zone in self.cloud.zones.list() if zone.available or unavailable]

    def list_hypervisors(self) -> Any:
        # Later microversions give the list in pages.
        return self._read("compute", "/os-hypervisors/detail", microversion="2.1").hypervisors

    def create_aggregate(self, name: str, availability_zone: str | None = None) -> Munch:
        return self._create(self.cloud.aggregates, {}, name=name, zone=availability_zone)

    def update_aggregate(self, name_or_id: Any, **changes: Any) -> Munch:
        return self._update(self.cloud.aggregates, name_or_id, only(changes, "name availability_zone"))

    def set_aggregate_metadata(self, name_or_id: Any, metadata: Mapping[str, Any]) -> Munch:
        aggregates = self.cloud.aggregates
        others = dict(metadata)
        zone = others.pop("availability_zone", None)
        return self._shown(aggregates, aggregates.update(ref(name_or_id), zone=zone, metadata=others))

    def add_host_to_aggregate(self, name_or_id: Any, host_name: str) -> Munch | None:
        self.cloud.aggregates.add_host(ref(name_or_id), host_name)
        return self._find(self.cloud.aggregates, name_or_id)

    def remove_host_from_aggregate(self, name_or_id: Any, host_name: str) -> Munch | None:
        self.cloud.aggregates.remove_host(ref(name_or_id), host_name)
        return self._find(self.cloud.aggregates, name_or_id)
