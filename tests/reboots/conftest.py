import pytest

from tests.reboots.support import Rebootable


@pytest.fixture
def site(tmp_path, monkeypatch):
    site = Rebootable(tmp_path / "site", monkeypatch)
    yield site
    assert site.world.violations == []


@pytest.fixture
def cluster(site):
    """Monitors on h1 to h3, and an OSD on each of the four hosts."""
    return site.with_ceph()
