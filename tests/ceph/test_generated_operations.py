"""A few seeded sequences, the sequences that once went wrong, and faults put in on purpose.

tests/slow/test_generated_operations.py runs many more.
"""

from functools import partial, wraps

import pytest
from hypothesis import settings
from hypothesis.stateful import run_state_machine_as_test
from msgspec.structs import replace

from moorage.ceph.orders import ServiceRemoval
from moorage.ceph.planning import disruption_budget, pools, removals, selection
from moorage.ceph.remote import changes, cluster
from moorage.orchestrator.access import SiteAccess
from moorage.site.options import RunOptions
from tests.ceph.operations import Operations
from tests.ceph.support import RUNNING

CRASH = ("crash", "")


@pytest.fixture
def machine():
    """At the end of a test, the faults stop, and it must converge."""
    machine = Operations()
    yield machine
    machine.teardown()


def test_every_promise_is_kept():
    run_state_machine_as_test(Operations, settings=settings(max_examples=8, stateful_step_count=10))


def test_a_monitor_that_is_placed_again_before_its_store_has_gone_is_made_anew(machine):
    machine.begin()
    machine.place("mon", {"hosts": ["h1", "h2"]}, (6, CRASH))
    assert ("h3" in machine.world.monmap, "mon" in machine.world.hosts["h3"].daemons) == (False, True)
    machine.place("mon", {"hosts": ["h1", "h2", "h3"]})


@pytest.mark.parametrize("placed", ["h1", "h4"])
def test_a_founder_that_can_never_have_a_quorum_gives_way(machine, placed):
    machine.begin(mishap=(4, CRASH))
    assert [name for name, host in machine.world.hosts.items() if host.daemons] == ["h1"]
    machine.place("mon", {"hosts": [placed]})


def test_a_host_that_is_given_up_before_the_cluster_has_formed_is_forgotten(machine):
    machine.begin(mishap=(4, CRASH))
    machine.give_up("h3")
    machine.place("mon", {"hosts": ["h2"]})


def test_the_only_founder_that_was_made_is_given_up_and_the_others_found_the_cluster(machine):
    machine.begin(mishap=(1, ("crash_midway", "")))
    assert [name for name, host in machine.world.hosts.items() if host.daemons] == ["h1"]
    machine.give_up("h1")
    machine.every_promise_is_kept()
    assert machine.world.formed and "h1" not in machine.world.monmap


def test_the_last_founder_is_made_after_the_others_have_a_quorum(machine):
    machine.begin(mishap=(7, ("hurry", "")))
    machine.every_promise_is_kept()


def test_a_new_disk_does_not_take_an_id_that_is_being_given_up(machine):
    machine.begin()
    machine.remove_osd(0, replacing=True, zap=False)
    machine.apply(timeout=5)
    machine.give_up_an_id(plugging=True)
    machine.every_promise_is_kept()


def a_monitor_joins_as_it_is_dropped(machine):
    world = machine.world
    machine.begin()
    machine.place("mon", {"hosts": ["h1"]})
    machine.apply(timeout=5)
    world.pace = 0
    world.hosts["h2"].daemons["mon"] = RUNNING
    machine.apply((1, ("hurry", "")))


def a_monitor_dies_between_the_plan_and_a_stop(machine):
    machine.begin()
    assert machine.ask("daemon_action", "stop", "mon.h1")
    machine.stopped.add("mon.h1")
    machine.apply((1, ("kill_monitor", "h2")))


def two_monitors_are_to_go_down_together(machine):
    machine.begin()
    assert machine.ask("daemon_action", "stop", "mon.h1") and machine.ask("daemon_action", "restart", "mon.h2")
    machine.stopped.add("mon.h1")
    machine.apply()


def a_used_disk_is_named(machine):
    machine.begin()
    machine.plug("h1")
    machine.use_disks("h1")
    machine.specify_osds("one", ["h1"], {"paths": ["/dev/sdb"]})


def a_pool_is_left_out(machine):
    machine.begin()
    machine.declare_pools({}, grant=False)


def an_osd_is_removed_before_it_has_drained(machine):
    machine.begin()
    machine.world.pace = 0
    machine.remove_osd(0, replacing=False, zap=False)


def unguarded(context, access, verb="", daemons=()):
    if verb:
        return changes.control(context, "", verb, daemons)
    return changes.delete_monitor(context, "")


def without_grants(snapshot, waits, plan=pools.plan):
    return (replace(step, destroys=None) for step in plan(snapshot, waits))


def retiring_by_force(context, retire=changes.retire_osd, **given):
    return retire(context, **given | {"force": True})


def plant(patch, module, name, function):
    """Under the name of what it replaces, since a call to a host is known by that."""
    patch.setattr(module, name, wraps(getattr(module, name))(partial(function)))


FAULTS = {
    a_monitor_joins_as_it_is_dropped: ([(changes, "drop_monitor", unguarded)], "a member, was deleted"),
    a_monitor_dies_between_the_plan_and_a_stop: ([(changes, "control_monitor", unguarded)], "quorum was lost"),
    two_monitors_are_to_go_down_together: (
        [(disruption_budget, "_takes_one_down", lambda step: False)],
        "quorum was lost",
    ),
    a_used_disk_is_named: ([(selection, "why_unusable", lambda *_: "")], "seen to be used"),
    a_pool_is_left_out: ([(pools, "plan", without_grants)], "no grant to delete pool"),
    an_osd_is_removed_before_it_has_drained: (
        [(removals, "why_not_safe_to_destroy", lambda *_: ""), (changes, "retire_osd", retiring_by_force)],
        "no grant to lose the data",
    ),
}


@pytest.mark.parametrize("sequence", FAULTS)
def test_a_dangerous_sequence_does_no_harm(machine, sequence):
    sequence(machine)
    machine.every_promise_is_kept()


@pytest.mark.parametrize("sequence", FAULTS)
def test_the_checker_finds_a_missing_guard(machine, monkeypatch, sequence):
    patches, words = FAULTS[sequence]
    for patch in patches:
        plant(monkeypatch, *patch)
    sequence(machine)
    assert words in "".join(machine.world.violations)


def test_the_checker_finds_a_step_that_never_takes_effect(machine):
    machine.begin()
    machine.declare_pools({}, grant=False)
    with pytest.MonkeyPatch.context() as patch, pytest.raises(AssertionError):
        plant(patch, cluster, "delete_pool", lambda *_, **__: True)
        machine.converge_once_the_faults_stop()


def test_a_stop_is_not_kept_waiting_behind_slow_steps(machine):
    machine.begin()
    machine.plug("h1")
    assert machine.ask("daemon_action", "restart", "osd.3")
    machine.world.log.clear()
    machine.apply()
    assert [line.split(" (")[0] for line in machine.world.log] == ["h4 at ceph.osd.3", "h1 at ceph.osd on /dev/sdb"]


def test_a_request_for_fewer_monitors_needs_no_grant_and_leaves_none_behind(machine):
    machine.begin()
    machine.place("mon", {"hosts": ["h1", "h2", "h3"]})
    assert machine.ask("apply", [{"service_type": "mon", "placement": {"hosts": ["h1", "h2"]}}])
    machine.apply(timeout=600)
    assert sorted(machine.world.monmap) == ["h1", "h2"]
    with machine.box.open() as site:
        assert not SiteAccess(site._workspace, RunOptions()).orders[ServiceRemoval]
