"""Planning hosts, monitors and managers, and when the cluster counts as complete."""

import pytest
from msgspec.structs import replace

from moorage.base.values import Pending
from moorage.ceph.remote import host as remote_host
from moorage.ceph.remote.layout import ADMIN_KEYRING
from moorage.ceph.state import HostState, MappedOsd
from moorage.engine.protocol import Selection
from moorage.hosts.remote.context import Context
from tests.ceph.support import ADDRESSES, HOSTS, RUNNING, STOPPED, World, pool

ONE_MON = "service_type: mon\nplacement: {hosts: [h1]}"


def ready(steps):
    return {key for key, step in steps.items() if not step.waits and not step.blocked}


def test_a_new_cluster_starts_with_its_monitors_and_foresees_the_rest(tmp_path):
    steps = World(tmp_path).steps()
    assert ready(steps) == {(host, name) for host in ADDRESSES for name in ("files", f"mon.{host}")}
    assert steps["h2", "mon.h2"].call.args["founders"] == ADDRESSES
    assert steps["h3", "osd on /dev/sdb"].waits.what == steps["h1", "mgr.h1"].waits.what == "a quorum of monitors"


def test_a_healthy_cluster_is_complete_after_one_look_at_each_host_and_one_at_the_monitors(tmp_path):
    world = World(tmp_path).running()
    component_plan = world.component_plan()
    assert (
        component_plan.steps,
        component_plan.waiting,
        component_plan.unknown,
        component_plan.warnings,
        component_plan.owns,
    ) == ([], [], False, [], {})
    assert [probe.host for probe in world.probes] == ["h1", "h2", "h3", "h1"]


def test_a_cluster_that_has_formed_is_never_formed_again(tmp_path):
    world = World(tmp_path).running()
    world.cluster = None
    world.change("h1", daemons={})
    assert world.steps()["h1", "mon.h1"].waits.what == "a quorum of monitors"
    for host in ADDRESSES:
        world.change(host, daemons={}, osds=[])
    assert all("has formed before" in world.steps()[host, f"mon.{host}"].blocked.cause for host in ADDRESSES)


def test_hosts_with_osds_show_that_it_has_formed_even_to_an_older_ledger(tmp_path):
    world = World(tmp_path).running()
    world.ledger, world.cluster = {}, None
    world.change("h1", daemons={})
    assert world.steps()["h1", "mon.h1"].call is None


def test_the_founders_are_fixed_once_one_of_them_is_made(tmp_path):
    world = World(tmp_path).prepared()
    world.change("h1", daemons={"mon": RUNNING})
    world.declare(mons="service_type: mon\nplacement: {hosts: [h1, h2]}")
    assert world.steps()["h2", "mon.h2"].call.args["founders"] == ADDRESSES


def test_a_wrong_address_holds_back_every_founder(tmp_path):
    world = World(tmp_path)
    world.change("h2", addresses=["198.51.100.2"])
    steps = world.steps()
    assert "192.0.2.2 is not one of the host's own addresses (198.51.100.2)" in steps["h2", "mon.h2"].blocked.cause
    assert steps["h1", "mon.h1"].waits.what == "h2 to be ready for a monitor"


def test_an_address_that_the_site_does_not_give_is_learned(tmp_path):
    world = World(
        tmp_path, hosts=HOSTS.replace("192.0.2.2", "two.example"), ceph="ceph: {public_network: 192.0.2.0/24}"
    )
    assert type(world.wanted.view["conf"]) is Pending
    world.change("h2", addresses=["127.0.0.1", "192.0.2.2", "192.0.2.22"])
    assert "2 addresses in 192.0.2.0/24" in world.steps()["h2", "mon.h2"].blocked.cause
    world.change("h2", addresses=["127.0.0.1", "198.51.100.2", "192.0.2.2"])
    assert world.steps()["h1", "mon.h1"].call.args["founders"] == ADDRESSES
    assert world.wanted.known("mon_hosts") == list(ADDRESSES.values())


def test_monitors_join_one_at_a_time(tmp_path):
    world = World(tmp_path, mons=ONE_MON).running()
    world.declare(mons=ONE_MON.replace("h1", "h1, h2, h3"))
    steps = world.prepared().steps()
    assert steps["h2", "mon.h2"].call.function.endswith("join_monitor")
    assert (steps["h2", "mon.h2"].waits, steps["h3", "mon.h3"].waits.what) == (None, "mon.h2 to join the quorum")
    world.change("h2", daemons={"mon": RUNNING})
    assert world.steps()["h3", "mon.h3"].waits.what == "mon.h2 to join the quorum"


def test_a_monitor_is_not_moved_and_no_host_is_told_of_the_new_address(tmp_path):
    world = World(tmp_path).running()
    world.declare(hosts=HOSTS.replace("192.0.2.2", "192.0.2.99"))
    steps = world.steps()
    assert "a monitor cannot move" in steps["h2", "mon.h2"].blocked.cause
    assert ready(steps) == set()


def test_another_fsid_blocks_everything(tmp_path):
    world = World(tmp_path).running()
    fsid = world.wanted.known("fsid")
    world.declare(values="values: [{set: {ceph.fsid: 00000000-0000-0000-0000-000000000000}}]")
    (step,) = world.steps().values()
    assert fsid in step.blocked.cause
    assert world.ledger["cluster"]["fsid"] == fsid


def test_nothing_is_planned_on_a_host_of_another_cluster(tmp_path):
    world = World(tmp_path)
    world.hosts["h3"] = HostState(obstacle="it belongs to another")
    assert [step.blocked.cause for (host, _), step in world.steps().items() if host == "h3"] == [
        "it belongs to another"
    ]
    assert world.ledger["cluster"]["hosts"] == ["h1", "h2"]


@pytest.mark.parametrize("holds_nothing", [True, False])
def test_a_teardown_ends_at_an_obstacle_only_if_the_host_may_hold_something(tmp_path, holds_nothing):
    world = World(tmp_path).running()
    world.steps()
    world.declare(ceph="", osds="")
    world.hosts = dict.fromkeys(ADDRESSES, HostState(obstacle="it has a keyring", holds_nothing=holds_nothing))
    assert (len(world.steps()), "cluster" in world.ledger) == ((0, False) if holds_nothing else (3, True))


def test_a_login_without_root_does_not_find_a_host_empty(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    monkeypatch.setattr("os.geteuid", lambda: 1000)
    monkeypatch.setattr(remote_host, "has_systemd", lambda: True)
    seen = remote_host.look(Context("site", "h1"), "fsid", [], None, False, [], [])
    assert ("needs root" in seen["obstacle"], seen["holds_nothing"]) == (True, False)


def test_an_unreachable_host_is_unknown_and_another_is_asked(tmp_path):
    world = World(tmp_path).running()
    del world.hosts["h1"]
    component_plan = world.component_plan()
    assert (component_plan.steps, component_plan.waiting, component_plan.unknown) == ([], [], True)
    assert component_plan.items[0].state == "HEALTH_OK"
    assert "h1" in world.ledger["cluster"]["hosts"]


def test_a_silent_cluster_is_not_taken_for_an_empty_one(tmp_path):
    world = World(tmp_path, ceph="ceph: {pools: {a: {}}}").running()
    world.cluster = None
    del world.hosts["h2"], world.hosts["h3"]
    (step,) = world.steps().values()
    assert "too few of its monitors" in step.blocked.cause
    assert world.ledger["cluster"]["pools"] == ["a"]


def test_only_monitors_and_admin_hosts_get_the_administrators_key(tmp_path):
    world = World(tmp_path, mons=ONE_MON, hosts=HOSTS.replace("2, labels: [", "2, labels: [_admin, ")).running()
    assert [ADMIN_KEYRING in host.files for host in world.hosts.values()] == [True, True, False]
    world.change("h3", osds=[], disks=[replace(world.hosts["h3"].disks[0], osd="", unusable="")])
    assert world.steps()["h3", "osd on /dev/sdb"].call.args["access"]["key"] == "key-for-osds"
    world.declare(hosts=HOSTS)
    assert world.steps()["h2", "files"].summary == f"remove {ADMIN_KEYRING}"


def test_a_stopped_daemon_is_started(tmp_path):
    world = World(tmp_path).running()
    world.change("h1", daemons={"mon": STOPPED, "mgr": RUNNING})
    assert {key: step.action for key, step in world.steps().items()} == {("h1", "mon.h1"): "start"}


def test_a_narrowed_run_changes_only_its_hosts(tmp_path):
    world = World(tmp_path)
    world.selection = Selection(hosts=frozenset(["h2"]))
    component_plan = world.component_plan()
    assert ({step.host for step in component_plan.steps}, component_plan.unknown) == ({"h2"}, True)


@pytest.mark.parametrize(
    ("seen", "words"),
    [
        ({"pgs": {"active+clean": 8}}, None),
        ({"pgs": {"active+clean": 7, "active+clean+scrubbing+deep": 1}}, None),
        ({"pgs": {}}, "(0 of 8 are)"),
        ({"pgs": {"active+clean": 7, "creating+peering": 1}}, "(7 of 8 are)"),
        ({"pgs": {"active+clean": 7, "active+clean+remapped": 1}}, "(7 of 8 are)"),
        ({"pools": {"a": pool(resizing=True)}}, "pool a to reach"),
        ({"checks": {"TOO_FEW_OSDS": "0 < 3"}}, "TOO_FEW_OSDS to clear"),
        ({"checks": {"MON_DISK_LOW": "low"}}, None),
        ({"quorum": ["h1", "h2"]}, "mon.h3 to come up"),
        ({"standby_mgrs": []}, "mgr.h2 to come up"),
        ({"osds": {f"uuid{n}": MappedOsd(n, n != 1) for n in range(3)}}, "osd.1 to come up"),
        ({"pgs_outdated": True}, "the OSDs to report"),
    ],
)
def test_what_is_waited_for(tmp_path, seen, words):
    world = World(tmp_path).running()
    world.see(**{"pools": {"a": pool()}, "pgs": {"active+clean": 8}} | seen)
    assert [words in reason for reason in world.component_plan().waiting] == ([True] if words else [])


def test_an_osd_that_has_just_rebooted_is_waited_for_though_the_map_says_up(tmp_path):
    world = World(tmp_path).running()
    world.change("h1", osds=[replace(world.hosts["h1"].osds[0], unit=replace(RUNNING, booting=True))])
    assert world.component_plan().waiting == ["osd.0 to come up"]
    assert [probe.volatile for probe in world.probes[:3]] == [True, False, False]


def test_one_monitor_stays_alone_until_a_third_can_follow(tmp_path):
    world = World(tmp_path, mon=ONE_MON).running()
    usable = world.hosts["h3"]
    world.hosts["h3"] = HostState(obstacle="it belongs to another")
    world.declare(mon="")
    assert "a third monitor to be possible, on h3" in str(world.steps()["h2", "mon.h2"].waits)
    world.hosts["h3"] = usable
    assert ("h2", "mon.h2") in ready(world.steps())


@pytest.mark.parametrize("running", [False, True])
def test_a_repository_that_a_host_cannot_use_is_not_set(tmp_path, running):
    (tmp_path / "key.asc").write_text(
        "-----BEGIN PGP PUBLIC KEY BLOCK-----\n\nAAAA\n-----END PGP PUBLIC KEY BLOCK-----\n"
    )
    world = World(tmp_path).running() if running else World(tmp_path)
    world.declare(ceph="ceph: {repository: {url: 'https://packages.example.org/debain', key_file: key.asc}}")
    world.change("h2", repository_stale=True, repository_unusable=True, offer_trouble="E: 404\nNot Found")
    (step,) = world.steps().values()
    assert "it cannot use ceph.repository (E: 404 Not Found); correct its url" in step.blocked.cause
