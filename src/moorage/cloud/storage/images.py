"""Images."""

import builtins
import contextlib
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from moorage.base.errors import refusal
from moorage.cloud import marks
from moorage.cloud.core import transfer
from moorage.cloud.core.collection import Collection, Diff, without
from moorage.cloud.core.records import Change, Raw
from moorage.cloud.core.resource_api import Fields, ResourceApi, one_of, pointer, segment
from moorage.cloud.core.transfer import Source
from moorage.cloud.errors import CloudError, Conflict, Failed, Forbidden, NotFound
from moorage.cloud.storage import disk_formats
from moorage.cloud.storage.image_record import BOND_KEY, NO_DIGEST, SHA256_KEY, Image
from moorage.cloud.storage.image_upload import Uploader
from moorage.cloud.storage.snapshots import Snapshot, Snapshots

_SIGNS_OF_A_SNAPSHOT = ("instance_uuid", "base_image_ref", "block_device_mapping")
_CORE_KEYS = (
    "id name status owner created_at updated_at disk_format container_format size virtual_size min_disk min_ram "
    "visibility protected tags checksum os_hash_algo os_hash_value os_hidden self file schema stores locations "
    "direct_url"
)
_NOT_PROPERTIES = frozenset(_CORE_KEYS.split())


def _properties(raw: Raw) -> Raw:
    own = (key for key in raw if key not in _NOT_PROPERTIES and not key.startswith("os_glance"))
    return {key: raw[key] for key in own if isinstance(raw[key], str | int)}


def _has_inherited_mark(raw: Raw) -> bool:
    mark, _, image_id = str(raw.get(BOND_KEY, "")).partition(" ")
    if mark and mark == raw.get(marks.KEY):
        return bool(image_id != raw["id"])
    return raw.get(SHA256_KEY) != NO_DIGEST and any(key in raw for key in _SIGNS_OF_A_SNAPSHOT)


def _volume_snapshot_ids(image: Image) -> list[str]:
    """The volume snapshots that hold the data of our image of a server that boots from a volume."""
    if image.sha256 == NO_DIGEST and not image.size:
        with contextlib.suppress(ValueError, TypeError, AttributeError):
            devices = json.loads(image.properties.get("block_device_mapping", "[]"))
            return [str(each["snapshot_id"]) for each in devices if each.get("snapshot_id")]
    return []


class Images(Collection[Image]):
    """`file` is a path or a binary file. Its format is read from its bytes, and converted if the cloud needs that."""

    _declared = ResourceApi(
        Image, "image", "image", "/images", "", "images",
        wire={"project_id": "owner", "md5": "checksum", "sha256": SHA256_KEY},
        derived={
            "properties": _properties,
            "fault": lambda raw: raw.get("os_glance_failed_import") and "the import failed",
        },
        inputs={"file": transfer.as_file, "method": one_of("put", "import", "tasks")},
        canonical={"visibility": one_of("private", "shared", "community", "public")},
        fixed="disk_format container_format",
        editable="name min_disk min_ram visibility protected tags properties",
        required="name file",
        marked_in="properties",
        ready="active deactivated",
        failed="killed",
        files="file",
    )  # fmt: skip
    # The way of uploading that last worked here.
    _method = ""

    def download(self, ref: str | Image, /, file: str | os.PathLike[str], *, timeout: float | None = None) -> Image:
        """Save it to a file, which appears only when it is whole and its checksum is right."""
        with self._transport.bounded(timeout):
            # Glance answers with success and no bytes, which would empty the file.
            if (image := self.get(ref)).status not in self._api.ready.split():
                raise Conflict(f"{self._about(image)} is {image.status}, so it has no data to download")
            _, chunks = self._transport.stream("image", f"{self._item(image)}/file")
            what = self._api.called(image)
            transfer.save(transfer.verified(chunks, what, image.size, image.md5, "", self._cloud._report), file)
            return image

    def _records(self, raws: Sequence[Raw]) -> builtins.list[Image]:
        return [
            replace(image, mark="", sha256="") if _has_inherited_mark(raw) else image
            for image, raw in zip(super()._records(raws), raws, strict=True)
        ]

    def _is_reserved(self, key: str) -> bool:
        return key in _NOT_PROPERTIES or super()._is_reserved(key)

    def _shared(self, record: Image) -> bool:
        return record.visibility in ("public", "community")

    def _query(self, wanted: Fields) -> Raw:
        # Glance reads a name that starts with an operator, such as `in:`, as one. Its pages are small by default.
        named = {"name": wanted["name"]} if wanted.get("name") and ":" not in wanted["name"] else {}
        return {"limit": 1000, **named, **({"visibility": wanted["visibility"]} if "visibility" in wanted else {})}

    @contextlib.contextmanager
    def _with_open_files(self, wanted: Fields) -> Iterator[Fields]:
        if "file" not in wanted:
            yield wanted
            return
        with transfer.opened(wanted["file"]) as source:
            yield {**wanted, "file": source.name, "_source": source}

    def _complete(self, wanted: Fields) -> Fields:
        wanted = super()._complete(wanted)
        config = self._transport.config
        plain = wanted.get("container_format", "bare") == "bare"
        # What is no bare disk, such as a kernel or an archive, goes as it is.
        if not plain or wanted.get("disk_format") in ("aki", "ari", "ami", "ploop"):
            self._api.check_complete(wanted, "disk_format")
            return {**wanted, "_found": wanted["disk_format"]}
        found = disk_formats.detect(wanted["_source"])
        preferred = wanted.get("disk_format") or config.text("image_format")
        return {**wanted, "_found": found, "disk_format": disk_formats.choose(found, preferred, self._accepted())}

    def _accepted(self) -> builtins.list[str]:
        def fetch() -> builtins.list[str]:
            with contextlib.suppress(NotFound, Forbidden, LookupError, TypeError):
                schema = self._send("GET", "/schemas/image").json()
                return [name for name in schema["properties"]["disk_format"]["enum"] if name]
            return []

        return self._cloud._discovered.get("disk formats", 600, fetch)

    def _create(self, wanted: Fields, wait: bool, mark: str = "") -> Image:
        source: Source = wanted["_source"]
        agent = {name: str(entry.value) for name, entry in self._transport.config.under("disable_vendor_agent").items()}
        properties = {**agent, **wanted.get("properties", {}), SHA256_KEY: source.digests().sha256}
        fields = without(wanted, "file", "method", "protected", "_source", "_found")
        fields = {"container_format": "bare", **fields, "properties": properties}
        with disk_formats.converted(source, wanted["_found"], wanted["disk_format"]) as ready:
            uploader = Uploader(self, fields, ready)
            try:
                image = uploader.upload(wanted.get("method", ""), self._method, wait)
            finally:
                self._method = uploader.method_that_worked or self._method
        # Protected only now, so that a failed upload can be removed.
        return self._converge(image, {"protected": True}, False, dry_run=False)[0] if wanted.get("protected") else image

    def _body(self, wanted: Fields, mark: str) -> Raw:
        raw = super()._body(wanted, mark)
        return {**raw.pop("properties"), **raw}

    def _existing(self, key: Fields) -> Image | None:
        image = super()._existing(key)
        # A run that was cut off leaves a record with no data, which would never become ready.
        return None if image and self._never_got_data(image) else image

    def _never_got_data(self, image: Image) -> bool:
        return image.status in ("queued", "killed") and self._is_ours(image)

    def _is_ours(self, image: Image) -> bool:
        """Whether we made the image.

        Its project counts too, since another project may use the same name for its owner.
        """
        return marks.belongs_to(image.mark, self._cloud.owner) and self._is_own(image)

    def _create_missing(self, wanted: Fields, wait: bool) -> Image:
        for image in filter(self._never_got_data, self._matching({"name": wanted["name"]})):
            self._remove(image, False)
        return self._create(wanted, wait)

    def _is_settled(self, record: Image) -> bool:
        if record.fault and record.status != "active":
            raise self._failure(record)
        return super()._is_settled(record)

    def _diff(self, record: Image, wanted: Fields) -> Diff:
        diff = dict(super()._diff(record, wanted))
        if source := wanted.get("_source"):
            md5, sha256 = source.digests()
            if record.md5 != md5 and record.sha256 != sha256:
                if not self._is_ours(record) or record.protected:
                    message = f"image '{record.name}' holds other data than {source.name}, and is not ours to replace"
                    raise refusal(message, "delete it first, or use another name")
                diff["sha256"] = Change(record.sha256, sha256)
                diff["id"] = Change(record.id, None)
                diff |= self._deleted_with(record)
                if members := self._members(record):
                    before = tuple(sorted(members))
                    diff["members"] = Change(before, before if wanted.get("visibility", "shared") == "shared" else ())
        return diff

    def _members(self, image: Image) -> dict[str, str]:
        """The projects that it is shared with, and whether each has accepted it."""
        if image.visibility == "shared":
            with contextlib.suppress(NotFound, Forbidden), self._parsing():
                listed = self._send("GET", f"{self._item(image)}/members").json()["members"]
                return {each["member_id"]: each.get("status", "pending") for each in listed}
        return {}

    def _share(self, image: Image, members: Mapping[str, str]) -> None:
        path = f"{self._item(image)}/members"
        for member, status in members.items():
            with contextlib.suppress(Conflict):
                self._send("POST", path, json={"member": member}, repeatable=True)
            if status != "pending":
                # Only an administrator may answer for a member.
                with contextlib.suppress(Forbidden):
                    self._send("PUT", f"{path}/{segment(member)}", json={"status": status})

    def _converge(self, record: Image, wanted: Fields, wait: bool, dry_run: bool) -> tuple[Image, Diff]:
        """Update the image, or replace it if its data differs.

        Data cannot be changed, so a new image takes the name, and the old one is deleted once the new is ready.
        """
        if dry_run or "sha256" not in (diff := self._diff(record, wanted)):
            return super()._converge(record, wanted, wait, dry_run)
        kept = {name: getattr(record, name) for name in ("name", "min_disk", "min_ram", "visibility", "tags")}
        properties = diff["properties"].new if "properties" in diff else record.properties
        if _volume_snapshot_ids(record):
            properties = without(properties, "block_device_mapping", "bdm_v2")
        # Protected only at the end, so that it can be removed if it cannot be shared.
        image = self._create(self._complete({**kept, **without(wanted, "protected"), "properties": properties}), True)
        with self._undoing(image):
            self._share(image, self._members(record) if image.visibility == "shared" else {})
            if wanted.get("protected"):
                image = super()._converge(image, {"protected": True}, False, dry_run=False)[0]
        try:
            self._request_removal(record)
        except (Conflict, Forbidden):
            # Some stores keep an image that volumes were cloned from.
            self._apply(record, {"name": Change(record.name, f"{record.name}.old-{record.id[:8]}")})
        else:
            self._remove_rest(record, True)
        return image, diff

    def _apply(self, record: Image, diff: Diff) -> None:
        old, new = diff.get("properties", ({}, {}))
        values = {key: value for key, value in new.items() if old.get(key) != value}
        values |= {name: change.new for name, change in without(diff, "properties").items()}
        patch: builtins.list[Any] = [{"op": "add", "path": pointer(key), "value": v} for key, v in values.items()]
        patch += [{"op": "remove", "path": pointer(key)} for key in old.keys() - new.keys()]
        headers = {"Content-Type": "application/openstack-images-v2.1-json-patch"}
        self._send("PATCH", self._item(record), json=patch, headers=headers, repeatable=True)

    def _remove(self, record: Image, wait: bool) -> None:
        self._request_removal(record)
        self._remove_rest(record, wait)

    def _remove_rest(self, record: Image, wait: bool) -> None:
        self._quota.clear()
        left = []
        for snapshot in self._volume_snapshots(record):
            try:
                self._cloud._of(Snapshots)._remove(snapshot, wait)
            except CloudError as error:
                left.append(f"volume snapshot {snapshot.id} could not be removed: {error}")
        if left:
            raise Failed(f"{self._about(record)} is deleted, but {'; '.join(left)}")

    def _volume_snapshots(self, image: Image) -> builtins.list[Snapshot]:
        ids = _volume_snapshot_ids(image) if self._is_ours(image) else []
        return [snapshot for each in ids if (snapshot := self._cloud._of(Snapshots)._by_id(each))]

    def _deleted_with(self, record: Image) -> Diff:
        names = tuple(each.name or each.id for each in self._volume_snapshots(record))
        return {"volume_snapshots": Change(names, ())} if names else {}

    def _failure(self, record: Image) -> CloudError:
        return (
            super()._failure(record)
            if record.status != "queued"
            else Failed(f"cloud {self._cloud.name} failed to import image '{record.name}'")
        )
