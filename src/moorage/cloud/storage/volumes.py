"""Volumes, and their types, attachments and backups."""

import builtins
import contextlib
import hashlib
from collections.abc import Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from moorage.base.errors import listing, refusal
from moorage.cloud import marks
from moorage.cloud.core.collection import Collection, Diff, collection_of, outcome, without
from moorage.cloud.core.records import Change, Raw, Record, Resource, Result, Value, empty
from moorage.cloud.core.resource_api import Fields, ResourceApi, positive, reference
from moorage.cloud.errors import Conflict, Failed, Forbidden, NotFound
from moorage.cloud.server_record import Server
from moorage.cloud.storage.cinder import Growable, Sized, cinder
from moorage.cloud.storage.images import Images
from moorage.cloud.storage.snapshots import Snapshots

# Restoring a backup copies a volume's metadata to another, so a server's part also says which volume it is.
_ID_KEY = marks.PRIVATE_PREFIX + "volume"
# Cinder keeps no history. A part bears a digest of its name here until it is first offered to a server.
_UNUSED_KEY = marks.PRIVATE_PREFIX + "unused"


class Attachment(Value, frozen=True):
    server_id: str = ""
    device: str = ""


class Volume(Sized, frozen=True, kw_only=True):
    type: str = ""
    zone: str = ""
    bootable: bool = False
    multiattach: bool = False
    image_id: str | None = None
    snapshot_id: str | None = None
    source_volume_id: str | None = None
    attachments: tuple[Attachment, ...] = ()

    @property
    def server_ids(self) -> tuple[str, ...]:
        return tuple(attachment.server_id for attachment in self.attachments)


class Backup(Resource, frozen=True, kw_only=True):
    description: str = ""
    size: int = 0
    volume_id: str = ""
    incremental: bool = False
    fault: str = ""


class VolumeType(Record, frozen=True, kw_only=True):
    description: str = ""
    public: bool = True
    extra_specs: Mapping[str, str] = empty()


def _digest(name: str) -> str:
    return hashlib.sha256(name.encode()).hexdigest()[:16]


class Volumes(Growable[Volume]):
    _declared = cinder(
        Volume,
        "volume",
        "volume",
        wire={
            "type": "volume_type",
            "zone": "availability_zone",
            "source_volume_id": "source_volid",
            "project_id": "os-vol-tenant-attr:tenant_id",
        },
        derived={"image_id": lambda raw: (raw.get("volume_image_metadata") or {}).get("image_id")},
        inputs={"image": reference, "snapshot": reference, "source_volume": reference},
        canonical={"size": positive},
        maps={"metadata": "metadata"},
        fixed="type zone",
        editable="name description size metadata",
        required="",
        ready="available in-use",
        failed="error error_deleting error_extending error_restoring error_managing error_backing-up",
        named={"image": "images", "snapshot": "volume_snapshots", "source_volume": "volumes", "type": "volume_types"},
        quotas={"block-storage.volumes": "", "block-storage.gigabytes": "size"},
    )

    def attach(
        self,
        ref: str | Volume,
        /,
        server: str | Server,
        *,
        device: str | None = None,
        timeout: float | None = None,
        dry_run: bool = False,
    ) -> Result[Volume]:
        """Attach it to a server, unless it is already. Some hypervisors take `device` as a wish only."""
        with self._transport.bounded(timeout):
            volume = self._settled(self._owned(ref))
            server = collection_of(self._cloud, Server)._owned(server)
            if server.id in (before := volume.server_ids):
                return outcome(volume, {})
            volume = volume if dry_run else self._attach(volume, server, device)
            return outcome(volume, {"attachments": Change(before, (*before, server.id))})

    def detach(
        self,
        ref: str | Volume,
        /,
        server: str | Server | None = None,
        *,
        timeout: float | None = None,
        dry_run: bool = False,
    ) -> Result[Volume]:
        """Detach it from one server, or from all. It then no longer goes with a server that it was made for."""
        with self._transport.bounded(timeout):
            volume = self._settled(self._owned(ref))
            before = volume.server_ids
            only = server and collection_of(self._cloud, Server)._owned(server).id
            after = tuple(server_id for server_id in before if only not in (None, server_id))
            for server_id in before:
                if server_id not in after and not dry_run:
                    volume = self._detach(volume, server_id)
            return outcome(volume, {} if before == after else {"attachments": Change(before, after)})

    def _complete(self, wanted: Fields) -> Fields:
        cloud = self._cloud
        wanted = super()._complete(wanted)
        if len(sources := wanted.keys() & self._api.inputs.keys()) > 1:
            raise refusal(f"a volume cannot be made from both {' and '.join(sorted(sources))}", "give one")
        origin: Raw = {}
        if "image" in wanted:
            image = cloud._of(Images)._lookup(wanted["image"])
            origin = {"imageRef": image.id, "size": image.least_disk}
        elif "snapshot" in wanted:
            snapshot = cloud._of(Snapshots).get(wanted["snapshot"])
            origin = {"snapshot_id": snapshot.id, "size": snapshot.size}
        elif "source_volume" in wanted:
            volume = self.get(wanted["source_volume"])
            origin = {"source_volid": volume.id, "size": volume.size}
        self._api.check_complete(origin | wanted, "size")
        return {**wanted, "_origin": origin}

    def _amounts(self, wanted: Fields) -> Fields:
        return {**wanted.get("_origin", {}), **wanted}

    def _diff(self, record: Volume, wanted: Fields) -> Diff:
        sources: Mapping[str, tuple[Collection[Any], str | None]] = {
            "image": (self._cloud._of(Images), record.image_id),
            "snapshot": (self._cloud._of(Snapshots), record.snapshot_id),
            "source_volume": (self, record.source_volume_id),
        }
        for name, (collection, origin) in sources.items():
            if name in wanted and not self._is_made_from(record, collection, origin, wanted[name]):
                asked = getattr(wanted[name], "name", wanted[name])
                message = f"{self._api.called(record)} was not made from {collection._api.noun} {asked}"
                raise refusal(f"{message}, which cannot be changed", "leave that out, or use another name")
        return super()._diff(record, wanted)

    def _is_made_from(self, volume: Volume, collection: Collection[Any], origin: str | None, asked: Any) -> bool:
        if not origin:
            return False
        if origin == getattr(asked, "id", asked):
            return True
        if collection is self._cloud._of(Images):
            # Providers put new images under old names, and cinder keeps the name that the image had.
            stored = (self._raw(volume.id) or {}).get("volume_image_metadata") or {}
            if stored.get("image_name") == getattr(asked, "name", asked):
                return True
        if found := collection._find(asked):
            return bool(found.id == origin)
        # If what it was made from has been deleted, the name may have been that one's.
        return collection is not self._cloud._of(Images) and collection._by_id(origin) is None

    def _wanted(self, name: str | None, fields: Mapping[str, Any]) -> Fields:
        if chosen := fields.get("type"):
            fields = {**fields, "type": self._cloud._of(VolumeTypes)._lookup(chosen).name}
        return super()._wanted(name, fields)

    def _body(self, wanted: Fields, mark: str) -> Raw:
        if marks.is_part(mark):
            wanted = {**wanted, "metadata": {**wanted.get("metadata", {}), _UNUSED_KEY: _digest(wanted["name"])}}
        return {**wanted["_origin"], **super()._body(without(wanted, "_origin", *self._api.inputs), mark)}

    def _after_create(self, record: Volume, wanted: Fields) -> Volume:
        if marks.is_part(record.mark):
            record = self._settled(record)
            self._apply_map(record, "metadata", Change({}, {_ID_KEY: record.id}))
        return record

    def _records(self, raws: Sequence[Raw]) -> builtins.list[Volume]:
        return [
            volume
            if (raw.get("metadata") or {}).get(_ID_KEY, volume.id) == volume.id
            else replace(volume, mark=marks.standalone(volume.mark))
            for volume, raw in zip(super()._records(raws), raws, strict=True)
        ]

    def _keep(self, volume: Volume) -> Volume:
        """Mark the volume so that it is no longer deleted with a server."""
        if (mark := marks.standalone(volume.mark)) != volume.mark:
            self._apply_map(volume, "metadata", Change({}, {marks.KEY: mark}))
        return replace(volume, mark=mark)

    def _note_use(self, volume: Volume, *, used: bool) -> None:
        if marks.is_part(volume.mark):
            self._apply_map(volume, "metadata", Change({}, {_UNUSED_KEY: "no" if used else _digest(volume.name)}))

    def _is_unused(self, volume: Volume) -> bool:
        """Whether no server of ours ever had it, and nobody has renamed it."""
        metadata = (self._raw(volume.id) or {}).get("metadata") or {}
        return bool(metadata.get(_UNUSED_KEY) == _digest(volume.name))

    def _marked(self, mark: str) -> builtins.list[Volume]:
        found = self._records(self._pages({"metadata": repr({marks.KEY: mark})}))
        return [volume for volume in found if volume.mark == mark]

    def _failure(self, record: Volume) -> Any:
        """The error for a failed volume, with the reason from cinder's messages."""
        error = super()._failure(record)
        with contextlib.suppress(NotFound, Forbidden):
            messages = self._send("GET", "/messages", query={"resource_uuid": record.id}).json()["messages"]
            if messages:
                error.message += f": {messages[0]['user_message']}"
        return error

    def _attach(self, volume: Volume, server: Server, device: str | None = None) -> Volume:
        if (users := volume.server_ids) and not volume.multiattach:
            raise Conflict(f"{self._about(volume)} is attached to server {users[0]}; detach it first")
        if not users and volume.mark != marks.for_parts(self._cloud.owner, server.mark, server.id):
            volume = self._keep(volume)
        self._note_use(volume, used=True)
        servers = collection_of(self._cloud, Server)
        server_id = server.id
        body = {"volumeId": volume.id}
        if device:
            body["device"] = device
        goes_along = not users and marks.is_part(volume.mark) and self._transport.version("compute") >= (2, 79)
        json = {"volumeAttachment": {**body, "delete_on_termination": True} if goes_along else body}
        self._act(
            volume,
            lambda: servers._send("POST", f"/servers/{server_id}/os-volume_attachments", json=json),
            lambda now: now.status != volume.status or server_id in now.server_ids,
        )
        return self._await_attachment(volume, server_id, attached=True)

    def _detach(self, volume: Volume, server_id: str) -> Volume:
        self._keep(volume)
        path = f"/servers/{server_id}/os-volume_attachments/{volume.id}"
        self._act(
            volume,
            lambda: collection_of(self._cloud, Server)._send("DELETE", path, repeatable=False),
            lambda now: now.status != volume.status or server_id not in now.server_ids,
        )
        return self._await_attachment(volume, server_id, attached=False)

    def _await_attachment(self, volume: Volume, server_id: str, *, attached: bool) -> Volume:
        """Wait until the volume is attached or detached.

        Nova has changed its status by the time that it replies, so the next idle status tells the outcome.
        """
        verb = "attached" if attached else "detached"

        def done(now: Volume) -> bool:
            # A volume that several may use stays in-use throughout.
            return self._is_settled(now) and (not now.multiattach or (server_id in now.server_ids) == attached)

        volume = self._until(volume, done, f"to be {verb}")
        if (server_id in volume.server_ids) != attached:
            raise Failed(
                f"{self._about(volume)} was not {verb}; see the event list of server {server_id} for the reason"
            )
        return volume

    def _remove(self, record: Volume, wait: bool) -> None:
        if users := record.server_ids:
            raise Conflict(f"{self._about(record)} is attached to server {listing(users)}; detach it first")
        super()._remove(record, wait)

    def _remove_when_free(self, volume: Volume) -> None:
        """Delete a volume whose server has just gone, once nova has finished detaching or deleting it."""
        if now := self._watch(
            volume, lambda now: now is None or (self._is_idle(now) and not now.attachments), "to be free"
        ):
            self._remove(now, True)


class Backups(Collection[Backup]):
    _declared = cinder(
        Backup,
        "volume backup",
        "backup",
        wire={"fault": "fail_reason", "project_id": "os-backup-project-attr:project_id"},
        derived={"incremental": lambda raw: raw.get("is_incremental")},
        refs={"volume": "volumes"},
        fixed="volume_id incremental",
        editable="name description",
        required="name volume_id",
        marked_in="description",
        quotas={"block-storage.backups": ""},
    )

    def restore(self, ref: str | Backup, /, volume: str | Volume, *, timeout: float | None = None) -> Volume:
        """Overwrite a volume with the backup."""
        with self._transport.bounded(timeout):
            volumes = self._cloud._of(Volumes)
            backup = self._settled(self.get(ref))
            target = volumes._owned(volume)
            self._send("POST", f"{self._item(backup)}/restore", json={"restore": {"volume_id": target.id}})
            self._until(backup, self._is_settled, "to be restored")
            restored = volumes._until(target, volumes._is_settled, "to be restored")
            # The mark is now the one in the backup.
            return restored if restored.mark == target.mark else volumes._keep(restored)

    def _body(self, wanted: Fields, mark: str) -> Raw:
        return {**super()._body(wanted, mark), "force": True}

    def _after_create(self, record: Backup, wanted: Fields) -> Backup:
        # The reply to a create holds only the id and the name.
        return self.get(record)


class VolumeTypes(Collection[VolumeType]):
    _declared = ResourceApi(
        VolumeType, "volume type", "block-storage", "/types", "volume_type", "volume_types",
        wire={"public": "os-volume-type-access:is_public"},
        maps={"extra_specs": "extra_specs"},
        fixed="public",
        editable="name description extra_specs",
        queries="",
        holds="service",
    )  # fmt: skip

    def _query(self, wanted: Fields) -> Raw:
        return {"is_public": "None"} if "admin" in self._transport.identity().roles else {}
