"""Edits, and changes by hand, that would cost a cluster copies, data or access."""

import re

import pytest
from msgspec.structs import replace

from moorage.ceph.remote.cephx import digest
from moorage.ceph.state import Deployed
from moorage.engine.protocol import Outlook, Step
from moorage.engine.schedule import schedule
from tests.ceph.support import ADDRESSES, RUNNING, World, pool

TARGET = "service_type: iscsi\nservice_id: d\nplacement: {hosts: [h1]}\nspec: {images: {%s}, initiators: ['*']}"


def with_pool(folder, keys=""):
    world = World(folder, ceph=f"ceph: {{pools: {{vms: {{application: rbd, {keys}}}}}}}").running()
    world.see(pools={"vms": pool(7)})
    return world


@pytest.mark.parametrize("keys", ["size: 1", "size: 2", "min_size: 1", "pg_num: 4", "failure_domain: osd"])
def test_a_pool_is_lowered_only_with_a_grant(tmp_path, keys):
    assert with_pool(tmp_path, keys).steps()["h1", "pool vms"].destroys.name == "shrink/vms"


@pytest.mark.parametrize("keys", ["min_size: 3", "pg_num: 16", "device_class: hdd"])
def test_raising_it_needs_none(tmp_path, keys):
    assert with_pool(tmp_path, keys).steps()["h1", "pool vms"].destroys is None


def test_a_client_goes_only_with_a_grant(tmp_path):
    world = World(tmp_path, ceph="ceph: {clients: {app: {caps: {mon: allow r}}}}").running()
    world.declare(ceph="ceph: {}")
    assert world.steps()["h1", "client.app"].destroys.name == "client/app"


@pytest.mark.parametrize(
    ("old", "new", "asks"),
    [
        ("allow rw pool=a", "allow r pool=a", True),
        ("allow rw pool=a", "allow rw pool=b", True),
        ("allow rw", "allow rw pool=a", True),
        ("profile rbd pool=a, profile rbd pool=b", "profile rbd pool=b", True),
        ("profile rbd", "profile rbd-read-only", True),
        ("allow r pool=a", "allow rwx  pool=a", False),
        ("allow r pool=a", "allow r", False),
        ("profile rbd pool=a", "profile rbd pool=b, profile rbd pool=a", False),
        ("profile rbd pool=a", "profile rbd", False),
        ("profile rbd", "allow *", False),
    ],
)
def test_a_client_loses_access_only_with_a_grant(tmp_path, old, new, asks):
    site = "ceph: {clients: {app: {caps: {osd: '%s'}}}}"
    world = World(tmp_path, ceph=site % old).running()
    world.declare(ceph=site % new)
    assert bool(world.steps()["h1", "client.app"].destroys) == asks


def test_access_that_was_added_by_hand_is_taken_back_unasked(tmp_path):
    world = World(tmp_path, ceph="ceph: {clients: {app: {caps: {mon: allow r}}}}").running()
    world.see(clients={"app": replace(world.cluster.clients["app"], caps={"mon": "allow *"})})
    assert world.steps()["h1", "client.app"].destroys is None


def test_a_pool_that_was_renamed_by_hand_is_not_made_again(tmp_path):
    world = with_pool(tmp_path)
    world.outlook()
    world.see(pools={"old": pool(7)})
    for _ in range(2):
        assert "is now called old" in world.steps()["h1", "pool vms"].blocked
    world.declare(ceph="ceph: {pools: {vms: {application: rbd}, old: {application: rbd}}}")
    assert not world.steps()["h1", "pool vms"].blocked


def test_an_image_keeps_its_lun(tmp_path):
    def luns(images):
        world.declare(target=TARGET % ", ".join(f"{name}: 1G" for name in images.split()))
        (unit,) = world.steps()["h1", "iscsi.d.h1"].call.args["parts"]["files"].values()
        return {image: int(lun) for lun, image in re.findall(r"--lun (\d+) .*rbd/(\w+)", unit)}

    world = World(tmp_path).running()
    # The ledger has no numbers, as after an upgrade of Moorage.
    running = Deployed("iscsi.d", "client.iscsi.d", "", luns={"a": 1, "b": 2, "c": 3}, unit=RUNNING)
    world.change("h1", services={"iscsi.d.h1": running})
    assert luns("c b") == {"b": 2, "c": 3}
    world.change("h1", services={})
    assert luns("new b") == {"b": 2, "new": 4}
    assert luns("a") == {"a": 1}


def test_an_admin_keyring_is_not_replaced_by_a_key_that_the_cluster_has_not_let_in(tmp_path):
    world = World(tmp_path).running()
    for name in ADDRESSES:
        files = dict.fromkeys(world.hosts[name].files, "of the lost store")
        world.change(name, files=files, keys={"client.admin": digest("the one that works")})
    answering, world.cluster = world.cluster, None
    assert [name for _, name in world.steps() if name == "files"] == []
    world.cluster = answering
    assert [name for _, name in world.steps() if name == "files"] == ["files"] * 3


def test_an_option_stays_until_ceph_has_taken_the_one_that_may_be_its_misspelling(tmp_path):
    world = World(tmp_path, ceph="ceph: {config: {osd: {osd_max_backfills: 2}}}").running()
    world.see(options=world.cluster.options | {"osd osd_max_backfills": ["2"]})
    world.declare(ceph="ceph: {config: {osd: {osd_max_backfils: 2}}}")
    assert world.steps()["h1", "option osd osd_max_backfills"].waits == "option osd osd_max_backfils"
    world.see(options=world.cluster.options | {"osd osd_max_backfils": ["2"]})
    assert not world.steps()["h1", "option osd osd_max_backfills"].waits


@pytest.mark.parametrize(
    ("once_clean", "now", "state"),
    [
        (True, "active+undersized+degraded", "ready"),
        (True, "undersized+degraded+peered", "deferred"),
        (False, "active+undersized+degraded", "deferred"),
    ],
)
def test_what_comes_after_ceph_goes_on_without_a_dead_host_while_data_is_served(tmp_path, once_clean, now, state):
    world = with_pool(tmp_path)
    world.see(pgs={"active+clean" if once_clean else now: 8})
    world.outlook()
    del world.hosts["h3"]
    world.see(pgs={now: 8})
    step = Step(component="app", host="h1", name="conf", action="update")
    plan = schedule([world.outlook(), Outlook(component="app", steps=[step], after=("ceph",))], (), ())
    assert ([entry.state for entry in plan.entries], plan.complete) == ([state], frozenset())
