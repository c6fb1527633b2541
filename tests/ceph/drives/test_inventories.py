"""`orch preview` promises only what `apply` would do, whichever tool listed the devices."""

import json

import pytest

from moorage.base.errors import InputError
from tests.ceph.drives.support import GIB, TB, device, document, hdd, ssd, volume

EVERY = {"all": True}
SDA = hdd("sda", rejected=["Has partitions"], partitions={"sda1": {}})
PART = device("sda1", TB, "", type="part")
UNUSED = [{"name": "data", "comment": "not used by ceph"}]
VOLUME = device("my-vg/data", TB, "0", type="lvm") | {"lvs": UNUSED}
MAP = device("mapper/mpatha", TB, "1", type="mpath", device_nodes="sdb,sdc", devname="dm-0")


@pytest.mark.parametrize(
    ("listed", "reason"),
    [
        (hdd("sdb", id_bus="usb", rejected=["id_bus"]), "it is attached by USB"),
        (hdd("sdb", id_bus="usb"), "it is attached by USB"),
        (hdd("sdb", partitions={"sdb1": {}}), "it has partitions"),
        (hdd("sdb") | {"lvs": UNUSED}, "it holds logical volumes"),
        (hdd("sdb", ro="1"), "it is read-only"),
        (hdd("sdb", GIB, rejected=["Insufficient space (<5GB)"]), "it is smaller than 5 GB"),
        (hdd("md0"), "it is a kind of device that Moorage does not take"),
        (PART, "it is a partition, which only 'paths' can choose"),
        (VOLUME, "it is a logical volume, which only 'paths' can choose"),
    ],
)
def test_what_a_plan_would_leave_is_not_promised(preview, listed, reason):
    assert preview([listed], data_devices=EVERY) == ([], {listed["path"][5:]: reason})


def test_a_disk_in_a_hot_swap_bay_is_promised(preview):
    assert preview.data([hdd("sdb", removable="1", id_bus="scsi")], EVERY) == ["sdb"]


def test_a_partition_with_no_type_is_known_by_its_disk(preview):
    assert preview.data([SDA, device("sda1", TB, "1")], EVERY) == []


@pytest.mark.parametrize("name", ["my-vg/data", "/dev/my-vg/data", "/dev/mapper/my--vg-data"])
def test_paths_choose_partitions_and_volumes(preview, name):
    osds, _ = preview([SDA, PART, VOLUME], data_devices={"paths": ["/dev/sda1"]}, db_devices={"paths": [name]})
    assert [(osd["data"], osd["db"], osd["db_size"]) for osd in osds] == [("/dev/sda1", "/dev/my-vg/data", TB)]


def test_a_small_partition_serves_as_a_wal_but_not_for_data(preview):
    disks = [hdd("sdb"), device("sda1", GIB, "", type="part", rejected=["Insufficient space (<5GB)"])]
    named = {"paths": ["/dev/sda1"]}
    osds, _ = preview(disks, data_devices=EVERY, wal_devices=named, method="raw")
    assert [(osd["wal"], osd["wal_size"]) for osd in osds] == [("/dev/sda1", GIB)]
    assert preview(disks, data_devices=named)[1]["sda1"] == "it is smaller than 5 GB"


@pytest.mark.parametrize("paths", [[], [hdd("sdb"), hdd("sdc", rejected=["locked"])]], ids=["left out", "listed"])
@pytest.mark.parametrize("wanted", [EVERY, {"paths": ["/dev/sdb", "/dev/sdc"]}, {"paths": ["/dev/dm-0"]}])
def test_a_multipath_device_is_one_disk(preview, paths, wanted):
    osds, reasons = preview([MAP, *paths], data_devices=wanted)
    assert ([osd["data"] for osd in osds], reasons) == (["/dev/mapper/mpatha"], {})


def test_two_paths_to_a_disk_cannot_have_two_roles(preview):
    osds, reasons = preview([MAP], data_devices={"paths": ["/dev/sdb"]}, db_devices={"paths": ["/dev/sdc"]})
    assert osds == []
    assert "(/dev/mapper/mpatha: data_devices has chosen it)" in reasons["mapper/mpatha"]


def test_two_paths_that_no_map_joins_are_not_promised(preview):
    twins = [hdd(name) | {"device_id": "SAN_1"} for name in ("sdb", "sdc")]
    namespaces = [ssd(name) | {"device_id": "NVME_1"} for name in ("nvme0n1", "nvme0n2")]
    osds, reasons = preview(twins + namespaces, data_devices=EVERY)
    assert [osd["data"] for osd in osds] == ["/dev/nvme0n1", "/dev/nvme0n2"]
    assert "the same device_id as /dev/sdc" in reasons["sdb"]


def test_a_disk_that_two_hosts_see_is_promised_to_neither(preview):
    disks = [hdd("sdb") | {"device_id": "wwn:naa.6001"}, hdd("sdc")]
    result = preview.whole([document(data_devices=EVERY)], h1=disks, h2=disks)
    assert [osd["data"] for osd in result["osds"]] == ["/dev/sdc"] * 2
    assert [it["reason"] for it in result["skipped"]] == ["h1, h2 see this same disk; give it to one of them"] * 2


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"encrypted": True, "tpm2": True}, "'tpm2' is not supported"),
        ({"osd_type": "crimson"}, "'osd_type' other than classic"),
        ({"encrypted": True, "method": "raw"}, "'encrypted' needs method: lvm"),
    ],
)
def test_a_spec_that_a_site_refuses_is_promised_nothing(preview, fields, words):
    osds, reasons = preview([hdd("sdb")], data_devices=EVERY, **fields)
    assert osds == []
    assert words in reasons["sdb"]
    assert words in preview.warnings


def test_room_beside_other_osds_is_promised_with_its_condition(preview):
    preview([hdd("sda"), ssd("x", lvs=[volume(0, "db")])], data_devices={"rotational": 1}, db_devices={"rotational": 0})
    assert "/dev/x of h1 gets more volumes only if its OSDs are the site's" in preview.warnings


def listed(name, *devices, labels=()):
    return {"name": name, "addr": "192.0.2.1", "labels": list(labels), "devices": list(devices)}


def run(preview, hosts, word, placement=None):
    (preview.folder / "all.json").write_text("\n" + json.dumps(hosts, indent=1))
    spec = document(data_devices=EVERY) | ({"placement": placement} if placement else {})
    result = json.loads(preview.run([spec], "--json", "--inventory", word))
    return [(osd["host"], osd["data"]) for osd in result["osds"]]


HOSTS = [listed("h1", hdd("sdb")), listed("h2", hdd("sdb", lvs=[volume(0)]), hdd("sdc"))]


def test_the_orchestrators_list_gives_every_host_or_the_one_named(preview):
    assert run(preview, HOSTS, "all.json") == [("h1", "/dev/sdb"), ("h2", "/dev/sdc")]
    assert run(preview, HOSTS, "h2=all.json") == [("h2", "/dev/sdc")]


def test_its_labels_count_where_it_has_any(preview):
    assert len(run(preview, HOSTS, "all.json", {"label": "osd"})) == 2
    hosts = [listed("h1", hdd("sdb")), listed("h2", hdd("sdb"), labels=["osd"])]
    assert run(preview, hosts, "all.json", {"label": "osd"}) == [("h2", "/dev/sdb")]


@pytest.mark.parametrize(
    ("hosts", "word", "words"),
    [
        (HOSTS, "h3=all.json", "all.json has no host h3; choose from h1, h2"),
        ([listed("h1"), listed("h1")], "all.json", "all.json:9: h1 is listed twice"),
        ([listed("h1"), hdd("sdb")], "all.json", "all.json:9: this is not a host"),
        ([listed("h1", hdd("sdb"), {"id": "x"})], "all.json", "device 2 of h1: this is not a device"),
        ([listed("h1") | {"devices": None}], "all.json", "'devices' of h1 must be a list"),
        ([listed("h1", labels=[1])], "all.json", "'labels' of h1 must be a list of names"),
    ],
)
def test_a_fault_in_the_orchestrators_list_has_its_place(preview, hosts, word, words):
    with pytest.raises(InputError, match=words):
        run(preview, hosts, word)
