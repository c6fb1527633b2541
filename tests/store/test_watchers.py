"""What a watch reads, and changes that many hosts share."""

import json

import pytest

from moorage.site import Site
from moorage.store.drivers.sqlite import SqliteDriver


def site_of(folder, count):
    settings = {"shared": {"default": 1}, "own": {"default": 0}}
    document = {
        "hosts": {f"h{number}": {"labels": ["web"]} for number in range(count)},
        "labels": {"web": {"implies": ["all"]}},
        "components": {"app": {"placement": {"host_pattern": "*"}, "settings": settings}},
        "values": [{"host": f"h{number}", "set": {"app.own": number}} for number in range(count)],
    }
    (folder / "site.yaml").write_text(json.dumps(document))
    site = Site(folder)
    site.commit()
    return site


def test_a_watcher_reads_only_the_way_to_its_own_host(tmp_path, monkeypatch):
    with site_of(tmp_path, 2000) as site:
        site.set({"app.shared": 2, "app.own": -1}, label="all")
        read, get_blobs = [], SqliteDriver.get_blobs
        monkeypatch.setattr(SqliteDriver, "get_blobs", lambda self, names: read.extend(names) or get_blobs(self, names))
        [view] = site.watch("app", since=1, host="h7").views
    assert view.settings == {"shared": "overrides", "own": "overrides"}
    # One table of all hosts has 273 nodes.
    assert len(read) < 50


@pytest.fixture
def changed(tmp_path):
    with site_of(tmp_path, 3) as site:
        site.set({"app.shared": 2})
        site.set({"app.shared": 3}, host="h1")
        yield site


def test_a_grouped_diff_names_a_change_once(changed):
    found = changed.diff(1, grouped=True).changes
    assert [(change.new, change.host, change.hosts) for change in found] == [(2, "h0", ["h0", "h2"]), (3, "h1", ["h1"])]
    assert changed.diff(1).changes[2] == {"component": "app", "host": "h2", "setting": "shared", "old": 1, "new": 2}


def test_a_grouped_watch_names_a_change_once(changed):
    found = changed.watch("app", since=1, grouped=True).views
    assert [(view.version, view.hosts) for view in found] == [(2, ["h0", "h2"]), (3, ["h1"])]
    assert [view.get("hosts") for view in changed.watch("app", since=1).views] == [None] * 3
