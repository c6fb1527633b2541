"""What a site declares about its machines."""

from msgspec import Struct

from moorage.base.errors import Position
from moorage.views.model import Setting

COMPONENT = KIND = "machines"
SEED = "_seed"
"""The private setting from which the site's SSH key is made."""
USER = "moorage"
USUAL_CIDR = "10.84.0.0/22"


class Volume(Struct, frozen=True, omit_defaults=True):
    size: int
    type: str = ""


class Network(Struct, frozen=True, omit_defaults=True):
    """A network for the site to make."""

    cidr: str = USUAL_CIDR
    dns_servers: tuple[str, ...] = ()


class Rule(Struct, frozen=True, omit_defaults=True, order=True):
    """A firewall rule for incoming traffic. No ports means all ports, and no `remote` means any source."""

    protocol: str
    ports: tuple[int, ...] = ()
    remote: str = ""


class Place(Struct, frozen=True, omit_defaults=True):
    """A cloud that a group may be in, and what its servers are made of there."""

    cloud: str
    region: str = ""
    image: str = ""
    flavor: str | dict[str, int] = ""
    network: str | Network = ""
    zone: str = ""
    public_ip: bool | None = None
    security_groups: tuple[str, ...] = ()
    volumes: tuple[Volume, ...] = ()
    config_drive: bool = False
    lines: dict[str, Position] = {}
    """Where each key was written."""

    @property
    def key(self) -> str:
        return place_key(self.cloud, self.region)

    @property
    def names(self) -> list[tuple[str, str]]:
        """What it names in the cloud, each after its collection. With no network named, any may be chosen."""
        found = [("images", self.image), ("flavors", self.flavor if isinstance(self.flavor, str) else "")]
        found += [("networks", self.network)] if isinstance(self.network, str) else []
        found += [("security_groups", name) for name in self.security_groups]
        return found + [("volume_types", volume.type) for volume in self.volumes if volume.type]

    @property
    def flavor_text(self) -> str:
        if isinstance(self.flavor, str):
            return self.flavor
        return ", ".join(f"{name} {size}" for name, size in sorted(self.flavor.items()))


class Group(Struct, frozen=True, omit_defaults=True):
    at: Position
    name: str
    count: int
    counted: Position
    places: tuple[Place, ...]
    rules: tuple[Rule, ...] = ()
    authorized_keys: tuple[str, ...] = ()
    user_data: Setting | None = None
    boot_timeout: float = 600.0

    @property
    def hosts(self) -> list[str]:
        return [f"{self.name}-{number}" for number in range(1, self.count + 1)]

    def place(self, cloud: str) -> Place | None:
        return next((place for place in self.places if place.key == cloud), None)


def place_key(cloud: str, region: str) -> str:
    return f"{cloud}/{region}" if region else cloud
