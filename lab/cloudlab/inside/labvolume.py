"""Cinder's own fake driver, taught to make volumes from images, to grow them, and to take disks over."""

from cinder.tests.fake_driver import FakeLoggingVolumeDriver


class Driver(FakeLoggingVolumeDriver):
    def clone_image(self, *args, **kwargs):
        return {}, True

    def extend_volume(self, volume, new_size):
        pass

    def manage_existing_get_size(self, volume, existing_ref):
        return 1

    def manage_existing(self, volume, existing_ref):
        pass

    def unmanage(self, volume):
        pass
