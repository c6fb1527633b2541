"""Real clusters, driven only through the interface of 2019."""

import json
import re
import time
from collections import Counter
from datetime import UTC, datetime

import pytest

from moorage import orchestrator
from moorage.hosts.fleet import Fleet
from moorage.orchestrator import (
    DeviceSelection,
    DriveGroupSpec,
    InventoryFilter,
    OrchestratorValidationError,
    PlacementSpec,
    StatelessServiceSpec,
    raise_if_exception,
)
from moorage.site import Site
from tests.ceph.clients import Writer
from tests.ceph.live import SMALL, LiveSite, three_osds
from tests.lab.conftest import RELEASE

SITE = """
host_defaults: {{sudo: true, labels: [lab], ssh: {{user: ops, config: {ssh_config}}}}}
hosts: {{h1: {{}}}}
ceph:
  public_network: 10.213.0.0/24
  config: {small}
---
service_type: mon
placement: {{hosts: [h1]}}
"""
NETWORK = "10.213.0.0/24"


class Operator(orchestrator.OrchestratorClientMixin):
    def read(self, completion):
        self._orchestrator_wait([completion])
        raise_if_exception(completion)
        return completion.result

    def finish(self, *writes, timeout=600):
        self._orchestrator_wait(writes)
        for write in writes:
            raise_if_exception(write)
            assert (write.is_persistent, write.is_effective) == (True, False)
        deadline = time.monotonic() + timeout
        while not self.wait(writes) and not any(write.is_errored for write in writes):
            assert time.monotonic() < deadline, [write.progress for write in writes]
        for write in writes:
            raise_if_exception(write)
        assert {(write.is_effective, write.progress.fraction) for write in writes} == {(True, 1)}
        return writes[-1].result


@pytest.fixture
def operate(monkeypatch):
    def operate(site):
        monkeypatch.setenv("MOORAGE_KEY_FILE", str(site.path.with_name("key")))
        orchestrator.set_backend(site.path)
        return Operator()

    yield operate
    orchestrator.set_backend(None)


def service(name, count=1, **extended):
    spec = StatelessServiceSpec()
    spec.name, spec.count, spec.extended = name, count, extended
    return spec


def osds(site):
    """By id, each one's host and disk."""
    return {
        it["id"]: (it["hostname"], it["bluestore_bdev_partition_path"])
        for it in site.ceph("osd metadata")
        if "hostname" in it
    }


def osd_on(site, path):
    return next(number for number, (_, its) in osds(site).items() if its == path)


def idle_plan(site, monkeypatch):
    """The round trips of a plan with nothing to do, by host, and its commands in Ceph's audit log."""
    trips, run = Counter(), Fleet.run
    monkeypatch.setattr(
        Fleet, "run", lambda fleet, batches, *rest: trips.update(list(batches)) or run(fleet, batches, *rest)
    )
    began = datetime.now(UTC).isoformat()
    with Site(site.path) as opened:
        assert opened.plan()["steps"] == []
    ended = datetime.now(UTC).isoformat()
    time.sleep(4)
    lines = site.lab.ssh("h1", "grep \"entity='client.admin'\" /var/log/ceph/ceph.audit.log").stdout.splitlines()
    return dict(trips), sum(began[:26] <= line[:26] <= ended[:26] for line in lines)


def test_a_cluster_grows_from_one_host(lab, tmp_path, operate, monkeypatch):
    lab.fresh()
    site = LiveSite(lab, tmp_path)
    site.write("site.yaml", SITE.format(ssh_config=lab.ssh_config, small=SMALL))
    site.apply()
    operator = operate(site)
    trips, queries = idle_plan(site, monkeypatch)
    assert (trips, queries > 0) == ({"h1": 1}, True)
    check_hosts_and_osds_are_added_in_one_commit(site, operator, lab)
    check_the_inventory_says_why_a_disk_is_not_available(operator)
    check_what_cannot_be_met_is_refused_before_anything_changes(site, operator)
    check_one_monitor_becomes_three(site, operator, lab)
    site.apply()
    assert idle_plan(site, monkeypatch) == ({"h1": 1, "h2": 1, "h3": 1}, queries)


def test_stateless_services_serve_real_clients(lab, snapshots, tmp_path, operate):
    site = snapshots.site(three_osds, tmp_path)
    operator = operate(site)
    check_the_stateless_services_are_added(operator)
    check_a_file_written_through_cephfs_is_read_through_nfs(operator, lab)
    check_an_object_is_stored_through_s3(operator, lab)
    check_a_block_written_through_iscsi_lands_in_the_image(operator, lab)
    check_a_service_grows_stays_stopped_and_goes(site, operator)


@pytest.mark.slow
def test_a_gateway_with_no_realm_keeps_its_buckets_when_a_realm_is_made(lab, snapshots, tmp_path, operate):
    operator = operate(snapshots.site(three_osds, tmp_path))
    operator.finish(operator.apply([{"service_type": "rgw", "service_id": "old", "placement": {"hosts": ["h2"]}}]))
    s3 = s3_client(lab, url(operator, "rgw"))
    lab.ssh("h3", f"{s3} mb s3://box && {s3} put /etc/hostname s3://box/name", timeout=120)
    operator.finish(operator.add_stateless_service("rgw", service("west", rgw_frontend_port=7480)))
    operator.finish(operator.service_action("restart", "rgw", service_name="old"))
    assert lab.ssh("h3", f"{s3} get --no-progress s3://box/name -").stdout == "h3\n"


@pytest.mark.slow
def test_a_gateway_with_no_realm_does_not_serve_a_realm_that_was_made_before(lab, snapshots, tmp_path, operate):
    operator = operate(snapshots.site(three_osds, tmp_path))
    operator.finish(operator.add_stateless_service("rgw", service("west", rgw_frontend_port=7480)))
    west = s3_client(lab, url(operator, "rgw"), "west")
    lab.ssh("h3", f"{west} mb s3://box", timeout=120)
    operator.finish(operator.apply([{"service_type": "rgw", "service_id": "new", "placement": {"hosts": ["h2"]}}]))
    new = s3_client(lab, "http://h2:80")
    assert lab.ssh("h3", f"{new} mb s3://other >/dev/null && {new} ls", timeout=120).stdout.split()[2:] == [
        "s3://other"
    ]
    assert lab.ssh("h3", f"{west} ls").stdout.split()[2:] == ["s3://box"]


@pytest.mark.slow
def test_disks_come_and_go_under_a_writing_client(lab, snapshots, tmp_path, operate):
    site = snapshots.site(three_osds, tmp_path)
    operator, writer = operate(site), Writer(lab)
    operator.finish(operator.remove_stateful_service_rule("osd", "all"))
    check_a_rule_takes_in_a_disk_that_is_added_later(site, operator, lab)
    check_a_replacement_keeps_the_id(site, operator, lab)
    check_a_removal_waits_for_the_data_to_move(site, operator, lab)
    assert site.apply()["changed"] == 0
    site.assert_healthy(4)
    assert writer.finish()["objects"] > 20


@pytest.mark.slow
def test_an_osd_specs_options_reach_its_osds_alone(lab, snapshots, tmp_path, operate):
    site = snapshots.site(three_osds, tmp_path)
    operator, config = operate(site), {"osd_max_scrubs": 7, "bluestore_min_alloc_size": 16384}
    operator.finish(operator.remove_stateful_service_rule("osd", "all"))
    spec = {"service_type": "osd", "service_id": "odd", "placement": {"hosts": ["h1"]}, "config": config}
    operator.finish(operator.apply([spec | {"data_devices": {"paths": ["/dev/loop111"]}}]))
    site.apply()
    scrubs = [lab.ssh("h1", f"ceph tell osd.{it} config get osd_max_scrubs").stdout for it in range(4)]
    assert ['"7"' in it for it in scrubs] == [False, False, False, True]
    assert "min_alloc_size 0x4000" in lab.ssh("h1", "grep min_alloc_size /var/log/ceph/ceph-osd.3.log").stdout
    operator.finish(operator.remove_osds(["3"]), operator.remove_stateful_service_rule("osd", "odd"))
    site.apply()
    assert not [it for it in site.ceph("config dump") if it["name"] in config]


def check_hosts_and_osds_are_added_in_one_commit(site, operator, lab):
    before = site.run("history")[0]["revision"]
    group = DriveGroupSpec("h*", DeviceSelection(size="10G", count=1))
    made = operator.finish(operator.add_host("h2"), operator.add_host("h3"), operator.create_osds(group))
    assert made == ["h1:/dev/loop110", "h2:/dev/loop120", "h3:/dev/loop130"]
    assert site.run("history")[0]["revision"] == before + 1
    assert (site.ceph("osd stat")["num_up_osds"], [node.name for node in operator.read(operator.get_hosts())]) == (
        3,
        ["h1", "h2", "h3"],
    )
    assert operator.finish(operator.create_osds(group)) == []
    lab.ssh("h1", "ceph osd pool create data 8 && ceph osd pool application enable data test")


def check_the_inventory_says_why_a_disk_is_not_available(operator):
    (node,) = operator.read(operator.get_inventory(InventoryFilter(nodes=["h2"])))
    used, blank = node.devices
    assert (blank.id, blank.available, blank.type, blank.size, node.age) == ("/dev/loop121", True, "ssd", 10 << 30, 0)
    assert (used.available, used.extended["rejected_reasons"]) == (
        False,
        [f"it belongs to osd.{used.extended['osd_ids'][0]}"],
    )
    assert operator.read(operator.get_inventory(InventoryFilter(nodes=["h2"])))[0].age > 0


def check_what_cannot_be_met_is_refused_before_anything_changes(site, operator):
    history = site.run("history")
    refused = {
        "need as many hosts": operator.update_mons(5, []),
        "at least one mon": operator.update_mons(0, []),
        "cannot drain": operator.remove_osds([0]),
        "would lose their quorum": operator.service_action("stop", "mon", service_id="h1"),
        "cannot go back": operator.upgrade_start(orchestrator.UpgradeSpec("16.1.0")),
        "holds osd.": operator.zap_device("h1", "/dev/loop110"),
        "still has osd.": operator.remove_host("h3"),
    }
    assert operator.wait(refused.values())
    for words, write in refused.items():
        assert (type(write.exception), write.is_persistent) == (OrchestratorValidationError, False)
        assert words in str(write.exception)
    assert site.run("history") == history


def check_one_monitor_becomes_three(site, operator, lab):
    operator.finish(operator.update_mons(3, [("h2", NETWORK), ("h3", "10.213.0.13")]), operator.update_mgrs(2, ["h2"]))
    assert site.ceph("quorum_status")["quorum_names"] == ["h1", "h2", "h3"]
    assert "mon_host = 10.213.0.11,10.213.0.12,10.213.0.13\n" in lab.ssh("h3", "cat /etc/ceph/ceph.conf").stdout


def check_the_stateless_services_are_added(operator):
    exports = [{"filesystem": "home", "clients": [NETWORK], "root_squash": False}]
    operator.finish(
        operator.add_stateless_service("mds", service("home")),
        operator.add_stateless_service("rgw", service("west", rgw_frontend_port=7480)),
        operator.add_stateless_service("nfs", service("files", exports=exports)),
        operator.add_stateless_service("iscsi", service("disks", images={"one": "64M"}, initiators=[NETWORK])),
    )
    (nfs,) = operator.read(operator.describe_service("nfs"))
    assert (nfs.service, nfs.status, nfs.version.split(".")[0]) == ("files", 1, str(RELEASE))
    assert nfs.rados_config_location == "rados://.nfs/files/conf-nfs.files"


def url(operator, kind):
    return operator.read(operator.describe_service(kind))[0].service_url


def check_a_file_written_through_cephfs_is_read_through_nfs(operator, lab):
    lab.ssh("h3", "ceph-fuse --client_fs home /mnt && echo harbour > /mnt/word && umount /mnt")
    host = url(operator, "nfs").split("/")[2].partition(":")[0]
    assert lab.ssh("h3", f"nfs-cat 'nfs://{host}/home/word?version=4'", timeout=150).stdout == "harbour\n"


def s3_client(lab, address, realm=""):
    """The command of a new user."""
    admin = "radosgw-admin" + (f" --rgw-realm {realm} --rgw-zonegroup {realm} --rgw-zone {realm}" if realm else "")
    (keys,) = json.loads(lab.ssh("h1", f"{admin} user create --uid test --display-name test").stdout)["keys"]
    host = address.split("/")[2]
    s3 = f"s3cmd --no-ssl --host {host} --host-bucket {host} --region {realm or 'default'}"
    return f"{s3} --access_key {keys['access_key']} --secret_key {keys['secret_key']}"


def check_an_object_is_stored_through_s3(operator, lab):
    s3 = s3_client(lab, url(operator, "rgw"), "west")
    lab.ssh("h3", f"{s3} mb s3://box && {s3} put /etc/hostname s3://box/name", timeout=120)
    assert lab.ssh("h3", f"{s3} get --no-progress s3://box/name -").stdout == "h3\n"


def check_a_block_written_through_iscsi_lands_in_the_image(operator, lab):
    lab.ssh("h3", f"iscsi-test-cu --dataloss --fail --test SCSI.Write10.Simple {url(operator, 'iscsi')}/1", timeout=200)
    assert lab.ssh("h3", "rbd export --no-progress one - | head -c 2 | od -An -tx1").stdout == " a6 a6\n"
    assert re.search(r"\b[0-9a-f]{24}\]", lab.ssh("h3", f"iscsi-inq -e 1 -c 128 {url(operator, 'iscsi')}/1").stdout)


def check_a_service_grows_stays_stopped_and_goes(site, operator):
    operator.finish(operator.update_stateless_service("mds", service("home", 2)))
    standby = site.ceph("fs dump")["standbys"][0]["name"]
    operator.finish(operator.service_action("stop", "mds", service_id=standby))
    assert site.apply()["changed"] == 0
    assert [it.status for it in operator.read(operator.describe_service("mds", standby))] == [0]
    operator.finish(
        operator.service_action("start", "mds", service_name="home"),
        operator.service_action("reload", "rgw", service_name="west"),
        operator.remove_stateless_service("iscsi", "disks"),
    )
    assert [(it.service_type, it.status) for it in operator.read(operator.describe_service()) if it.service] == [
        ("mds", 1),
        ("mds", 1),
        ("rgw", 1),
        ("nfs", 1),
    ]
    assert "client.iscsi.disks" not in json.dumps(site.ceph("auth ls"))
    operator.finish(operator.remove_stateless_service("rgw", "west"))
    assert "client.rgw.west" not in json.dumps(site.ceph("auth ls"))


def check_a_rule_takes_in_a_disk_that_is_added_later(site, operator, lab):
    rule = ("osd", DriveGroupSpec("h1", DeviceSelection(rotates=False)), PlacementSpec("lab"))
    assert [it["data"] for it in operator.read(operator.test_stateful_service_rule(*rule))["osds"]] == ["/dev/loop111"]
    assert len(osds(site)) == 3
    identifier = operator.finish(operator.add_stateful_service_rule(*rule))
    added = lab.control("plug", "h1").stdout.strip()
    site.apply()
    operator.finish(operator.remove_stateful_service_rule("osd", identifier))
    assert sorted(path for host, path in osds(site).values() if host == "h1") == ["/dev/loop110", "/dev/loop111", added]
    assert [it.status for it in operator.read(operator.describe_service("osd"))] == [1] * 5


def check_a_replacement_keeps_the_id(site, operator, lab):
    old, new = osd_on(site, "/dev/loop111"), lab.control("plug", "h1").stdout.strip()
    operator.finish(operator.replace_osds(DriveGroupSpec("h1", DeviceSelection([new]), osd_id_claims={new: old})))
    assert (osds(site)[old], len(osds(site))) == (("h1", new), 5)


def check_a_removal_waits_for_the_data_to_move(site, operator, lab):
    number = osd_on(site, "/dev/loop110")
    lab.ssh("h1", "ceph osd set norecover && ceph osd set nobackfill")
    removal = operator.remove_osds([str(number)])
    assert [operator.wait([removal]) for _ in range(4)] == [False] * 4
    (status,) = operator.read(operator.remove_osds_status())
    assert (status["osd"], status["state"], number in osds(site)) == (number, "draining", True)
    lab.ssh("h1", "ceph osd unset norecover && ceph osd unset nobackfill")
    operator.finish(operator.remove_osds([number]))
    assert operator.wait([removal])
    assert (removal.is_effective, number in osds(site)) == (True, False)
