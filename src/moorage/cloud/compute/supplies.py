"""What servers are made with: flavors, key pairs, server groups and availability zones."""

import builtins
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from moorage.base.values import Secret
from moorage.cloud.core.collection import Collection
from moorage.cloud.core.kind import Fields, Kind, one_of, positive
from moorage.cloud.core.readable import Readable
from moorage.cloud.core.records import Raw, Record, empty, integer
from moorage.cloud.errors import NotFound

_SIZES = ("ram", "vcpus", "disk")


class Flavor(Record, frozen=True, kw_only=True):
    """`ram` is in MiB and `disk` in GiB. A flavor with no disk boots from a volume."""

    ram: int = 0
    vcpus: int = 0
    disk: int = 0
    ephemeral: int = 0
    public: bool = True
    disabled: bool = False
    description: str = ""
    extra_specs: Mapping[str, str] = empty()


class KeyPair(Record, frozen=True, kw_only=True):
    """`private_key` is set only on the record that the create of a new key returns."""

    public_key: str = ""
    fingerprint: str = ""
    private_key: Secret | None = None


class ServerGroup(Record, frozen=True, kw_only=True):
    policy: str = ""
    server_ids: tuple[str, ...] = ()
    project_id: str | None = None


class Zone(Record, frozen=True, kw_only=True):
    available: bool = True


def least_sizes(value: Mapping[str, Any]) -> dict[str, int]:
    if not value or value.keys() - set(_SIZES):
        raise ValueError("a name, or the least ram (MiB), vcpus and disk (GiB)")
    return {name: integer(size) for name, size in value.items()}


def is_enough(has: Any, least: Mapping[str, int]) -> bool:
    """No disk means a volume, which can be as large as is wanted."""
    return all(getattr(has, name) >= size or (name == "disk" and not has.disk) for name, size in least.items())


def smallest(flavors: Iterable[Flavor], least: Mapping[str, int]) -> Flavor | None:
    fitting = [flavor for flavor in flavors if not flavor.disabled and is_enough(flavor, least)]
    return min(fitting, key=lambda f: (f.ram, f.vcpus, not f.disk, f.disk, f.name), default=None)


class Flavors(Collection[Flavor]):
    _declared = Kind(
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


def _key_itself(line: str) -> str:
    words = line.split()
    if "PRIVATE KEY" in line or len(words) < 2:
        raise ValueError("the one line of a .pub file")
    return " ".join(words[:2]) if words[0].startswith(("ssh-", "ecdsa-", "sk-")) else line.strip()


class KeyPairs(Collection[KeyPair]):
    """With no `public_key`, an Ed25519 key is made here: its private half never goes to the cloud."""

    _declared = Kind(
        KeyPair, "key pair", "compute", "/os-keypairs", "keypair", "keypairs",
        wire={"id": "name"},
        canonical={"public_key": _key_itself},
        fixed="name public_key",
        found_by_name=True,
        queries="",
    )  # fmt: skip

    def _records(self, raws: Sequence[Raw]) -> builtins.list[KeyPair]:
        return super()._records([raw.get("keypair", raw) for raw in raws])

    def _create(self, wanted: Fields, wait: bool, mark: str = "") -> KeyPair:
        if "public_key" in wanted:
            return super()._create(wanted, wait)
        from cryptography.hazmat.primitives import serialization as forms
        from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

        key = Ed25519PrivateKey.generate()
        public = key.public_key().public_bytes(forms.Encoding.OpenSSH, forms.PublicFormat.OpenSSH)
        private = key.private_bytes(forms.Encoding.PEM, forms.PrivateFormat.OpenSSH, forms.NoEncryption())
        made = super()._create({**wanted, "public_key": public.decode()}, wait)
        return replace(made, private_key=Secret(private.decode()))


class ServerGroups(Collection[ServerGroup]):
    _declared = Kind(
        ServerGroup, "server group", "compute", "/os-server-groups", "server_group", "server_groups",
        version=(2, 63),
        wire={"server_ids": "members"},
        derived={"policy": lambda raw: raw["policies"][0]},
        canonical={"policy": one_of("affinity", "anti-affinity", "soft-affinity", "soft-anti-affinity")},
        fixed="name policy",
        required="name policy",
        queries="",
        everyone={"all_projects": True},
        paged_by_offset=True,
    )  # fmt: skip

    def _body(self, wanted: Fields, mark: str) -> Raw:
        return {"name": wanted["name"], "policies": [wanted["policy"]]}


class Zones(Readable[Zone]):
    _declared = Kind(
        Zone, "availability zone", "compute", "/os-availability-zone", "", "availabilityZoneInfo",
        wire={"id": "zoneName", "name": "zoneName", "available": "zoneState.available"},
        queries="",
    )  # fmt: skip

    def _by_id(self, identifier: str) -> Zone | None:
        return next(iter(self._matching({"id": identifier})), None)
