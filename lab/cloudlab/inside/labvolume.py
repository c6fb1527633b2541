"""Cinder's own fake driver, taught to make volumes from images and to grow them."""

from cinder.tests.fake_driver import FakeLoggingVolumeDriver


class Driver(FakeLoggingVolumeDriver):
    def clone_image(self, *args, **kwargs):
        return {}, True

    def extend_volume(self, volume, new_size):
        pass
