"""LVM, encryption and FileStore, in the lab's QEMU guest. Each test leaves the cluster as it found it."""

import json

import pytest

from tests.ceph.by_hand import PROCESSES
from tests.ceph.guest import Guest
from tests.ceph.live import eventually
from tests.lab.conftest import RELEASE

SPEC = """
service_type: osd
service_id: secret
placement: {hosts: [guest]}
data_devices: {paths: [/dev/vdb, /dev/disk/by-id/wwn-0x5000c50000000001]}
db_devices: {paths: [/dev/vdd]}
db_slots: 4
encrypted: true
crush_device_class: sealed
"""
PHRASE = "a-phrase-to-look-for-on-the-disks"
READ = "timeout 280 rados --pool data get note -"
FORGET = """
systemctl disable --now ceph-osd@0 ceph-osd@1
for name in $(dmsetup ls --target crypt | cut -f1); do cryptsetup close $name; done
vgchange --activate n
rm -r /var/lib/ceph/osd/* /var/lib/ceph/moorage /etc/systemd/system/ceph-osd@?.service.d
sed -i '/^."ceph:osd:/d' /var/lib/moorage/*/*/marks
""".strip()


@pytest.fixture(scope="module")
def guest(lab):
    return Guest(lab)


@pytest.fixture(scope="module")
def site(guest, tmp_path_factory):
    site = guest.site(tmp_path_factory.mktemp("lvm"), SPEC)
    site.apply("--patience", "120")
    guest.shell("ceph osd pool create data 2; ceph osd pool application enable data test")
    guest.shell(f"echo {PHRASE} | rados --pool data put note -")
    return site


def volumes(guest):
    """Each one's disk, role and size in MiB, and its OSD's id."""
    rows = json.loads(guest.shell("lvs --reportformat json --units m --nosuffix -o lv_tags,lv_size,devices"))
    found = []
    for row in rows["report"][0]["lv"]:
        tags = dict(tag.split("=") for tag in row["lv_tags"].split(","))
        disk = "map" if "mpath" in row["devices"] else row["devices"][5:8]
        found.append((disk, tags["ceph.type"], int(float(row["lv_size"])), int(tags["ceph.osd_id"])))
    return sorted(found)


def test_the_osds_are_encrypted_volumes_with_a_slot_each(site, guest):
    assert volumes(guest) == [
        ("map", "block", 12284, 1),
        ("vdb", "block", 10236, 0),
        ("vdd", "db", 2556, 0),
        ("vdd", "db", 2556, 1),
    ]
    assert guest.shell("dmsetup ls --target crypt | wc -l") == "4\n"
    assert guest.shell("ceph osd crush class ls-osd sealed").split() == ["0", "1"]
    found = "for device in {}; do head -c 300M $device | grep -ac " + PHRASE + " || true; done"
    assert set(guest.shell(found.format("/dev/vdb /dev/vdd")).split()) == {"0"}
    assert set(guest.shell(found.format("/var/lib/ceph/osd/ceph-0/block*")).split()) != {"0"}
    assert site.apply()["changed"] == 0


def test_no_disk_key_is_kept_outside_the_monitors(site, guest):
    keys = [value for name, value in json.loads(guest.shell("ceph config-key dump")).items() if "luks" in name]
    kept = guest.shell("grep -rhas '' /var/lib/moorage /var/lib/ceph/moorage /etc/ceph /etc/lvm; journalctl -o cat")
    assert len(keys) == 2
    assert [key for key in keys if key in kept + site.transcript] == []


def test_the_tags_that_older_volumes_lack_are_added_without_a_restart(site, guest):
    newer = "lvs --noheadings -o lv_tags | tr ', ' '\\n' | grep -E '_(uuid|device)=' | sort -u"
    guest.shell(f"lvchange $({newer} | sed 's/^/--deltag=/') @ceph.osd_id=0")
    before = guest.shell(PROCESSES)
    assert site.apply()["changed"] == 1
    assert guest.shell(PROCESSES) == before
    inventory = {it["path"]: it["lvs"] for it in json.loads(guest.shell("ceph-volume inventory --format json"))}
    assert sorted((it["type"], it["osd_id"]) for it in inventory["/dev/vdd"]) == [("db", "0"), ("db", "1")]
    assert json.loads(guest.shell("ceph-volume lvm list --format json")).keys() == {"0", "1"}


def test_they_come_back_after_a_power_cut(site, guest):
    guest.cut_power()
    assert guest.shell(READ) == f"{PHRASE}\n"
    eventually(lambda: guest.shell("dmsetup ls --target crypt | wc -l") == "4\n", 300)
    site.apply()


def test_they_come_back_once_the_host_has_nothing_of_them_but_their_disks(site, guest):
    before = volumes(guest)
    guest.shell(FORGET)
    applied = site.apply("--patience", "120")
    assert sorted(it["task"] for it in applied["steps"] if it["action"] == "activate") == ["osd.0", "osd.1"]
    assert guest.shell(READ) == f"{PHRASE}\n"
    assert volumes(guest) == before
    assert site.run("plan")["steps"] == []


def test_a_replacement_keeps_the_id_and_takes_the_freed_slot(site, guest):
    before = volumes(guest)
    site.run("orch", "osd", "rm", "0", "--replace", "--zap", "--force")
    assert volumes(guest) == [it for it in before if it[3] == 1]
    site.run("orch", "device", "release", "guest", "/dev/vdb")
    site.apply()
    assert volumes(guest) == before
    assert guest.shell(READ) == f"{PHRASE}\n"


@pytest.mark.skipif(RELEASE > 17, reason="FileStore is gone")
def test_two_filestore_osds_share_a_disk_and_keep_their_journals_on_another(site, guest):
    before = volumes(guest)
    devices = "data_devices=/dev/vde,journal_devices=/dev/vdf,objectstore=filestore,osds_per_device=2,journal_size=512M"
    site.run("orch", "daemon", "add", "osd", f"guest:{devices}")
    assert volumes(guest)[4:] == [
        ("vde", "data", 5116, 2),
        ("vde", "data", 5116, 3),
        ("vdf", "journal", 512, 2),
        ("vdf", "journal", 512, 3),
    ]
    assert json.loads(guest.shell("ceph osd count-metadata osd_objectstore")) == {"bluestore": 2, "filestore": 2}
    guest.shell("systemctl stop ceph-osd@2; umount /var/lib/ceph/osd/ceph-2")
    assert site.apply()["changed"] == 1
    site.run("orch", "osd", "rm", "2", "3", "--zap")
    assert volumes(guest) == before
