"""Many requests share one store, and one object for its newest revision."""

import gc
from concurrent.futures import ThreadPoolExecutor

from moorage.base.memory import uncollected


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


def test_the_collector_is_never_left_off(monkeypatch):
    first, second, enabled = uncollected(), uncollected(), gc.isenabled
    first.__enter__()
    # The first ends just after the second has seen the collector off.
    monkeypatch.setattr(gc, "isenabled", lambda: (enabled(), first.__exit__(None, None, None))[0])
    with second:
        pass
    assert enabled()
