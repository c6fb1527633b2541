"""A monitored cluster on lab hosts: a stopped OSD reaches Alertmanager and the dashboard."""

import json
import ssl
import urllib.error
import urllib.parse
import urllib.request

import pytest

from tests.ceph.live import SMALL, LiveSite, eventually, outcomes
from tests.lab.conftest import RELEASE

TLS = RELEASE != 18
SITE = """
include: [HOSTS]
ceph:
  public_network: 10.213.0.0/24
  config: SMALL
  mgr_modules: [alerts]
  dashboard: {tls: TLS}
---
service_type: mon
placement: {hosts: [h1]}
---
service_type: mgr
placement: {hosts: [h1, h2]}
---
service_type: osd
service_id: all
placement: {label: lab}
data_devices: {all: true, limit: 1}
---
service_type: node-exporter
---
service_type: alertmanager
placement: {hosts: [h3]}
---
service_type: prometheus
placement: {hosts: [h3]}
"""
PROMETHEUS, ALERTMANAGER = "http://10.213.0.13:9095/api/v1", "http://10.213.0.13:9093/api/v2"


def fetch(url, body=None, headers=(), trusting=None):
    handlers = urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=trusting)
    request = urllib.request.Request(url, body and json.dumps(body).encode(), dict(headers))
    with urllib.request.build_opener(*handlers).open(request, timeout=60) as reply:
        return json.load(reply)


def query(expression):
    found = fetch(f"{PROMETHEUS}/query?query={urllib.parse.quote(expression)}")["data"]["result"]
    return [it["metric"] for it in found]


class Dashboard:
    """A client that trusts nothing but the site's authority."""

    def __init__(self, site):
        self._site = site
        self._trusting = ssl.create_default_context(cadata=site.run("get", "ceph.ca", "--reveal"))
        self._headers = {"Accept": "application/vnd.ceph.api.v1.0+json", "Content-Type": "application/json"}

    def ask(self, path, body=None):
        return fetch(self._site.ceph("mgr services")["dashboard"] + path, body, self._headers, self._trusting)

    def logs_in(self, password):
        try:
            token = self.ask("api/auth", {"username": "admin", "password": password})["token"]
        except urllib.error.HTTPError as error:
            assert error.code == 400
            return False
        self._headers["Authorization"] = f"Bearer {token}"
        return True


@pytest.fixture
def monitored(lab, tmp_path):
    lab.fresh()
    site = LiveSite(lab, tmp_path)
    text = SITE.replace("HOSTS", str(lab.hosts_file)).replace("SMALL", SMALL)
    site.write("site.yaml", text.replace("TLS", json.dumps(TLS)))
    yield site
    logs = "grep -aE -A8 'Traceback|not ready' /var/log/ceph/ceph-mgr*.log | tail -40"
    print(lab.ssh("h1", f"timeout 20 ceph health detail; {logs}", check=False).stdout)
    print(lab.ssh("h3", "journalctl -n 12 -o cat -u prometheus -u prometheus-alertmanager", check=False).stdout)


@pytest.mark.timeout(1200)
def test_a_monitored_cluster(monitored, lab):
    site = monitored
    site.apply()
    check_everything_is_scraped(site)
    check_a_stopped_osd_raises_an_alert(site, lab)
    check_the_dashboard_shows_it_and_takes_a_new_password(site)
    check_the_orchestrator_lists_and_removes_them(site)


def check_everything_is_scraped(site):
    def scraped():
        return {(it["job"], it["instance"]) for it in query("up{job!='prometheus'} == 1")}

    everything = {("ceph", "h1"), ("ceph", "h2"), ("node", "h1"), ("node", "h2"), ("node", "h3")}
    eventually(lambda: scraped() == everything and len(query("ceph_osd_op_r")) == 3, 90)
    rules = [rule for group in fetch(f"{PROMETHEUS}/rules")["data"]["groups"] for rule in group["rules"]]
    assert len(rules) > 50
    assert [rule["name"] for rule in rules if rule["health"] == "err"] == []
    assert "alerts" in site.ceph("mgr dump")["modules"]
    assert site.apply()["changed"] == 0


def check_a_stopped_osd_raises_an_alert(site, lab):
    def alerts():
        return {it["labels"]["alertname"]: it["labels"] for it in fetch(f"{ALERTMANAGER}/alerts")}

    print("Before:", alerts())
    assert "CephOSDDownHigh" not in alerts()
    lab.ssh("h2", "systemctl stop 'ceph-osd@*'")
    eventually(lambda: "CephOSDDownHigh" in alerts(), 120)
    assert alerts()["CephOSDDownHigh"]["cluster"] == site.run("get", "ceph.fsid")


def check_the_dashboard_shows_it_and_takes_a_new_password(site):
    dashboard = Dashboard(site)
    assert site.ceph("mgr services")["dashboard"].startswith("https" if TLS else "http:")
    old = site.run("get", "ceph_dashboard.password", "--reveal")
    assert dashboard.logs_in(old)
    if RELEASE == 18:
        # It asks Debian 13's Alertmanager in a version of the API that is gone.
        with pytest.raises(urllib.error.HTTPError) as refused:
            dashboard.ask("api/prometheus")
        assert b"v1 API" in refused.value.read()
    else:
        assert "CephOSDDownHigh" in str(dashboard.ask("api/prometheus"))
    assert "CephOSDDownHigh" in str(dashboard.ask("api/prometheus/rules"))
    eventually(lambda: "CephOSDDownHigh" in str(dashboard.ask("api/prometheus/notifications")), 60)

    site.run("rotate", "ceph_dashboard.password")
    assert ("h1", "dashboard") in outcomes(site.apply(), "changed")
    new = site.run("get", "ceph_dashboard.password", "--reveal")
    assert (dashboard.logs_in(old), dashboard.logs_in(new)) == (False, True)
    logs = site.lab.ssh("h1", "cat /var/log/ceph/*.log").stdout
    assert [text for text in (old, new, "PRIVATE KEY") if text in site.transcript + logs] == []


def check_the_orchestrator_lists_and_removes_them(site):
    daemons = {it["name"]: it["status_desc"] for it in site.run("orch", "ps")}
    assert [daemons[name] for name in ("prometheus.h3", "alertmanager.h3", "node-exporter.h2")] == ["running"] * 3
    site.run("orch", "rm", "node-exporter")
    assert site.lab.ssh("h2", "systemctl is-active prometheus-node-exporter", check=False).stdout == "inactive\n"
    eventually(
        lambda: "node" not in [it["labels"]["job"] for it in fetch(f"{PROMETHEUS}/targets")["data"]["activeTargets"]],
        30,
    )
