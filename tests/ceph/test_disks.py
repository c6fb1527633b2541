"""Which disks are taken, and what may destroy one."""

from msgspec.structs import replace

from moorage.ceph.state import HostOsd
from tests.ceph.support import ADDRESSES, OSDS, STOPPED, World, blank

USED = blank("c", unusable="it holds ext4")


def spec(devices, name="all"):
    return OSDS.replace("{all: true}", devices).replace("id: all", f"id: {name}").replace("label: ceph", "hosts: [h1]")


def osd_steps(world):
    return {name: step for (host, name), step in world.steps().items() if host == "h1" and name.startswith("osd")}


def with_disks(world, *more, **changes):
    world.change("h1", disks=[*world.hosts["h1"].disks, *more], **changes)
    return world


def test_all_takes_only_blank_disks_and_follows_their_identity(tmp_path):
    steps = osd_steps(with_disks(World(tmp_path).running(), USED, blank("d")))
    assert {name: step.call.args["identity"] for name, step in steps.items()} == {"osd on /dev/sdd": "serial:d"}


def test_a_limit_counts_the_osds_that_the_spec_has_made(tmp_path):
    world = with_disks(World(tmp_path).running(), blank("c"), blank("d"))
    world.declare(osds=OSDS.replace("true", "true, limit: 2"))
    assert list(osd_steps(world)) == ["osd on /dev/sdc"]


def test_a_named_disk_that_is_used_or_absent_is_reported_and_the_rest_are_taken(tmp_path):
    paths = "[/dev/sdb, /dev/sdc, /dev/sdc1, /dev/sdx, {path: /dev/disk/by-id/d, crush_device_class: fast}]"
    links = {path: path for path in ("/dev/sdb", "/dev/sdc", "/dev/sdc1")} | {"/dev/disk/by-id/d": "/dev/sdd"}
    world = with_disks(World(tmp_path).running(), USED, blank("d"), links=links)
    world.declare(osds=spec(f"{{paths: {paths}}}"), mons="service_type: mon\nplacement: {label: ceph}")
    steps = osd_steps(world)
    assert steps.pop("osd on /dev/sdd").call.args["attributes"]["device_class"] == "fast"
    assert [step.blocked.cause.partition(";")[0] for step in steps.values()] == [
        "osds.yaml:4: /dev/sdc is not taken, since it holds ext4",
        "osds.yaml:4: /dev/sdc1 is not a disk, a partition or a logical volume",
        "osds.yaml:4: /dev/sdx does not exist",
    ]


def test_a_path_that_has_come_to_name_another_disk_takes_nothing(tmp_path):
    world = World(tmp_path).running()
    (osd,), (disk,) = world.hosts["h1"].osds, world.hosts["h1"].disks
    shifted = [replace(disk, path="/dev/sdc"), blank("b", identity="serial:spare")]
    world.change("h1", osds=[replace(osd, named="/dev/sdb")], disks=shifted, links={"/dev/sdb": "/dev/sdb"})
    world.declare(osds=spec("{paths: [/dev/sdb]}"))
    assert "the names have shifted" in osd_steps(world)["osd on /dev/sdb"].blocked.cause


def test_two_specs_cannot_claim_one_disk(tmp_path):
    world = World(tmp_path, more=spec("{all: true}", "other"))
    assert "both osd.all (osds.yaml:1) and osd.other (more.yaml:1)" in osd_steps(world)["osd on /dev/sdb"].blocked.cause


def test_a_disk_that_two_hosts_see_is_taken_by_neither(tmp_path):
    world = World(tmp_path)
    for host in ("h1", "h2"):
        world.change(host, disks=[blank("b", identity="wwn:naa.6001")])
    steps = world.steps()
    assert [bool(steps[host, "osd on /dev/sdb"].blocked) for host in ADDRESSES] == [True, True, False]


def test_an_unmanaged_spec_takes_nothing(tmp_path):
    assert osd_steps(World(tmp_path, osds=OSDS + "unmanaged: true")) == {}


def test_a_host_without_a_blank_disk_gets_a_warning_with_the_reasons(tmp_path):
    world = World(tmp_path)
    world.change("h1", disks=[USED])
    assert world.component_plan().warnings == ["h1 has no blank disk for an OSD (/dev/sdc: it holds ext4)"]


def test_only_our_own_unfinished_osd_is_made_again(tmp_path):
    world = World(tmp_path).running()
    begun = [HostOsd("ours", "serial:c", "osd.all"), HostOsd("lost", "serial:d", "osd.all")]
    labelled = [
        blank("c", osd="ours", unusable="it holds an OSD"),
        blank("d", osd="theirs", unusable="it holds an OSD"),
    ]
    with_disks(world, *labelled, osds=[*world.hosts["h1"].osds, *begun])
    assert list(osd_steps(world)) == ["osd on /dev/sdc"]
    assert "unfinished osd lost on serial:d" in world.component_plan().warnings[0]


def test_an_erased_disk_is_held_until_its_osd_is_purged(tmp_path):
    world = World(tmp_path).running()
    world.change("h1", disks=[blank("b")], osds=[replace(world.hosts["h1"].osds[0], unit=STOPPED)])
    (step,) = osd_steps(world).values()
    assert "moorage orch osd rm 0" in step.blocked.cause
    world.see(osds={uuid: osd for uuid, osd in world.cluster.osds.items() if osd.id})
    (step,) = osd_steps(world).values()
    assert (step.action, step.call.args["identity"]) == ("remove", None)


def test_osds_stay_when_their_spec_goes(tmp_path):
    world = World(tmp_path, mons="service_type: mon\nplacement: {hosts: [h1]}").running()
    world.declare(osds="")
    assert world.steps() == {}
    assert world.ledger["cluster"]["hosts"] == list(ADDRESSES)


def test_a_cluster_that_is_no_longer_declared_loses_nothing_without_grants(tmp_path):
    world = World(tmp_path).running()
    world.declare(ceph="", osds="")
    steps = [step for step in world.component_plan().steps if step.host == "h1"]
    found = [(step.name, step.destroys and (step.destroys.name, step.destroys.data)) for step in steps]
    expected = [("daemons", ("ceph", False)), ("osd.0", ("h1:/dev/sdb", True)), ("mon.h1", ("mon.h1", True))]
    assert found == [*expected, ("files", None)]
    assert all(step.waits for step in steps[1:])


def test_the_ledger_keeps_the_cluster_until_every_host_is_seen_to_be_empty(tmp_path):
    world = World(tmp_path).running()
    world.declare(ceph="", osds="")
    for host in ADDRESSES:
        world.change(host, member=False, daemons={}, osds=[])
    last = world.hosts.pop("h3")
    assert world.component_plan().unknown
    assert world.ledger["cluster"]["hosts"] == ["h3"]
    world.hosts["h3"] = last
    world.component_plan()
    assert world.ledger == {}
