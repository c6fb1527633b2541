"""A server's record. It stands below the collections, since volumes and floating IPs are attached to servers."""

from collections.abc import Mapping
from datetime import datetime

from moorage.cloud.core.records import Resource, Value, empty


class Address(Value, frozen=True):
    ip: str
    version: int
    network: str
    mac: str
    floating: bool
    public: bool


class Server(Resource, frozen=True, kw_only=True):
    """A server. `address` is the one to connect to. `task` is what the cloud is doing to the server now."""

    description: str = ""
    task: str = ""
    power: str = ""
    fault: str = ""
    flavor: str = ""
    ram: int = 0
    vcpus: int = 0
    disk: int = 0
    image: str = ""
    image_id: str = ""
    keypair: str = ""
    zone: str = ""
    config_drive: bool = False
    security_groups: tuple[str, ...] = ()
    volume_ids: tuple[str, ...] = ()
    metadata: Mapping[str, str] = empty()
    tags: tuple[str, ...] = ()
    locked: bool = False
    lock_reason: str = ""
    addresses: tuple[Address, ...] = ()
    address: str = ""
    public_ip: str = ""
    public_ipv6: str = ""
    private_ip: str = ""
    host_id: str = ""
    user_id: str = ""
    launched_at: datetime | None = None
    updated_at: datetime | None = None
