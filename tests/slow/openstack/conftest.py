import pytest

from tests.slow.openstack.live import three_control_hosts


@pytest.fixture(scope="module")
def cloud(snapshots, tmp_path_factory):
    """Each test leaves it whole, since a restore takes minutes."""
    return snapshots.site(three_control_hosts, tmp_path_factory.mktemp("cloud"))
