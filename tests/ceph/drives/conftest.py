import pytest

from tests.ceph.drives.support import Preview


@pytest.fixture
def preview(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Preview(tmp_path)
