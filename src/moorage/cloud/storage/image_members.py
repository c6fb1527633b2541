"""The projects that an image is shared with."""

import builtins

from moorage.cloud.core.access import Access, Accesses, access
from moorage.cloud.core.nested import PARENT
from moorage.cloud.core.resource_api import one_of, segment
from moorage.cloud.errors import Conflict, Forbidden
from moorage.cloud.storage.image_record import Image
from moorage.cloud.storage.images import Images


class ImageMember(Access, frozen=True, kw_only=True):
    image_id: str = ""
    status: str = ""


class ImageMembers(Accesses[ImageMember]):
    """An image's owner adds a project. That project then sets `status` to `accepted`, to have the image listed."""

    _declared = access(
        ImageMember, "image member", "image", f"/images/{PARENT}/members", "members",
        refs={"image": "images"},
        wire={"target_project_id": "member_id"},
        canonical={"status": one_of("pending", "accepted", "rejected")},
        editable="status",
        later="status",
        affects="images",
    )  # fmt: skip
    _parent = "image"

    def _can_have_any(self, parent: Image) -> bool:
        return parent.visibility == "shared"

    def _parent_ids(self) -> builtins.list[str]:
        images = self._cloud._of(Images)
        # Without `member_status`, glance leaves out what this project was offered and has not accepted.
        listed = images._records(images._pages({"limit": 1000, "visibility": "shared", "member_status": "all"}))
        return [image.id for image in images._visible(listed)]

    def _admit(self, shared_id: str, project_id: str) -> None:
        try:
            self._send("POST", self._path_below(shared_id), json={"member": project_id})
        except Forbidden:
            image = self._parents._by_id(shared_id)
            if image is None or self._can_have_any(image):
                raise
            about = self._parents._about(image)
            raise Conflict(f"{about} is {image.visibility}, so it can have no members; make it shared") from None

    def _item(self, record: ImageMember) -> str:
        return f"{self._path_below(record.image_id)}/{segment(record.target_project_id)}"
