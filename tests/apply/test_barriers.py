"""`barrier` and `start_together`, with a service that is ready only once every member has started."""

import pytest

from tests.apply.support import HOSTS

SITE = """
components:
  app:
    placement: {host_pattern: "*"}
    serial: 1
    start_together: true
    settings: {version: {default: 1}}
    tasks:
      - name: config
        command: {run: [sh, -c, "echo config {{ host.name }} >> log; echo {{ version }} > {{ host.name }}.conf"]}
      - name: server
        barrier: true
        service:
          run: [sh, -c, "echo start $0 >> log; [ -e broken ] && exit; touch $0.up; exec sleep 99", "{{ host.name }}"]
          ready: {command: [sh, -c, "[ ! -e broken ] && ls a.up b.up c.up"], timeout: 20}
          restart_on: [config]
      - {name: schema, barrier: true, once: true, command: {run: [sh, -c, "echo schema >> log"]}}
"""


@pytest.fixture
def cluster(box):
    box.write(HOSTS + SITE).converge()
    return box


def log(box):
    lines = box.read("log").splitlines()
    box.write("", "log")
    return lines


def test_all_are_configured_before_all_start_and_then_the_rest_follows(cluster):
    assert [line.split()[0] for line in log(cluster)] == ["config"] * 3 + ["start"] * 3 + ["schema"]
    assert cluster.converge() == []


def test_a_change_restarts_one_at_a_time(cluster):
    log(cluster)
    cluster.set({"app.version": 2})
    steps = {(step["host"], step["task"]): step for step in cluster.plan()["steps"]}
    assert [key for key, step in steps.items() if step["state"] == "ready"] == [("a", "config")]
    assert steps["a", "server"]["reason"] == "waits for config on b, config on c"
    cluster.converge()
    done = log(cluster)
    assert done[:3] == ["config a", "config b", "config c"]
    assert sorted(done[3:]) == ["start a", "start b", "start c"]


def test_while_one_is_down_no_other_is_restarted(cluster):
    log(cluster)
    cluster.set({"app.version": 2})
    cluster.write("", "broken")
    for _ in range(2):
        assert "failed" in {step["state"] for step in cluster.apply()["steps"]}
    assert len({line for line in log(cluster) if line.startswith("start")}) == 1


def test_a_barrier_does_not_wait_for_a_host_that_the_run_leaves_out(cluster):
    log(cluster)
    cluster.set({"app.version": 2})
    cluster.converge(hosts=["b"])
    assert log(cluster) == ["config b", "start b"]
