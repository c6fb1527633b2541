"""Every name, address and path of the lab."""

import json
from dataclasses import dataclass
from pathlib import Path

CACHE = Path("/var/cache/moorage-lab/hosts")
STATE = Path("/var/lib/moorage-lab/hosts")
SNAPSHOTS = CACHE / "snapshots"
REPOSITORIES = CACHE / "repositories"
CLIENT_KEY = STATE / "id_ed25519"
PUBLISHED = Path(__file__).resolve().parents[2] / ".lab"

SUBNET = "10.213.0.0/24"
MACHINE_ADDRESS = "10.213.0.1"
REPOSITORY_ADDRESS = "10.213.0.2"
IPV6_PREFIX = "fd6d:6f6f:213::"

SYSTEMS = ("bookworm", "trixie", "forky")
"""Debian's releases, the oldest first."""

MAX_HOSTS = 20
MAX_DISKS = 9
GIB = 2**30
DISK_SIZE = 10 * GIB
LAYER_SIZE = 20 * GIB


@dataclass(frozen=True)
class Image:
    """What a host is made from."""

    system: str = SYSTEMS[0]
    ceph: bool = False
    """Ceph's packages are installed already."""
    openstack: bool = False
    """It can become part of an OpenStack cloud. With `ceph`, OpenStack's packages are installed too."""


@dataclass(frozen=True)
class Loop:
    """A loop device and the file behind it."""

    number: int
    image: Path

    @property
    def name(self) -> str:
        return f"loop{self.number}"

    @property
    def node(self) -> Path:
        return Path("/dev", self.name)

    @property
    def sysfs(self) -> Path:
        return Path("/sys/devices/virtual/block", self.name)


@dataclass(frozen=True)
class Host:
    number: int

    @property
    def name(self) -> str:
        return f"h{self.number}"

    @property
    def address(self) -> str:
        return f"10.213.0.{10 + self.number}"

    @property
    def ipv6_address(self) -> str:
        """Empty unless the host was made with one."""
        return f"{IPV6_PREFIX}{10 + self.number}" if (self.folder / "ipv6").exists() else ""

    @property
    def image(self) -> Image:
        return Image(**json.loads((self.folder / "image.json").read_text()))

    @property
    def folder(self) -> Path:
        return STATE / self.name

    @property
    def key(self) -> Path:
        return self.folder / "ssh_host_ed25519_key"

    @property
    def console(self) -> Path:
        return self.folder / "console.log"

    @property
    def finished(self) -> Path:
        """Written last, so that a host whose making was interrupted can be told apart."""
        return self.folder / "finished"

    @property
    def layer(self) -> Loop:
        return self._loop(MAX_DISKS, "layer.img")

    def disk(self, index: int) -> Loop:
        return self._loop(index, f"disk{index}.img")

    def disks(self) -> list[Loop]:
        return [disk for disk in map(self.disk, range(MAX_DISKS)) if disk.image.exists()]

    def loops(self) -> list[Loop]:
        """Every device that this host may have."""
        return [*map(self.disk, range(MAX_DISKS)), self.layer]

    def _loop(self, index: int, image: str) -> Loop:
        # Ten numbers a host, well above those that the machine hands out by itself.
        return Loop(100 + 10 * self.number + index, self.folder / image)


ALL_HOSTS = tuple(Host(number) for number in range(1, MAX_HOSTS + 1))


def existing_hosts() -> list[Host]:
    return [host for host in ALL_HOSTS if host.finished.exists()]
