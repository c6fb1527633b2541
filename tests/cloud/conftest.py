import os

import pytest

import moorage.cloud
from lab.cloudlab.fakes import FakeCloud
from moorage.cloud.settings import config_files


@pytest.fixture(autouse=True)
def no_real_cloud(tmp_path, monkeypatch):
    """No test sees the clouds of whoever runs it."""
    for variable in [name for name in os.environ if name.startswith(("OS_", "XDG_"))]:
        monkeypatch.delenv(variable)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    everywhere = config_files.folders
    monkeypatch.setattr(
        config_files, "folders", lambda env: (f for f in everywhere(env) if f.parts[:2] != ("/", "etc"))
    )


@pytest.fixture
def fake():
    with FakeCloud() as fake:
        yield fake


@pytest.fixture
def connect(fake):
    return lambda **settings: moorage.cloud.connect(**{"auth": fake.auth, "timeout": 20, **settings})
