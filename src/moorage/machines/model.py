"""What a site declares about its machines."""

from msgspec import Struct

from moorage.base.errors import Position
from moorage.views.model import Setting

COMPONENT = KIND = "machines"
SEED = "_seed"
"""The private setting from which the site's SSH key is made."""
USER = "moorage"
USUAL_CIDR = "10.84.0.0/22"
OF_MACHINES = "machines "
OF_SECURITY_GROUP = "security group "
"""These begin a rule's `remote` that is the name of a group of machines, or of a security group."""


class Volume(Struct, frozen=True, omit_defaults=True):
    size: int
    type: str = ""
    zone: str = ""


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
    more_networks: tuple[str, ...] = ()
    boot_volume: int = 0
    server_group: str = ""
    """The policy of the group's server group."""
    lasting_volumes: dict[str, Volume] = {}
    lasting_ip: bool = False

    @property
    def key(self) -> str:
        return place_key(self.cloud, self.region)

    @property
    def names(self) -> list[tuple[str, str]]:
        """What it names in the cloud, each after its collection. With no network named, any may be chosen."""
        found = [("images", self.image), ("flavors", self.flavor if isinstance(self.flavor, str) else "")]
        found += [("networks", self.network)] if isinstance(self.network, str) else []
        found += [("networks", name) for name in self.more_networks]
        found += [("security_groups", name) for name in self.security_groups]
        volumes = (*self.volumes, *self.lasting_volumes.values())
        return found + [("volume_types", volume.type) for volume in volumes if volume.type]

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
    rules_at: Position | None = None
    isolated: bool = False
    metadata: dict[str, str | None] = {}
    """None removes a key."""
    tags: tuple[str, ...] | None = None
    """None leaves a server's tags as they are."""

    @property
    def admitted(self) -> list[str]:
        """The groups of machines that its rules let in."""
        return self._remotes(OF_MACHINES)

    @property
    def admitted_security_groups(self) -> list[str]:
        return self._remotes(OF_SECURITY_GROUP)

    def _remotes(self, prefix: str) -> list[str]:
        return sorted({it.remote.removeprefix(prefix) for it in self.rules if it.remote.startswith(prefix)})

    @property
    def hosts(self) -> list[str]:
        return [f"{self.name}-{number}" for number in range(1, self.count + 1)]

    def place(self, cloud: str) -> Place | None:
        return next((place for place in self.places if place.key == cloud), None)


def place_key(cloud: str, region: str) -> str:
    return f"{cloud}/{region}" if region else cloud
