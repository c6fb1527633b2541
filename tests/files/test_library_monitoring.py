"""The library's Prometheus, Alertmanager and node exporter: what they refuse, and the files that they would write."""

import json
import subprocess
import time

import pytest
import yaml

from tests.ceph.with_tasks import WithTasks

SITE = """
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
      metrics.rules: {hosts: [{alert: Down, expr: up == 0, annotations: {summary: "{{ $labels.instance }}: no"}}]}
      metrics.options: {global: {scrape_timeout: 3s}}
      alerts.receivers: {pager: {webhook_configs: [url: "http://127.0.0.1:1/hook"]}}
      alerts.route: {routes: [{matchers: [severity = critical], receiver: pager}]}
      node.collectors: {processes: true, timex: false}
"""


@pytest.fixture
def world(monkeypatch, tmp_path):
    world = WithTasks(monkeypatch, tmp_path)
    (world.box.path / "osds.yaml").unlink()
    world.box.write(SITE)
    return world


def test_the_files_follow_the_values_and_the_hosts(world):
    world.apply()
    assert world.box.notices == []
    config = yaml.safe_load(world.sent("h3", "metrics", "config")["content"])
    jobs = {job["job_name"]: job["static_configs"][0]["targets"] for job in config["scrape_configs"]}
    assert jobs == {"node": [f"192.0.2.{n}:9100" for n in (1, 2, 3)], "prometheus": ["127.0.0.1:9090"]}
    assert (config["global"]["scrape_interval"], config["global"]["scrape_timeout"]) == ("15s", "3s")
    [group] = yaml.safe_load(world.sent("h3", "metrics", "rules")["content"])["groups"]
    assert group["rules"][0]["annotations"] == {"summary": "{{ $labels.instance }}: no"}
    config = yaml.safe_load(world.sent("h1", "alerts", "config")["content"])
    assert [it["name"] for it in config["receivers"]] == ["default", "pager"]
    assert config["route"].keys() == {"receiver", "group_by", "routes"}
    assert "--cluster.peer=192.0.2.2:9094 " in world.sent("h1", "alerts", "unit")["content"]
    assert "--no-collector.timex " in world.sent("h1", "node", "unit")["content"]

    world.box.edit("[h1, h2]", "[h1]")
    world.apply()
    assert "--cluster.listen-address= " in world.sent("h1", "alerts", "unit")["content"]


@pytest.mark.parametrize(
    ("values", "fault"),
    [
        ({"node.listen": "127.0.0.1"}, "metrics.targets"),
        ({"metrics.targets": {"web": ["http://web:80"]}}, "metrics.targets"),
        ({"metrics.scrape_configs": [{"job_name": "node"}]}, "two of its jobs have the same name"),
        ({"metrics.external_url": "http://a/ --web.enable-admin-api"}, "metrics.external_url"),
        ({"alerts.cluster_address": "mon1"}, "'mon1' is none"),
        ({"alerts.route": {"receiver": "pagre"}}, "not one of its 'receivers'"),
    ],
)
def test_slips_are_refused_before_any_host_is_asked(world, values, fault):
    world.box.commit()
    assert fault in world.box.faults("set", values)[0]


def test_only_a_retention_that_deletes_samples_needs_a_grant(world, tmp_path):
    world.apply()
    script = world.sent("h3", "metrics", "retention")["stdin"].replace("/var/lib/prometheus", str(tmp_path))

    def lines(*words):
        ran = subprocess.run(["sh", "-s", *words], input=script, capture_output=True, text=True, check=True)
        return ran.stdout.splitlines()

    assert lines("plan", "1s", "1B") == ["keep samples for 1s, in up to 1B"]
    (block := tmp_path / "metrics2/01HZ").mkdir(parents=True)
    (block / "meta.json").write_text(json.dumps({"maxTime": int(time.time() - 20 * 86400) * 1000}, indent="\t"))
    assert lines("plan", "3w", "1GB") == ["keep samples for 3w, in up to 1GB"]
    assert lines("plan", "15d", "0B")[1:] == ["- the samples that are older than 15d"]
    assert lines("plan", "1y", "10B")[1:] == ["- the oldest samples, until the rest fit in 10B"]
    lines("apply", "15d", "0B")
    assert lines("plan", "15d", "0B") == []
