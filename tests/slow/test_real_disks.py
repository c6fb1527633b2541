"""The host functions on the guest's disks: multipath, a hot-swap bay, USB, no serial number, partitions and volumes."""

import json

import pytest
from click.testing import CliRunner

from moorage.cli.orch.preview import preview_command
from tests.ceph.guest import Guest, Refused
from tests.lab.conftest import RELEASE

GIB = 1 << 30
SAN, OTHER_SAN = "/dev/disk/by-id/wwn-0x5000c50000000001", "/dev/disk/by-id/wwn-0x5000c50000000002"
NAMELESS = ["/dev/vdg", "/dev/vdh"]
RESET = """
umount /mnt || true
for map in $(dmsetup ls --target crypt | grep -v ^No | cut -f1); do cryptsetup close $map; done
vgchange --activate n
rm -rf /var/lib/moorage /var/lib/ceph/moorage /var/lib/ceph/osd/*
for disk in /dev/vd[b-h] /dev/mapper/mpath?; do
  if ! cmp -n 4096 $disk /dev/zero; then
    blkdiscard --force $disk
    udevadm settle
    case $disk in /dev/mapper/*) kpartx -d $disk;; *) blockdev --rereadpt $disk;; esac
  fi
done
"""


@pytest.fixture(scope="module")
def booted(lab):
    guest = Guest(lab)
    guest.send_host_functions()
    return guest


@pytest.fixture
def guest(booted):
    yield booted
    booted.shell(RESET)


def seen(guest, *paths):
    """The devices by their paths, and by those given."""
    found = guest.call(":look", *paths)
    disks = {disk["path"]: disk for disk in found["disks"]}
    return disks | {path: disks[target] for path, target in found["links"].items()}


def reasons(guest, *paths):
    disks = seen(guest, *paths)
    return [disks[path]["unusable"] for path in paths]


def test_each_disk_is_listed_once_and_only_usb_is_refused(guest):
    disks = list(seen(guest).values())
    by_model = {disk["model"]: disk for disk in disks}
    refused = {disk["model"] or disk["path"]: disk["unusable"] for disk in disks if disk["unusable"]}
    assert refused == {"/dev/vda": "it is mounted on /", "QEMU HARDDISK": "it is attached by USB"}
    assert guest.shell(f"cat /sys/block/{by_model['BAY']['path'][5:]}/removable") == "1\n"
    maps = sorted((disk["identity"], disk["path"][:17]) for disk in disks if disk["model"] == "SAN")
    assert maps == [(f"wwn:naa.5000c5000000000{number}", "/dev/mapper/mpath") for number in (1, 2)]
    assert [it["path"] for it in disks if it["identity"].startswith("slot:") and not it["unusable"]] == NAMELESS


def test_preview_promises_the_disks_that_the_host_finds_blank(guest, tmp_path):
    guest.shell("sgdisk --new=1:0:+6G /dev/vdb; vgcreate mine /dev/vdc; lvcreate -L 6G -n data mine; udevadm settle")
    (tmp_path / "guest.json").write_text(guest.shell("ceph-volume inventory --format json"))
    (tmp_path / "spec.yaml").write_text("service_type: osd\nhost_pattern: '*'\ndata_devices: {all: true}\n")
    words = [str(tmp_path / "spec.yaml"), "--inventory", f"guest={tmp_path / 'guest.json'}", "--json"]
    promised = [osd["data"] for osd in json.loads(CliRunner().invoke(preview_command, words).stdout)["osds"]]
    blank = [path for path, it in seen(guest).items() if not it["unusable"] and it["kind"] in ("disk", "mpath")]
    assert sorted(promised) == sorted(blank)
    assert len(promised) == 8


def test_a_raw_osd_starts_when_its_disks_gain_a_second_path_and_then_a_map(guest):
    data, db = (seen(guest, path)[path]["aliases"][1:] for path in (SAN, OTHER_SAN))
    second_paths = " ".join(f"/sys/block/{paths[1][5:]}/device/delete" for paths in (data, db))
    guest.shell("systemctl mask --runtime --now multipathd.service; mv /etc/multipath/wwids /root; multipath -F")
    try:
        guest.shell(f"echo 1 | tee {second_paths}")
        uuid = guest.call(":make", data[0], "raw", {"named": db[0], "size": GIB})
        guest.shell("echo '- - -' | tee /sys/class/scsi_host/host*/scan; udevadm settle")
        assert guest.shell("grep -l 5000c50000000001 /sys/block/*/device/wwid | wc -l") == "2\n"
        assert guest.call(":start", 0).keys() == {"block", "block.db"}
    finally:
        guest.shell("mv /root/wwids /etc/multipath; systemctl unmask --runtime multipathd.service")
        guest.shell("echo '- - -' | tee /sys/class/scsi_host/host*/scan; systemctl start multipathd; multipath")
    assert seen(guest, SAN)[SAN]["osd"] == uuid
    assert [path[:8] for path in guest.call(":start", 0).values()] == ["/dev/dm-"] * 2
    guest.call(":remove", uuid)
    assert reasons(guest, SAN, OTHER_SAN) == ["", ""]


@pytest.mark.parametrize("method", ["lvm", "raw"])
def test_an_osd_and_its_db_are_made_on_multipath_devices(guest, method):
    uuid = guest.call(":make", SAN, method, {"named": OTHER_SAN, "size": GIB})
    assert guest.call(":start", 0).keys() == {"block", "block.db"}
    assert len(guest.call(":labels", SAN)) == (3 if RELEASE >= 19 else 1)
    guest.call(":remove", uuid)
    assert reasons(guest, SAN, OTHER_SAN) == ["", ""]
    assert guest.call(":labels", SAN) == []


@pytest.mark.parametrize("method", ["lvm", "raw"])
def test_a_named_partition_and_volume_are_wiped_and_kept(guest, method):
    guest.shell("sgdisk --new=1:0:+64M --new=2:0:+6G /dev/vdb; udevadm settle; mkfs.ext4 -q /dev/vdb1")
    guest.shell("vgcreate mine /dev/vdc; lvcreate -L 1G -n db --addtag own mine")
    uuid = guest.call(":make", "/dev/vdb2", method, {"named": "/dev/mapper/mine-db", "size": GIB, "whole": True})
    assert guest.call(":start", 0).keys() == {"block", "block.db"}
    for path in ("/dev/vdb", "/dev/vdb2", "/dev/vdc", "/dev/mine/db"):
        with pytest.raises(Refused, match=r"holds a part of osd\.0"):
            guest.call(":erase", path)
    guest.call(":remove", uuid)
    assert reasons(guest, "/dev/vdb2", "/dev/mine/db") == ["", ""]
    assert guest.call(":labels", "/dev/vdb") == []
    kept = guest.shell("lvs --noheadings -o lv_name,lv_tags; blkid -p -o value -s TYPE /dev/vdb1")
    assert kept.split() == ["db", "own", "ext4"]


def test_encrypted_volumes_of_one_name_are_kept_apart(guest):
    guest.shell("vgcreate a /dev/vdb; vgcreate b /dev/vdc; lvcreate -L 6G -n osd a; lvcreate -L 1G -n osd b")
    uuid = guest.call(":make", "/dev/a/osd", "lvm", {"named": "/dev/b/osd", "size": GIB, "whole": True}, True)
    assert guest.shell("lsblk -rno TYPE").split().count("crypt") == 2
    guest.call(":remove", uuid)
    assert reasons(guest, "/dev/a/osd", "/dev/b/osd") == ["", ""]


def test_a_part_that_cannot_be_taken_says_why(guest):
    guest.shell("sgdisk --new=1:0:+6G /dev/vdb; udevadm settle; mkfs.ext4 -q /dev/vdb1; mount /dev/vdb1 /mnt")
    guest.shell("vgcreate --setautoactivation n mine /dev/vdc")
    guest.shell("lvcreate -L 1G -n off --activate n -Zn mine; lvcreate -L 1G -n vm mine")
    guest.shell("systemd-run --unit=vm -p StandardInput=file:/dev/mine/vm sleep 300")
    try:
        assert reasons(guest, "/dev/vdb1", "/dev/mine/off", "/dev/mine/vm") == [
            "it is mounted on /mnt",
            "it is not active; run `lvchange --activate y` on it",
            "it is open in another program",
        ]
        assert [guest.call(":erase", path) for path in ("/dev/vdb", "/dev/vdc", "/dev/mine/vm")] == ["", "", ""]
    finally:
        guest.shell("systemctl stop vm")


@pytest.mark.parametrize("layout", ["lvm", "partition"])
def test_a_zap_clears_the_labels_within_a_disk(guest, layout):
    """The OSD's place starts where only LVM's records, or the partition table, can tell."""
    if layout == "lvm":
        guest.shell(f"vgcreate mine {SAN}; lvcreate -L 64M -n first mine; lvcreate -L 11G -n osd mine")
    else:
        guest.shell(f"sgdisk --new=1:0:+64M --new=2:0:+11G {SAN}; udevadm settle")
    guest.call(":make", "/dev/mine/osd" if layout == "lvm" else f"{SAN}-part2", "raw")
    guest.shell("rm -r /var/lib/moorage")
    assert guest.call(":labels", SAN) == ([65, 1089, 10305] if RELEASE >= 19 else [65])
    assert guest.call(":erase", SAN) is True
    assert guest.call(":labels", SAN) == []
    assert reasons(guest, SAN) == [""]


def test_a_zap_spares_the_group_of_an_osd_that_has_no_extents_on_the_disk(guest):
    guest.shell("vgcreate mine /dev/vdb; lvcreate -L 64M -n idle mine; lvcreate -L 7G -V 6G -n osd -T mine/pool")
    guest.call(":make", "/dev/mine/osd", "lvm")
    with pytest.raises(Refused, match=r"/dev/vdb holds a part of osd\.0"):
        guest.call(":erase", "/dev/vdb")
    guest.shell("vgextend mine /dev/vdc")
    with pytest.raises(Refused, match=r"/dev/vdc holds a part of osd\.0 or of its volume group"):
        guest.call(":erase", "/dev/vdc")


@pytest.mark.skipif(RELEASE < 19, reason="BlueStore keeps one label")
def test_the_copies_of_a_label_count_as_the_label(guest):
    uuid = guest.call(":make", "/dev/vdg", "raw")
    guest.shell("dd if=/dev/zero of=/dev/vdg bs=1M count=1 conv=fsync")
    assert reasons(guest, "/dev/vdg") == [f"it holds the OSD {uuid}, whose first label is erased"]
    guest.call(":remove", uuid)
    assert guest.call(":labels", "/dev/vdg") == []
    assert reasons(guest, "/dev/vdg") == [""]


def test_ceph_volume_works_beside_our_osds_once_old_tags_are_mended(guest):
    uuid = guest.call(":make", "/dev/vdb", "lvm", {"named": "/dev/vdc", "size": GIB})
    listed = json.loads(guest.shell("ceph-volume lvm list --format json"))
    assert sorted((it["type"], *it["devices"]) for it in listed["0"]) == [("block", "/dev/vdb"), ("db", "/dev/vdc")]
    newer = "lvs --noheadings -o lv_tags | tr ', ' '\\n' | grep -E '_(uuid|device)=' | sort -u"
    guest.shell(f"lvchange $({newer} | sed 's/^/--deltag=/') @ceph.osd_id=0")
    assert "KeyError" in guest.shell("ceph-volume inventory --format json 2>&1 || true")
    assert [it["tagged"] for it in seen(guest)["/dev/vdb"]["group"]["volumes"]] == [False]
    guest.call("osds:tag", "11111111-2222-3333-4444-555555555555", uuid)
    inventory = {it["path"]: it["lvs"] for it in json.loads(guest.shell("ceph-volume inventory --format json"))}
    assert [(it["type"], it["osd_fsid"]) for it in inventory["/dev/vdc"]] == [("db", uuid)]


def test_disks_without_a_serial_number_may_change_places(guest):
    uuid = guest.call(":make", "/dev/vdg", "raw")
    guest.shell("mkswap /dev/vdh")
    before = seen(guest)
    content = guest.call("zap:content_if_idle", before["/dev/vdh"]["identity"])
    guest.cut_power()
    assert guest.call(":start", 0) == {"block": "/dev/vdh"}
    assert [osd["identity"] for osd in guest.call(":look")["osds"]] == [before["/dev/vdh"]["identity"]]
    with pytest.raises(Refused, match="has changed since it was named"):
        guest.call("zap:zap", before["/dev/vdh"]["identity"], content)
    guest.call(":remove", uuid)
    assert reasons(guest, "/dev/vdg", "/dev/vdh") == ["it holds swap", ""]
