"""What was seen in the clouds, and what the ledger remembers."""

from msgspec import Struct

from moorage.base.host import Host
from moorage.machines.model import Rule, place_key

HOST, HOST_KEY, BIRTH, FLOATING, UNSECURED = (
    f"moorage:{name}" for name in ("host", "host-key", "birth", "floating", "unsecured")
)
"""Keys of a server's metadata."""
IMAGE, FLAVOR, PUBLIC_IP, GROUPS = (f"moorage:{name}" for name in ("image", "flavor", "public-ip", "security-groups"))
ZONE, NETWORK, USER_DATA = (f"moorage:{name}" for name in ("zone", "network", "user-data"))
"""The keys of metadata that hold what was asked for, which the cloud may give back in other words."""
USER, OWN_HOST_KEY = (f"moorage:{name}" for name in ("user", "own-host-key"))
"""The user that it was made with, and the key that takes the place of the one from its user data."""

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

    @property
    def key(self) -> str:
        return place_key(self.cloud, self.region)

    def security_group(self, group: str) -> str:
        return f"{self.name}-{group}" if group else self.name


class Machine(Struct, frozen=True, omit_defaults=True):
    """A host's server. Without an `id` it is on order."""

    birth: float
    """When it was ordered. Every server that comes of this order bears that, in whichever cloud."""
    host: Host
    """With the user and the host keys that are known to work, which may not be those that are wanted."""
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
    """Its server has, or with no `id`, the one before."""
    rekeyed: bool = False
    """The host key from its user data is no longer accepted."""
    found_keys: tuple[str, ...] = ()
    """Keys that are or were declared, and that others had put on it."""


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
    """The sizes of those that were made for it, by name, but for the one that it boots from."""
    boot_volume: int = 0
    zone: str = ""
    networks: tuple[str, ...] = ()
    config_drive: bool = False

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
    joined: bool = False
    """A router has its subnet and its gateway."""


class CloudState(Struct, frozen=True):
    """All that is ours in one cloud. Times are by our clock."""

    now: float
    project: str = ""
    servers: tuple[Server, ...] = ()
    orphans: tuple[Resource, ...] = ()
    """What was made for a server that is not there."""
    prerequisites: tuple[Resource, ...] = ()
    secures: bool = True
    """The cloud has security groups."""
    routes: bool = True
    """Whether the cloud has an external network."""
    refusals: dict[str, str] = {}
    """Why it has turned a host down in this run, or under no name, all of them."""
    unknown: str = ""
    """Why there is no such cloud."""
    region: str = ""
    names: dict[str, str] = {}
    """Of its networks and security groups, by id."""

    def prerequisite(self, kind: str, name: str) -> Resource | None:
        return next((it for it in self.prerequisites if (it.kind, it.name) == (kind, name)), None)


class Offer(Struct, frozen=True):
    """What a group's names mean in one cloud."""

    faults: dict[str, str] = {}
    """By the key that is at fault."""
    image_id: str = ""
    flavor: str = ""
    networked: bool = True
    """The project has a network for it."""
    floating: bool = False
    needs: dict[str, int] = {}
    """Of each quota, for one server."""
    secured: bool = True
    """Whether its network has port security, without which a server can be in no security group."""


class Catalogue(Struct, frozen=True):
    offers: dict[str, Offer] = {}
    """By group."""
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
    """The public halves of those in a server's files."""

    in_use: str = ""
    prepared: str = ""


class BootState(Struct, frozen=True):
    silence: str = ""
    """Why the server is not ready."""
    troubled: bool = False
