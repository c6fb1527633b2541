"""Pools' settings, named rules, file systems' ranks and exports' directories: their plans, and the slips in them."""

import pytest

from moorage.base.errors import InputError
from moorage.ceph.model import Erasure
from moorage.ceph.orders import Ranks
from moorage.ceph.state import DirectoryState, Rule
from tests.ceph.support import HOSTS, OSDS, World, pool
from tests.ceph.test_contents import changed, commands
from tests.ceph.test_reading import EXPORT, site

GIB = 1 << 30
MDS = "service_type: mds\nservice_id: home\nplacement: {hosts: [%s]}"


def declared(keys, rules=""):
    return f"ceph: {{pools: {{a: {{application: rbd, {keys}}}}}, crush_rules: {{{rules}}}}}"


def with_pool(tmp_path, **state):
    world = World(tmp_path).running()
    world.see(pools={"a": pool(**state)}, rule_ids={"replicated_rule": 0})
    return world


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (declared("quota_max_bytes: lots"), "a size, or 0 for none"),
        (declared("quota_max_bytes: 0.1"), "a size, or 0 for none"),
        (declared("quota_max_bytes: 10"), "add its unit, as in 10G"),
        (declared("size: 10G"), "write quota_max_bytes: 10G"),
        (declared("size: many"), "as in size: 3"),
        (declared("quota_max_objects: 1M"), "in digits, with no unit"),
        ("ceph: {filesystems: {homes: {}}}\n---\n" + MDS % "h1", "write service_id: homes"),
        ("ceph: {mirroring: {pools: {a: {mode: image}}}}", "mode: snapshot or mode: journal"),
        ("ceph: {config: {global: {rgw_sts_key: <secret>}}}", "is masked"),
        ("ceph: {config: {global: {rgw_sts_key: '{{ ceph.fsid }}'}}}", "a setting that is not secret"),
        (declared("target_size_ratio: .nan"), "a number from 0"),
        (declared("compression_mode: agressive"), "did you mean 'aggressive'"),
        (declared("pg_num: 8, pg_autoscale_mode: on"), "would change 'pg_num'"),
        (declared("pg_num: 8, target_size_ratio: 1"), "the autoscaler is off"),
        (declared("crush_rule: r, device_class: ssd"), "into the rule"),
        (declared("crush_rule: r", "r: {erasure: {k: 2, m: 1}}"), "differ in 'erasure'"),
        (declared("size: 3", "a b: {}"), "a rule cannot be named"),
        ("ceph: {autotune_memory_target_ratio: 70}", "at most 1"),
        ("ceph: {autotune_memory_target_ratio: 0.5}", "has no effect without"),
        ("ceph: {filesystems: {home: {max_mds: 2}}}\n---\n" + MDS % "h1", "has max_mds 2, and 1 MDS"),
        ("ceph: {filesystems: {home: {data_pools: [a]}}, pools: {a: {application: rbd}}}", "application: cephfs"),
        ("ceph: {filesystems: {a: {data_pools: [p]}, b: {data_pools: [p]}}}", "belongs to file system a"),
        (EXPORT + "{filesystem: a, clients: '*', owner: www-data}", "UID:GID"),
        (EXPORT + "{filesystem: a, clients: '*', mode: rwx}", "octal digits"),
        (
            EXPORT
            + "{filesystem: a, clients: '*', mode: 700}\n  - {filesystem: a, clients: '*', pseudo: /b, mode: 770}",
            "differ in their 'owner' or 'mode'",
        ),
    ],
)
def test_a_fault_is_refused_with_its_place_and_cure(tmp_path, text, words):
    with pytest.raises(InputError) as refused:
        site(tmp_path, bad=text).check()
    (fault,) = refused.value.faults
    assert (words in str(fault), fault.at.file, bool(fault.cure)) == (True, "bad.yaml", True)


def test_a_setting_is_shown_with_its_old_value_and_is_left_when_it_is_taken_out(tmp_path):
    world = with_pool(tmp_path, settings={"compression_mode": "passive", "target_size_ratio": "0.5"})
    assert changed(world, ceph=declared("target_size_ratio: 0.50, bulk: no, quota_max_bytes: 0")) == {}
    step = changed(world, ceph=declared("compression_mode: force, target_size_ratio: 0, pg_autoscale_mode: warn"))[
        "pool a"
    ]
    assert (
        step.summary
        == "pg_autoscale_mode on -> warn, compression_mode passive -> force, target_size_ratio 0.5 -> unset"
    )
    assert [it["val"] for it in commands(step)] == ["warn", "force", "0"]
    assert changed(world, ceph=declared("size: 3")) == {}


@pytest.mark.parametrize(
    ("old", "held", "new", "asks"),
    [(0, 1, "10G", False), (0, 9.5, "10G", True), (20, 1, "10G", True), (5, 5, "6G", False), (5, 5, "0", False)],
)
def test_a_quota_that_is_lowered_or_is_nearly_used_up_needs_a_grant(tmp_path, old, held, new, asks):
    settings = {"quota_max_bytes": str(old * GIB)} if old else {}
    world = with_pool(tmp_path, settings=settings, usage={"quota_max_bytes": int(held * GIB)})
    step = changed(world, ceph=declared(f"quota_max_bytes: {new}"))["pool a"]
    assert (step.destroys and step.destroys.name) == ("shrink/a" if asks else None)
    assert ("it holds" in step.summary) == (new != "0")


def test_a_pool_is_initialised_for_rbd_once_it_is_active(tmp_path):
    world = World(tmp_path).running()
    # A run that dies between the two must leave the mark, as the next would see nothing else to do.
    *_, mark, enable = commands(changed(world, ceph=declared("size: 3"))["pool a"])
    assert (mark["key"], enable["app"]) == ("moorage/uninitialised/a", "rbd")
    world.see(pools={"a": pool(uninitialised=True)}, pgs={"creating+peering": 8})
    assert world.component_plan().waiting == ["placement groups to be active"]
    world.see(pgs={"active+clean": 8})
    assert changed(world)["pool a for RBD"].unhindered


def test_a_pool_waits_for_its_rule_and_needs_a_grant_if_that_is_narrower(tmp_path):
    steps = changed(with_pool(tmp_path), ceph=declared("crush_rule: r", "r: {failure_domain: osd}"))
    assert steps["rule r"].unhindered
    assert (steps["pool a"].summary, steps["pool a"].waits.what) == ("crush_rule replicated_rule -> r", "rule r")
    assert steps["pool a"].destroys.name == "shrink/a"


@pytest.mark.parametrize(
    ("keys", "rules", "words"),
    [
        ("crush_rule: replicatd_rule", "", "did you mean 'replicated_rule'"),
        ("crush_rule: coded", "", "a rule for erasure-coded pools"),
        ("crush_rule: r", "r: {root: defualt}", "OSDs under defualt"),
        ("crush_rule: r", "r: {device_class: sdd}", "needs sdd OSDs"),
    ],
)
def test_a_slip_in_a_rule_moves_no_data(tmp_path, keys, rules, words):
    world = with_pool(tmp_path)
    world.see(rules={0: Rule(), 1: Rule()}, rule_ids={"replicated_rule": 0, "coded": 1}, erasure_rules=[1])
    steps = changed(world, ceph=declared(keys, rules))
    assert steps
    assert all(words in step.blocked.cause for step in steps.values())


def test_a_changed_rule_is_made_anew_and_one_that_was_cut_off_is_finished(tmp_path):
    world = with_pool(tmp_path, rule=1)
    world.see(rules={0: Rule(), 1: Rule(level="osd")}, rule_ids={"replicated_rule": 0, "r": 1})
    (step,) = changed(world, ceph=declared("crush_rule: r", "r: {}")).values()
    assert (step.summary, step.destroys) == ("by osd → by host, which moves the data of a", None)
    stand_in = commands(step)[0]["name"]
    world.see(rules={0: Rule(), 2: Rule()}, rule_ids={"replicated_rule": 0, stand_in: 2}, pools={"a": pool(rule=2)})
    (step,) = changed(world).values()
    assert [it.get("name") or it["val"] for it in commands(step)] == ["r", "r", stand_in]


def test_a_rule_in_use_is_narrowed_only_under_a_grant_and_keeps_its_coding(tmp_path):
    world = with_pool(tmp_path)
    narrower = changed(world, ceph=declared("size: 3", "replicated_rule: {failure_domain: osd}"))
    assert narrower["rule replicated_rule"].destroys.name == "shrink/replicated_rule"
    coded = changed(world, ceph=declared("size: 3", "replicated_rule: {erasure: {k: 2, m: 1}}"))
    assert "is not that of a" in coded["rule replicated_rule"].blocked.cause


def test_only_a_rule_that_we_made_and_no_pool_uses_is_removed(tmp_path):
    world = with_pool(tmp_path)
    changed(world, ceph=declared("size: 3", "r: {}, replicated_rule: {}"))
    world.see(rules={0: Rule(), 1: Rule()}, rule_ids={"replicated_rule": 0, "r": 1}, pools={"a": pool(rule=1)})
    assert changed(world, ceph=declared("size: 3")) == {}
    world.see(pools={"a": pool()})
    assert {name: step.action for name, step in changed(world).items()} == {"rule r": "remove"}


def test_an_erasure_coded_pool_is_made_with_its_rule(tmp_path):
    world = World(tmp_path).running()
    world.see(rules={0: Rule(), 1: Rule()}, rule_ids={"r": 1}, erasure_rules=[1])
    profile, create, *_ = commands(changed(world, ceph=declared("crush_rule: r, erasure: {k: 2, m: 1}"))["pool a"])
    assert (create["rule"], create["erasure_code_profile"]) == ("r", profile["name"])


def serving(tmp_path, keys="", max_mds=1, **files):
    world = World(tmp_path, ceph=f"ceph: {{filesystems: {{home: {{{keys}}}}}}}", **files).running()
    world.see(filesystems={"home": 1}, served=["home"], ranks={"home": Ranks(max_mds)}, active_ranks={"home": max_mds})
    world.see(pools={".nfs": pool(9)}, pgs={"active+clean": 8})
    world.deployed().steps()
    return world


def test_more_ranks_bring_their_daemons_and_wait_for_them(tmp_path):
    world = serving(tmp_path)
    steps = changed(world, ceph="ceph: {filesystems: {home: {max_mds: 2, standby_replay: true}}}")
    assert [name for name, step in steps.items() if step.action == "create"] == ["mds.home.h3", "mds.home.h1_2"]
    assert steps["mds.home ranks"].summary == "max_mds 1 → max_mds 2 with standby-replay"
    assert steps["mds.home ranks"].waits.what == "mds.home.h3 to come up"
    (step,) = changed(world.deployed()).values()
    assert (step.unhindered, step.destroys) == (True, None)


def test_ranks_that_use_up_the_standby_need_a_grant(tmp_path):
    world = serving(tmp_path, mds=MDS % "h1, h2")
    step = changed(world, ceph="ceph: {filesystems: {home: {max_mds: 2}}}")["mds.home ranks"]
    assert step.destroys.name == "shrink/mds.home"


def test_taking_max_mds_out_takes_no_daemon_from_the_ranks(tmp_path):
    world = serving(tmp_path, "max_mds: 3", 3)
    steps = changed(world, ceph="ceph: {filesystems: {home: {}}}")
    assert ["has max_mds 3, and 2 would be left" in step.blocked.cause for step in steps.values()] == [True, True]
    steps = changed(world, ceph="ceph: {filesystems: {home: {max_mds: 1}}}")
    assert [name for name, step in steps.items() if step.unhindered] == ["mds.home ranks"]
    world.see(ranks={"home": Ranks()}, active_ranks={"home": 1})
    assert [(step.action, step.unhindered) for step in changed(world).values()] == [("stop", True)] * 2


def test_standby_replay_is_off_while_a_rank_stops(tmp_path):
    def settings(step):
        return [it["val"] for it in commands(step)]

    world = serving(tmp_path, "max_mds: 2, standby_replay: true", 2)
    world.see(ranks={"home": Ranks(2, True)})
    undeclared = changed(world, ceph="ceph: {filesystems: {home: {max_mds: 1}}}")["mds.home ranks"]
    assert "give it standby_replay: true" in undeclared.blocked.cause
    steps = changed(world, ceph="ceph: {filesystems: {home: {max_mds: 1, standby_replay: true}}}")
    assert settings(steps["mds.home ranks"]) == ["false", "1"]
    world.see(ranks={"home": Ranks()})
    assert "down to 1 active MDS" in changed(world)["mds.home ranks"].waits.what
    world.see(active_ranks={"home": 1})
    assert settings(step := changed(world)["mds.home ranks"]) == ["true", "1"] and step.unhindered


def test_a_data_pool_is_added_and_outlives_a_slip(tmp_path):
    world = serving(tmp_path)
    text = "ceph: {filesystems: {home: {data_pools: [b]}}, pools: {b: {application: cephfs, erasure: {k: 2, m: 1}}}}"
    assert changed(world, ceph=text)["mds.home data pool b"].waits.what == "pool b"
    world.see(pools={"b": pool(5, applications=["cephfs"], erasure=Erasure(2, 1), overwrites=True)})
    assert changed(world)["mds.home data pool b"].unhindered
    world.see(data_pools={"home": [2, 5]})
    assert changed(world) == {}
    (step,) = changed(world, ceph="ceph: {filesystems: {home: {}}}").values()
    assert "ceph fs rm_data_pool home b" in step.blocked.cause


def exporting(tmp_path, keys, found):
    world = serving(tmp_path)
    world.see(directories={"home": {"/a": found}})
    return changed(world, nfs=EXPORT + f"{{filesystem: home, clients: '*', path: /a/, {keys}}}")


def test_a_missing_directory_is_made_before_the_servers_start(tmp_path):
    world = serving(tmp_path, nfs=EXPORT + "{filesystem: home, clients: '*'}")
    world.change("h1", services={"mds.home.h1": world.hosts["h1"].services["mds.home.h1"]})
    world.see(directories={"home": {"/a": DirectoryState(exists=False)}})
    steps = changed(world, nfs=EXPORT + "{filesystem: home, clients: '*', path: /a, owner: '7:8', mode: 0770}")
    made = steps["nfs.a directory home:/a"]
    assert (made.summary, made.call.args["owner"], made.call.args["mode"]) == ("owner 7:8, mode 0770", [7, 8], 0o770)
    assert steps["nfs.a.h1"].waits.what == made.name


@pytest.mark.parametrize(
    ("found", "keys", "asks"),
    [
        (DirectoryState(mode=0o755), "owner: '7:8'", False),
        (DirectoryState(uid=7, gid=8, mode=0o750), "mode: 775", False),
        (DirectoryState(uid=7, gid=8, mode=0o770, empty=True), "owner: '9:9', mode: 700", False),
        (DirectoryState(uid=7, gid=8, mode=0o755), "owner: '9:8'", True),
        (DirectoryState(uid=7, gid=8, mode=0o775), "owner: '7:9'", True),
        (DirectoryState(uid=7, gid=8, mode=0o775), "mode: 755", True),
    ],
)
def test_taking_access_to_a_directory_in_use_needs_a_grant(tmp_path, found, keys, asks):
    step = exporting(tmp_path, keys, found)["nfs.a directory home:/a"]
    assert (step.destroys and step.destroys.name) == ("access/home" if asks else None)
    assert step.summary.startswith(f"owner {found.uid}:{found.gid}, mode {found.mode:04o} → ")


def test_a_link_in_an_exports_path_is_not_followed(tmp_path):
    steps = exporting(tmp_path, "mode: 777", DirectoryState(obstacle="a is not a directory"))
    assert "a is not a directory" in steps["nfs.a directory home:/a"].blocked.cause


@pytest.mark.parametrize("size", ["10Gi", "10 GiB", "10G", 10 * GIB])
def test_a_quota_is_read_in_each_spelling(tmp_path, size):
    pools = World(tmp_path, ceph=declared(f"quota_max_bytes: {size}")).wanted.cluster.pools
    assert pools["a"].settings == {"quota_max_bytes": str(10 * GIB)}


def test_a_near_name_that_may_be_meant_is_not_refused(box):
    box.write(HOSTS, "hosts.yaml").write(OSDS, "osds.yaml").write(declared("crush_rule: fats", "fast: {}"))
    with box.open() as opened:
        assert "did you mean 'fast'" in str(opened.check())
        box.write("ceph: {filesystems: {fs1: {}}}\n---\nservice_type: mds\nservice_id: fs2")
        assert "fs2" not in str(opened.check())
