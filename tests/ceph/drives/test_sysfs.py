"""What a host makes of its devices, from a made-up sysfs and files in place of disks."""

import pytest

from moorage.ceph.remote import activate, blocks, disks, lvm, zap
from moorage.ceph.remote.adoption import place_of
from moorage.ceph.remote.survey import followed, survey
from moorage.ceph.remote.zap import Inside, users
from moorage.hosts.remote.system import Failure

GIB = 1 << 30
UUID, OTHER = "aaaaaaaa-0000-0000-0000-000000000000", "bbbbbbbb-0000-0000-0000-000000000000"
SCSI = "pci0000:00/0000:00:15.0/0000:03:00.0/host{0}/target{0}:0:{1}/{0}:0:{1}:0"


def label(uuid, description="main"):
    text = f"bluestore block device\n{uuid}\n".encode()
    return text + bytes(6 + 16 + 8 + 8) + len(description).to_bytes(4, "little") + description.encode()


class Host:
    def __init__(self, root):
        self.root, self.block = root, root / "sys/block"
        (root / "dev").mkdir()

    def add(self, name, at="", content=b"", **attributes):
        """In the name of an attribute, two underscores are a slash."""
        folder = self.block / name
        folder.mkdir(parents=True)
        if at:
            (self.root / "sys/devices" / at).mkdir(parents=True)
            (folder / "device").symlink_to(self.root / "sys/devices" / at)
        for key, value in ({"size": 10 * GIB // 512} | attributes).items():
            file = folder / key.replace("__", "/")
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(f"{value}\n")
        (self.root / "dev" / folder.name).write_bytes(content)

    def map(self, name, uuid, *beneath, content=b""):
        self.add(name, content=content, dm__uuid=uuid, dm__name=f"map{name[3:]}")
        for lower in beneath:
            for folder, relation, other in ((name, "slaves", lower), (lower, "holders", name)):
                (self.block / folder / relation).mkdir(exist_ok=True)
                (self.block / folder / relation / other).symlink_to(self.block / other)

    def two_paths(self, content=b"", **attributes):
        for name in ("sdb", "sdc"):
            self.add(name, content=content, device__wwid="naa.5000", device__model="SAN", **attributes)

    def why_ineligible(self):
        found = blocks.whole_disks()
        return {block.path[5:]: blocks.unreachable(block) or blocks.why_ineligible(block, found) for block in found}

    def holding(self, role="block"):
        return [path.rpartition("/")[2] for path in activate.devices_of(UUID, role)]


@pytest.fixture
def host(tmp_path, monkeypatch):
    host = Host(tmp_path)
    monkeypatch.setattr(blocks, "SYSFS", str(host.block))
    monkeypatch.setattr(activate, "_SYSFS", str(host.block))
    monkeypatch.setattr(activate, "_DEV", str(tmp_path / "dev"))
    monkeypatch.setattr(activate, "node_of", lambda folder: f"{tmp_path}/dev/{folder.rpartition('/')[2]}")
    # The made-up names must never lead to this machine's own devices.
    monkeypatch.setattr(disks, "_wrong_node", lambda block: "it is made up")
    return host


def test_identity_is_wwn_then_serial_then_backing_file_then_slot(host):
    host.add("a", device__wwid="naa.5000", device__serial="S1")
    host.add("b", "pci0000:00/0000:00:04.0/virtio1", serial="S2")
    host.add("c", device__vpd_pg80="\0\1\0\6  S3\0\0")
    host.add("d", loop__backing_file="/disk.img")
    host.add("e", "pci0000:00/0000:00:05.0/virtio2", serial="")
    host.add("f")
    host.add("g", wwid="eui.1", hidden=1)
    found = [block.identity for block in blocks.whole_disks()]
    assert found == ["wwn:naa.5000", "serial:S2", "serial:S3", "loop:/disk.img", "slot:0000:00:05.0", ""]


@pytest.mark.parametrize(
    ("place", "slot"),
    [
        (SCSI.format(2, 1), "0000:03:00.0/0:1:0"),
        (SCSI.format(32, 1), "0000:03:00.0/0:1:0"),
        (SCSI.format(2, 4), "0000:03:00.0/0:4:0"),
        ("pci0000:00/0000:00:1f.2/ata3/host2/target2:0:0/2:0:0:0", "0000:00:1f.2/ata3/0:0:0"),
        ("vbd-51728", "vbd-51728"),
        ("platform/a003e00.virtio_mmio/virtio0", "platform/a003e00.virtio_mmio"),
    ],
)
def test_a_slot_leaves_out_what_the_kernel_counts(host, place, slot):
    host.add("sdb", place)
    assert [block.identity for block in blocks.whole_disks()] == [f"slot:{slot}"]


def test_the_next_disk_in_a_slot_has_another_attachment(host):
    host.add("vdb", "pci0000:00/0000:00:05.0/virtio2", diskseq=4)
    host.add("vdc", serial="S", diskseq=5)
    nameless, named = blocks.whole_disks()
    first = blocks.attachment(nameless)
    (host.block / "vdb/diskseq").write_text("9")
    assert blocks.attachment(nameless) not in ("", first)
    assert blocks.attachment(named) == ""


def test_a_hot_swap_bay_is_fit_and_the_others_say_why_not(host):
    host.add("bay", SCSI.format(0, 0), removable=1)
    host.add("usb", "pci0000:00/0000:00:14.0/usb2/2-1/2-1:1.0/host4/target4:0:0/4:0:0:0", removable=0, serial="U")
    host.add("off", serial="O", device__state="offline")
    host.add("ro", serial="R", ro=1)
    host.add("small", serial="S", size=2048)
    host.add("bare")
    host.add("held", serial="H")
    host.map("dm-0", "CRYPT-PLAIN-x", "held")
    assert host.why_ineligible() == {
        "bay": "",
        "usb": "it is attached by USB",
        "off": "the kernel has it as offline",
        "ro": "it is read-only",
        "small": "it is smaller than 5 GB",
        "bare": "it has no WWN, serial number or slot to know it by",
        "held": "it is held by map0",
    }


def test_a_host_reports_what_filters_ask_about(host):
    ranges = {f"queue__independent_access_ranges__{number}__sector": 0 for number in (0, 1)}
    host.add("sdb", queue__rotational=1, device__model="WDC  WUH72  ", device__vendor="ATA     ", **ranges)
    (disk,) = disks.inventory()
    assert [disk[key] for key in ("rotational", "model", "vendor", "actuators")] == [True, "WDC  WUH72", "ATA", 2]


def test_a_multipath_device_is_one_disk_to_which_all_its_paths_lead(host):
    host.two_paths()
    host.map("dm-3", "mpath-35000", "sdb", "sdc")
    seen = survey([], ["/dev/dm-3", "/dev/mapper/map3"])
    (disk,) = seen["disks"]
    assert (disk["path"], disk["identity"], disk["model"]) == ("/dev/mapper/map3", "wwn:naa.5000", "SAN")
    assert disk["aliases"] == ["/dev/dm-3", "/dev/sdb", "/dev/sdc"]
    assert set(seen["links"].values()) == {"/dev/mapper/map3"}
    assert host.why_ineligible() == {"mapper/map3": ""}


def test_a_map_without_a_working_path_is_not_read(host):
    host.two_paths(device__state="transport-offline")
    host.map("dm-3", "mpath-35000", "sdb", "sdc")
    assert [disk["unusable"] for disk in disks.inventory()] == ["none of its paths works"]


def test_two_paths_without_a_map_are_neither_taken_nor_found(host):
    host.two_paths()
    assert "same identity as /dev/sdc; if they are paths to one disk, set up multipath" in host.why_ineligible()["sdb"]
    with pytest.raises(Failure, match="/dev/sdb was left as it is"):
        disks.find("wwn:naa.5000")


def test_a_partition_keeps_its_identity_when_its_disk_gains_a_map(host):
    host.two_paths()
    host.add("sdb/sdb2", partition=2)
    (before,) = disks.Devices().partitions
    host.map("dm-3", "mpath-35000", "sdb", "sdc")
    host.map("dm-4", "part2-mpath-35000", "dm-3")
    (after,) = disks.Devices().partitions
    assert (before.path, after.path) == ("/dev/sdb2", "/dev/mapper/map4")
    assert before.identity == after.identity == "wwn:naa.5000,part=2"


def test_a_partition_that_is_not_blank_is_listed_only_when_it_is_asked_for(host):
    host.add("vdx", serial="S")
    host.add("vdx/vdx1", partition=1)
    assert [disk["path"] for disk in survey([], [])["disks"]] == ["/dev/vdx"]
    for asked in (survey([], ["/dev/vdx1"]), survey([], [], ["serial:S,part=1"])):
        assert [disk["path"] for disk in asked["disks"]] == ["/dev/vdx", "/dev/vdx1"]


def test_an_osd_with_two_paths_starts_on_one_and_on_the_map_once_there_is_one(host):
    host.two_paths(label(UUID))
    assert host.holding() == ["sdb"]
    host.map("dm-3", "mpath-35000", "sdc", content=label(UUID))
    assert host.holding() == ["dm-3"]


def test_so_does_its_db(host):
    host.two_paths()
    for name in ("sdb/sdb1", "sdc/sdc1"):
        host.add(name, content=label(UUID, "bluefs db"), partition=1)
    assert (host.holding("db"), host.holding("wal"), host.holding()) == (["sdb1"], [], [])
    host.map("dm-3", "mpath-35000", "sdb", "sdc")
    host.map("dm-4", "part1-mpath-35000", "dm-3", content=label(UUID, "bluefs db"))
    assert (host.holding("db"), host.holding()) == (["dm-4"], [])


def test_an_osd_on_a_mirrored_volume_is_not_also_on_its_legs(host):
    for leg in ("dm-1", "dm-2"):
        host.map(leg, f"LVM-{leg}", content=label(UUID))
    host.map("dm-3", "LVM-mirror", "dm-1", "dm-2", content=label(UUID))
    assert host.holding() == ["dm-3"]


@pytest.mark.parametrize(
    ("sectors", "entry", "reason"),
    [
        (4096, {}, ""),
        (4096, {"start": 2 << 20}, "does not list it as the kernel does"),
        (4096, {"number": 2}, "does not list it as the kernel does"),
        (2, {}, "it is an extended partition"),
        (4096, {"name": "moorage-db"}, "Moorage created it for an OSD's DB or WAL"),
    ],
)
def test_a_partition_is_trusted_only_as_its_table_lists_it(host, monkeypatch, sectors, entry, reason):
    host.add("vdx", serial="S", content=bytes(1 << 20))
    host.add("vdx/vdx1", partition=1, start=2048, size=sectors)
    listed = {"number": 1, "start": 1 << 20, "size": 2 << 20, "name": ""}
    monkeypatch.setattr(disks, "table", lambda path: [listed | entry])
    (part,) = disks.Devices().partitions
    part = part._replace(parent=part.parent._replace(path=str(host.root / "dev/vdx")))
    assert reason in disks._doubt(part) if reason else not disks._doubt(part)
    (host.root / "dev/vdx").write_bytes(label(UUID))
    assert "which has a BlueStore label" in disks._doubt(part)


@pytest.mark.parametrize("wwns", [("naa.1", "naa.2"), ("", "")])
def test_a_copy_of_an_osds_disk_is_no_second_path(host, wwns):
    for name, wwn in zip(("sdb", "sdc"), wwns, strict=True):
        host.add(name, content=label(UUID), device__wwid=wwn)
    assert host.holding() == ["sdb", "sdc"]


def test_volumes_of_one_name_in_two_groups_get_two_mappings():
    names = {activate.clear_name(volume) for volume in ("a/osd", "b/osd", "a-b/c", "a/b-c")}
    assert len(names) == 4
    assert activate.clear_name(f"ceph-1/osd-block-{UUID}") == f"osd-block-{UUID}-clear"


def seen(identity, osd="", role="block", volumes=(), partitions=()):
    group = {"volumes": [{"osd": uuid, "role": its} for uuid, its in volumes]} if volumes else None
    table = [{"uuid": uuid} for uuid in partitions]
    return {"path": "", "identity": identity, "osd": osd, "role": role, "group": group, "partitions": table}


def mark(identity, uuid=UUID, db=""):
    shares = {"db": {"identity": db, "partition": "cut"}} if db else {}
    return {"uuid": uuid, "identity": identity, "shares": shares, "made": True}


@pytest.mark.parametrize(
    ("marks", "found", "expected"),
    [
        ([mark("slot:a")], [seen("slot:a"), seen("slot:b", UUID)], [mark("slot:b")]),
        ([mark("slot:a")], [seen("serial:new", UUID)], [mark("serial:new")]),
        ([mark("serial:a")], [seen("serial:copy", UUID)], [mark("serial:a")]),
        ([mark("slot:a")], [seen("slot:b", UUID), seen("slot:c", UUID)], [mark("slot:a")]),
        ([mark("slot:a")], [seen("slot:a")], [mark("slot:a")]),
        (
            [mark("slot:a", db="slot:b")],
            [seen("slot:a", volumes=[(UUID, "db")]), seen("slot:b", volumes=[(UUID, "block")])],
            [mark("slot:b", db="slot:a")],
        ),
        ([mark("serial:a", db="slot:b")], [seen("slot:c", partitions=["cut"])], [mark("serial:a", db="slot:c")]),
        (
            [mark("slot:a"), mark("slot:b", OTHER)],
            [seen("slot:b", UUID)],
            [mark("slot:b"), mark("slot:unknown", OTHER)],
        ),
    ],
    ids=["moved", "named", "serial", "copied", "unwritten", "volumes", "partition", "displaced"],
)
def test_a_mark_follows_its_disk_to_another_slot(marks, found, expected):
    assert followed(marks, found) == expected


@pytest.mark.parametrize(
    ("osd", "inside", "refused"),
    [
        (mark("serial:a,part=2"), Inside([seen("serial:a,part=2")], [], []), True),
        (mark("lv:1"), Inside([], [{"uuid": "1", "osd": ""}], []), True),
        (mark("serial:b", db="lv:1"), Inside([], [{"uuid": "1", "osd": ""}], []), True),
        (mark("unknown:x"), Inside([seen("", UUID)], [], []), True),
        (mark("serial:b", db="serial:a"), Inside([], [], []), True),
        (mark("serial:b"), Inside([seen("serial:a,part=2", OTHER)], [{"uuid": "1", "osd": OTHER}], []), False),
        (mark("lv:1") | {"made": False}, Inside([], [{"uuid": "1", "osd": UUID}], []), False),
    ],
)
def test_a_zap_spares_an_osd_anywhere_within_the_disk(osd, inside, refused):
    assert users(seen("serial:a"), inside, [osd]) == ([osd] if refused else [])


@pytest.mark.parametrize(("group", "refused"), [("mine", True), ("min", False), ("", False)])
def test_a_zap_spares_a_thin_volume_whose_group_the_disk_is_in(host, monkeypatch, group, refused):
    """In this fake of LVM's reports, the disk's extents belong to a hidden volume, as those of a pool do."""
    host.add("vdx", content=bytes(512) + b"LABELONE", serial="a")
    path = str(host.root / "dev/vdx")
    extents = {"pe_start": "1048576", "vg_extent_size": "4194304", "pvseg_start": "0", "pvseg_size": "9"}
    thin = {"vg_name": "mine", "lv_name": "osd", "lv_uuid": "thin", "lv_size": "9", "lv_kernel_minor": "-1"}
    reports = {
        "pvs": [{"pv_name": path, "vg_name": group, "lv_uuid": "hidden", "seg_start": "0", **extents}],
        "lvs": [{"lv_tags": "", "lv_attr": "Vwi---tz--", **thin}],
    }
    monkeypatch.setattr(lvm, "_report", lambda command, fields: reports[command])
    disk = seen("serial:a") | {"path": path, "kind": "disk"}
    assert bool(users(disk, zap._inside(disk), [mark("lv:thin")])) is refused


def device(kind, *args, **keys):
    return seen(*args, **keys) | {"kind": kind}


@pytest.mark.parametrize(
    ("found", "place"),
    [
        ([device("disk", "a", UUID), device("disk", "b", UUID, "db")], ("a", "raw")),
        ([device("disk", "a", volumes=[(UUID, "block")]), device("lvm", "lv:1", UUID)], ("a", "lvm")),
        ([device("part", "a,part=1", volumes=[(UUID, "block")]), device("lvm", "lv:1", UUID)], ("a,part=1", "lvm")),
        ([device("disk", "a", volumes=[(UUID, "db")]), device("lvm", "lv:1", UUID)], ("lv:1", "lvm")),
        ([device("part", "a,part=1", UUID), device("disk", "b", OTHER)], ("", "raw")),
    ],
    ids=["db on a disk", "group of a disk", "group of a partition", "group of several", "partition"],
)
def test_an_adopted_osd_is_placed_where_its_data_is(found, place):
    assert place_of(UUID, found) == place
