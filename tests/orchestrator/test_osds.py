"""Making, removing, replacing and erasing OSDs on request."""

import pytest
from msgspec import to_builtins
from msgspec.structs import replace

from moorage import InputError
from moorage.ceph.drives.disk import Group, LogicalVolume, Partition
from moorage.ceph.orders import Orders, Removal, Reservation, disk_subject
from moorage.ceph.state import HostShare
from moorage.orchestrator import DeviceSelection, DriveGroupSpec, DriveGroupValidationError, OrchestratorError
from moorage.orchestrator.writes import documents, hosts, osds, removals, services
from tests.ceph.support import OSDS, STOPPED, blank
from tests.orchestrator.support import Cluster

GIB = 1 << 30


@pytest.fixture
def manual(tmp_path):
    """No spec takes disks by itself."""
    return Cluster(tmp_path, osds=OSDS + "unmanaged: true\n")


def on(*paths, **fields):
    return DriveGroupSpec("h1", DeviceSelection(list(paths)), **fields)


def made(cluster, path):
    return cluster.steps()["h1", f"osd on {path}"].call.args


def test_a_removal_drains_and_goes_on_only_when_ceph_says_so(cluster):
    number = cluster.add_osd("h1", "c")
    goal = cluster.write(removals.remove, [number], False, False, False)
    assert cluster.due() == [("h1", "osd.3", "drain")]
    cluster.see_osd(number, weight=0.0)
    assert (cluster.due(), "has not said" in cluster.component_plan().waiting[0]) == ([], True)
    cluster.see(answers={"safe-to-destroy 3": "it has 5 pgs"})
    assert (cluster.due(), list(goal.left(cluster.standing()))) == ([], ["osd.3 to drain (it has 5 pgs)"])
    cluster.see(answers={"safe-to-destroy 3": ""})
    assert cluster.due() == [("h1", "osd.3", "stop")]
    cluster.set_unit("h1", "osd.3", STOPPED)
    assert cluster.steps()["h1", "osd.3"].call.args["force"] is False
    cluster.purge(number)
    assert cluster.steps()["h1", "osd.3"].call.args["identity"] is None


def test_a_removal_that_leaves_too_few_hosts_is_refused(cluster):
    with pytest.raises(InputError, match="pool data needs OSDs in 3 of 'host', and 2 would be left"):
        cluster.write(removals.remove, [0], False, False, False)
    cluster.write(removals.remove, [cluster.add_osd("h1", "c")], False, False, False)
    with pytest.raises(InputError, match="cannot drain"):
        cluster.write(removals.remove, [0], False, False, False)


def test_a_silent_cluster_removes_nothing(cluster):
    cluster.cluster = None
    with pytest.raises(InputError, match="does not answer"):
        cluster.write(removals.remove, [0], False, True, True)


def test_a_removal_that_is_stopped_gives_the_weight_back(cluster):
    number = cluster.add_osd("h1", "c")
    first = cluster.write(removals.remove, [number], False, False, True)
    cluster.see_osd(number, weight=0.0)
    cluster.write(removals.remove, [number], False, False, True)
    cluster.write(removals.stop, [number])
    assert cluster.steps()["h1", "osd.3"].call.args["commands"][0]["weight"] == 1.0
    cluster.see_osd(number, weight=1.0)
    assert (first.stands(cluster.standing()), list(cluster.ledger)) == (False, ["cluster"])


@pytest.mark.parametrize("replacing", [True, False])
@pytest.mark.parametrize("drain_first", [True, False])
def test_stopping_a_drain_takes_back_only_what_the_drain_asked(cluster, replacing, drain_first):
    named, drained = cluster.add_osd("h1", "c"), cluster.add_osd("h1", "d")
    writes = [(removals.remove, [named], replacing, drain_first, False), (hosts.drain, "h1", True, True)]
    for write in reversed(writes) if drain_first else writes:
        cluster.write(*write)
    cluster.write(hosts.stop_drain, "h1")
    orders = Orders(cluster.ledger)
    kept = orders[Removal][f"uuid{named}"]
    assert (kept.cancelled, kept.replace, kept.force, kept.zap) == (False, replacing, drain_first, False)
    assert orders[Removal][f"uuid{drained}"].cancelled
    assert not orders[Reservation]


def test_c15_forcing_a_queued_removal_ends_its_wait(cluster):
    number = cluster.add_osd("h1", "c")
    cluster.set_unit("h1", "osd.3", STOPPED)
    cluster.see_osd(number, up=False, weight=0.0)
    cluster.write(removals.remove, [number], False, False, False)
    assert cluster.due() == []
    cluster.write(removals.remove, [number], False, True, False)
    assert cluster.due() == [("h1", "osd.3", "remove")]


def test_c6_a_wiped_disk_is_held_until_it_is_released(cluster):
    before = cluster.hosts["h1"]
    cluster.write(removals.remove, [cluster.add_osd("h1", "c")], False, True, True)
    cluster.purge(3)
    assert cluster.due() == [("h1", "osd.3", "wipe")]
    cluster.change("h1", osds=before.osds, disks=[*before.disks, blank("c")])
    assert cluster.steps() == {}
    cluster.write(removals.release, "h1", "/dev/sdc")
    assert cluster.due() == [("h1", "osd on /dev/sdc", "create")]


def test_a_named_disk_that_is_held_or_is_a_copy_gets_a_warning(cluster):
    cluster.plug("h1", blank("c", unusable="it holds swap"), blank("d", osd="uuid0", unusable="it holds an OSD"))
    held = Reservation(disk_subject("h1", "serial:c"), "h1", "serial:c")
    cluster.ledger[held.key] = to_builtins(held)
    paths = ["/dev/sdb", "/dev/sdc", "/dev/sdd"]
    cluster.change("h1", links={path: path for path in paths})
    cluster.declare(osds=f"service_type: osd\nplacement: {{hosts: [h1]}}\ndata_devices: {{paths: {paths}}}")
    assert [it for it in cluster.component_plan().warnings if " names " in it] == [
        "osd names h1's /dev/sdc, and it is held until `moorage orch device release`",
        "osd names h1's /dev/sdd, which has a copy of osd.0's label, and is left as it is",
    ]


def test_c2_the_disk_of_an_osd_is_not_erased(cluster):
    with pytest.raises(InputError, match=r"holds osd\.1"):
        cluster.write(removals.zap, "h2", "/dev/sdb")
    cluster.plug("h1", blank("c", osd="uuid2", unusable="it holds the OSD uuid2"))
    with pytest.raises(InputError, match=r"holds osd\.2"):
        cluster.write(removals.zap, "h1", "/dev/sdc")


def test_c17_a_foreign_disk_is_erased_only_by_name_and_only_as_it_was_seen(cluster):
    foreign = blank("c", osd="foreign", unusable="it holds the OSD foreign", content="one")
    cluster.plug("h1", foreign)
    assert cluster.due() == []
    goal = cluster.write(removals.zap, "h1", "/dev/sdc")
    assert cluster.due() == [("h1", "zap /dev/sdc", "wipe")]
    cluster.change("h1", disks=[cluster.hosts["h1"].disks[0], replace(foreign, content="another")])
    assert cluster.due() == []
    with pytest.raises(OrchestratorError, match="was not erased"):
        goal.left(cluster.standing())


@pytest.mark.parametrize("change", [removals.zap, removals.release])
def test_a_disk_that_was_named_by_its_identity_is_not_taken_for_another_at_its_path(cluster, change):
    cluster.plug("h1", blank("c", unusable="it has partitions", content="one"))
    cluster.write(removals.zap, "h1", "/dev/sdc", "serial:c")
    with pytest.raises(InputError, match="/dev/sdc of h1 is no longer serial:x"):
        cluster.write(change, "h1", "/dev/sdc", "serial:x")


def test_c1_a_disk_in_use_is_not_erased_now_or_later(cluster):
    cluster.plug(
        "h1", blank("c", unusable="it has partitions"), blank("d", unusable="it has partitions", content="one")
    )
    with pytest.raises(InputError, match="mounted or in use"):
        cluster.write(removals.zap, "h1", "/dev/sdc")
    cluster.write(removals.zap, "h1", "/dev/sdd")
    cluster.failed = [("ceph", "h1", "zap /dev/sdd")]
    cluster.component_plan()
    cluster.failed = []
    assert cluster.due() == []


def test_asking_again_adds_to_a_removal(cluster):
    number = cluster.add_osd("h1", "c")
    cluster.write(removals.remove, [number], False, False, True)
    cluster.see_osd(number, weight=0.0)
    cluster.write(removals.remove, [number], True, False, False)
    assert [it.get("weight") for it in cluster.steps()["h1", "osd.3"].call.args["commands"]] == [None, 1.0]
    cluster.write(removals.remove, [number], False, True, False)
    assert {"replace": True, "force": True, "zap": True}.items() <= cluster.ledger["removal uuid3"].items()


def test_a_shared_disk_that_loses_its_last_osd_keeps_its_role(tmp_path):
    spec = OSDS.replace("all: true", "rotational: true") + "db_devices: {rotational: false}\n"
    cluster = Cluster(tmp_path, osds=spec, more=OSDS.replace("id: all", "id: fast").replace("all: true", "model: FAST"))
    (osd,), shared = cluster.hosts["h1"].osds, blank("s", model="FAST")
    cluster.change("h1", osds=[replace(osd, shares={"db": HostShare("serial:s", "p")})])
    cluster.plug("h1", replace(shared, unusable="it has partitions"))
    cluster.write(removals.remove, [0], True, True, True)
    cluster.purge(0)
    cluster.change("h1", osds=[], disks=[shared])
    assert cluster.due() == []
    cluster.plug("h1", blank("d", rotational=True))
    assert made(cluster, "/dev/sdd")["osds"][0]["shares"]["db"]["identity"] == "serial:s"


def test_disks_that_are_made_anew_together_keep_their_own_ids(manual):
    claims = {"h1": [manual.add_osd("h1", "c"), manual.add_osd("h1", "d")][::-1]}
    manual.write(osds.create, on("/dev/sdc", "/dev/sdd", osd_id_claims=claims), None, replacing=True)
    manual.component_plan()
    assert [manual.ledger[f"creation h1 serial:{letter}"]["ids"] for letter in "cd"] == [[3], [4]]
    assert manual.ledger["removal uuid3"]["zap"]


def test_an_osd_is_not_drained_for_a_disk_that_has_gone(manual):
    manual.add_osd("h1", "c")
    before = manual.hosts["h1"].disks
    manual.plug("h1", blank("d"))
    manual.write(osds.create, on("/dev/sdd", osd_id_claims={"h1": [3]}), None, replacing=True)
    manual.change("h1", disks=before)
    assert manual.due() == []


def test_a_run_of_an_earlier_revision_leaves_a_disk_that_a_request_has_named(cluster):
    cluster.plug("h1", blank("c"))
    order = {"order": "creation", "subject": "h1 serial:c", "path": "/dev/sdc", "service": "osd.a", "revision": 9}
    cluster.ledger["creation h1 serial:c"] = order
    assert cluster.due() == []


def test_c4_a_request_follows_its_disk_when_letters_shift(manual):
    manual.plug("h1", blank("c"), blank("d"))
    manual.write(osds.create, on("/dev/sdc"), None)
    first = manual.hosts["h1"].disks[0]
    manual.change("h1", disks=[first, blank("c", identity="serial:d"), blank("d", identity="serial:c")])
    assert (manual.due(), made(manual, "/dev/sdd")["identity"]) == ([("h1", "osd on /dev/sdd", "create")], "serial:c")


def test_c14_a_disk_that_was_written_to_since_the_request_is_left(manual):
    manual.plug("h1", blank("c"))
    manual.write(osds.create, on("/dev/sdc"), None)
    manual.change("h1", disks=[manual.hosts["h1"].disks[0], blank("c", unusable="it holds xfs")])
    assert "it holds xfs" in manual.steps()["h1", "osd on /dev/sdc"].blocked.cause


def test_a_request_takes_no_disk_that_comes_later(manual):
    manual.plug("h1", blank("c"))
    manual.write(osds.create, DriveGroupSpec("h*", DeviceSelection(rotates=False)), None)
    manual.plug("h1", blank("d"))
    assert manual.due() == [("h1", "osd on /dev/sdc", "create")]


def test_a_request_that_matches_nothing_says_why(manual):
    manual.plug("h1", blank("c"))
    with pytest.raises(InputError, match="h1:/dev/sdc: data_devices: it is not rotational"):
        manual.write(osds.create, DriveGroupSpec("h1", DeviceSelection(rotates=True)), None)


@pytest.mark.parametrize("claims", [{"/dev/sdd": 3}, {"h1": [3]}])
def test_a_replacement_waits_for_the_old_osd_and_takes_its_id(manual, claims):
    manual.add_osd("h1", "c")
    manual.plug("h1", blank("d"))
    manual.write(osds.create, on("/dev/sdd", osd_id_claims=claims), None, replacing=True)
    assert manual.due() == [("h1", "osd.3", "drain")]
    assert made(manual, "/dev/sdd")["osds"][0]["claim"] == 3


def test_an_osd_can_be_made_anew_on_its_own_disk(manual):
    before = manual.hosts["h1"]
    manual.add_osd("h1", "c")
    goal = manual.write(osds.create, on("/dev/sdc", osd_id_claims={"/dev/sdc": 3}), None, replacing=True)
    manual.purge(3)
    manual.see(destroyed={3: "h1"})
    assert manual.due() == [("h1", "osd.3", "wipe")]
    manual.change("h1", osds=before.osds, disks=[*before.disks, blank("c")])
    assert (goal.stands(manual.standing()), manual.due()) == (True, [("h1", "osd on /dev/sdc", "create")])


def test_claims_must_cover_every_disk_and_only_a_replacement_takes_a_live_id(manual):
    manual.add_osd("h1", "c")
    manual.plug("h1", blank("d"), blank("e"))
    with pytest.raises(DriveGroupValidationError, match="give ids for h1:/dev/sde"):
        manual.write(osds.create, on("/dev/sdd", "/dev/sde", osd_id_claims={"h1": [3]}), None, replacing=True)
    with pytest.raises(InputError, match="replace it instead"):
        manual.write(osds.create, on("/dev/sdd", osd_id_claims={"h1": [3]}), None)


@pytest.mark.parametrize("method", ["raw", "lvm"])
def test_c10_a_new_disk_gets_the_freed_id_and_slot(tmp_path, method):
    spec = OSDS.replace("all: true", "rotational: true") + f"db_devices: {{rotational: false}}\nmethod: {method}\n"
    cluster, size = Cluster(tmp_path, osds=spec), 3 * GIB
    cluster.add_osd("h1", "c")
    marks = [replace(osd, shares={"db": HostShare("serial:s", osd.uuid)}) for osd in cluster.hosts["h1"].osds]
    partitions = tuple(Partition(osd.uuid, (1 << 20) + index * size, size) for index, osd in enumerate(marks))
    volumes = tuple(LogicalVolume(osd.uuid, size, osd.uuid, "db") for osd in marks)
    held = {"partitions": partitions} if method == "raw" else {"group": Group("g", 9 * GIB, size, volumes)}
    cluster.change("h1", osds=marks, mapper=True)
    cluster.plug("h1", blank("s", unusable="it is in use", **held), blank("d", rotational=True))
    cluster.see(destroyed={7: "h1", 8: "h2"})
    (osd,) = made(cluster, "/dev/sdd")["osds"]
    assert (osd["claim"], osd["shares"]["db"]["identity"], osd["shares"]["db"]["size"]) == (7, "serial:s", size)
    assert cluster.due() == [("h1", "osd on /dev/sdd", "create")]
    with pytest.raises(InputError, match=r"holds osd\.0, osd\.3"):
        cluster.write(removals.zap, "h1", "/dev/sds")


def test_ending_a_rule_leaves_its_osds_and_the_monitors_where_they_are(cluster):
    cluster.declare(ceph="ceph: {}")
    cluster.write(services.remove, "osd.all")
    cluster.plug("h1", blank("c"))
    assert cluster.steps() == {}
    cluster.set_unit("h1", "osd.0", STOPPED)
    assert cluster.due() == [("h1", "osd.0", "start")]


def test_two_rules_that_claim_one_disk_block_it(cluster):
    cluster.plug("h1", blank("c"))
    cluster.write(documents.add_rule, "osd", DriveGroupSpec("h1", DeviceSelection(size="10G")), None)
    assert "both osd.all" in cluster.steps()["h1", "osd on /dev/sdc"].blocked.cause
