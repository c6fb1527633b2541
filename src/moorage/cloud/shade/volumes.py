"""Volumes, and their snapshots, backups and types."""

from typing import Any

from moorage.cloud.core.records import Raw
from moorage.cloud.shade.derived import Derived
from moorage.cloud.shade.layer import check_flags, only, ref
from moorage.cloud.shade.results import Munch

_LABELS = "name display_name description display_description"


def _labels(keywords: Raw) -> Raw:
    """Shade takes the names of cinder's first API too."""
    return {name: keywords.get(name, keywords.get(f"display_{name}")) for name in ("name", "description")}


class Volumes(Derived):
    def create_volume(
        self, size: int, wait: bool = True, timeout: float | None = None, image: Any = None,
        bootable: bool | None = None, *, volume_type: str | None = None, metadata: Any = None,
        availability_zone: str | None = None, snapshot_id: Any = None, source_volid: Any = None,
        scheduler_hints: Raw | None = None, imageRef: Any = None, **labels: Any,
    ) -> Munch:  # fmt: skip
        volumes = self.cloud.volumes
        made = self._create(
            volumes, {}, {"OS-SCH-HNT:scheduler_hints": scheduler_hints} if scheduler_hints else {},
            size=size, wait=wait or bootable is not None, timeout=timeout, image=ref(image or imageRef),
            type=volume_type, metadata=metadata, zone=availability_zone, snapshot=ref(snapshot_id),
            source_volume=ref(source_volid), **_labels(only(labels, _LABELS)),
        )  # fmt: skip
        if bootable is None:
            return made
        self.set_volume_bootable(made, bootable)
        return self._shown(volumes, volumes.get(made.id))

    def set_volume_bootable(self, name_or_id: Any, bootable: bool = True) -> None:
        volumes = self.cloud.volumes
        path = f"{volumes._item(volumes._owned(ref(name_or_id)))}/action"
        self._write("block-storage", "POST", path, json={"os-set_bootable": {"bootable": bootable}})

    def delete_volume(
        self, name_or_id: Any = None, wait: bool = True, timeout: float | None = None, force: bool = False
    ) -> bool:
        return self._delete_by_force(self.cloud.volumes, name_or_id, wait, timeout, force)

    def _delete_by_force(
        self, collection: Any, name_or_id: Any, wait: bool, timeout: float | None, force: bool
    ) -> bool:
        check_flags(force=force)
        if not force:
            return self._delete(collection, name_or_id, wait, timeout)
        with self.cloud._transport.bounded(timeout):
            if (record := collection._find(ref(name_or_id), own=True)) is None:
                return False
            collection._send("POST", f"{collection._item(record)}/action", json={"os-force_delete": None})
            if wait:
                collection._await_removal(record)
            return True

    def get_volumes(self, server: Any, cache: bool = True) -> list[Munch]:
        found = self._results(self.cloud.volumes)
        return [volume for volume in found if any(each.server_id == ref(server) for each in volume.attachments)]

    def get_volume_id(self, name_or_id: Any) -> str | None:
        return getattr(self.get_volume(name_or_id), "id", None)

    def volume_exists(self, name_or_id: Any) -> bool:
        return self.get_volume(name_or_id) is not None

    def get_volume_attach_device(self, volume: Any, server_id: str) -> str | None:
        return next((each["device"] for each in volume["attachments"] if each["server_id"] == server_id), None)

    def attach_volume(
        self, server: Any, volume: Any, device: str | None = None, wait: bool = True, timeout: float | None = None
    ) -> Munch:
        if not isinstance(device, str | None):
            raise TypeError(f"'device' must be a path such as /dev/vdb, not {device!r}")
        volumes = self.cloud.volumes
        record = self.cloud.servers._owned(ref(server))
        attached = volumes.attach(ref(volume), record, device=device, timeout=timeout).resource
        assert attached
        (attachment,) = (each for each in self._shown(volumes, attached).attachments if each.server_id == record.id)
        return Munch(attachment, serverId=record.id, volumeId=attached.id)

    def detach_volume(self, server: Any, volume: Any, wait: bool = True, timeout: float | None = None) -> None:
        self.cloud.volumes.detach(ref(volume), ref(server), timeout=timeout)

    def create_volume_snapshot(
        self, volume_id: Any, force: bool = False, wait: bool = True, timeout: float | None = None, **labels: Any
    ) -> Munch:
        fields = {"volume": ref(volume_id), "wait": wait, "timeout": timeout, **_labels(only(labels, _LABELS))}
        return self._create(self.cloud.volume_snapshots, {"force": force}, **fields)

    def create_volume_backup(
        self, volume_id: Any, name: str | None = None, description: str | None = None, force: bool = False,
        wait: bool = True, timeout: float | None = None,
    ) -> Munch:  # fmt: skip
        fields = {"volume": ref(volume_id), "name": name, "description": description, "wait": wait, "timeout": timeout}
        return self._create(self.cloud.volume_backups, {"force": force}, **fields)

    def delete_volume_backup(
        self, name_or_id: Any = None, force: bool = False, wait: bool = False, timeout: float | None = None
    ) -> bool:
        return self._delete_by_force(self.cloud.volume_backups, name_or_id, wait, timeout, force)

    def get_volume_type_access(self, name_or_id: Any) -> list[Munch]:
        found = self.cloud.volume_type_access.list(volume_type=ref(name_or_id))
        return [Munch(volume_type_id=each.volume_type_id, project_id=each.target_project_id) for each in found]

    def add_volume_type_access(self, name_or_id: Any, project_id: Any) -> None:
        self.cloud.volume_type_access.ensure(volume_type=ref(name_or_id), target_project=ref(project_id))

    def remove_volume_type_access(self, name_or_id: Any, project_id: Any) -> None:
        if access := self.cloud.volume_type_access.match(volume_type=ref(name_or_id), target_project=ref(project_id)):
            self.cloud.volume_type_access.delete(access)
