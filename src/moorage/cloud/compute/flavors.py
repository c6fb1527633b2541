"""Flavors, and the choice of the smallest one that is large enough."""

from collections.abc import Iterable, Mapping
from typing import Any

from moorage.cloud.core.collection import Collection
from moorage.cloud.core.records import Raw, Record, empty, integer
from moorage.cloud.core.resource_api import Fields, ResourceApi, positive
from moorage.cloud.errors import NotFound

_SIZES = ("ram", "vcpus", "disk")


class Flavor(Record, frozen=True, kw_only=True):
    """A size of server. `ram` is in MiB and `disk` in GiB. A flavor with no disk boots from a volume."""

    ram: int = 0
    vcpus: int = 0
    disk: int = 0
    ephemeral: int = 0
    public: bool = True
    disabled: bool = False
    description: str = ""
    extra_specs: Mapping[str, str] = empty()


def least_sizes(value: Mapping[str, Any]) -> dict[str, int]:
    if not value or value.keys() - set(_SIZES):
        raise ValueError("a name, or the least ram (MiB), vcpus and disk (GiB)")
    return {name: integer(size) for name, size in value.items()}


def is_enough(has: Any, least: Mapping[str, int]) -> bool:
    """Whether a flavor or a server has at least these sizes.

    One with no disk boots from a volume, which can have any size.
    """
    return all(getattr(has, name) >= size or (name == "disk" and not has.disk) for name, size in least.items())


def smallest(flavors: Iterable[Flavor], least: Mapping[str, int]) -> Flavor | None:
    fitting = [flavor for flavor in flavors if not flavor.disabled and is_enough(flavor, least)]
    return min(fitting, key=lambda f: (f.ram, f.vcpus, not f.disk, f.disk, f.name), default=None)


class Flavors(Collection[Flavor]):
    _declared = ResourceApi(
        Flavor, "flavor", "compute", "/flavors", "flavor", "flavors",
        listing="/flavors/detail",
        wire={
            "ephemeral": "OS-FLV-EXT-DATA:ephemeral",
            "public": "os-flavor-access:is_public",
            "disabled": "OS-FLV-DISABLED:disabled",
        },
        canonical={"ram": positive, "vcpus": positive},
        fixed="name ram vcpus disk ephemeral public",
        editable="description extra_specs",
        maps={"extra_specs": "os-extra_specs"},
        later="extra_specs",
        required="name ram vcpus disk",
        queries="",
        free_ids=True,
        holds="service",
    )  # fmt: skip

    def smallest(self, *, ram: int = 0, vcpus: int = 0, disk: int = 0) -> Flavor:
        """The smallest flavor that has at least this much."""
        with self._transport.bounded():
            least = {"ram": ram, "vcpus": vcpus, "disk": disk}
            if flavor := smallest(flavors := self._all(), least):
                return flavor
        asked = ", ".join(f"{name} {size}" for name, size in least.items() if size)
        most = max(flavors, key=lambda flavor: (flavor.ram, flavor.vcpus), default=None)
        hint = f"; its largest is '{most.name}': ram {most.ram}, vcpus {most.vcpus}, disk {most.disk}" if most else ""
        raise NotFound(f"cloud {self._cloud.name} has no flavor with at least {asked}{hint}")

    def _query(self, wanted: Fields) -> Raw:
        # Without this an administrator is shown no private flavor.
        return {"is_public": "None"}
