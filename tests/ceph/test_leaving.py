"""Ceph gives a machine up before its server goes, and never at the price of data."""

import pytest
from msgspec.structs import replace

from moorage.ceph.orders import Departure, Orders, Removal
from moorage.engine.protocol import ComponentPlan, Leaving, Presence, Step, Target
from moorage.engine.schedule import Circumstances, schedule
from tests.ceph.support import HOSTS, STOPPED, World, pool

MONS = "service_type: mon\nplacement: {label: ceph}\n"
TARGET = Target("h3", "server 3", data=True)


def cluster(folder, size=3, **files):
    world = World(folder, **{"mons": MONS} | files).running()
    osds = {uuid: replace(osd, host=f"h{osd.id + 1}") for uuid, osd in world.cluster.osds.items()}
    world.see(osds=osds, pools={"p": pool(size=size)}, pgs={"active+clean": 8})
    return world


def leave(world, **how):
    world.presence = Presence({"h3": "its server"} if how.get("lost") else {}, {"h3": Leaving(TARGET, **how)})
    if not how.get("returns"):
        world.declare(hosts=HOSTS.rpartition("  h3")[0])
    world.component_plan()
    return world.steps()


def removals(world):
    return list(Orders(world.ledger)[Removal].values())


def test_nothing_drains_before_the_grant_and_a_drain_can_be_called_off(tmp_path):
    world = cluster(tmp_path, size=2)
    assert leave(world)["h3", "release h3"].waits and not removals(world)
    assert leave(world, begun=True)["h1", "osd.2"].action == "drain"
    assert world.ledger["departure h3"]["hosts"][0] == "h3" and not removals(world)[0].force
    world.presence = Presence()
    world.declare(hosts=HOSTS)
    world.component_plan()
    assert removals(world)[0].cancelled and not Orders(world.ledger)[Departure]


def test_a_host_stays_if_its_data_has_nowhere_to_go(tmp_path):
    world = cluster(tmp_path)
    steps = leave(world, begun=True)
    assert "needs OSDs in 3 of 'host'" in steps["h3", "release h3"].blocked.cause
    assert not removals(world) and not [name for _, name in steps if name.startswith("mon.")]


def test_what_ceph_cannot_give_up_is_not_begun_by_others(tmp_path):
    world = cluster(tmp_path)
    leave(world)
    step = Step(component="machines", host="h3", name="r", action="release", destroys=TARGET, disrupts=True)
    component_plans = [world.component_plan(), ComponentPlan(component="machines", steps=[step])]
    entries = schedule(component_plans, Circumstances([TARGET.identity], clearances=world.context.clearances)).entries
    (reason,) = (it.reason for it in entries if it.step.name == "r")
    assert reason.startswith("ceph cannot give it up: pool p needs OSDs in 3 of 'host'")


def test_an_osd_that_stops_without_consent_is_not_purged(tmp_path):
    world = cluster(tmp_path)
    world.see(answers={"ok-to-stop 2": "unsafe"})
    leave(world, begun=True, returns=True)
    world.change("h3", osds=[replace(world.hosts["h3"].osds[0], unit=STOPPED)])
    down = world.cluster.osds | {"uuid2": replace(world.cluster.osds["uuid2"], up=False)}
    for seen, purged in (
        ({}, False),
        ({"osds": down, "pgs": {"stale+active+clean": 8}}, False),
        ({"pgs": {"active+undersized": 8}}, True),
    ):
        world.see(**seen)
        assert (("h1", "osd.2") in world.steps()) == purged


def test_a_replacement_spares_a_copy_only_of_a_clean_cluster_and_with_cephs_consent(tmp_path):
    world = cluster(tmp_path)
    world.see(pgs={"active+clean": 7, "active+degraded": 1})
    leave(world, begun=True, returns=True)
    assert not removals(world)
    world.see(pgs={"active+clean": 8}, pgs_outdated=True)
    leave(world, begun=True, returns=True)
    assert not removals(world)
    world.see(pgs_outdated=False, answers={"ok-to-stop 2": "unsafe"})
    assert ("h3", "osd.2") not in leave(world, begun=True, returns=True) and removals(world)[0].rebuilt
    world.see(answers={"ok-to-stop 2": ""})
    assert world.steps()["h3", "osd.2"].action == "stop"


def test_the_only_monitor_is_not_replaced(tmp_path):
    world = cluster(tmp_path, mons="service_type: mon\nplacement: {hosts: [h3]}\n")
    assert "the only monitor" in leave(world, begun=True, returns=True)["h3", "release h3"].blocked.cause


@pytest.mark.parametrize("pgs", ["active+undersized", "down"])
def test_the_osds_of_a_vanished_server_go_only_with_a_grant_and_if_all_data_is_served(tmp_path, pgs):
    world = cluster(tmp_path)
    del world.hosts["h3"]
    world.see(osds=world.cluster.osds | {"uuid2": replace(world.cluster.osds["uuid2"], up=False)}, pgs={pgs: 8})
    step = leave(world, begun=True, returns=True, lost=True)["h3" if pgs == "down" else "h1", "release h3"]
    assert (step.destroys, bool(step.blocked), removals(world)) == (TARGET, pgs == "down", [])


@pytest.mark.parametrize(("up", "awaited"), [(True, "to be marked down"), (False, "to peer")])
def test_placement_groups_that_are_stale_just_after_a_loss_are_waited_for(tmp_path, up, awaited):
    world = cluster(tmp_path)
    del world.hosts["h3"]
    osds = world.cluster.osds | {"uuid2": replace(world.cluster.osds["uuid2"], up=up)}
    world.see(osds=osds, pgs={"stale+active+clean": 8}, pgs_outdated=not up)
    step = leave(world, begun=True, returns=True, lost=True)["h1", "release h3"]
    assert (step.blocked, removals(world)) == (None, []) and step.waits.what.endswith(awaited)


def test_nothing_is_given_up_on_the_last_word_of_a_dead_manager(tmp_path):
    world = cluster(tmp_path)
    alive = world.hosts["h1"]
    world.change("h1", daemons=alive.daemons | {"mgr": STOPPED})
    leave(world, begun=True, returns=True)
    assert not removals(world)
    world.hosts["h1"] = alive
    world.component_plan()
    assert [order.rebuilt for order in removals(world)] == [True]
