"""A network's segments: the VLANs and tunnels that carry it."""

from moorage.cloud.core.collection import Collection
from moorage.cloud.core.records import Raw, Resource
from moorage.cloud.core.resource_api import Fields, ResourceApi


class NetworkSegment(Resource, frozen=True, kw_only=True):
    description: str = ""
    network_id: str = ""
    network_type: str = ""
    physical_network: str = ""
    segmentation_id: int | None = None


class NetworkSegments(Collection[NetworkSegment]):
    """For an administrator. The segment that a network is made with has no name until `update` gives it one."""

    _declared = ResourceApi(
        NetworkSegment, "network segment", "network", "/segments", "segment", "segments",
        refs={"network": "networks"},
        fixed="network_id network_type physical_network segmentation_id",
        editable="name description",
        required="name network_id network_type",
        key="name network_id",
        queries="name network_id",
        marked_in="description",
        affects="networks",
        holds="service",
    )  # fmt: skip

    def _key(self, wanted: Fields) -> Fields:
        self._api.check_complete(wanted, "name")
        return {name: wanted[name] for name in ("name", "network_id") if name in wanted}

    def _body(self, wanted: Fields, mark: str) -> Raw:
        return super()._body({name: value for name, value in wanted.items() if value not in ("", None)}, mark)
