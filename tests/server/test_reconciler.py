"""What a server does by itself."""

import json
import re
import signal
import threading
import time
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from moorage import MoorageError
from moorage.server.background.reconciler import delay
from tests.server.support import Served
from tests.support import Sandbox, until


@pytest.fixture
def site(tmp_path):
    """Its command notes each word, and then waits for as long as the file `gate` is there."""
    site = Sandbox(tmp_path / "site", str(tmp_path / "store.db"))
    script = f"test $0 != bad && echo $0 >> {tmp_path}/done && while test -e {tmp_path}/gate; do sleep 0.05; done"
    tasks = f"""
        - {{name: text, file: {{path: {tmp_path}/text, content: "{{{{ app.word }}}}"}}}}
        - {{name: note, command: {{run: [sh, -c, "{script}", "{{{{ app.word }}}}"], timeout: 100}}}}
    """
    site.tasks(tasks, "{word: {default: one}, other: {default: 1}}").commit()
    return site


def serving(site, *flags):
    return Served(site, *flags, at=Sandbox(site.path.parent / "empty", site.store))


def settled(site):
    until(lambda: (now := site.reconciler())["applied"] == now["revision"] and now["state"] == "idle", 60)
    return (site.path.parent / "text").read_text()


def rests(site, state):
    """Give it the time of several looks to do what it should not."""
    until(lambda: site.reconciler()["state"] == state, 60)
    time.sleep(1)
    return (site.path.parent / "text").read_text()


def test_it_applies_repairs_pauses_and_holds(site, tmp_path):
    with serving(site, "--interval", "0.2") as served:
        operator = served.client("operator")
        assert settled(site) == "one"
        (tmp_path / "text").write_text("drifted")
        until(lambda: (tmp_path / "text").read_text() == "one", 60)
        operator.set({"app.word": "two"})
        assert settled(site) == "two"

        assert operator.pause_reconciler()["paused"]["by"] == "the operator (operator)"
        operator.set({"app.word": "three"})
        assert rests(site, "paused") == "two"
        operator.resume_reconciler()
        assert settled(site) == "three"

        held = operator.set({"app.word": "never"}, hold=True)["revision"]
        operator.set({"app.other": 2})
        assert (rests(site, "held"), site.reconciler()["held"]) == ("three", [held])
        operator.revert(held - 1)
        assert settled(site) == "three"
        operator.set({"app.word": "four"}, hold=True)
        assert operator.apply(hosts=["here"])["changed"] == 2
        assert site.reconciler()["held"]
        operator.apply()
        assert settled(site) == "four"
        assert (tmp_path / "done").read_text().split() == ["one", "two", "three", "four"]

        cursor = served.ok("GET", "/v1/pulse")["cursor"]
        checked = served.ok("GET", "/metrics")
        assert served.ok("GET", f"/v1/pulse?since={cursor}&timeout=1.5")["cursor"] == cursor, "an idle look wrote"
        assert "moorage_checks_total" in checked

        served.client().destroy()
        until(lambda: site.reconciler()["state"] == "held", 60)
        time.sleep(1)
        assert not (tmp_path / "text").exists()


def test_it_reports_a_failure_and_grants_itself_nothing(site, tmp_path):
    with serving(site) as served:
        settled(site)
        site.set({"app.word": "bad"})
        failing = until(lambda: (now := site.reconciler())["state"] == "failing" and now, 60)
        until(lambda: served.ok("GET", f"/v1/runs/{failing['run']}/steps?state=failed")["total"] == 1)
        site.unset("app.word")
        assert settled(site) == "one"
        site.write("hosts: {here: {connection: local}}").commit()
        until(lambda: site.reconciler()["left"]["blocked"], 60)
        assert (tmp_path / "text").exists()
        assert served.client("operator").apply(allow_destroy="app")["changed"]
        assert not (tmp_path / "text").exists()


def test_a_stop_waits_for_the_step_and_the_next_server_goes_on(site, tmp_path):
    (tmp_path / "gate").touch()
    with serving(site) as served:
        until((tmp_path / "done").exists, 60)
        served.process.send_signal(signal.SIGTERM)
        time.sleep(1)
        assert served.process.poll() is None
        (tmp_path / "gate").unlink()
        assert served.process.wait(60) == 0
        assert served.events("run")[-1]["state"] == "interrupted"
    with serving(site) as served:
        assert settled(site) == "one"
        assert (tmp_path / "done").read_text() == "one\n"

        def stop(plan):
            raise MoorageError("on second thoughts")

        site.set({"app.word": "two"}, hold=True)
        with pytest.raises(MoorageError, match="second thoughts"):
            served.client("operator").apply(confirm=stop)
        until(lambda: served.ok("GET", "/v1/runs?kind=apply")["items"][0]["state"] == "error")
        assert site.reconciler()["held"]


def test_it_fetches_sources_anew_and_keeps_the_value_of_one_that_is_down(tmp_path, monkeypatch):
    site = Sandbox(tmp_path / "site", str(tmp_path / "store.db"))

    def give(**values):
        for name, value in values.items():
            (tmp_path / "next").write_text(value)
            (tmp_path / "next").replace(tmp_path / name)

    settings = {
        "port": {"type": "integer", "from": {"file": str(tmp_path / "port")}},
        "word": {"type": "string", "secret": True, "from": {"command": ["cat", str(tmp_path / "word")]}},
        "user": {"type": "string", "from": {"env": "WHO"}},
    }
    text = {"path": str(tmp_path / "text"), "content": "{{ app.user }} {{ app.word }} {{ app.port }}"}
    give(port="1", word="swordfish")
    monkeypatch.setenv("WHO", "committer")
    site.tasks(f"- {json.dumps({'name': 'text', 'file': text})}", json.dumps(settings)).commit()
    monkeypatch.setenv("WHO", "server")

    def comes_to(expected):
        until(lambda: (tmp_path / "text").read_text() == expected, 60)

    with serving(site, "--interval", "0.2", "--fetch-local") as served:
        monkeypatch.setenv("WHO", "committer")
        assert settled(site) == "committer swordfish 1"
        assert (rests(site, "idle"), len(site.history())) == ("committer swordfish 1", 1)
        give(word="marlin")
        comes_to("committer marlin 1")
        assert [site.history()[0][key] for key in ("author", "message")] == [f"server {served.name}", "fetch sources"]

        give(port="no number", word="halibut")
        comes_to("committer halibut 1")
        (waiting,) = until(lambda: site.reconciler()["waiting"], 60)
        assert "app.port, whose last value stays" in waiting
        (tmp_path / "text").write_text("drifted")
        comes_to("committer halibut 1")
        assert len(served.events("source")) == 1

        held = site.set({"app.user": "reviewer"}, hold=True)["revision"]
        until(lambda: site.reconciler()["state"] == "held", 60)
        give(port="2")
        assert (rests(site, "held"), site.history()[0]["revision"]) == ("committer halibut 1", held)
        site.revert(held - 1)
        comes_to("committer halibut 2")
        until(lambda: not site.reconciler()["waiting"], 60)
        assert not re.search("swordfish|marlin|halibut", served.log())


def test_unless_told_it_fetches_only_urls_anew(tmp_path):
    site = Sandbox(tmp_path / "site", str(tmp_path / "store.db"))
    (tmp_path / "word").write_text("committed")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as web:
        threading.Thread(target=web.serve_forever, daemon=True).start()
        ways = {"url": f"http://127.0.0.1:{web.server_port}/word", "file": str(tmp_path / "word")}
        ways["command"] = ["cat", ways["file"]]
        settings = {way: {"type": "string", "from": {way: request}} for way, request in ways.items()}
        text = {"path": str(tmp_path / "text"), "content": "{{ app.url }} {{ app.file }} {{ app.command }}"}
        site.tasks(f"- {json.dumps({'name': 'text', 'file': text})}", json.dumps(settings)).commit()
        (tmp_path / "word").write_text("later")
        with serving(site, "--interval", "0.2"):
            assert settled(site) == "later committed committed"
        web.shutdown()


def test_it_backs_off():
    assert [delay(60, failures, 0) for failures in (0, 1, 2, 3, 8, 9, 10_000)] == [60, 2, 4, 8, 256, 300, 300]
    assert [delay(60, 0, waits) for waits in (1, 2, 5, 10_000)] == [2, 4, 15, 15]
