"""Specs that ordinary components of the library carry out."""

import pytest

from moorage.orchestrator import OrchestratorValidationError
from tests.ceph.with_tasks import WithTasks

EXPORTER = "ceph_node_exporter"
SPEC = "# Metrics\nservice_type: node-exporter\n"


@pytest.fixture
def world(monkeypatch, tmp_path):
    return WithTasks(monkeypatch, tmp_path)


def left(result):
    return {(it["component"], it["state"]) for it in result["steps"] if it["state"] != "changed"}


def test_a_spec_in_the_files_is_a_component_that_stops_only_under_a_grant(world):
    world.box.write(SPEC + "spec: {port: 9200}\n", "metrics.yaml")
    assert not left(world.apply(components=["ceph"]))
    assert world.running(EXPORTER) == ["h1", "h2", "h3"]
    assert "--web.listen-address=0.0.0.0:9200 " in world.sent("h2", EXPORTER, "unit")["content"]
    assert world.box.get(f"{EXPORTER}.endpoint", host="h2") == "192.0.2.2:9200"
    revision = world.box.commit()["revision"]
    assert world.apply()["steps"] == []
    assert world.box.commit()["revision"] == revision

    world.box.write(SPEC + "placement: {label: misspelt}\n", "metrics.yaml")
    assert (EXPORTER, "blocked") in left(world.apply())
    (world.box.path / "metrics.yaml").unlink()
    assert (EXPORTER, "blocked") in left(world.apply())
    assert world.running(EXPORTER) == ["h1", "h2", "h3"]
    assert not left(world.apply(allow_destroy=[EXPORTER]))
    assert world.running(EXPORTER) == []


def test_the_orchestrator_deploys_lists_moves_and_removes_one(world):
    world.apply()
    document = {"service_type": "node-exporter", "placement": {"hosts": ["h1"]}, "spec": {"port": 9200}}
    world.orch("apply", [document])
    assert world.running(EXPORTER) == ["h1"]
    [service] = [it for it in world.orch("list_services") if it["service_name"] == "node-exporter"]
    assert (service["running"], service["size"], service["document"]) == (1, 1, document)
    [daemon] = world.orch("describe_service", "node-exporter")
    assert (daemon.service_instance, daemon.status_desc) == ("h1", "running")

    # What the request leaves out stays, and the files do not undo it.
    world.orch("apply", [{"service_type": "node-exporter", "placement": {"hosts": ["h2"]}}])
    assert world.apply()["steps"] == []
    assert world.running(EXPORTER) == ["h2"]
    assert ":9200 " in world.sent("h2", EXPORTER, "unit")["content"]
    with pytest.raises(OrchestratorValidationError, match="no daemon of Ceph's"):
        world.orch("service_action", "stop", "node-exporter")

    world.orch("remove_service", "node-exporter")
    assert world.marks == {"h1": {}, "h2": {}, "h3": {}}
    assert world.orch("describe_service", "node-exporter") == []
    assert world.apply()["steps"] == []


def test_a_host_that_has_only_such_a_service_gets_no_ceph_and_is_drained_before_it_goes(world):
    world.box.edit('{"host_pattern": "*"}', '{"hosts": ["h1", "h2"]}', "osds.yaml")
    world.box.write(SPEC + "placement: {host_pattern: '*'}\n", "metrics.yaml")
    world.apply()
    assert all("ceph_node_exporter" in line for line in world.log if line.startswith("h3"))
    with pytest.raises(OrchestratorValidationError, match="h3 still has node-exporter"):
        world.orch("remove_host", "h3")
    world.orch("drain_host", "h3")
    assert world.running(EXPORTER) == ["h1", "h2"]
    world.orch("remove_host", "h3")
    assert world.apply()["steps"] == []


def test_a_silent_host_does_not_hold_up_the_exporters_of_the_others(world):
    world.apply()
    world.hosts["h3"].up = False
    world.box.write(SPEC, "metrics.yaml")
    world.apply()
    assert world.running(EXPORTER) == ["h1", "h2"]


def test_it_listens_in_its_networks_and_stays_where_it_is_once_unmanaged(world):
    world.box.edit('"192.0.2.1"}', '"192.0.2.1", "addresses": {"back": "10.0.0.1"}}', "hosts.yaml")
    world.box.write(SPEC + "placement: {hosts: [h1]}\nnetworks: [10.0.0.0/8]\n", "metrics.yaml").commit()
    world.box.edit("[h1]}", "[h2]}\nunmanaged: true", "metrics.yaml")
    world.box.commit()
    assert world.box.get(f"{EXPORTER}.endpoint") == "10.0.0.1:9100"


@pytest.mark.parametrize(
    ("spec", "other", "fault"),
    [
        ("spec: {port: 80000}", "", "metrics.yaml:3: 'port' in the node-exporter document must be a whole number"),
        ("config: {debug_ms: 1}", "", "metrics.yaml:3: node-exporter has no daemon that reads Ceph's options"),
        ("networks: [10.0.0.0/8]", "", "metrics.yaml:2: node-exporter is placed on a host that has no declared"),
        ("service_id: a", "", "metrics.yaml:3: a cluster has one node-exporter service"),
        ("", "service_type: rgw\nservice_id: a\nrgw_frontend_port: 9100", "metrics.yaml:2: node-exporter and rgw.a"),
        ("", "components: {ceph_node_exporter: {}}", "metrics.yaml:2: the component name 'ceph_node_exporter' is"),
        ("", "components: {a: {use: 'moorage:node-exporter', placement: {hosts: [h1]}}}", "metrics.yaml:2"),
    ],
)
def test_a_fault_names_the_line_of_the_spec(world, spec, other, fault):
    world.box.write(SPEC + spec, "metrics.yaml").write(other, "other.yaml")
    assert fault in world.box.faults()[0]
