"""The library's Prometheus, Alertmanager and node exporter on real hosts, with promtool and amtool as their clients."""

import json
import shlex

import pytest

from tests.ceph.live import LiveSite, eventually, outcomes

SITE = """
include: [HOSTS]
components:
  node: {use: "moorage:node-exporter", placement: {host_pattern: "*"}}
  alerts: {use: "moorage:alertmanager", placement: {hosts: [h1, h2]}}
  metrics: {use: "moorage:prometheus", placement: {hosts: [h3]}}
values:
  - link:
      alerts.listen: "{{ host.address }}"
      metrics.alertmanagers: "{{ members('alerts') | map(attribute='endpoint') | list }}"
      metrics.targets: {node: "{{ members('node') | map(attribute='endpoint') | list }}"}
    set:
      node.collectors: {processes: true, timex: false}
      metrics.interval: 1s
      metrics.retention_size: 1GB
      metrics.external_url: https://metrics.test/behind/proxy
      metrics.rules:
        hosts: [{alert: Down, expr: up == 0, annotations: {summary: "{{ $labels.instance }} is down"}}]
      alerts.receivers: {hook: {webhook_configs: [url: "http://10.213.0.13:8099/"]}}
      alerts.route: {group_wait: 1s, group_interval: 1s, routes: [{matchers: [alertname = Down], receiver: hook}]}
"""
HOOK = """
import http.server
class Hook(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        with open("/run/notified", "ab") as file:
            file.write(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(200)
        self.end_headers()
http.server.HTTPServer(("10.213.0.13", 8099), Hook).serve_forever()
"""
UNITS = ("prometheus", "prometheus-alertmanager", "prometheus-node-exporter")


@pytest.fixture
def site(lab, tmp_path):
    lab.fresh(ceph=False)
    site = LiveSite(lab, tmp_path)
    site.write("site.yaml", SITE.replace("HOSTS", str(lab.hosts_file)))
    yield site
    for host in ("h1", "h3"):
        print(lab.ssh(host, "journalctl -n 20 -o cat -u prometheus -u prometheus-alertmanager", check=False).stdout)


def query(lab, expression):
    ran = lab.ssh("h3", f"promtool query instant -o json http://127.0.0.1:9090 {shlex.quote(expression)}")
    return json.loads(ran.stdout)


def amtool(lab, host, words):
    return lab.ssh(host, f"amtool --alertmanager.url=http://10.213.0.1{host[1]}:9093 -o json {words}").stdout


@pytest.mark.timeout(600)
def test_the_three_together(site, lab):
    site.apply()
    check_every_host_is_scraped_and_prometheus_is_closed_to_the_others(site, lab)
    check_a_dead_exporter_is_notified_and_a_silence_is_shared(site, lab)
    check_what_the_checkers_refuse_replaces_nothing(site, lab)
    check_a_new_rule_needs_no_restart(site, lab)
    check_destroy_stops_them_and_keeps_the_samples(site, lab)


def check_every_host_is_scraped_and_prometheus_is_closed_to_the_others(site, lab):
    eventually(lambda: len(query(lab, "up == 1")) == 4, 60)
    assert len(query(lab, "node_processes_pids")) == 3
    assert query(lab, "node_timex_status") == []
    listening = lab.ssh("h3", "cat /proc/net/tcp /proc/net/tcp6").stdout
    assert {line.split()[1] for line in listening.splitlines() if ":2382 " in line and " 0A " in line} == {
        "0100007F:2382"
    }
    assert site.apply()["changed"] == 0


def check_a_dead_exporter_is_notified_and_a_silence_is_shared(site, lab):
    lab.ssh("h3", f"touch /run/notified && systemd-run python3 -c {shlex.quote(HOOK)}")
    lab.ssh("h2", "systemctl stop prometheus-node-exporter")
    eventually(lambda: "10.213.0.12:9100 is down" in lab.ssh("h3", "cat /run/notified").stdout, 90)
    [alert] = json.loads(amtool(lab, "h2", "alert query instance=10.213.0.12:9100"))
    assert alert["generatorURL"].startswith("https://metrics.test/behind/proxy/")
    amtool(lab, "h1", "silence add --comment=known alertname=Down")
    eventually(lambda: "known" in amtool(lab, "h2", "silence query"), 60)
    assert outcomes(site.apply(), "changed").keys() == {("h2", "server")}


def check_what_the_checkers_refuse_replaces_nothing(site, lab):
    files = "cat /etc/prometheus/*.yml"
    before = [lab.ssh(host, files).stdout for host in ("h1", "h3")]
    site.edit("timex", "timez")
    assert "it has no collector timez" in site.refusal("apply", "--yes")
    site.edit("timez", "timex")
    site.edit("up == 0", "up ==")
    site.edit("receiver: hook", "receiver: crook")
    failed = outcomes(site.apply(status=1), "failed")
    assert failed.keys() == {("h1", "config"), ("h2", "config"), ("h3", "rules")}
    assert "crook" in str(failed["h1", "config"]) and "parse error" in str(failed["h3", "rules"])
    assert [lab.ssh(host, files).stdout for host in ("h1", "h3")] == before
    site.edit("up ==", "up == 0")
    site.edit("receiver: crook", "receiver: hook")


def check_a_new_rule_needs_no_restart(site, lab):
    process = "systemctl show -p MainPID prometheus"
    before = lab.ssh("h3", process).stdout
    site.edit(
        "        hosts: [{alert",
        "        sums: [{record: hosts, expr: 'count(up{job=\"node\"})'}]\n        hosts: [{alert",
    )
    site.apply()
    eventually(lambda: query(lab, "hosts == 3"), 30)
    assert lab.ssh("h3", process).stdout == before


def check_destroy_stops_them_and_keeps_the_samples(site, lab):
    site.run("destroy", "--yes")
    for host in ("h1", "h3"):
        states = lab.ssh(host, " ".join(f"systemctl is-active {it}; systemctl is-enabled {it};" for it in UNITS), False)
        assert {"active", "enabled"}.isdisjoint(states.stdout.split())
    assert "Moorage" not in lab.ssh("h3", "cat /etc/prometheus/prometheus.yml").stdout
    assert lab.ssh("h3", "ls /var/lib/prometheus/metrics2/wal").stdout
