"""Which disks a filter picks, and what is said of the others."""

import pytest

from moorage.base.errors import InputError
from tests.ceph.drives.support import GIB, TB, device, document, hdd, ssd, volume

DISKS = [
    hdd("sda", rejected=["Has a FileSystem"]),
    hdd("sdb"),
    hdd("sdc", 8 * TB, model="HUH728080", vendor="HGST", actuators=2),
    ssd("sdd"),
    ssd("sde", 10 * GIB),
]
EVERY = {"all": True}


@pytest.mark.parametrize(
    ("wanted", "picked"),
    [
        (EVERY, "sdb sdc sdd sde"),
        ({"all": "true", "limit": 2}, "sdb sdc"),
        ({"all": "false", "rotational": 1}, "sdb sdc"),
        ({"rotational": "0"}, "sdd sde"),
        ({"rotational": "false"}, "sdd sde"),
        ({"model": "ST4"}, "sdb"),
        ({"model": 728080}, "sdc"),
        ({"model": "ST*"}, ""),
        ({"vendor": "hgst"}, ""),
        ({"actuators": 2}, "sdc"),
        ({"id_model": "ST*"}, "sdb"),
        ({"id_model": "ST4"}, ""),
        ({"rotates": False, "count": 1}, "sdd"),
        ({"count": 1}, "sdb"),
        ({"size": "3.64T"}, "sdb"),
        ({"size": "4T"}, ""),
        ({"size": "4T:"}, "sdc"),
        ({"size": "1.5T:"}, "sdb sdc"),
        ({"size": "1T:3.9T"}, "sdb sdd"),
        ({"size": ":10GB"}, "sde"),
        ({"size": "10g:10GiB"}, "sde"),
        ({"size": "1T:", "rotational": False}, "sdd"),
        ({"paths": ["/dev/sde", "/dev/sdb"]}, "sdb sde"),
    ],
)
def test_c7_a_filter_picks(preview, wanted, picked):
    assert preview.data(DISKS, wanted) == picked.split()


def test_with_or_one_property_is_enough(preview):
    wanted = {"vendor": "HGST", "size": ":20G"}
    assert preview.data(DISKS, wanted, filter_logic="or") == ["sdc", "sde"]
    assert preview.data(DISKS, wanted) == []
    assert preview.data(DISKS, EVERY, filter_logic="OR") == ["sdb", "sdc", "sdd", "sde"]


def test_every_other_disk_has_a_reason_with_the_value_compared(preview):
    assert preview(DISKS, data_devices={"size": "900G:4T", "limit": 1})[1] == {
        "sda": "ceph-volume rejects it: Has a FileSystem",
        "sdc": "data_devices: its size, 7.28 TB, does not match 900G:4T",
        "sdd": "data_devices: the limit of 1 is reached",
        "sde": "data_devices: its size, 10.00 GB, does not match 900G:4T",
    }


def test_a_limit_takes_disks_in_the_order_in_which_a_host_lists_them(preview):
    assert preview.data([hdd("sdaa"), hdd("sdc"), hdd("sdb")], {"all": True, "limit": 2}) == ["sdb", "sdc"]


def test_a_limit_counts_the_osds_of_its_own_spec_once(preview):
    disks = [hdd("sda", lvs=[volume(0)]), hdd("sdb", lvs=[volume(1, spec="b")]), hdd("sdc"), hdd("sdd"), hdd("sde")]
    osds, reasons = preview(disks, data_devices={"all": True, "limit": 3})
    assert [osd["data"] for osd in osds] == ["/dev/sdc", "/dev/sdd"]
    assert reasons["sdb"] == "it holds osd.1, made for osd.b"


def test_an_incomplete_device_matches_nothing_that_it_does_not_report(preview):
    disks = [
        {"path": "/dev/sda"},
        {"path": "/dev/sdb", "available": True, "sys_api": {}},
        {"path": "/dev/sdc", "available": True, "sys_api": {"size": 10 * GIB}},
        ssd("sdd"),
    ]
    assert preview(disks, data_devices={"rotational": False})[1] == {
        "sda": "the inventory does not call it available",
        "sdb": "the inventory gives no size for it",
        "sdc": "data_devices: whether it is rotational is not known",
    }
    assert preview.data(disks, {"size": "10G"}) == ["sdc"]
    assert preview.data(disks, {"model": "MZ"}) == ["sdd"]


def test_c3_a_partition_of_a_bluestore_disk_is_not_blank(preview):
    parent = hdd("sdb", rejected=["Has BlueStore device label"])
    osds, reasons = preview([parent, device("sdb2", 48 * GIB, ""), hdd("sdba")], data_devices=EVERY)
    assert [osd["data"] for osd in osds] == ["/dev/sdba"]
    assert reasons["sdb2"] == "it is part of /dev/sdb, which has a BlueStore label"


def test_a_disk_that_is_being_replaced_is_left(preview):
    assert preview([hdd("sdb") | {"being_replaced": True}], data_devices=EVERY) == ([], {"sdb": "it is being replaced"})


def test_c11_a_named_disk_that_is_absent_or_used_is_reported_and_the_rest_are_taken(preview):
    osds, reasons = preview(DISKS[:3], data_devices={"paths": ["/dev/sda", "/dev/sdb", "/dev/sdx"]})
    assert [osd["data"] for osd in osds] == ["/dev/sdb"]
    assert reasons == {
        "sda": "ceph-volume rejects it: Has a FileSystem",
        "sdc": "it is not among the 'paths'",
        "sdx": "it is named in data_devices, and is not in the inventory",
    }
    assert "the inventory of h1 has no /dev/sdx" in preview.warnings


@pytest.mark.parametrize(
    "other",
    [
        {"data_devices": {"paths": ["/dev/sdd"]}},
        {"data_devices": {"model": "HUH"}, "db_devices": {"size": "1T"}},
    ],
)
def test_two_specs_cannot_claim_one_disk(preview, other):
    specs = [document(data_devices={"model": "ST"}, db_devices={"size": "1T"}), document("b", **other)]
    with pytest.raises(InputError, match=r"both osd.a \(spec.yaml:1\) and osd.b \(spec.yaml:\d+\) claim /dev/sdd"):
        preview.whole(specs, h1=DISKS)


def test_a_spec_with_no_data_disk_claims_no_shared_one(preview):
    hybrid = document(data_devices={"rotational": True}, db_devices={"rotational": False})
    result = preview.whole([hybrid, document("b", data_devices={"rotational": False})], h1=[ssd("sdd")])
    assert ([osd["spec"] for osd in result["osds"]], result["skipped"]) == (["osd.b"], [])


def test_an_unmanaged_spec_takes_nothing(preview):
    result = preview.whole([document(data_devices=EVERY) | {"unmanaged": True}], h1=[hdd("sdb")])
    assert result == {"osds": [], "skipped": [{"host": "h1", "path": "/dev/sdb", "reason": "the spec is unmanaged"}]}
