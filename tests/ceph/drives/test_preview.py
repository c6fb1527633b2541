"""What `orch preview` reads and prints."""

import json

import pytest

from moorage.base.errors import InputError
from tests.ceph.drives.support import GIB, TB, document, hdd, ssd

OSD = "service_type: osd\nservice_id: a\nplacement: {host_pattern: '*'}\n"
ALL = OSD + "data_devices: {all: true}\n"
HYBRID = "data_devices: {rotational: 1}\ndb_devices: {rotational: 0}\n"
DISKS = [hdd("sda", rejected=["locked"]), hdd("sdb"), ssd("sdc")]


@pytest.mark.parametrize(
    "text",
    [
        "service_id: a\nhost_pattern: 'h*'\ndata_devices: {rotates: true}\ndb_devices: {id_model: 'MZ*', count: 1}",
        OSD + HYBRID,
        "service_name: osd.a\nplacement: {hosts: [h1]}\nstatus: {running: 0}\nspec:\n  "
        + HYBRID.replace("\n", "\n  ")
        + "\n---\nservice_type: rgw\nservice_id: s3\n---\n",
        json.dumps([{"service_type": "mon"}, document(data_devices={"size": "2T:"}, db_devices={"size": ":2T"})]),
    ],
)
def test_every_layout_gives_the_same_json(preview, text):
    osd = {"host": "h1", "data": "/dev/sdb", "db": "/dev/sdc", "wal": None, "wal_size": None}
    # Whole extents of LVM, after its records.
    sizes = {"db_size": 1000 * GIB - (4 << 20), "data_size": (4 * TB >> 22 << 22) - (4 << 20)}
    assert preview.whole(text, h1=DISKS) == {
        "osds": [osd | sizes | {"spec": "osd.a"}],
        "skipped": [{"host": "h1", "path": "/dev/sda", "reason": "ceph-volume rejects it: locked"}],
    }
    assert not preview.warnings


def test_people_get_a_line_for_each_disk(preview):
    assert preview.run(OSD + HYBRID + "encrypted: true", "h2=h1.json", h1=DISKS).splitlines()[2:] == [
        "h2  /dev/sdb  OSD of 3.64 TB for osd.a, db of 1000.00 GB on /dev/sdc, encrypted",
        "h2  /dev/sda  skipped: ceph-volume rejects it: locked",
        "New OSDs: 2. Skipped disks: 2.",
    ]


@pytest.mark.parametrize(
    ("placement", "more", "hosts", "warning"),
    [
        ("{host_pattern: '*2'}", "", ["h2"], ""),
        ("{count: 1}", "", ["h1"], ""),
        ("{label: osd}", "", ["h1", "h2"], "the label 'osd' is taken to be on h1, h2"),
        ("{label: osd}", "---\nservice_type: host\nhostname: h1\nlabels: [mon]", ["h2"], "is taken to be on h2"),
        ("{host_pattern: '*'}", "---\nservice_type: host\nhostname: h1\nlabels: [_no_schedule]", ["h2"], "gets no OSD"),
        ("{hosts: [h1.example.org]}", "", [], "placed on h1.example.org, and the inventories are of h1, h2"),
        ("{host_pattern: 'node*'}", "", [], "placed on none of h1, h2"),
    ],
)
def test_a_placement_picks_among_the_hosts_given(preview, placement, more, hosts, warning):
    result = preview.whole(ALL.replace("{host_pattern: '*'}", placement) + more, h1=[hdd("sdb")], h2=[hdd("sdb")])
    assert [osd["host"] for osd in result["osds"]] == hosts
    assert [it["reason"] for it in result["skipped"]] == ["no spec is placed on this host"] * (2 - len(hosts))
    assert warning in preview.warnings if warning else not preview.warnings


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("", 1, "has no OSD spec"),
        ("service_type: ods", 1, "did you mean 'osd'"),
        ("service_id: a\nspec: {}", 1, "has no 'service_type'"),
        (ALL + "---\n" + ALL, 6, "osd.a is declared twice"),
        (ALL + "spec:\n  encrypt: true", 6, "did you mean 'encrypted'"),
        (OSD + "spec:\n  data_devices:\n    rotation: 1", 6, "did you mean 'rotational'"),
        (OSD + "data_devices: [/dev/sdb]", 4, "{paths: [/dev/sdb]}"),
        (OSD + "data_devices: {all: true, paths: [/dev/sdb]}", 4, "more disks than 'paths' names"),
        (OSD + "data_devices: {paths: [/dev/sdb], size: 1T}", 4, "'size' cannot stand beside 'paths'"),
        (OSD + "data_devices: {model: ''}", 4, "chooses no disk"),
        (OSD + "data_devices: {size: 4000}", 4, "each with a unit"),
        (OSD + "data_devices: {size: ':'}", 4, "each with a unit"),
        (OSD + "data_devices: {size: '1T:2T:3T'}", 4, "each with a unit"),
        (OSD + "data_devices: {rotational: maybe}", 4, "true or false"),
        (OSD + "data_devices: {rotational: 1, rotates: 0}", 4, "the older name"),
        (ALL + "db_devices: {all: true}", 5, "'all' is for data_devices"),
        (ALL + "db_slots: 2", 5, "no effect without 'db_devices'"),
        (OSD + HYBRID + "block_db_size: 60", 6, "60G"),
        (OSD + "data_devices: {paths: [/dev/sdb]}\ndb_devices: {paths: [/dev/sdb]}", 5, "in both data_devices and"),
        (ALL + "journal_devices: {size: 1T}", 5, "needs objectstore: filestore"),
        (ALL + "tpm2: true", 5, "needs encrypted: true"),
        (ALL + "filter_logic: XOR", 5, "AND or OR"),
        (ALL + "osds_per_device: 0", 5, "from 1 to"),
        (ALL + "data_allocate_fraction: 1.5", 5, "at most 1"),
        (ALL + "osd_id_claims: {h1: [one]}", 5, "a list of OSDs' ids"),
        (ALL + "osd_id_claims: {h1: [1], h2: [1]}", 5, "claimed twice"),
    ],
)
def test_c5_a_fault_in_a_spec_has_its_place_and_cure(preview, text, line, words):
    with pytest.raises(InputError) as refused:
        preview.whole(text, h1=DISKS)
    (fault,) = refused.value.faults
    assert (fault.at, words in str(fault), bool(fault.cure)) == (("spec.yaml", line), True, True), str(fault)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "h1.json:1: this is not JSON"),
        ('[\n{"path": "/dev/sdb",\n', "h1.json:3: this is not JSON"),
        ('[\n{"path": "/dev/sdb"},\n\n {"name": "h1"}]', "h1.json:4: this is not a device"),
        ('[{"path": "/dev/sdb"},\n{"path": "/dev/sdb"}]', "h1.json:2: /dev/sdb is listed twice"),
        ('[{"path": "/dev/sdb", "sys_api": []}]', "h1.json:1: 'sys_api' of /dev/sdb must be a mapping"),
        ("[" * 100_000, "nested too deeply"),
    ],
    ids=lambda text: text[:30],
)
def test_a_fault_in_an_inventory_has_its_place_and_cure(preview, text, words):
    with pytest.raises(InputError, match="ceph-volume inventory --format json") as refused:
        preview.whole(ALL, h1=text)
    assert words in str(refused.value)


@pytest.mark.parametrize(
    ("word", "words"), [("h1.json", "not HOST=FILE"), ("h1=h1.json", "two inventories"), ("h2=no", "cannot read no")]
)
def test_a_wrong_inventory_argument_is_refused(preview, word, words):
    with pytest.raises(InputError, match=words):
        preview.run(ALL, "--inventory", word, h1=DISKS)


def test_an_inventory_may_be_empty_or_one_device(preview):
    result = preview.whole(ALL, h1=[], h2=hdd("sdb"))
    assert ([osd["host"] for osd in result["osds"]], result["skipped"]) == (["h2"], [])


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("Inferring fsid 1f2e\n stderr: [not a list]\n", ""),
        ("[root@h1 ~]# ceph-volume inventory\n[sudo] password for ops:\n", "\nConnection to h1 closed.\n[root@h1 ~]#"),
    ],
)
@pytest.mark.parametrize("indent", [None, 4])
def test_what_a_terminal_printed_around_an_inventory_changes_nothing(preview, before, after, indent):
    assert preview.whole(ALL, h1=before + json.dumps(DISKS, indent=indent) + after) == preview.whole(ALL, h1=DISKS)


def test_two_inventories_in_one_file_are_refused(preview):
    with pytest.raises(InputError, match=r"h1\.json:3: more JSON follows the inventory here"):
        preview.whole(ALL, h1=f"{json.dumps(DISKS)}\n$ ssh h2\n{json.dumps(DISKS)}")


def test_a_device_id_that_two_hosts_have_gets_a_warning(preview):
    disks = [hdd("sdb") | {"device_id": "LUN_1"}]
    assert len(preview.whole(ALL, h1=disks, h2=disks)["osds"]) == 2
    assert "such as h1, h2, would take a disk with the device_id LUN_1" in preview.warnings
