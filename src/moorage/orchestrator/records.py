"""What the orchestrator reports. As in 2019, each can be built empty and then assigned to."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any, Self

from moorage.ceph.drives.disk import Disk
from moorage.ceph.drives.inventory import read_inventory
from moorage.ceph.drives.sizes import shown

Json = dict[str, Any]

_COLUMNS = "  {:<15} {:>10} {:>10} {:>10} {:>10} {:<15}\n"


@dataclass
class InventoryFilter:
    labels: list[str] | None = None
    """The labels, of which a host needs at least one."""
    nodes: list[str] | None = None


@dataclass
class InventoryDevice:
    blank: bool = False
    type: str | None = None
    id: str | None = None
    size: int | None = None
    rotates: bool = False
    available: bool = False
    dev_id: str | None = None
    extended: Json | None = None
    metadata_space_free: int | None = None

    def __hash__(self) -> int:
        return hash((self.id, self.dev_id))

    def to_json(self) -> Json:
        return asdict(self)

    @classmethod
    def from_ceph_volume_inventory(cls, data: Json) -> Self:
        (disk,) = read_inventory(json.dumps([data], default=str), "the device")
        return cls(**device_fields(disk), extended=data)

    def pretty_print(self, only_header: bool = False) -> str:
        if only_header:
            return _COLUMNS.format("Device Path", "Type", "Size", "Rotates", "Available", "Model")
        cells = (self.id, self.type, shown(int(self.size or 0)), self.rotates, self.available, self.dev_id)
        return _COLUMNS.format(*map(str, cells))


def device_fields(disk: Disk) -> Json:
    return {
        "blank": not disk.unusable,
        "type": _device_type(disk),
        "id": disk.path,
        "size": disk.size,
        "rotates": disk.rotational,
        "available": not disk.unusable,
        "dev_id": f"{disk.vendor}/{disk.model}",
    }


def _device_type(disk: Disk) -> str:
    if disk.rotational:
        return "hdd"
    return "nvme" if disk.path.startswith("/dev/nvme") else "ssd"


@dataclass
class InventoryNode:
    name: str = ""
    devices: list[InventoryDevice] = field(default_factory=list)
    addr: str = ""
    labels: list[str] = field(default_factory=list)
    status: str = ""
    age: float | None = None
    """Seconds since its devices were seen."""
    error: str = ""
    """Why they could not be seen just now."""

    def to_json(self) -> Json:
        return {key: value for key, value in asdict(self).items() if key in ("name", "devices") or value or value == 0}


@dataclass
class ServiceDescription:
    nodename: str | None = None
    container_id: str | None = None
    service: str | None = None
    service_instance: str | None = None
    service_type: str | None = None
    version: str | None = None
    rados_config_location: str | None = None
    service_url: str | None = None
    status: int | None = None
    """-1 is an error, 0 stopped and 1 running."""
    status_desc: str | None = None
    service_name: str | None = None
    """The name of its spec, such as `osd.fast`."""

    def to_json(self) -> Json:
        return {key: value for key, value in asdict(self).items() if value is not None}


@dataclass
class UpgradeStatusSpec:
    in_progress: bool = False
    services_complete: list[str] = field(default_factory=list)
    message: str = ""
    target_version: str | None = None
    is_paused: bool = False

    def to_json(self) -> Json:
        return asdict(self)
