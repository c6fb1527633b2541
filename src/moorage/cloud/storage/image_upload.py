"""The three ways in which clouds take an image's data: PUT, import and the tasks API."""

import contextlib

from moorage.base.backoff import pauses
from moorage.cloud import deadline, marks
from moorage.cloud.core.collection import Collection, undoing, without
from moorage.cloud.core.records import Change, Raw
from moorage.cloud.core.resource_api import Fields, segment
from moorage.cloud.core.transfer import Meter, Source, Upload
from moorage.cloud.errors import CloudError, Failed, Forbidden, NotFound, NotOffered, Rejected, Unavailable
from moorage.cloud.storage.containers import Containers
from moorage.cloud.storage.image_record import Image, bind, bond
from moorage.cloud.storage.objects import Objects
from moorage.cloud.storage.swift import TASKS_KEY, TASKS_PREFIX

_TRIES = 3


class Uploader:
    """The upload of one image. Each try creates an image of its own, which is deleted if the try fails."""

    def __init__(self, images: Collection[Image], fields: Fields, source: Source) -> None:
        self._images = images
        self._cloud = images._cloud
        self._fields = fields
        self._source = source
        self.method_that_worked = ""

    def upload(self, chosen: str, last_worked: str, wait: bool) -> Image:
        """Upload by the `chosen` method. If there is none, try PUT and import, beginning with `last_worked`."""
        config = self._cloud._transport.config
        chosen = chosen or ("tasks" if config.flag("image_api_use_tasks") else "")
        if chosen == "tasks":
            return self._by_task()
        if chosen == "import" and not self._can_import():
            raise self._cloud._transport.not_offered("image import")
        if chosen:
            return self._tried(chosen, wait)
        # Nothing tells whether PUT is allowed, short of trying it. An import costs the cloud a second copy.
        first, second = ("import", "put") if last_worked == "import" else ("put", "import")
        try:
            return self._tried(first, wait)
        except (Forbidden, NotOffered, Unavailable, Failed) as error:
            if (type(error) is Failed and first == "put") or (second == "import" and not self._can_import()):
                raise
        return self._tried(second, wait)

    def _can_import(self) -> bool:
        def fetch() -> bool:
            with contextlib.suppress(NotFound, Forbidden, LookupError, TypeError):
                return "glance-direct" in self._images._send("GET", "/info/import").json()["import-methods"]["value"]
            return False

        return self._cloud._discovered.get("image import", 600, fetch)

    def _tried(self, method: str, wait: bool) -> Image:
        for _ in range(_TRIES - 1):
            try:
                return self._once(method, wait)
            except Unavailable as error:
                if not error.uncertain:
                    raise
        return self._once(method, wait)

    def _once(self, method: str, wait: bool) -> Image:
        images = self._images
        mark = marks.new(self._cloud.owner)
        image = images._post(self._fields, mark, lambda: images._submit(self._fields, mark))
        with images._undoing(image):
            bind(images, image, mark)
            image = self._put(image) if method == "put" else self._import(image, wait)
            self.method_that_worked = method
            return images._settled(image) if wait else image

    def _send_data(self, image: Image, step: str) -> Upload:
        upload = Upload(self._source, Meter(f"uploading image '{image.name}'", self._source.size, self._cloud._report))
        headers = {"Content-Type": "application/octet-stream"}
        try:
            self._images._send(
                "PUT", f"{self._images._item(image)}/{step}", body=upload.body, headers=headers, repeatable=False
            )
        except Rejected as error:
            if error.status != 405:
                raise
            raise self._cloud._transport.not_offered("this way of uploading images") from None
        except Unavailable:
            # Only the reply may have been lost. A staged upload shows no sign of being whole, so it is done again.
            if step != "file" or self._images.get(image).status != "active":
                raise
        return upload

    def _put(self, image: Image) -> Image:
        upload = self._send_data(image, "file")
        if (image := self._images.get(image)).md5 not in ("", upload.md5):
            raise Failed(f"cloud {self._cloud.name}: image '{image.name}' arrived damaged; try again")
        return image

    def _import(self, image: Image, wait: bool) -> Image:
        images = self._images
        self._send_data(image, "stage")
        path = f"{images._item(image)}/import"
        body = {"method": {"name": "glance-direct"}}
        images._act(image, lambda: images._send("POST", path, json=body), lambda now: now.status != "uploading")

        def done(now: Image) -> bool:
            # Glance puts an image back to queued when its import fails.
            if now.status == "queued":
                raise images._failure(now)
            return images._is_settled(now)

        return images._until(image, done, "to be imported") if wait else images.get(image)

    def _by_task(self) -> Image:
        """Upload through the object store and an import task.

        This always waits, since the object must be deleted afterwards.
        """
        cloud = self._cloud
        mark = marks.new(self._cloud.owner)
        container = TASKS_PREFIX + mark.rpartition(":")[2]
        name = f"{container}/{TASKS_KEY}"

        def tidy() -> None:
            cloud._of(Objects).delete(name)
            with contextlib.suppress(CloudError):
                cloud._of(Containers).delete(container)

        with undoing(f"object {name}", tidy):
            cloud._of(Containers).create(container)
            cloud._of(Objects)._create({"name": name, "_source": self._source}, True, marks.for_parts("", mark))
            image = self._run_task(name, mark)
        tidy()
        return image

    def _run_task(self, origin: str, mark: str) -> Image:
        images = self._images
        fields = self._fields
        described = {key: fields[key] for key in ("name", "disk_format", "container_format")} | {marks.KEY: mark}
        task_input = {"import_from": origin, "import_from_format": fields["disk_format"], "image_properties": described}
        task: Raw = {}

        def remove_image() -> None:
            made = (task.get("result") or {}).get("image_id")
            found = [Image(id=made)] if made else images._candidates(fields, mark)
            for image in found:
                images._remove(image, True)

        with undoing(f"image '{fields['name']}'", remove_image):
            task = images._send("POST", "/tasks", json={"type": "import", "input": task_input}).json()
            intervals = pauses(0.2, self._cloud._poll_interval, growth=1.5)
            with images._parsing():
                while task["status"] not in ("success", "failure"):
                    what = f"the task that imports image '{fields['name']}' (it is {task['status']})"
                    deadline.pause(next(intervals), what)
                    task = images._send("GET", f"/tasks/{segment(task['id'])}").json()
                if task["status"] == "failure":
                    raise Failed(
                        f"cloud {self._cloud.name} failed to import image '{fields['name']}': {task.get('message')}"
                    )
                image = images._settled(images.get(task["result"]["image_id"]))
            # Some clouds keep nothing but the name from a task's input.
            rest = {name: Change(None, value) for name, value in without(fields, *described).items()}
            properties = {**fields["properties"], marks.KEY: mark, **bond(mark, image.id)}
            images._apply(image, {**rest, "properties": Change({}, properties)})
            return images.get(image)
