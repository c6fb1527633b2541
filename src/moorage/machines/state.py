"""What was seen in the clouds, and what the ledger remembers."""

from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from moorage.base.host import Host
from moorage.engine.disruption import Phase
from moorage.machines.model import Place, Rule, place_key

# Keys of a server's metadata.
HOST = "moorage:host"
HOST_KEY = "moorage:host-key"
BIRTH = "moorage:birth"
FLOATING = "moorage:floating"
UNSECURED = "moorage:unsecured"
USER = "moorage:user"
"""The user that the server was created with."""
OWN_HOST_KEY = "moorage:own-host-key"
"""The host key that replaces the one from the user data."""
SEALED_SEED = "moorage:sealed-seed"
"""The seed of the site's SSH key, encrypted under the key for secrets."""

# These hold what was asked for, which the cloud may report in other words.
IMAGE = "moorage:image"
FLAVOR = "moorage:flavor"
PUBLIC_IP = "moorage:public-ip"
GROUPS = "moorage:security-groups"
ZONE = "moorage:zone"
NETWORK = "moorage:network"
MORE_NETWORKS = "moorage:more-networks"
USER_DATA = "moorage:user-data"


OWN_GROUP = "group"
"""As a rule's `remote`: the members of the same security group."""


class Account(Struct, frozen=True, omit_defaults=True):
    """A cloud, and who the site is in it."""

    cloud: str
    region: str
    owner: str
    name: str
    """The name of its key pair, security group, network and router. Each group's security group begins with it."""
    public_key: str
    project: str = ""
    found_region: str = ""
    """The project and the region that its name led to."""
    former_key: str = ""
    """The public key that was lost with a store, and that its key pair may still have."""
    after: tuple[str, ...] = ()
    """In a cloud that the site builds, the components that must stay until all of ours there has gone."""
    settings: dict[str, Any] = {}
    """The login to such a cloud. It is kept, encrypted, among the outputs, and never in the ledger."""

    def __repr__(self) -> str:
        return f"Account({self.key}, {self.name})"

    @property
    def for_the_ledger(self) -> "Account":
        return replace(self, settings={})

    @property
    def key(self) -> str:
        return place_key(self.cloud, self.region)

    def security_group(self, group: str) -> str:
        return f"{self.name}-{group}" if group else self.name

    def server_group(self, group: str, place: Place) -> str:
        """A policy cannot be changed, so each has a name of its own."""
        return f"{self.name}-{group}.{place.server_group}"

    def lasting_volume(self, host: str, key: str) -> str:
        return f"{self.name}-{host}.{key}"

    def lasting_ip(self, host: str) -> str:
        return f"{self.name}-{host}"


class Machine(Struct, frozen=True, omit_defaults=True):
    """The ledger's record of a host's server. Without an `id`, the server is yet to be created."""

    birth: float
    """When the server was requested. Each server made for this request has that in its metadata, in any cloud."""
    host: Host
    """The host, with the user and host keys that are known to work, which may not be the declared ones."""
    cloud: str = ""
    id: str = ""
    mark: str = ""
    since: float = 0.0
    """When the wait for it to answer began."""
    ready: bool = False
    used: bool = False
    """Whether it has answered at some time, so it may hold data."""
    troubled: bool = False
    leaving: bool = False
    vanished: bool = False
    """Whether its server has vanished. Without an `id`, this is about its previous server."""
    rekeyed: bool = False
    """Whether the host key from its user data is no longer accepted."""
    found_keys: tuple[str, ...] = ()
    """Keys that are or were declared, and that others had put on it."""
    resize: Phase | None = None
    """How far its resize is, once that has begun."""


class Server(Struct, frozen=True):
    id: str
    name: str = ""
    status: str = "ACTIVE"
    task: str = ""
    fault: str = ""
    launched: bool = True
    created: float = 0.0
    mark: str = ""
    metadata: dict[str, str] = {}
    image: str = ""
    image_id: str = ""
    flavor: str = ""
    ram: int = 0
    vcpus: int = 0
    disk: int = 0
    address: str = ""
    addresses: dict[str, str] = {}
    floating: bool = False
    security_groups: tuple[str, ...] = ()
    volumes: dict[str, int] = {}
    """The sizes of the volumes that were made for it, by name, without the boot volume."""
    boot_volume: int = 0
    zone: str = ""
    networks: tuple[str, ...] = ()
    config_drive: bool = False
    volume_ids: dict[str, str] = {}
    """The ids of those volumes, by name."""
    boot_volume_id: str = ""
    attached: tuple[str, ...] = ()
    """The ids of all its volumes."""
    floating_id: str = ""
    """The id of the floating IP that was made for it."""
    tags: tuple[str, ...] = ()

    @property
    def failed_to_build(self) -> bool:
        return self.status == "ERROR" and not self.launched


class Resource(Struct, frozen=True):
    """A resource of ours other than a server. `kind` is its collection."""

    kind: str
    id: str
    name: str = ""
    mark: str = ""
    created: float = 0.0
    busy: bool = False
    rules: tuple[Rule, ...] = ()
    cidr: str = ""
    dns_servers: tuple[str, ...] = ()
    users: tuple[str, ...] = ()
    """The ids of a router's subnets, or of a server group's servers."""


class CloudState(Struct, frozen=True):
    """All that is ours in one cloud. Times are by our clock."""

    now: float
    project: str = ""
    servers: tuple[Server, ...] = ()
    orphans: tuple[Resource, ...] = ()
    """What was made for a server that is not there."""
    prerequisites: tuple[Resource, ...] = ()
    secures: bool = True
    """Whether the cloud has security groups."""
    routes: bool = True
    """Whether the cloud has an external network."""
    refusals: dict[str, str] = {}
    """By host, why the cloud has refused it in this run. The empty name stands for all hosts."""
    unknown: str = ""
    """Why there is no such cloud."""
    region: str = ""
    names: dict[str, str] = {}
    """The names of the cloud's networks and security groups, by id."""
    namesakes: tuple[str, ...] = ()
    """The names of the servers that other stores have made."""
    lasting: tuple[Resource, ...] = ()
    """Our volumes and floating IPs that go with no server."""

    def prerequisite(self, kind: str, name: str) -> Resource | None:
        return next((it for it in self.prerequisites if (it.kind, it.name) == (kind, name)), None)


class CatalogueEntry(Struct, frozen=True):
    """One group's entry in a cloud's catalogue: what its image, flavor and network come to there."""

    faults: dict[str, str] = {}
    """What is wrong, by the group's key that is at fault."""
    image_id: str = ""
    flavor: str = ""
    networked: bool = True
    """Whether the project has a network for the group."""
    floating: bool = False
    needs: dict[str, int] = {}
    """How much of each quota one server needs."""
    secured: bool = True
    """Whether its network has port security, without which a server can be in no security group."""
    disk: int = 0
    """The size of the flavor's disk, in GiB."""


class Catalogue(Struct, frozen=True):
    """What a cloud has for the site's groups, and how much room is left in it."""

    entries: dict[str, CatalogueEntry] = {}
    """Each group's entry, by its name."""
    room: dict[str, int] = {}
    """What is left of each quota that has a limit."""


class Login(Struct, frozen=True):
    """A user of a server."""

    exists: bool = False
    sudo: bool = False
    """Whether the user is root, or a step has given it sudo."""
    keys: tuple[str, ...] = ()
    """The base64 text of each key that may log in."""
    ours: tuple[str, ...] = ()
    """The lines that we have given it, or were about to."""


class HostKeys(Struct, frozen=True):
    """The public halves of the host keys in a server's files."""

    in_use: str = ""
    prepared: str = ""


class BootState(Struct, frozen=True):
    silence: str = ""
    """Why the server is not ready."""
    troubled: bool = False
