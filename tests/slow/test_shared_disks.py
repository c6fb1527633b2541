"""One host whose two spinning disks share two others for DB and WAL."""

import json

import pytest

from tests.ceph.live import eventually, outcomes

SLOW, (DB, WAL) = ("/dev/loop110", "/dev/loop111"), ("/dev/loop112", "/dev/loop113")
SITE = """
include: [{hosts}]
ceph:
  config: {{global: {{osd_crush_chooseleaf_type: 0, osd_pool_default_size: 2, mon_data_avail_warn: 5}}}}
  pools: {{notes: {{application: notes, pg_num: 1}}}}
---
service_type: osd
service_id: hybrid
placement: {{hosts: [h1]}}
spec:
  data_devices: {{rotational: true, size: 10G}}
  db_devices: {{rotational: '0'}}
  wal_devices: {{paths: [/dev/loop113]}}
  block_wal_size: 1G
"""
READ = "timeout 60 rados --pool notes get greeting -"


def hybrid(site):
    site.lab.fresh("--count", "1", "--disks", "4")
    spin()
    site.write("site.yaml", SITE.format(hosts=site.lab.hosts_file))
    site.preview = site.run("plan")
    site.apply()
    site.lab.ssh("h1", "echo hello | timeout 60 rados --pool notes put greeting -")


def spin():
    for path in SLOW:
        with open(f"/sys/block/{path.removeprefix('/dev/')}/queue/rotational", "w") as file:
            file.write("1")


@pytest.fixture
def site(snapshots, tmp_path):
    site = snapshots.site(hybrid, tmp_path)
    # A snapshot does not keep that.
    spin()
    return site


def devices(site, number):
    found = site.ceph(f"osd metadata {number}")
    shares = [
        (found[f"bluefs_{role}_partition_path"], int(found[f"bluefs_{role}_size"]) >> 20) for role in ("db", "wal")
    ]
    return found["bluestore_bdev_partition_path"], *shares


def table(lab, path):
    return lab.ssh("h1", f"partx --raw --noheadings --output NR,START,SECTORS,UUID {path}").stdout.splitlines()


def test_each_osd_has_the_partitions_that_the_plan_named(site):
    found = [devices(site, number) for number in (0, 1)]
    assert sorted(data for data, _, _ in found) == list(SLOW)
    assert [shares for _, *shares in found] == [[(f"{DB}p{it}", 5119), (f"{WAL}p{it}", 1024)] for it in (1, 2)]
    assert json.dumps(site.preview).count(f"wal of 1.0 GiB on {WAL}, db of 5.0 GiB on {DB}") == 2
    assert site.apply()["changed"] == 0


def test_the_osds_find_their_partitions_after_a_power_cut(site, lab):
    lab.ssh("h1", "cd /var/lib/ceph/osd/ceph-0 && ln -sfn /dev/loop112p2 block.db && sync -f .")
    lab.control("cut", "h1")
    lab.control("boot", "h1")
    assert lab.ssh("h1", READ, timeout=70).stdout == "hello\n"
    assert lab.ssh("h1", "readlink /var/lib/ceph/osd/ceph-0/block.db").stdout == f"{DB}p1\n"


def test_a_new_disk_gets_the_slot_of_the_dead_one(site, lab):
    before, (data, *shares) = table(lab, DB), devices(site, 0)
    lab.ssh("h1", "systemctl stop ceph-osd@0 && ceph osd down 0 && ceph osd purge 0 --force")
    lab.ssh("h1", f"blkdiscard --force {data}")
    assert ("h1", "osd.0") in outcomes(site.apply(status=3), "blocked")
    assert table(lab, DB) == before
    site.apply("--allow-destroy", "h1:osd.0")
    assert devices(site, 0) == (data, *shares)
    after = table(lab, DB)
    assert (after[0] != before[0], after[1]) == (True, before[1])
    eventually(lambda: site.ceph("osd stat")["num_up_osds"] == 2, 30)
    assert lab.ssh("h1", READ, timeout=70).stdout == "hello\n"


def test_destroying_the_cluster_leaves_every_disk_blank(site, lab):
    site.run("destroy", "--yes", "--allow-destroy")
    assert json.dumps(site.run("plan")).count(f"wal of 1.0 GiB on {WAL}, db of 5.0 GiB on {DB}") == 2
    assert lab.ssh("h1", f"blkid -p {DB} {WAL}; ls /dev/loop11?p*", check=False).stdout == ""
