"""LVM, encryption and FileStore, in the lab's QEMU guest. Each test starts from what the last one left."""

import copy
import json

import pytest

from tests.ceph.by_hand import PROCESSES, script
from tests.ceph.live import SMALL, LiveSite, eventually, renew
from tests.lab.conftest import lab as lab

SITE = """
include: [{guest}]
ceph: {{config: {config}}}
---
service_type: osd
service_id: secret
placement: {{hosts: [guest]}}
data_devices: {{paths: [/dev/vdb, /dev/vdc]}}
db_devices: {{paths: [/dev/vdd]}}
db_slots: 4
encrypted: true
crush_device_class: sealed
"""
PHRASE = "a-phrase-to-look-for-on-the-disks"
READ = "timeout 280 rados --pool data get note -"


@pytest.fixture(scope="module")
def site(lab, tmp_path_factory):
    lab.control("down")
    lab.control("guest")
    guest, config = copy.copy(lab), json.loads(SMALL)
    guest.ssh_config = lab.ssh_config.with_name("guest_ssh_config")
    config["global"] |= {"osd_crush_chooseleaf_type": 0, "osd_pool_default_size": 2, "osd_journal_size": 256}
    site = LiveSite(guest, tmp_path_factory.mktemp("lvm"), timeout=1800)
    site.write("site.yaml", SITE.format(guest=lab.hosts_file.with_name("guest.yaml"), config=json.dumps(config)))
    site.apply("--patience", "120")
    shell(site, "ceph osd pool create data 2 && ceph osd pool application enable data test")
    shell(site, f"echo {PHRASE} | rados --pool data put note -")
    yield site
    renew(lab)


def shell(site, command):
    return site.lab.ssh("guest", command, timeout=1200).stdout


def volumes(site):
    """Each one's disk, role and size in MiB, and its OSD's id."""
    rows = json.loads(shell(site, "lvs --reportformat json --units m --nosuffix -o lv_tags,lv_size,devices"))
    found = []
    for row in rows["report"][0]["lv"]:
        tags = dict(tag.split("=") for tag in row["lv_tags"].split(","))
        found.append((row["devices"][5:8], tags["ceph.type"], int(float(row["lv_size"])), int(tags["ceph.osd_id"])))
    return sorted(found)


def test_the_osds_are_encrypted_volumes_with_a_slot_each(site):
    assert volumes(site) == [
        ("vdb", "block", 10236, 0),
        ("vdc", "block", 10236, 1),
        ("vdd", "db", 2556, 0),
        ("vdd", "db", 2556, 1),
    ]
    assert shell(site, "lsblk -rno TYPE").split().count("crypt") == 4
    assert shell(site, "ceph osd crush class ls-osd sealed").split() == ["0", "1"]
    found = "for device in {}; do head -c 300M $device | grep -ac " + PHRASE + "; done; true"
    assert set(shell(site, found.format("/dev/vdb /dev/vdc /dev/vdd")).split()) == {"0"}
    assert set(shell(site, found.format("/var/lib/ceph/osd/ceph-0/block*")).split()) != {"0"}
    assert site.apply()["changed"] == 0


def test_no_disk_key_is_kept_outside_the_monitors(site):
    keys = [value for name, value in json.loads(shell(site, "ceph config-key dump")).items() if "luks" in name]
    kept = shell(site, "grep -rhas '' /var/lib/moorage /var/lib/ceph/moorage /etc/ceph /etc/lvm; journalctl -o cat")
    assert (len(keys), [key for key in keys if key in kept + site.transcript]) == (2, [])


def test_they_come_back_after_a_power_cut(site):
    shell(site, "sync")
    site.lab.control("guest", "--cut")
    assert shell(site, READ) == f"{PHRASE}\n"
    eventually(lambda: shell(site, "lsblk -rno TYPE").split().count("crypt") == 4, 300)
    site.apply()


def test_a_replacement_keeps_the_id_and_takes_the_freed_slot(site):
    before = volumes(site)
    site.run("orch", "osd", "rm", "0", "--replace", "--zap", "--force")
    assert volumes(site) == [it for it in before if it[3] == 1]
    site.run("orch", "device", "release", "guest", "/dev/vdb")
    site.apply()
    assert (volumes(site), shell(site, READ)) == (before, f"{PHRASE}\n")


def test_two_filestore_osds_share_a_disk_and_keep_their_journals_on_another(site):
    devices = "data_devices=/dev/vde,journal_devices=/dev/vdf,objectstore=filestore,osds_per_device=2,journal_size=512M"
    site.run("orch", "daemon", "add", "osd", f"guest:{devices}")
    assert volumes(site)[4:] == [
        ("vde", "data", 5116, 2),
        ("vde", "data", 5116, 3),
        ("vdf", "journal", 512, 2),
        ("vdf", "journal", 512, 3),
    ]
    assert json.loads(shell(site, "ceph osd count-metadata osd_objectstore")) == {"bluestore": 2, "filestore": 2}
    shell(site, "systemctl stop ceph-osd@2 && umount /var/lib/ceph/osd/ceph-2")
    assert site.apply()["changed"] == 1


def test_destroying_the_cluster_leaves_every_disk_blank(site):
    site.run("destroy", "--yes", "--allow-destroy")
    (node,) = site.run("orch", "device", "ls", "--refresh")
    assert [it["blank"] for it in node["devices"][1:]] == [True] * 5
    assert shell(site, "pvs; dmsetup ls") == "No devices found\n"


def test_osds_that_ceph_volume_made_are_adopted_restarted_and_wiped(site, tmp_path):
    osds = "ceph-volume lvm create --data /dev/vdb && ceph-volume lvm create --dmcrypt --data /dev/vdc"
    shell(site, script("guest", "10.0.2.15", osds))
    eventually(lambda: site.ceph("osd stat", "guest")["num_up_osds"] == 2, 300)
    heir, before = LiveSite(site.lab, tmp_path, timeout=1800), shell(site, PROCESSES)
    heir.write("site.yaml", f"include: [{site.lab.hosts_file.with_name('guest.yaml')}]")
    heir.run("orch", "adopt")
    heir.apply()
    assert shell(site, PROCESSES) == before
    heir.run("orch", "daemon", "restart", "osd.1")
    # Enabled for good, it would start before ceph-volume has mounted its folder.
    assert shell(site, "systemctl is-enabled ceph-osd@1") == "enabled-runtime\n"
    heir.run("orch", "daemon", "add", "osd", "guest:/dev/vdd")
    heir.run("orch", "osd", "rm", "1", "--zap")
    (node,) = heir.run("orch", "device", "ls")
    assert [it["blank"] for it in node["devices"][1:4]] == [False, True, False]
    assert shell(site, "ls /etc/systemd/system/*.wants | grep -c ceph-volume@") == "1\n"
