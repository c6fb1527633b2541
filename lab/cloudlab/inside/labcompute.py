"""Teaches nova's fake hypervisor to upload a snapshot. Left as it is, the image would stay queued for ever."""

import io

from nova import objects

objects.register_all()

from nova.compute import task_states  # noqa: E402
from nova.image import glance  # noqa: E402
from nova.virt import fake  # noqa: E402


def snapshot(self, context, instance, image_id, update_task_state):
    update_task_state(task_state=task_states.IMAGE_PENDING_UPLOAD)
    update_task_state(task_state=task_states.IMAGE_UPLOADING, expected_state=task_states.IMAGE_PENDING_UPLOAD)
    formats = {"disk_format": "raw", "container_format": "bare"}
    glance.API().update(context, image_id, formats, io.BytesIO(bytes(4096)))


fake.FakeDriver.snapshot = snapshot
