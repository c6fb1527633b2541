"""How data disks and shared disks are divided."""

import pytest

from tests.ceph.drives.support import GIB, TB, hdd, ssd, volume

EXTENT = 4 << 20
HYBRID = {"data_devices": {"rotational": True}, "db_devices": {"rotational": False}}


def hdds(count):
    return [hdd(f"sd{letter}") for letter in "abcdef"[:count]]


def dbs(osds):
    return [(osd["db"].removeprefix("/dev/"), round(osd["db_size"] / GIB)) for osd in osds]


@pytest.mark.parametrize(
    ("count", "shared", "fields", "expected"),
    [
        (2, [ssd("x")], {}, [("x", 500)] * 2),
        (2, [ssd("x")], {"db_slots": 5}, [("x", 200)] * 2),
        (4, [ssd("x", 10 * GIB), ssd("y", 10 * GIB)], {"db_slots": 2}, [("x", 5), ("y", 5)] * 2),
        (3, [ssd("x"), ssd("y", 100 * GIB)], {}, [("x", 500), ("y", 50), ("x", 500)]),
        (2, [ssd("x")], {"block_db_size": "60G"}, [("x", 60)] * 2),
        (1, [ssd("x")], {"block_db_size": 2 * GIB, "db_slots": 4}, [("x", 2)]),
        (2, [ssd("x")], {"osds_per_device": 2}, [("x", 250)] * 4),
        (2, [ssd("x"), ssd("y")], {"method": "raw"}, [("x", 1000), ("y", 1000)]),
    ],
)
def test_c8_c9_a_shared_disk_is_divided(preview, count, shared, fields, expected):
    osds, reasons = preview(hdds(count) + shared, **HYBRID, **fields)
    assert (dbs(osds), reasons) == (expected, {})


@pytest.mark.parametrize(
    ("fields", "words"), [({"db_slots": 2}, "db_slots: 2"), ({"block_db_size": "400G"}, "volumes of 400.00 GB")]
)
def test_a_data_disk_without_a_slot_gets_no_osd(preview, fields, words):
    osds, reasons = preview([*hdds(3), ssd("x")], **HYBRID, **fields)
    assert [osd["data"] for osd in osds] == ["/dev/sda", "/dev/sdb"]
    assert reasons == {"sdc": f"db_devices has no room left for its db volume, with {words}"}
    assert "h1 gets no OSD on /dev/sdc" in preview.warnings


def test_a_db_filter_that_matches_nothing_is_not_dropped(preview):
    osds, reasons = preview(hdds(1), **HYBRID)
    assert not osds
    assert "db_devices matches no usable disk" in reasons["sda"]
    assert "db_devices matches no usable disk" in preview.warnings


def test_wal_chooses_before_db(preview):
    osds, _ = preview([hdd("sda"), ssd("x"), ssd("y")], **HYBRID, wal_devices={"rotational": False, "limit": 1})
    assert [(osd["wal"], osd["db"], osd["wal_size"]) for osd in osds] == [("/dev/x", "/dev/y", 1000 * GIB - EXTENT)]


def test_a_disk_named_for_the_db_is_kept_from_the_data_filter(preview):
    osds, _ = preview([hdd("sda"), ssd("x")], data_devices={"all": True}, db_devices={"paths": ["/dev/x"]})
    assert [(osd["data"], osd["db"]) for osd in osds] == [("/dev/sda", "/dev/x")]


def test_a_replacement_takes_the_freed_slot_and_the_claimed_id(preview):
    kept = [hdd("sda", lvs=[volume(0)]), hdd("sdc", lvs=[volume(2)])]
    shared = ssd("x", 900 * GIB, lvs=[volume(0, "db"), volume(2, "db")])
    for claims in ({"h1": ["1"]}, {"/dev/sdb": 1}):
        osds, reasons = preview([*kept, hdd("sdb"), shared], **HYBRID, osd_id_claims=claims)
        assert [(osd["data"], osd["id"]) for osd in osds] == [("/dev/sdb", 1)]
        assert (dbs(osds), list(reasons)) == ([("x", 300)], ["sda", "sdc"])


@pytest.mark.parametrize(
    "shared",
    [
        ssd("x", lvs=[volume(0, "db", spec="b")]),
        ssd("x", lvs=[volume(0)]),
        ssd("x", lvs=[{"name": "root", "comment": "not used by ceph"}]),
        ssd("x", lvs=[volume(0, "db"), {"name": "root", "comment": "not used by ceph"}]),
        ssd("x", lvs=[volume(0, "db")], rejected=["Insufficient space (<10 extents) on vgs"]),
    ],
)
def test_a_shared_disk_that_is_full_or_someone_elses_gets_no_volume(preview, shared):
    osds, reasons = preview([hdd("sda"), shared], **HYBRID)
    assert (osds, list(reasons)) == ([], ["sda", "x"])


def test_a_limit_on_shared_disks_counts_those_in_use_first(preview):
    disks = [hdd("sda"), ssd("x"), ssd("y", lvs=[volume(0, "db")])]
    osds, _ = preview(disks, data_devices={"rotational": True}, db_devices={"rotational": False, "limit": 1})
    assert dbs(osds) == [("y", 500)]


def test_the_other_fields_show_in_each_osd(preview):
    wanted = {"paths": ["/dev/sda", {"path": "/dev/sdb", "crush_device_class": "cold"}]}
    fields = {"osds_per_device": 2, "data_allocate_fraction": 0.5, "encrypted": "true", "crush_device_class": "warm"}
    osds, _ = preview(hdds(2), data_devices=wanted, **fields)
    found = [(osd["data_size"], osd["crush_device_class"], osd["encrypted"]) for osd in osds]
    quarter = TB // EXTENT * EXTENT
    assert found == [(quarter, "warm", True)] * 2 + [(quarter, "cold", True)] * 2
    assert "encrypted" not in preview(hdds(1), data_devices={"all": True}, encrypted="false")[0][0]


def test_filestore_has_journals(preview):
    fields = {"objectstore": "filestore", "journal_devices": {"rotates": False}, "journal_size": "5G"}
    osds, _ = preview([hdd("sda"), ssd("x")], data_devices={"rotates": True}, **fields)
    assert [(osd["data"], osd["journal"], osd["journal_size"]) for osd in osds] == [("/dev/sda", "/dev/x", 5 * GIB)]


def test_a_directory_needs_no_disk(preview):
    osds, _ = preview([], data_directories=["/srv/osd"])
    assert [(osd["data"], osd["data_size"]) for osd in osds] == [("/srv/osd", None)]


def test_volumes_that_would_fill_a_disk_to_its_last_byte_do_not_all_fit(preview):
    osds, reasons = preview([*hdds(4), ssd("x")], **HYBRID, block_db_size="250G")
    assert (len(osds), list(reasons)) == (3, ["sdd"])
