"""Nova's availability zones."""

from moorage.cloud.core.readable import Readable
from moorage.cloud.core.records import Record
from moorage.cloud.core.resource_api import ResourceApi


class Zone(Record, frozen=True, kw_only=True):
    available: bool = True


class Zones(Readable[Zone]):
    _declared = ResourceApi(
        Zone, "availability zone", "compute", "/os-availability-zone", "", "availabilityZoneInfo",
        wire={"id": "zoneName", "name": "zoneName", "available": "zoneState.available"},
        queries="",
    )  # fmt: skip

    def _by_id(self, identifier: str) -> Zone | None:
        return next(iter(self._matching({"id": identifier})), None)
