"""An operator's procedures in a browser, on real Ceph. The pages are compared with what the `ceph` command says."""

import json
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from tests.ceph.live import SMALL, LiveSite
from tests.lab.console import procedures
from tests.lab.console.browser import PATIENCE
from tests.lab.console.clusters import RealCluster
from tests.lab.console.conftest import browser as browser
from tests.lab.console.conftest import visit as visit
from tests.server.support import Served
from tests.support import Sandbox

SITE = """
include: [{hosts}]
ceph:
  public_network: 10.213.0.0/24
  config: {config}
  pools: {{data: {{application: test, pg_num: 8}}}}
---
service_type: mon
placement: {{hosts: [{monitors}]}}
---
service_type: mgr
placement: {{hosts: [h1]}}
---
service_type: osd
service_id: all
placement: {{label: lab}}
data_devices: {{all: true}}
"""
# Two copies leave room for a drain, and the rest has Ceph notice a dead host within seconds.
IMPATIENT = {
    "osd_pool_default_size": 2,
    "osd_heartbeat_interval": 2,
    "osd_heartbeat_grace": 10,
    "mon_osd_min_down_reporters": 1,
    "mon_osd_adjust_heartbeat_grace": False,
    "mon_client_ping_interval": 2,
    "mon_client_ping_timeout": 8,
}
REPORT = (
    "ceph --connect-timeout 10 status; ceph --connect-timeout 10 osd tree; grep -v DBG /var/log/ceph/ceph.log | tail"
)


def form(site, hosts, monitors):
    """Each host has one OSD, and a spare disk that is not blank."""
    for host in hosts:
        cluster = RealCluster(site.lab, host)
        cluster.write_on(cluster.spare)
    config = json.loads(SMALL)
    config["global"] |= IMPATIENT
    site.write("site.yaml", SITE.format(hosts=site.lab.hosts_file, config=json.dumps(config), monitors=monitors))
    site.apply()
    site.lab.ssh("h1", "rados -p data bench 5 write -b 4096 --max-objects 64 --no-cleanup")


def three_hosts(site):
    site.lab.fresh()
    form(site, ("h1", "h2", "h3"), "h1, h2, h3")


@pytest.fixture
def serve(monkeypatch):
    with ExitStack() as stack:

        def start(site):
            monkeypatch.setenv("MOORAGE_KEY_FILE", site.environment["MOORAGE_KEY_FILE"])
            return stack.enter_context(Served(Sandbox(site.path), "--patience", "6", "--grace", "5"))

        yield start


@pytest.fixture
def carry_out(lab, serve, visit):
    def carry_out(procedure, site, host, *more):
        served = serve(site)
        console = visit(served, "operator")
        try:
            procedure(procedures.Shift(console, served, RealCluster(lab, host)), *more)
        except BaseException:
            print(console.page.locator("body").inner_text(), lab.ssh("h1", REPORT, check=False).stdout)
            print(lab.ssh(host, "journalctl --no-pager --lines 25 --unit 'ceph*'", check=False).stdout)
            raise

    expect.set_options(timeout=100_000)
    yield carry_out
    expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="module")
def whole():
    """Holds the site, if the last test has left its cluster whole. The next one then needs no snapshot restored."""
    return []


@pytest.mark.parametrize("procedure", [*procedures.REPEATABLE, procedures.drain_dead])
def test_a_procedure(snapshots, whole, carry_out, tmp_path, procedure):
    site = whole.pop() if whole else snapshots.site(three_hosts, tmp_path)
    carry_out(procedure, site, "h3")
    if procedure in procedures.REPEATABLE:
        whole.append(site)


def test_an_upgrade_from_16_to_18(lab, whole, carry_out, tmp_path):
    whole.clear()
    lab.fresh("--count", "2", system="bookworm")
    form(site := LiveSite(lab, tmp_path), ("h1", "h2"), "h1")
    lab.control("offer-upgrade", "h1", "h2")
    (version,) = site.run("orch", "upgrade", "ls")
    carry_out(procedures.upgrade, site, "h2", version)
