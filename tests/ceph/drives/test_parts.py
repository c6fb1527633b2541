"""Partitions, logical volumes and mended tags in a site's plan."""

import pytest
from msgspec.structs import replace

from moorage.ceph.drives.disk import Disk, Group, LogicalVolume
from moorage.ceph.state import HostOsd, HostShare
from tests.ceph.support import OSDS, STOPPED, World, blank

GIB = 1 << 30
PART = Disk("/dev/sda2", "serial:a,part=2", 10 * GIB, kind="part")
FIRST, SECOND = (Disk(f"/dev/vg/db{number}", f"lv:{number}", 6 * GIB, kind="lvm") for number in (1, 2))
SPINNING = [blank(letter, rotational=True) for letter in "cde"]
WITH_DB = "{rotational: true}\ndb_devices: {paths: [%s]}\n"


def planned(tmp_path, devices, disks, *osds, mapper=True):
    """The steps for OSDs on h1, by name."""
    world = World(tmp_path).running()
    host = world.hosts["h1"]
    links = {disk.path: disk.path for disk in disks}
    world.change("h1", disks=[*host.disks, *disks], osds=[*host.osds, *osds], links=links, mapper=mapper)
    world.declare(osds=OSDS.replace("{all: true}", devices))
    return {name: step for (at, name), step in world.steps().items() if at == "h1" and name.startswith("osd")}


def dbs(steps):
    shares = (osd["shares"]["db"] for step in steps.values() if step.call for osd in step.call.args["osds"])
    return [(share["identity"], share["size"] >> 20, share.get("whole", False)) for share in shares]


def test_only_a_path_takes_a_partition_or_a_volume(tmp_path):
    assert planned(tmp_path, "{all: true}", [PART, FIRST]) == {}
    steps = planned(tmp_path, "{paths: [/dev/sda2, vg/db1]}", [PART, FIRST])
    assert [step.call.args["identity"] for step in steps.values()] == [PART.identity, FIRST.identity]


def test_each_volume_is_the_db_of_one_osd(tmp_path):
    steps = planned(tmp_path, WITH_DB % "vg/db1, vg/db2", [*SPINNING, FIRST, SECOND])
    assert dbs(steps) == [("lv:1", 6144, True), ("lv:2", 6144, True)]
    assert "no room left for its db volume" in steps["osd on /dev/sde"].blocked.cause


@pytest.mark.parametrize(
    ("mapper", "expected"), [(True, [(PART.identity, 5116, False)] * 2), (False, [(PART.identity, 10240, True)])]
)
def test_only_lvm_divides_a_partition(tmp_path, mapper, expected):
    assert dbs(planned(tmp_path, WITH_DB % "/dev/sda2", [*SPINNING[:2], PART], mapper=mapper)) == expected


@pytest.mark.parametrize(
    ("devices", "words"),
    [
        ("{paths: [vg/db1]}\nosds_per_device: 2", "it is a logical volume, which 'osds_per_device' cannot divide"),
        (WITH_DB % "vg/db1" + "db_slots: 2", "/dev/vg/db1: it is a logical volume, which one OSD gets whole"),
        (WITH_DB % "vg/db1" + "block_db_size: 1G", "the spec asks for a size"),
    ],
)
def test_a_volume_is_not_divided(tmp_path, devices, words):
    (step,) = planned(tmp_path, devices, [SPINNING[0], FIRST]).values()
    assert words in step.blocked.cause


@pytest.mark.parametrize(("made", "expected"), [(False, [("lv:1", 6144, True)]), (True, [])])
def test_a_volume_is_free_again_only_if_its_osd_was_never_finished(tmp_path, made, expected):
    osd = HostOsd("ours", "serial:x", "osd.all", id=9, made=made, shares={"db": HostShare("lv:1", "")})
    used = replace(FIRST, osd="ours", role="db", unusable="it holds the db of the OSD ours")
    assert dbs(planned(tmp_path, WITH_DB % "vg/db1", [SPINNING[0], used], osd)) == expected


@pytest.mark.parametrize(
    ("tagged", "adopted", "calls"), [(False, False, ["osds:tag"]), (True, False, []), (False, True, [])]
)
def test_volumes_that_lack_ceph_volumes_tags_get_them(tmp_path, tagged, adopted, calls):
    world = World(tmp_path).running()
    (osd,) = world.hosts["h1"].osds
    group = Group("vg", GIB, 0, (LogicalVolume("vg/a", GIB, osd.uuid, "block", tagged=tagged),))
    world.change("h1", disks=[blank("b", group=group, unusable="ours")], osds=[replace(osd, adopted=adopted)])
    assert [step.call.function.rpartition(".")[2] for step in world.steps().values()] == calls


def test_an_osd_with_only_the_copies_of_its_label_is_not_started(tmp_path):
    world = World(tmp_path).running()
    (osd,), (disk,) = world.hosts["h1"].osds, world.hosts["h1"].disks
    world.change("h1", disks=[replace(disk, erased=True)], osds=[replace(osd, unit=STOPPED)])
    assert "its label on /dev/sdb is erased" in world.steps()["h1", "osd.0"].blocked.cause
