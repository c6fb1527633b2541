"""Trove's database instances, to read."""

from moorage.cloud.core.readable import Readable
from moorage.cloud.core.records import Record
from moorage.cloud.core.resource_api import ResourceApi


class Database(Record, frozen=True, kw_only=True):
    """A database instance. `size` is that of its volume, in GiB."""

    status: str = ""
    datastore: str = ""
    version: str = ""
    flavor_id: str = ""
    size: int = 0
    addresses: tuple[str, ...] = ()


class Databases(Readable[Database]):
    _declared = ResourceApi(
        Database, "database", "database", "/instances", "instance", "instances",
        wire={"datastore": "datastore.type", "version": "datastore.version", "flavor_id": "flavor.id",
              "size": "volume.size", "addresses": "ip"},
        queries="",
    )  # fmt: skip
