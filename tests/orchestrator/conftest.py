import pytest

from tests.orchestrator.support import Cluster


@pytest.fixture
def cluster(tmp_path):
    return Cluster(tmp_path)
