"""The projects that may use a private volume type."""

import contextlib

from moorage.cloud.core.access import Access, Accesses, access
from moorage.cloud.core.nested import PARENT
from moorage.cloud.errors import NotFound
from moorage.cloud.storage.volumes import VolumeType


class VolumeTypeAccess(Access, frozen=True, kw_only=True):
    volume_type_id: str = ""


class VolumeTypeAccesses(Accesses[VolumeTypeAccess]):
    """Each lets one project use one private volume type."""

    _declared = access(
        VolumeTypeAccess, "volume type access", "block-storage", f"/types/{PARENT}/os-volume-type-access",
        "volume_type_access",
        refs={"volume_type": "volume_types"},
        wire={"target_project_id": "project_id"},
        affects="volume_types",
    )  # fmt: skip
    _parent = "volume_type"

    def _can_have_any(self, parent: VolumeType) -> bool:
        return not parent.public

    def _admit(self, shared_id: str, project_id: str) -> None:
        self._ask(shared_id, "addProjectAccess", project_id)

    def _request_removal(self, record: VolumeTypeAccess) -> None:
        with contextlib.suppress(NotFound):
            self._ask(record.volume_type_id, "removeProjectAccess", record.target_project_id, repeatable=True)

    def _ask(self, type_id: str, action: str, project_id: str, *, repeatable: bool = False) -> None:
        path = f"{self._parents._api.item(type_id)}/action"
        self._send("POST", path, json={action: {"project": project_id}}, repeatable=repeatable)
