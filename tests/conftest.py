import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    for item in items:
        if item.path.is_relative_to(config.rootpath / "tests/slow"):
            item.add_marker("slow")


@pytest.fixture(autouse=True)
def own_home(tmp_path_factory, monkeypatch):
    """No test touches the real key, or what the real user's sites keep on this machine."""
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("MOORAGE_KEY_FILE", str(home / "key"))
    monkeypatch.setenv("MOORAGE_IDENTITY_FILE", str(home / "identity"))
    monkeypatch.delenv("MOORAGE_IDENTITY", raising=False)
    monkeypatch.setenv("MOORAGE_STATE_DIR", str(home / "state"))
    return home


@pytest.fixture
def box(tmp_path):
    """An empty site. Whatever a test leaves running is taken down."""
    from tests.support import Sandbox

    box = Sandbox(tmp_path / "site")
    yield box
    if (box.path / ".moorage").exists():
        Sandbox(box.path, str(box.path / ".moorage/store.db")).destroy(patience=2)
