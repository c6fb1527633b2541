import json

import pytest

from lab.cloudlab.tenant import FakeTenant
from tests.cloud.conftest import no_real_cloud  # noqa: F401
from tests.support import Sandbox


@pytest.fixture
def fake():
    with FakeTenant() as fake:
        yield fake


@pytest.fixture
def site(fake, tmp_path):
    """Its clouds.yaml calls the fake `here`."""
    clouds = {"clouds": {"here": {"auth": fake.auth, "connect_retries": 0, "status_code_retries": 0}}}
    return Sandbox(tmp_path / "site").write(json.dumps(clouds), "clouds.yaml")
