"""Clusters that each have the lab's QEMU guest to themselves."""

import pytest

from tests.ceph.by_hand import PROCESSES, script
from tests.ceph.guest import Guest
from tests.ceph.live import LiveSite, eventually

SPEC = """
service_type: osd
service_id: parts
placement: {hosts: [guest]}
data_devices: {paths: [/dev/vdg, mine/data]}
"""


@pytest.fixture
def guest(lab):
    return Guest(lab)


def blank(site):
    (node,) = site.run("orch", "device", "ls", "--refresh")
    return {device["id"]: device["blank"] for device in node["devices"]}


def test_a_disk_without_a_serial_number_and_a_named_volume_are_taken_and_given_back(guest, tmp_path):
    guest.shell("vgcreate mine /dev/vdb; lvcreate -L 6G -n data mine")
    site = guest.site(tmp_path, SPEC)
    site.apply("--patience", "120")
    assert site.ceph("osd stat", "guest")["num_up_osds"] == 2
    site.run("destroy", "--yes", "--allow-destroy")
    assert [path for path, it in blank(site).items() if not it and "/sd" not in path] == ["/dev/vda", "/dev/vdb"]
    assert guest.shell("lvs --noheadings -o lv_name,lv_tags; pvs --noheadings -o pv_name").split() == [
        "data",
        "/dev/vdb",
    ]


def test_osds_that_ceph_volume_made_are_adopted_restarted_and_wiped(guest, tmp_path):
    guest.shell("sgdisk --new=1:0:+6G /dev/vdb; udevadm settle")
    osds = "ceph-volume lvm create --data /dev/vdb1 && ceph-volume lvm create --dmcrypt --data /dev/vdc"
    guest.shell(script("guest", "10.0.2.15", osds))
    heir = LiveSite(guest.lab, tmp_path, timeout=1200)
    eventually(lambda: heir.ceph("osd stat", "guest")["num_up_osds"] == 2, 300)
    before = guest.shell(PROCESSES)
    heir.write("site.yaml", guest.include)
    heir.run("orch", "adopt")
    heir.apply()
    assert guest.shell(PROCESSES) == before
    heir.run("orch", "daemon", "restart", "osd.1")
    # Enabled for good, it would start before ceph-volume has mounted its folder.
    assert guest.shell("systemctl is-enabled ceph-osd@1") == "enabled-runtime\n"
    heir.run("orch", "osd", "rm", "1", "--zap", "--force")
    found = blank(heir)
    assert [found[f"/dev/vd{letter}"] for letter in "bc"] == [False, True]
    assert guest.shell("ls /etc/systemd/system/*.wants | grep -c ceph-volume@") == "1\n"
    heir.run("destroy", "--yes", "--allow-destroy")
    assert guest.shell("lvs; pvs; lsblk -rno NAME /dev/vdb").split() == ["vdb", "vdb1"]
