"""Writes a store for every later release to open: `python -m tests.compatibility.keep NAME`.

Keep a new one whenever a store can hold something new. Never write an old one again.
"""

import hashlib
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

import msgspec

from moorage.ceph.orders import Removal
from moorage.site import Site
from moorage.site.changing import Changer
from moorage.site.workspace import Workspace
from tests.machines.support import World

HERE = Path(__file__).parent
KEY = HERE / "test.key"


class StoredWorld(World):
    """The fake cloud `a`, planned against a site's store. The cloud `mine` is down."""

    def __init__(self, site):
        self.workspace = site._workspace
        super().__init__(None, "")
        self.revision, self.ledger = self.workspace.store.revision(), dict(self.workspace.store.ledger("machines"))

    def declare(self, text):
        pass

    def _commit(self, edit):
        changer = Changer(self.workspace)
        changer.store(lambda old: changer.prepare(old, edit), "learn outputs")
        self.revision = self.workspace.store.revision()


def fill(folder):
    """Only the host `here` is ever applied to. The others are declared afterwards."""
    with Site(folder) as site, Site(folder, owner="queue") as owner:
        site.commit(message="forgotten")
        assert site.apply()["failed"] == 1
        site.set({"app.workers": 16, "app.limits": {"files": 4096}}, host="here")
        site.set({"db.token": "second token"})
        site.rotate("db.password")
        settings = {"port": {"type": "integer"}, "key": {"type": "string", "secret": True}, "later": {"type": "string"}}
        owner.register({"version": "3", "settings": settings})
        owner.set({"queue.port": 5672, "queue.key": "the owner's secret"})
        for later in folder.glob("*.later"):
            later.rename(later.with_suffix(".yaml"))
        site.commit(message="for review", hold=True)
        removal = Removal(
            "9c1c1b0e-0000-4000-8000-000000000001", "node1", 1, zap=True, revision=site.history(1)[0]["revision"]
        )
        site._workspace.store.record({"ceph": {removal.key: msgspec.to_builtins(removal)}})
        world = StoredWorld(site)
        world.silent.add("web-2")
        world.settle()
        site._workspace.store.record({"machines": world.ledger})
        site._workspace.store.remember({"note": {"cpus": 2}})
        site.prune(len(site.history()) - 1)
        return [site.create_token("operator", name="kept", lifetime=None)["token"]]


def _brief(value):
    if isinstance(value, dict):
        return {key: _brief(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_brief, value))
    return hashlib.sha256(value.encode()).hexdigest() if isinstance(value, str) and len(value) > 500 else value


def content(site):
    """All that a store tells."""
    history, store = site.history(), site._workspace.store
    numbers = [each["revision"] for each in history]
    found = {"history": history, "overrides": site.export(reveal=True), "ini": site.export("app.ini", reveal=True)}
    found["views"] = {str(n): site.diff(0 if n == numbers[-1] else n - 1, n, reveal=True) for n in numbers}
    found["versions"] = {str(n): site.get("app", host="here", at=n, versioned=True)["version"] for n in numbers}
    found["origins"] = {key: site.explain(key, host="here") for key in ("app.workers", "app.dsn", "queue.port")}
    found["ledger"] = {name: dict(table) for name, table in store.root().ledger.items()}
    return _brief(found | {"id": store.root().id, "observation": store.recall("note")})


def keep(name):
    (target := HERE / "stores" / name).mkdir(parents=True)
    with tempfile.TemporaryDirectory() as scratch, patch.object(Workspace, "author", "ops@example"):
        os.environ.update(MOORAGE_KEY_FILE=str(KEY.absolute()), MOORAGE_STATE_DIR=f"{scratch}/state")
        folder = Path(shutil.copytree(HERE / "site", f"{scratch}/site"))
        tokens = fill(folder)
        with Site(folder) as site:
            site.backup(target / "backup")
            (target / "content.json").write_text(json.dumps({"tokens": tokens, "content": content(site)}, indent=1))
        shutil.copy(folder / ".moorage/store.db", target / "store.db")
        shutil.copytree(folder, target / "site", ignore=shutil.ignore_patterns(".*", "app.ini", "note", "__pycache__"))


if __name__ == "__main__":
    keep(sys.argv[1])
