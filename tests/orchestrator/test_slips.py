"""Requests that say less than the service has, and what callers of the 2019 interface count on."""

import pytest

from moorage import InputError
from moorage.base.yamldoc import Map
from moorage.ceph.state import Deployed
from moorage.orchestrator import (
    DeviceSelection,
    DriveGroupSpec,
    DriveGroupValidationError,
    InventoryDevice,
    NoOrchestrator,
    OrchestratorClientMixin,
    StatelessServiceSpec,
)
from moorage.orchestrator.writes import daemons, documents, hosts, osds, services
from tests.ceph.support import OSDS, RUNNING
from tests.orchestrator.support import Cluster

NFS = """
service_type: nfs
service_id: files
placement: {hosts: [h1]}
config: {client_cache_size: 9}
spec: {port: 2050, exports: [{filesystem: home, pseudo: /home, clients: [192.0.2.0/24]}]}
"""
RGW = "service_type: rgw\nservice_id: s3\nplacement: {label: ceph}\nrgw_frontend_port: 8080\n"


@pytest.fixture
def serving(tmp_path):
    return Cluster(tmp_path, ceph="ceph: {filesystems: {home: {}}}", nfs=NFS, rgw=RGW)


def apply(cluster, kind, identifier, **keys):
    cluster.write(documents.apply, [Map(service_type=kind, service_id=identifier, **keys)], "the command line")
    return cluster.wanted.services[f"{kind}.{identifier}"]


def test_a_service_that_is_moved_keeps_its_settings(serving):
    before, _ = serving.wanted.services["nfs.files"]
    spec, placed = apply(serving, "nfs", "files", placement={"hosts": ["h2"]})
    assert (placed, spec.settings["port"], len(spec.options)) == (["h2"], 2050, 1)
    assert [it["pseudo"] for it in spec.settings["exports"]] == [it["pseudo"] for it in before.settings["exports"]]


def test_one_that_gets_a_port_keeps_its_hosts_and_null_drops_a_setting(serving):
    spec, placed = apply(serving, "nfs", "files", spec={"port": 2051})
    assert (placed, spec.settings["port"], len(spec.settings["exports"])) == (["h1"], 2051, 1)
    spec, placed = apply(serving, "nfs", "files", spec={"port": None, "exports": []}, config=None)
    assert (placed, spec.settings["port"], len(spec.settings["exports"]), spec.options) == (["h1"], 2049, 0, ())


def test_an_update_of_the_count_keeps_the_port_the_label_and_the_zone(serving):
    serving.write(services.stateless, "rgw", StatelessServiceSpec("s3", 2), exists=True)
    spec, placed = serving.wanted.services["rgw.s3"]
    assert (len(placed), spec.settings, spec.placement.label) == (2, {"port": 8080}, "ceph")


def test_monitors_that_the_files_do_not_place_are_reset_to_the_default(cluster):
    cluster.write(services.resize, "mon", 1, ["h1"])
    assert cluster.wanted.mons == ["h1"]
    cluster.write(services.reset, "mon")
    assert cluster.wanted.mons == ["h1", "h2", "h3"]


def test_a_used_disk_that_is_named_is_an_error(tmp_path):
    cluster = Cluster(tmp_path, osds=OSDS + "unmanaged: true\n")
    with pytest.raises(InputError, match="/dev/sdb: it belongs to osd"):
        cluster.write(osds.create, DriveGroupSpec("h1", DeviceSelection(["/dev/sdb"])), None)


def test_an_mds_is_named_by_its_host(cluster):
    cluster.change("h1", services={"mds.home.h1": Deployed("mds.home", "mds.home.h1", "", unit=RUNNING)})
    assert cluster.write(daemons.act, "reload", "mds", None, "h1", False).result == ["mds.home.h1"]


def test_the_records_are_as_in_2019():
    assert DriveGroupSpec("*").osd_id_claims == {}
    assert len({InventoryDevice(id="/dev/sda"), InventoryDevice(id="/dev/sdb")}) == 2
    DriveGroupSpec("*").validate(["h1"])
    with pytest.raises(DriveGroupValidationError, match="objectstore"):
        DriveGroupSpec("*", objectstore="x").validate(["h1"])


def test_a_manager_module_calls_the_backend_that_it_selects():
    class Module(OrchestratorClientMixin):
        selected = "rook"

        def _select_orchestrator(self):
            return self.selected

        def remote(self, *arguments):
            return arguments

    module = Module()
    assert module.add_host("h1") == ("rook", "add_host", "h1")
    module.selected = None
    with pytest.raises(NoOrchestrator):
        module.add_host("h1")


def test_maintenance_first_says_what_it_takes_away(serving):
    gateway = Deployed("rgw.s3", "client.rgw.s3.h1", "", unit=RUNNING)
    serving.change("h1", services={"rgw.s3.h1": gateway})
    serving.see(stateless=["rgw.s3.h1", "rgw.s3.h2"])
    serving.write(hosts.enter_maintenance, "h1", False)
    assert serving.warned == ["h1 has the only running daemon of rgw.s3", "without h1, two monitors are left"]
    serving.write(hosts.exit_maintenance, "h1")
    serving.change("h2", services={"rgw.s3.h2": gateway})
    serving.write(hosts.enter_maintenance, "h1", False)
    assert serving.warned == ["without h1, two monitors are left"]
