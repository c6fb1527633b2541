"""A fake backup store, for volumes that hold no data and have no device to read."""

import io

from cinder.backup import driver, manager
from cinder.volume import volume_utils

volume_utils.brick_get_connector_properties = lambda *args, **kwargs: {}


class Manager(manager.BackupManager):
    def _attach_device(self, *args, **kwargs):
        return {"device": {"path": io.BytesIO()}}

    def _detach_device(self, *args, **kwargs):
        pass


class Driver(driver.BackupDriver):
    def backup(self, *args, **kwargs):
        pass

    def restore(self, *args, **kwargs):
        pass

    def delete_backup(self, backup):
        pass
