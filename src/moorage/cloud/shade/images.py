"""Images."""

import shutil
import tempfile
from pathlib import Path
from typing import IO, Any

from moorage.base.errors import refusal
from moorage.cloud.core.records import Raw
from moorage.cloud.shade.derived import Derived
from moorage.cloud.shade.layer import check_flags, given, ref
from moorage.cloud.shade.results import Munch

# Arguments of openstacksdk's `create_image` that we lack, and that must not become properties.
_NOT_TAKEN = ("validate_checksum", "data", "stores", "all_stores", "all_stores_must_succeed", "import_method")
_VISIBILITY = {True: "public", False: "private"}
_FIELDS = ("name", "min_disk", "min_ram", "visibility", "tags", "protected")


def _fields(keywords: Raw, meta: Raw | None) -> Raw:
    """The library's fields. As in shade, a keyword that is none of them is a property."""
    for key in sorted(keywords.keys() & set(_NOT_TAKEN)):
        raise TypeError(f"an image takes no '{key}'")
    properties = dict(keywords)
    properties |= {**(properties.pop("properties", None) or {}), **(meta or {})}
    check_flags(is_public=(public := properties.pop("is_public", None)))
    if public is not None and (properties.setdefault("visibility", _VISIBILITY[public]) == "public") != public:
        raise TypeError("'is_public' and 'visibility' disagree")
    if "is_protected" in properties:
        properties["protected"] = properties.pop("is_protected")
    return given(**{key: properties.pop(key, None) for key in _FIELDS}, properties=properties)


class Images(Derived):
    def create_image(
        self, name: str, filename: Any = None, container: str | None = None, md5: str | None = None,
        sha256: str | None = None, disk_format: str | None = None, container_format: str | None = None,
        disable_vendor_agent: bool = True, wait: bool = False, timeout: float = 3600, allow_duplicates: bool = False,
        meta: Any = None, volume: Any = None, *, use_import: bool = False, **properties: Any,
    ) -> Munch:  # fmt: skip
        """The library computes the digests and chooses a container, so `md5`, `sha256` and `container` are not used."""
        if not disable_vendor_agent:
            raise TypeError("to keep a vendor's agent, take disable_vendor_agent out of the cloud's settings")
        images = self.cloud.images
        fields = _fields(properties, meta)
        formats = given(disk_format=disk_format, container_format=container_format)
        if volume:
            if filename:
                raise TypeError("an image is made from a file or from a volume, not from both")
            return self._image_of_volume(volume, {"image_name": name, **formats}, fields, wait, timeout)
        fields |= {**formats, "file": filename or name, "method": "import" if use_import else None}
        if allow_duplicates:
            return self._shown(images, images.create(name, wait=wait, timeout=timeout, **fields))
        made = images.ensure(name, wait=wait, timeout=timeout, **fields).resource
        assert made
        return self._shown(images, made)

    def _image_of_volume(self, volume: Any, upload: Raw, fields: Raw, wait: bool, timeout: float) -> Munch:
        volumes = self.cloud.volumes
        images = self.cloud.images
        path = f"{volumes._item(volumes.get(ref(volume)))}/action"
        action = "os-volume_upload_image"
        body = {action: {"disk_format": "raw", "container_format": "bare", **upload}}
        image = images.get(self._write("block-storage", "POST", path, json=body).json()[action]["image_id"])
        with images._undoing(image):
            image = images.update(image, wait=False, **fields)
            return self._shown(images, images.wait(image, timeout=timeout) if wait else image)

    def create_image_snapshot(
        self, name: str, server: Any, wait: bool = False, timeout: float = 3600, **metadata: Any
    ) -> Munch:
        images = self.cloud.images
        image = self.cloud.servers.snapshot(ref(server), name, wait=wait, timeout=timeout)
        with images._undoing(image):
            return self._shown(images, images.update(image, wait=False, properties=metadata) if metadata else image)

    def wait_for_image(self, image: Any, timeout: float = 3600) -> Munch:
        return self._shown(self.cloud.images, self.cloud.images.wait(ref(image), timeout=timeout))

    def update_image_properties(
        self, image: Any = None, name_or_id: Any = None, meta: Any = None, **properties: Any
    ) -> bool:
        """Whether anything changed."""
        images = self.cloud.images
        for key in ("kernel", "ramdisk"):
            if named := properties.pop(key, None):
                properties[f"{key}_id"] = images.get(named).id
        before = images._owned(ref(image or name_or_id))
        return images.update(before, wait=False, **_fields(properties, meta)) != before

    def download_image(
        self, name_or_id: Any, output_path: Any = None, output_file: IO[bytes] | None = None, chunk_size: int = 1024
    ) -> None:
        """Nothing is written unless the whole image has come, with the right checksum."""
        if (output_path is None) == (output_file is None):
            raise refusal("download_image needs one place to write to", "give either output_path or output_file")
        if output_file is None:
            self.cloud.images.download(ref(name_or_id), output_path)
            return
        with tempfile.TemporaryDirectory() as folder:
            self.cloud.images.download(ref(name_or_id), whole := Path(folder, "image"))
            with whole.open("rb") as file:
                shutil.copyfileobj(file, output_file)

    def get_image_exclude(self, name_or_id: Any, exclude: str | None) -> Munch | None:
        return next((each for each in self.search_images(name_or_id) if not exclude or exclude not in each.name), None)

    def get_image_name(self, image_id: Any, exclude: str | None = None) -> str | None:
        return getattr(self.get_image_exclude(image_id, exclude), "name", None)

    def get_image_id(self, image_name: Any, exclude: str | None = None) -> str | None:
        return getattr(self.get_image_exclude(image_name, exclude), "id", None)
