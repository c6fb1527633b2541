"""Stores that earlier code wrote. Each must open whole, as a database and from its backup, and take new writes."""

import json
import shutil

import pytest

from moorage.ceph.orders import Orders
from moorage.ceph.templates import rotation_setting
from moorage.ceph.wanted import wanted_of
from moorage.reconcile.ledger import Ledger
from moorage.site import Site
from moorage.store import minting, tokens
from moorage.views.stored import Views
from tests.compatibility.keep import HERE, KEY, StoredWorld, content

NAMES = sorted(path.name for path in (HERE / "stores").iterdir())


def lost(kept, found, path=""):
    """Later releases may tell more, but nothing less or otherwise."""
    if isinstance(kept, dict) and isinstance(found, dict):
        return [each for key in kept for each in lost(kept[key], found.get(key, ...), f"{path}/{key}")]
    if isinstance(kept, list) and isinstance(found, list) and len(kept) == len(found):
        return [each for index, item in enumerate(kept) for each in lost(item, found[index], f"{path}/{index}")]
    return [] if (type(kept), kept) == (type(found), found) else [f"{path}: {kept!r} is now {found!r}"]


@pytest.fixture(params=NAMES)
def kept(request, tmp_path, monkeypatch):
    monkeypatch.setenv("MOORAGE_KEY_FILE", str(KEY))
    return shutil.copytree(HERE / "stores" / request.param, tmp_path / "kept")


def expected(kept):
    return json.loads((kept / "content.json").read_text())


@pytest.mark.parametrize("file", ["store.db", "restored.db"])
def test_it_opens_whole(kept, file):
    with Site(kept / "site", str(kept / file)) as site:
        if file == "restored.db":
            site.restore(kept / "backup")
        assert lost(expected(kept)["content"], content(site)) == []
        store = site._workspace.store
        ledger = Ledger(store)
        assert ledger.remembered_hosts()["here"].local
        assert [(order.title, order.zap) for order in Orders(ledger["ceph"], 100)] == [("the removal of osd.1", True)]
        for text in expected(kept)["tokens"]:
            assert tokens.verified(text, {each.id: each for each in minting.listed(store)}).role == "operator"


def test_its_files_still_change_no_view_and_it_takes_writes(kept):
    with Site(kept / "site", url := str(kept / "store.db")) as site, Site(kept / "site", url, owner="queue") as owner:
        oldest = site.history()[-1]["revision"]
        assert site.commit()["changes"] == []
        assert [change["new"] for change in owner.set({"queue.later": "now"})["changes"]] == ["now"]
        site.set({"app.workers": 3}, host="here")
        assert "workers = 3" in site.get("app.ini", host="here", reveal=True)
        site.revert(oldest)
        site.prune(1)
        assert site.get("app.workers", host="here") == 8


def test_a_key_of_its_cluster_can_be_rotated_though_no_file_has_changed(kept):
    with Site(kept / "site", str(kept / "store.db")) as site:
        site.rotate("ceph.clients.glance.key")
        assert wanted_of(Views.of(site._workspace.committed())).known(rotation_setting("glance"))


@pytest.mark.parametrize("kept", ["with-machines"], indirect=True)
def test_its_machines_are_remembered_and_none_is_ordered_again(kept):
    with Site(kept / "site", str(kept / "store.db")) as site:
        world = StoredWorld(site)
        del world.cloud_states["a"]
        component_plan = world.component_plan()
        assert lost(expected(kept)["content"]["ledger"]["machines"], world.ledger) == []
        assert [item.host for item in component_plan.items if item.state == "unknown"] == ["web-1", "web-2"]
        assert world.round(granted=True) == []
        assert (world.views.hosts["web-1"].address, world.views.hosts["web-1"].ssh.host_key) == ("192.0.2.1", "key 1")


def test_a_planted_change_of_format_is_found(kept, monkeypatch):
    monkeypatch.setattr("moorage.site.exporting.OVERRIDES", "operators")
    with Site(kept / "site", str(kept / "store.db")) as site:
        assert any(each.startswith("/overrides") for each in lost(expected(kept)["content"], content(site)))
