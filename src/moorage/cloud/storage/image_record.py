"""An image's record, and the properties that this library keeps on an image."""

import math
from collections.abc import Mapping

from moorage.cloud import marks
from moorage.cloud.core.collection import Collection
from moorage.cloud.core.records import Change, Resource, empty

SHA256_KEY = marks.PRIVATE_PREFIX + "sha256"
# Snapshots and volumes inherit an image's properties, so this one says which image the mark was put on.
BOND_KEY = marks.PRIVATE_PREFIX + "bond"
# The digest of a snapshot that we took.
NO_DIGEST = "-"


class Image(Resource, frozen=True, kw_only=True):
    """An image. Sizes are in bytes. `md5` is of what the cloud holds, `sha256` of the file that we were given."""

    disk_format: str = ""
    container_format: str = ""
    size: int = 0
    virtual_size: int = 0
    min_disk: int = 0
    min_ram: int = 0
    visibility: str = ""
    protected: bool = False
    tags: tuple[str, ...] = ()
    properties: Mapping[str, str] = empty()
    md5: str = ""
    sha256: str = ""
    fault: str = ""

    @property
    def least_disk(self) -> int:
        """The GiB that a disk needs to hold it."""
        return max(self.min_disk, math.ceil(max(self.size, self.virtual_size) / 2**30), 1)


def bond(mark: str, image_id: str) -> dict[str, str]:
    return {BOND_KEY: f"{mark} {image_id}"}


def bind(images: Collection[Image], image: Image, mark: str) -> None:
    """Note on the image that the mark was put on this image, and not inherited from another."""
    images._apply(image, {"properties": Change({}, bond(mark, image.id))})
