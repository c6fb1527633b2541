"""The same selection in a site's plan."""

import pytest

from moorage.base.errors import Faults, Position
from moorage.base.fields import Fields
from moorage.ceph.planning.selection import choose
from moorage.ceph.reading.documents import read_document
from moorage.ceph.state import HostOsd, HostState
from tests.ceph.drives.support import TB, document
from tests.ceph.support import OSDS, World, blank

DISKS = [
    blank("c", rotational=True, size=4 * TB, model="ST4000NM", vendor="SEAGATE"),
    blank("d", rotational=True, size=8 * TB, model="HUH728080", vendor="HGST"),
    blank("e", model="MZ7LH960"),
    blank("f", rotational=True, unusable="it holds ext4"),
]


def taken(world):
    return "".join(name[-1] for host, name in world.steps() if host == "h1" and name.startswith("osd on"))


@pytest.mark.parametrize(
    ("wanted", "letters"),
    [
        ("{rotational: 1}", "cd"),
        ("{rotational: '0'}", "e"),
        ("{size: 3.64T}", "c"),
        ("{vendor: HGST, model: MZ}\nfilter_logic: OR", "de"),
        ("{id_model: 'ST*'}", "c"),
        # The spec has made one OSD already.
        ("{rotates: true, count: 2}", "c"),
    ],
)
def test_a_plan_takes_what_the_filter_picks(tmp_path, wanted, letters):
    world = World(tmp_path).running()
    world.change("h1", disks=[*world.hosts["h1"].disks, *DISKS])
    world.declare(osds=OSDS.replace("{all: true}", wanted))
    assert taken(world) == letters


def test_a_filter_that_picks_nothing_gets_a_warning_with_the_values(tmp_path):
    world = World(tmp_path, osds=OSDS.replace("{all: true}", "{size: 4T}"))
    world.change("h1", disks=DISKS[:1])
    assert "/dev/sdc: data_devices: its size, 3.64 TB, does not match 4T" in world.component_plan().warnings[0]


def test_two_specs_share_a_host_by_their_filters(tmp_path):
    slow, fast = (OSDS.replace("all: true", f"rotational: {it}").replace("id: all", f"id: r{it}") for it in (1, 0))
    world = World(tmp_path, osds=slow, more=fast)
    world.change("h1", disks=DISKS)
    specs = {
        name[-1]: step.summary.split(", ")[2][-2:]
        for (host, name), step in world.steps().items()
        if "osd on" in name and host == "h1"
    }
    assert specs == {"c": "r1", "d": "r1", "e": "r0"}


def read(**fields):
    faults = Faults()
    found = read_document(Fields(document(**fields), "a spec", Position("a caller"), faults))
    faults.raise_if_any()
    return found[2]


def test_a_document_may_be_plain_python():
    spec = read(data_devices={"id_model": "*0*", "rotates": 1, "count": 1}, osds_per_device=1, encrypted=False)
    assert [choice.path for choice in choose([spec], HostState(disks=DISKS))] == ["/dev/sdc"]
    begun = HostState(disks=DISKS, osds=[HostOsd("uuid", "serial:d", "osd.a")])
    assert [choice.path for choice in choose([spec], begun)] == ["/dev/sdd"]


@pytest.mark.parametrize(
    "line",
    ["method: lvm", "encrypted: 1", "osds_per_device: 2", "data_allocate_fraction: 0.5", "objectstore: filestore"],
)
def test_what_needs_lvm_is_blocked_by_name_without_device_mapper(tmp_path, line):
    world = World(tmp_path, osds=f"{OSDS}{line}\n")
    world.change("h2", mapper=True)
    steps = world.steps()
    assert f"'{line.partition(':')[0]}" in steps["h1", "osd on /dev/sdb"].blocked.cause
    assert (steps["h2", "osd on /dev/sdb"].blocked, ", lvm" in steps["h2", "osd on /dev/sdb"].summary) == (None, True)


def test_filestore_is_blocked_where_ceph_no_longer_has_it(tmp_path):
    world = World(tmp_path, osds=f"{OSDS}objectstore: filestore\n")
    world.change("h1", mapper=True, version="18.2.7+ds-1")
    assert "no longer has FileStore" in world.steps()["h1", "osd on /dev/sdb"].blocked.cause


@pytest.mark.parametrize(
    "head", ["host_pattern: 'h*'", "service_name: osd\nplacement: {label: ceph}"], ids=["oldest", "exported"]
)
def test_a_site_takes_a_spec_without_a_service_type(tmp_path, head):
    assert taken(World(tmp_path, osds=f"{head}\ndata_devices: {{rotates: false}}")) == "b"
