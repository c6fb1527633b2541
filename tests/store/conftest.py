import pytest

from tests.store.support import connect, spawn, store  # noqa: F401


@pytest.fixture
def store_url(tmp_path):
    return f"sqlite://{tmp_path}/site/store.db"
