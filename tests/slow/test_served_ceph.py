"""A cluster that a server builds and operates, driven through a second server that does not reconcile."""

import pytest

from moorage.orchestrator import RemoteOrchestrator, raise_if_exception
from tests.ceph.live import SMALL
from tests.server.support import Served
from tests.support import Sandbox, until

SITE = """
host_defaults: {{sudo: true, ssh: {{user: ops, config: {ssh_config}}}}}
hosts: {{h1: {{}}}}
ceph:
  public_network: 10.213.0.0/24
  config: {small}
---
service_type: mon
placement: {{hosts: [h1]}}
---
service_type: mgr
placement: {{hosts: [h1]}}
"""


def finished(backend, write):
    until(lambda: backend.wait([write]), 300)
    return write


@pytest.fixture
def site(lab, tmp_path):
    lab.fresh("--count", "1")
    site = Sandbox(tmp_path / "site", str(tmp_path / "store.db"))
    return site.write(SITE.format(ssh_config=lab.ssh_config, small=SMALL))


def test_requests_are_carried_out_and_judged(lab, site):
    def started():
        return lab.ssh("h1", "systemctl show -P ExecMainStartTimestampMonotonic ceph-mgr@h1").stdout

    with Served(site, "--interval", "10") as acting, Served(site, "--no-reconcile") as front:
        front.client().commit()
        backend = RemoteOrchestrator(front.client("operator"))
        until(lambda: backend.wait([read := backend.describe_service("mgr", refresh=True)]) and _runs(read), 400)
        until(lambda: site.reconciler()["state"] == "idle", 200)

        before = started()
        raise_if_exception(restart := finished(backend, backend.daemon_action("restart", "mgr.h1", force=True)))
        assert (restart.is_effective, restart.result) == (True, ["mgr.h1"])
        assert started() != before

        crash = {"service_type": "crash", "placement": {"hosts": ["h1"]}}
        lab.ssh("h1", "mkdir /etc/ceph/ceph.client.crash.keyring")
        assert "Fix that" in str(finished(backend, backend.apply([crash])).exception)
        lab.ssh("h1", "rmdir /etc/ceph/ceph.client.crash.keyring")
        raise_if_exception(finished(backend, backend.resume()))

        site.pause_reconciler()
        before = started()
        backend.wait([orphan := backend.daemon_action("restart", "mgr.h1", force=True)])
        until(lambda: not backend.wait([orphan]) and "reconciler resume" in orphan.progress.message, 100)
        front.process.kill()
        site.resume_reconciler()
        until(lambda: acting.ok("GET", f"/v1/requests/{orphan.id}?timeout=10")["effective"], 300)
        assert started() != before


def _runs(read):
    return [each.status for each in read.result or ()] == [1]
