"""Cephadm's export, and `unmanaged`, through the orchestrator's writes."""

import pytest

from moorage import InputError
from moorage.base.yamldoc import Map
from moorage.orchestrator.writes import documents, services
from tests.orchestrator.support import Cluster

GRAFANA = Map(service_type="grafana", placement={"count": "1"})
GATEWAY = Map(service_type="rgw", service_id="a", placement={"hosts": ["h1"], "count_per_host": "2"})


def test_a_service_that_is_left_out_refuses_no_other(cluster):
    cluster.write(documents.apply, [GRAFANA, GATEWAY], "export.yaml")
    assert [daemon.port for daemon in cluster.wanted.daemons] == [80, 81]
    assert ["grafana is left out" in warning for warning in cluster.warned] == [True]


def test_one_that_is_applied_alone_is_refused(cluster):
    with pytest.raises(InputError, match="grafana is left out"):
        cluster.write(documents.apply, [GRAFANA], "export.yaml")


def test_a_service_that_is_moved_keeps_its_networks_and_the_config_of_its_export(tmp_path):
    spec = "service_type: rgw\nservice_id: a\nnetworks: [192.0.2.0/24]\nspec: {config: {rgw_dns_name: s3}}"
    cluster = Cluster(tmp_path, rgw=spec)
    cluster.write(documents.apply, [GATEWAY], "the command line")
    moved, _ = cluster.wanted.services["rgw.a"]
    assert (moved.subnets, [option.name for option in moved.options]) == (("192.0.2.0/24",), ["rgw_dns_name"])


def test_monitors_that_are_placed_by_default_can_be_unmanaged_and_are_then_not_resized(cluster):
    cluster.write(services.set_unmanaged, "mon", True)
    assert cluster.wanted.mons == ["h1", "h2", "h3"]
    with pytest.raises(InputError, match="set-managed mon"):
        cluster.write(services.resize, "mon", 1, None)


def test_an_id_and_a_mode_in_digits_are_read_again_as_text(tmp_path):
    spec = "service_type: nfs\nservice_id: 1\nspec: {exports: [{filesystem: home, clients: '*', mode: 770}]}"
    cluster = Cluster(tmp_path, nfs=spec)
    cluster.write(services.set_unmanaged, "nfs.1", True)
    assert cluster.wanted.declared["nfs.1"].settings["exports"][0]["mode"] == 0o770
