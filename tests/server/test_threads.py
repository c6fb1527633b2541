"""Many requests share one store, and one object for its newest revision."""

import gc
import json
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from moorage.base.memory import uncollected
from moorage.server.shared_store import SharedStore
from moorage.views.stored import Views
from tests.support import Sandbox


def test_writes_previews_reads_and_sweeps_at_once(api):
    site, before = api.client(), api.box.history(1)[0]["revision"]

    def work(number):
        host = f"web{number % 2 + 1}"
        for port in range(number * 100 + 1, number * 100 + 7):
            written = site.set({"db.port": port})["revision"]
            assert site.get("app.db_port", host=host, at=written) == port
            assert api.ok("GET", f"/v1/hosts/{host}/views")["revision"] >= written
            assert {each["new"] for each in site.set({"app.motto": "never"}, dry_run=True)["changes"]} == {"never"}
            if number == 0:
                site.prune(1000)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(work, range(6)))
    assert api.box.history(1)[0]["revision"] == before + 36
    assert site.get("app.motto", host="web1") == "hello"
    assert site.get("app", host="web1") == api.box.get("app", host="web1")


@pytest.fixture
def large(tmp_path):
    """A site of 2,000 hosts that share a large value, and a server's store on it."""
    hosts = {f"h{number}": {"labels": ["all"]} for number in range(2000)}
    settings = {"port": {"type": "integer", "default": 80}, "peers": {"type": "array", "default": list(hosts)}}
    components = {"app": {"placement": {"label": "all"}, "settings": settings}}
    box = Sandbox(tmp_path / "site", str(tmp_path / "store.db"))
    box.write(json.dumps({"hosts": hosts, "components": components})).commit()
    with closing(SharedStore(str(tmp_path / "store.db"), tmp_path)) as store:
        yield box, store


def on_every_host(store, setting):
    views = Views.of(store.revision())
    return [views.view("app", host)[setting] for host in views.hosts]


def test_after_a_commit_only_what_it_changed_is_read_again(large, monkeypatch):
    box, store = large
    fetched, get_blobs = [], store.driver.get_blobs
    monkeypatch.setattr(store.driver, "get_blobs", lambda digests: fetched.extend(digests) or get_blobs(digests))
    assert Counter(on_every_host(store, "port")) == {80: 2000}
    at_first = len(fetched)
    box.set({"app.port": 81}, host="h7")
    assert Counter(on_every_host(store, "port")) == {80: 1999, 81: 1}
    assert len(fetched) - at_first < at_first / 10


def test_commits_leave_one_copy_of_a_large_value(large):
    box, store = large

    def copies():
        return sum(type(it) is list and len(it) == 2000 and it[-1] == "h1999" for it in gc.get_objects())

    for number in range(5):
        box.set({"app.port": 81}, host=f"h{number}")
        assert len(set(map(id, on_every_host(store, "peers")))) == 1
        gc.collect()
        if number == 0:
            at_first = copies()
    assert 0 < copies() <= at_first


def test_the_collector_is_never_left_off(monkeypatch):
    first, second, enabled = uncollected(), uncollected(), gc.isenabled
    first.__enter__()
    # The first ends just after the second has seen the collector off.
    monkeypatch.setattr(gc, "isenabled", lambda: (enabled(), first.__exit__(None, None, None))[0])
    with second:
        pass
    assert enabled()
