"""Options that daemons read only when they start, and the targets of OSDs' memory."""

import pytest
from msgspec.structs import replace

from moorage.ceph import health
from moorage.ceph.option_changes import OwedRestart, owed_restarts
from moorage.ceph.sections import readers_of
from moorage.ceph.state import Deployed, Node
from moorage.engine.protocol import Selection
from tests.ceph.support import RUNNING, World

QUEUE = "osd osd_op_queue"
CHANGE = "ceph: {config: {osd: {osd_op_queue: wpq}}}"
SAFE = {f"ok-to-stop {number}": "" for number in range(3)}
GIB = 1 << 30


def about_to_change(tmp_path, ceph=CHANGE, key=QUEUE, services=()):
    world = World(tmp_path).running()
    world.see(read_at_start={key: list(services)}, answers=SAFE)
    world.declare(ceph=ceph)
    return world


def changed(tmp_path, ceph=CHANGE):
    world = about_to_change(tmp_path, ceph)
    world.steps()
    world.see(options=world.cluster.options | {QUEUE: ["wpq"]})
    return world


def restarts(world):
    """What each restart waits for."""
    return {
        name: step.waits and step.waits.what for (_, name), step in world.steps().items() if step.action == "restart"
    }


def restart(world, host, **unit):
    (osd,) = world.hosts[host].osds
    world.change(host, osds=[replace(osd, unit=replace(RUNNING, invocation="new", **unit))])


def test_the_plan_says_that_an_option_needs_a_restart_and_names_each_daemon(tmp_path):
    world = about_to_change(tmp_path)
    assert world.steps()["h1", f"option {QUEUE}"].summary == "wpq, which needs a restart"
    assert restarts(world) == dict.fromkeys(("osd.0", "osd.1", "osd.2"), f"option {QUEUE}")
    assert owed_restarts(world.last_snapshot()) == []


def test_an_option_that_daemons_follow_restarts_nothing(tmp_path):
    assert restarts(about_to_change(tmp_path, key="osd another")) == {}


def test_daemons_restart_in_turn_and_a_later_run_goes_on_from_the_ledger(tmp_path):
    world = changed(tmp_path)
    assert restarts(world) == {"osd.0": None, "osd.1": "the restart of osd.0", "osd.2": "the restart of osd.0"}
    restart(world, "h1", just_started=True)
    assert restarts(world) == dict.fromkeys(("osd.1", "osd.2"), "osd.0 to settle")
    restart(world, "h1")
    restart(world, "h3")
    assert restarts(world) == {"osd.1": None}
    assert owed_restarts(world.last_snapshot()) == [OwedRestart("h2", "osd.1", ("osd_op_queue",))]
    restart(world, "h2")
    assert (world.steps(), list(world.ledger)) == ({}, ["cluster"])


def test_a_value_with_which_a_daemon_cannot_start_goes_no_further(tmp_path):
    world = changed(tmp_path)
    world.steps()
    restart(world, "h1", running=False, crashed=True)
    assert restarts(world) == dict.fromkeys(("osd.1", "osd.2"), "osd.0 to come up")


def test_a_restart_waits_until_ceph_calls_it_safe(tmp_path):
    world = changed(tmp_path)
    world.see(answers=dict.fromkeys(SAFE, "data would be out of reach"))
    assert all("data would be out of reach" in waits for waits in restarts(world).values())
    assert world.component_plan().waiting


def test_a_daemon_that_restarts_before_the_change_is_made_is_still_owed_one(tmp_path):
    world = about_to_change(tmp_path)
    world.steps()
    restart(world, "h1")
    world.see(options=world.cluster.options | {QUEUE: ["wpq"]})
    assert len(restarts(world)) == 3


def test_a_change_that_was_never_made_and_is_taken_back_restarts_nothing(tmp_path):
    world = about_to_change(tmp_path)
    world.steps()
    world.declare(ceph="ceph: {}")
    assert (world.steps(), list(world.ledger)) == ({}, ["cluster"])


def test_taking_the_option_out_restarts_them_too(tmp_path):
    world = World(tmp_path, ceph=CHANGE).running()
    world.see(options=world.cluster.options | {QUEUE: ["wpq"]}, read_at_start={QUEUE: []})
    world.steps()
    world.declare(ceph="ceph: {}")
    assert world.steps()["h1", f"option {QUEUE}"].summary == "it was wpq, which needs a restart"
    assert len(restarts(world)) == 3


def test_a_host_that_was_away_gets_its_restart_when_it_is_back(tmp_path):
    world = changed(tmp_path)
    away = world.hosts.pop("h3")
    world.steps()
    restart(world, "h1")
    restart(world, "h2")
    assert restarts(world) == {}
    world.hosts["h3"] = away
    assert restarts(world) == {"osd.2": None}


def test_the_last_gateway_that_serves_is_not_restarted(tmp_path):
    world = World(tmp_path, rgw="service_type: rgw\nservice_id: a\nplacement: {hosts: [h2, h3]}").running().deployed()
    world.see(read_at_start={"global rgw_dns_name": ["rgw"]})
    world.declare(ceph="ceph: {config: {global: {rgw_dns_name: s3}}}")
    world.steps()
    world.see(options=world.cluster.options | {"global rgw_dns_name": ["s3"]})
    assert restarts(world) == {"rgw.a.h2": None, "rgw.a.h3": "the restart of rgw.a.h2"}
    del world.hosts["h3"]
    assert restarts(world) == {"rgw.a.h2": "rgw.a.h3 to be back"}


def test_manual_restarts_are_only_named(tmp_path):
    world = changed(tmp_path, CHANGE.replace("{config", "{restarts: manual, config"))
    plan = world.component_plan()
    assert plan.steps == []
    assert "must restart to read osd_op_queue" in plan.warnings[0]
    assert len(owed_restarts(world.last_snapshot())) == 3
    told = {it.code: it.message for it in health.checks(world.last_snapshot(), Selection())}
    assert told["NEEDS_RESTART"] == "running with the old value of osd_op_queue: osd.0, osd.1, osd.2"


def test_an_adopted_hosts_own_conf_wins_so_its_daemons_are_left(tmp_path):
    world = about_to_change(tmp_path)
    world.change("h2", conf="[osd]\nosd op queue = wpq\n")
    assert list(restarts(world)) == ["osd.0", "osd.2"]


@pytest.mark.parametrize(
    ("key", "services", "daemons"),
    [
        ("global ms_type", [], "mgr.h2 mgr.h1 osd.0 osd.1 osd.2"),
        ("global anything", ["mgr"], "mgr.h2 mgr.h1"),
        ("global rbd_cache_policy", ["rbd"], ""),
        ("osd.1 osd_op_queue", [], "osd.1"),
        ("osd/host:h3 osd_op_queue", [], "osd.2"),
        ("osd/class:ssd osd_op_queue", [], ""),
        ("osd/root:default osd_op_queue", [], "osd.0 osd.1 osd.2"),
    ],
)
def test_only_the_daemons_that_read_it_restart_and_in_a_safe_order(tmp_path, key, services, daemons):
    section, name = key.split()
    world = about_to_change(tmp_path, f"ceph: {{config: {{'{section}': {{{name}: x}}}}}}", key, services)
    assert list(restarts(world)) == daemons.split()


def test_monitors_are_not_restarted_for_what_they_would_not_read_anyway(tmp_path):
    key = "mon mon_rocksdb_options"
    plan = about_to_change(tmp_path, "ceph: {config: {mon: {mon_rocksdb_options: x}}}", key, ["mon"]).component_plan()
    assert [step.summary for step in plan.steps] == ["x"]
    assert "put it in /etc/ceph/ceph.conf" in plan.warnings[0]


def test_an_option_without_services_goes_by_its_name():
    assert [readers_of(name, ()) for name in ("bluefs_allocator", "rgw_dns_name")] == [("osd",), ("rgw",)]
    assert "osd" in readers_of("mon_client_target_rank", ())


def tuned(tmp_path, ceph, memory=64 * GIB):
    world = World(tmp_path).running()
    for number, host in enumerate(world.hosts):
        (osd,) = world.hosts[host].osds
        world.change(host, memory=memory, osds=[osd, replace(osd, uuid=f"second{number}", id=number + 3)])
    world.see(nodes=world.cluster.nodes | {"osd.5": Node("osd", "h3", "ssd")})
    world.declare(ceph=ceph)
    return world


def targets(world):
    options = (each.option for each in (world.steps() and world.last_snapshot()).memory_targets)
    return {option.section: int(option.text) / GIB for option in options}


def test_osds_share_what_the_other_daemons_leave_of_cephs_part_of_the_memory(tmp_path):
    world = tuned(
        tmp_path, "ceph: {autotune_memory_target_ratio: 0.5, config: {osd: {osd_memory_target_autotune: on}}}"
    )
    # Every host has a monitor, which takes 1 GiB of the 32, and h1 and h2 have a manager, which takes 4.
    assert targets(world) == dict.fromkeys(("osd.0", "osd.3", "osd.1", "osd.4"), 13.5) | {"osd.2": 15.5, "osd.5": 15.5}
    assert world.steps()["h1", "option osd.2 osd_memory_target"].call.args["value"] == str(31 * GIB // 2)


@pytest.mark.parametrize(
    ("more", "share"),
    [("osd.5: {osd_memory_target: 11G}", 20), ("'osd/class:ssd': {osd_memory_target_autotune: no}", 27)],
)
def test_an_osd_that_is_not_tuned_takes_its_own_target_first(tmp_path, more, share):
    config = f"{{osd: {{osd_memory_target_autotune: true}}, {more}}}"
    found = targets(tuned(tmp_path, f"ceph: {{autotune_memory_target_ratio: 0.5, config: {config}}}"))
    assert (found["osd.2"], found.get("osd.5")) == (share, None)


def test_a_daemon_keeps_its_memory_until_it_has_gone(tmp_path):
    ceph = "ceph: {autotune_memory_target_ratio: 0.5, config: {osd: {osd_memory_target_autotune: on}}}"
    world = tuned(tmp_path, ceph)
    world.change("h3", services={"mds.a.h3": Deployed("mds.a", "mds.a.h3", "digest", unit=RUNNING)})
    assert targets(world)["osd.2"] == 13.5


def test_too_little_memory_gives_the_lowest_target_and_a_warning(tmp_path):
    world = tuned(tmp_path, "ceph: {config: {osd: {osd_memory_target_autotune: true}}}", 8 * GIB)
    assert targets(world)["osd.0"] == 0.875
    assert any("too little memory" in warning for warning in world.component_plan().warnings)
