"""A run that a person stops takes no other step, and nothing goes on with it unasked."""

import base64
import signal
import subprocess
import time
from functools import partial

import pytest

from tests.server.support import Served
from tests.support import Sandbox, until

SITE = """
hosts: {a: {connection: local}, b: {connection: local}}
components:
  app:
    placement: {host_pattern: "*"}
    serial: 1
    tasks:
      - name: first
        command: {run: [sh, -c, "touch $0.first; while test -e gate; do sleep 0.05; done", "{{ host.name }}"], cwd: DIR}
      - name: second
        command: {run: [touch, "{{ host.name }}.second"], cwd: DIR}
"""


@pytest.fixture
def site(tmp_path):
    site = Sandbox(tmp_path / "site", str(tmp_path / "store.db"))
    site.write(SITE.replace("DIR", str(site.path))).write("", "gate")
    yield site
    (site.path / "gate").unlink(missing_ok=True)


def taken(site):
    return sorted(path.name for path in site.path.glob("[ab].*"))


def end_the_step(site, served, run):
    (site.path / "gate").unlink()
    return served.ok("GET", f"/v1/runs/{run}?timeout=60")["state"]


@pytest.mark.parametrize("sends_files", [False, True])
def test_a_stopped_apply_begins_no_step_and_stays_held(site, sends_files):
    files = {"directory": "site", "contents": {"site.yaml": base64.b64encode(site.read("site.yaml").encode()).decode()}}
    if not sends_files:
        site.commit(hold=True)
    with Served(site, "--interval", "0.2") as served:
        run = served.ok("POST", "/v1/runs", json={"kind": "apply", "files": files if sends_files else None})["id"]
        until(lambda: taken(site), 60)
        served.ok("POST", f"/v1/runs/{run}/answer", "operator", json={"go": False})
        assert end_the_step(site, served, run) == "interrupted"
        time.sleep(1.5)
        assert taken(site) == ["a.first"]
        assert site.reconciler()["held"] == [1]

        assert served.client("operator").apply()["changed"] == 3
        assert site.reconciler()["held"] == []


def test_a_paused_reconciler_begins_no_step(site):
    site.commit()
    with Served(site) as served:
        until(lambda: taken(site), 60)
        run = served.client("operator").pause_reconciler()["run"]
        assert end_the_step(site, served, run) == "interrupted"
        assert taken(site) == ["a.first"]


def test_ctrl_c_holds_the_revision_without_a_server_too(site):
    site.commit(hold=True)
    site.write("components: {other: {settings: {a: {default: 1}}}}", "other.yaml")
    # A background job, as the tests may be, starts with the signal ignored.
    heeding = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(site.command("apply", "--yes"), stdout=subprocess.DEVNULL, preexec_fn=heeding) as process:
        try:
            until(lambda: taken(site), 60)
            process.send_signal(signal.SIGINT)
            process.wait(60)
        finally:
            process.kill()
    assert site.reconciler()["held"] == [1, 2]
