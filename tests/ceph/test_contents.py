"""Planning what the monitors hold: options, locations, pools and clients."""

import pytest

from moorage.ceph.model import Erasure
from moorage.ceph.state import ClientState, Node
from tests.ceph.support import HOSTS, World, blank, pool

CLIENT = "ceph: {clients: {app: {caps: {mon: allow r}}}}"
SECRET = "components: {db: {version: '1', settings: {password: {type: string, secret: true, default: hunter22}}}}"


def changed(world, **files):
    world.declare(**files)
    return {name: step for (_, name), step in world.steps().items()}


def commands(step):
    return step.call.args["commands"]


def test_an_option_is_compared_in_the_spelling_that_was_given(tmp_path):
    world = World(tmp_path).running()
    world.see(options=world.cluster.options | {"osd osd_memory_target": ["2147483648", "2G"]})
    assert changed(world, ceph="ceph: {config: {osd: {osd memory target: 2G}}}") == {}
    (step,) = changed(world, ceph="ceph: {config: {osd: {osd_memory_target: 3G}}}").values()
    assert (step.action, step.call.args["value"]) == ("update", "3G")


def test_an_option_that_links_to_a_secret_is_masked(tmp_path):
    config = "ceph: {config: {client: {password: 'x{{ db.password }}'}}}"
    (step,) = changed(World(tmp_path).running(), ceph=config, db=SECRET).values()
    assert (step.summary, step.call.args["value"]) == ("<secret>", "xhunter22")
    assert "hunter22" not in repr(step)


@pytest.mark.parametrize(
    ("name", "secret"),
    [
        *((name, True) for name in ("rgw_keystone_admin_password", "rgw_keystone_admin_token", "rgw_sts_key")),
        *((name, True) for name in ("rgw_crypt_default_encryption_key", "rgw_crypt_s3_kms_encryption_keys")),
        ("mgr/dashboard/RGW_API_SECRET_KEY", True),
        *((name, False) for name in ("rgw_keystone_admin_password_path", "rgw_keystone_token_cache_size")),
    ],
)
def test_an_option_that_holds_a_secret_is_masked_though_it_is_written_out(tmp_path, name, secret):
    world = World(tmp_path, ceph=f"ceph: {{config: {{global: {{{name}: 0123}}}}}}").running()
    [option] = world.wanted.cluster.options
    assert world.wanted.text_of(option) == "0123"
    assert ("0123" in repr(option)) != secret
    assert world.steps()["h1", f"option global {name}"].summary == ("<secret>" if secret else "0123")


def test_the_site_can_overrule_our_default(tmp_path):
    config = "ceph: {config: {global: {auth_allow_insecure_global_id_reclaim: true}}}"
    steps = changed(World(tmp_path).running(), ceph=config)
    assert {name.split()[1]: step.action for name, step in steps.items()} == {"global": "set", "mon": "remove"}


def test_an_option_for_forming_the_cluster_goes_in_its_conf(tmp_path):
    world = World(tmp_path, ceph='ceph: {config: {global: {osd_crush_chooseleaf_type: "0\\n[osd]"}}}')
    assert world.wanted.known("conf").endswith("\nosd_crush_chooseleaf_type = 0 [osd]\n")
    assert not any("chooseleaf" in name for _, name in world.steps())


def test_what_the_site_never_declared_is_left_alone(tmp_path):
    world = World(tmp_path).running()
    theirs = {"pools": {"theirs": pool()}, "clients": {"theirs": ClientState("", {})}}
    world.see(options=world.cluster.options | {"osd debug_osd": ["5/5"]}, **theirs)
    assert world.steps() == {}


def test_a_pool_that_was_declared_is_deleted_only_under_a_grant_for_that_very_pool(tmp_path):
    world = World(tmp_path, ceph="ceph: {pools: {a: {}}}").running()
    world.see(pools={"a": pool(7)})
    target = changed(world, ceph="ceph: {}")["pool a"].destroys
    assert (target.name, target.data) == ("pool/a", True)
    world.see(pools={"a": pool(8)})
    assert changed(world)["pool a"].destroys.identity != target.identity


def test_a_pool_changes_only_in_what_differs(tmp_path):
    world = World(tmp_path).running()
    world.see(pools={"a": pool()})
    assert changed(world, ceph="ceph: {pools: {a: {application: rbd, size: 3, failure_domain: host}}}") == {}
    step = changed(world, ceph="ceph: {pools: {a: {application: rbd, size: 2, min_size: 2}}}")["pool a"]
    assert [(command["var"], command["val"]) for command in commands(step)] == [("size", "2"), ("min_size", "2")]


def test_erasure_coding_is_never_changed(tmp_path):
    world = World(tmp_path).running()
    world.see(pools={"a": pool(erasure=Erasure(2, 1))})
    assert "cannot change" in changed(world, ceph="ceph: {pools: {a: {size: 3}}}")["pool a"].blocked.cause


def test_a_pool_that_cannot_be_placed_is_blocked_unless_osds_are_coming(tmp_path):
    world = World(tmp_path).running()
    steps = changed(world, ceph="ceph: {pools: {a: {size: 4, failure_domain: osd}, b: {device_class: ssd}}}")
    assert "4 failure domains of type osd, and the cluster has 3" in steps["pool a"].blocked.cause
    assert "needs ssd OSDs" in steps["pool b"].blocked.cause
    world.change("h1", disks=[*world.hosts["h1"].disks, blank("c")])
    assert changed(world)["pool a"].waits.what == "enough OSDs"


def test_cephs_own_pool_is_not_waited_for_when_it_can_never_be_clean(tmp_path):
    world = World(tmp_path).running()
    world.see(pools={".mgr": pool(size=4)})
    component_plan = world.component_plan()
    assert (
        ["declare it under 'pools'" in step.blocked.cause for step in component_plan.steps],
        component_plan.waiting,
    ) == (
        [True],
        [],
    )


def test_a_host_is_moved_only_once_its_rack_is_under_the_root(tmp_path):
    world, hosts = World(tmp_path).running(), HOSTS.replace("1, labels", "1, location: {rack: r1}, labels")
    moves = [
        (command["name"], command.get("args")) for command in commands(changed(world, hosts=hosts)["location of h1"])
    ]
    assert moves == [("r1", None), ("r1", ["root=default"]), ("h1", ["rack=r1"])]
    world.see(nodes=world.cluster.nodes | {"r1": Node("rack", "default"), "h1": Node("host", "r1")})
    assert changed(world) == changed(world, hosts=HOSTS) == {}


def test_someone_elses_client_keeps_its_key(tmp_path):
    world = World(tmp_path).running()
    world.see(clients={"app": ClientState("another", {"mon": "allow r"})})
    assert "a key of its own" in changed(world, ceph=CLIENT)["client.app"].blocked.cause
    assert changed(world)["client.app"].blocked
    assert changed(world, ceph="ceph: {}") == {}


def test_a_client_goes_with_its_declaration_but_not_with_a_forgotten_file(tmp_path):
    world = World(tmp_path, ceph=CLIENT).running()
    assert changed(world, ceph="")["client.app"].destroys.name == "ceph"
    step = changed(world, ceph="ceph: {}")["client.app"]
    assert (step.destroys.name, commands(step)) == ("client/app", [{"prefix": "auth rm", "entity": "client.app"}])
