"""`moorage serve`, twice, on one PostgreSQL."""

import pytest

from tests.server.support import Served
from tests.support import Sandbox, until

pytestmark = pytest.mark.parametrize("scheme", ["postgresql"])


def test_the_other_finishes_an_apply_and_does_nothing_twice(store_url, tmp_path):
    site, done, gate = Sandbox(tmp_path / "site", store_url), tmp_path / "done", tmp_path / "gate"
    script = f"echo $0 >> {done}; while test $0 = b -a -e {gate}; do sleep 0.05; done"
    site.tasks("".join(f"- {{name: {it}, command: {{run: [sh, -c, '{script}', {it}]}}}}\n" for it in "abc"))
    gate.touch()
    with (
        Served(site, at=Sandbox(tmp_path / "one", store_url)) as first,
        Served(site, at=Sandbox(tmp_path / "two", store_url)) as second,
    ):
        leader = until(lambda: site.reconciler()["server"], 60)
        active, other = (first, second) if leader == first.name else (second, first)
        other.client().commit()
        until(lambda: done.exists() and "b" in done.read_text(), 60)
        (run,) = other.ok("GET", "/v1/runs")["items"]
        assert run["server"] == active.name
        active.process.kill()
        until(lambda: site.reconciler()["server"] == other.name, 60)
        gate.unlink()
        until(lambda: other.ok("GET", "/v1/reconciler")["applied"] == 1, 90)
        assert done.read_text().split() == ["a", "b", "c"]


def test_without_its_database_it_answers_503_and_recovers(server, tmp_path):
    site, text = Sandbox(tmp_path / "site", server.url()), tmp_path / "text"
    site.tasks(f"- {{name: text, file: {{path: {text}, content: '{{{{ app.word }}}}'}}}}", "{word: {default: one}}")
    site.commit()
    with Served(site) as served:
        until(lambda: site.reconciler()["applied"], 60)
        served.ok("GET", "/v1/hosts/here/views")
        server.stop()
        try:
            for method, path in (("GET", "/healthz"), ("GET", "/v1/hosts/here/views"), ("POST", "/v1/values")):
                found = served.call(method, path)
                assert (found.status, found.body["type"]) == (503, "urn:moorage:StoreError")
                assert str(server.port) not in found.body["detail"]
        finally:
            server.start()
        served.client("operator").set({"app.word": "two"})
        until(lambda: text.read_text() == "two", 90)
