"""What a run that was cut off leaves in a cluster, and what Ceph says that is easily misread."""

from moorage.ceph.remote.session import decoded
from moorage.ceph.state import Deployed
from moorage.engine.reasons import Wait
from tests.ceph.support import RUNNING, STOPPED, World, pool


def test_a_guard_that_was_left_lifted_is_put_back(tmp_path):
    world = World(tmp_path).running()
    world.see(lifted={"mon_allow_pool_delete": "", "mon_allow_pool_size_one": "false"})
    firsts = [step.call.args["commands"][0] for step in world.steps().values()]
    assert [(it["prefix"], it.get("value")) for it in firsts] == [("config rm", None), ("config set", "false")]


def test_the_folder_of_a_half_made_monitor_is_removed(tmp_path):
    world = World(tmp_path).running()
    world.change("h2", leftovers=["/var/lib/ceph/mon/.ceph-h2.moorage-tmp"])
    assert list(world.steps()) == [("h2", "leftovers")]


def test_the_pools_of_a_half_deleted_file_system_still_need_its_grant(tmp_path):
    world = World(tmp_path, ceph="ceph: {filesystems: {home: {}}}").running()
    world.declare(ceph="ceph: {}")
    world.see(pools={"cephfs.home.data": pool(7), "cephfs.other.data": pool(8)})
    for _ in range(2):
        (step,) = (step for step in world.steps().values() if step.action == "delete")
        assert (step.destroys.name, step.call.args["number"]) == ("fs/home", 7)
    world.see(pools={})
    world.component_plan()
    assert world.ledger["cluster"]["filesystems"] == []


def test_a_gateway_is_not_restarted_while_another_was_cut_off_in_its_restart(tmp_path):
    world = World(tmp_path, rgw="{service_type: rgw, service_id: a, placement: {hosts: [h1, h2]}}").running()
    (setting_up,) = (step for step in world.steps().values() if step.action == "set")
    given = {it["entity"]: it["caps"] for it in setting_up.call.args["commands"] if "entity" in it}
    options = {f"{it['who']} {it['name']}": [it["value"]] for it in setting_up.call.args["commands"] if "who" in it}
    caps = {entity: dict(zip(words[::2], words[1::2], strict=True)) for entity, words in given.items()}
    world.see(keys=dict.fromkeys(given, "key"), caps=caps, options=world.cluster.options | options)
    world.see(stateless=["rgw.a.h1"])
    for host, digest, unit in (("h1", "old", RUNNING), ("h2", "", STOPPED)):
        world.change(host, services={f"rgw.a.{host}": Deployed("rgw.a", f"client.rgw.a.{host}", digest, unit=unit)})
    assert [step.waits for step in world.steps().values()] == [Wait("rgw.a.h2 to come back"), None]


def test_a_pool_whose_name_starts_with_a_dot_is_insisted_on(tmp_path):
    steps = World(tmp_path, ceph="ceph: {pools: {.a: {}, b: {}}}").running().steps()
    insisted = ["yes_i_really_mean_it" in step.call.args["commands"][0] for step in steps.values()]
    assert insisted == [True, False]


def test_what_is_no_number_is_mended_only_outside_text():
    text = r'{"a":inf,"b":[-nan,nan,-inf],"c":"x:inf,\":-nan,","d":-inf}'
    assert decoded(text) == {"a": None, "b": [None] * 3, "c": 'x:inf,":-nan,', "d": None}
