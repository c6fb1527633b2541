import pytest

from tests.server.support import SITE, TRANSLATOR, Served
from tests.support import Sandbox


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """One server for a module, with no reconciler and no checkout, on a site that has been committed."""
    home = tmp_path_factory.mktemp("served")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MOORAGE_KEY_FILE", str(home / "key"))
        patch.setenv("MOORAGE_STATE_DIR", str(home / "state"))
        store = str(home / "store.db")
        box = Sandbox(home / "site", store).write(SITE).write(TRANSLATOR, "vars.py")
        box.commit()
        with Served(box, "--no-reconcile", at=Sandbox(home / "empty", store)) as served:
            served.home = home
            yield served


@pytest.fixture
def api(served, monkeypatch):
    """That server, with the site as it was first committed."""
    monkeypatch.setenv("MOORAGE_KEY_FILE", str(served.home / "key"))
    served.box.write(SITE).revert(1)
    return served
