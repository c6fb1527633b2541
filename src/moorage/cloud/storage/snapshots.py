"""Snapshots of volumes."""

from moorage.cloud.core.collection import Collection
from moorage.cloud.core.records import Raw
from moorage.cloud.core.resource_api import Fields
from moorage.cloud.storage.cinder import Sized, cinder


class Snapshot(Sized, frozen=True, kw_only=True):
    volume_id: str = ""


class Snapshots(Collection[Snapshot]):
    """One can be taken of a volume that is in use."""

    _declared = cinder(
        Snapshot,
        "volume snapshot",
        "snapshot",
        wire={"project_id": "os-extended-snapshot-attributes:project_id"},
        refs={"volume": "volumes"},
        maps={"metadata": "metadata"},
        fixed="volume_id",
        queries="name volume_id",
        editable="name description metadata",
        required="name volume_id",
        quotas={"block-storage.snapshots": ""},
    )

    def _body(self, wanted: Fields, mark: str) -> Raw:
        return {**super()._body(wanted, mark), "force": True}
