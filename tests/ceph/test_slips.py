"""Edits, and changes by hand, that would cost a cluster copies, data or access."""

import re

import pytest
from msgspec.structs import replace

from moorage.base.values import MASK
from moorage.ceph.remote.cephx import digest
from moorage.ceph.remote.host import fingerprint
from moorage.ceph.remote.layout import CONF
from moorage.ceph.state import ConfFile, Deployed, HostOsd, MappedOsd, Node, Rule
from moorage.engine.protocol import ComponentPlan, Step
from moorage.engine.schedule import Circumstances, schedule
from tests.ceph.support import ADDRESSES, HOSTS, OSDS, RUNNING, STOPPED, World, blank, pool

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
    world.component_plan()
    world.see(pools={"old": pool(7)})
    for _ in range(2):
        assert "is now called old" in world.steps()["h1", "pool vms"].blocked.cause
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
    assert world.steps()["h1", "option osd osd_max_backfills"].waits.what == "option osd osd_max_backfils"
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
    world.component_plan()
    del world.hosts["h3"]
    world.see(pgs={now: 8})
    step = Step(component="app", host="h1", name="conf", action="update")
    plan = schedule(
        [world.component_plan(), ComponentPlan(component="app", steps=[step], after=("ceph",))], Circumstances()
    )
    assert ([entry.state for entry in plan.entries], plan.complete) == ([state], frozenset())


FAST = (
    "service_type: osd\nservice_id: fast\nplacement: {hosts: [h2]}\ndata_devices: {paths: [/dev/sdc]}\n"
    "config: {osd_memory_target: 8G, bluestore_min_alloc_size: 8192}\n"
)


def with_fast_osd(folder):
    world = World(folder).running()
    world.declare(fast=FAST)
    osd = HostOsd("uuid3", "serial:c", "osd.fast", id=3, made=True, unit=STOPPED)
    disks = [*world.hosts["h2"].disks, blank("c", osd=osd.uuid, unusable="it holds an OSD")]
    world.change("h2", osds=[*world.hosts["h2"].osds, osd], disks=disks, links={"/dev/sdc": "/dev/sdc"})
    world.see(osds=world.cluster.osds | {"uuid3": MappedOsd(3, False, host="h2")})
    return world


def option_steps(world):
    return {name.removeprefix("option "): it for (_, name), it in world.steps().items() if name.startswith("option ")}


def test_an_osd_specs_options_reach_only_its_osds_and_before_they_start(tmp_path):
    world = with_fast_osd(tmp_path)
    assert option_steps(world).keys() == {"osd.3 osd_memory_target", "osd.3 bluestore_min_alloc_size"}
    assert world.steps()["h2", "osd.3"].waits.what == "the cluster's options"


def test_a_disk_is_formatted_with_its_specs_options_but_for_secrets(tmp_path):
    world = World(tmp_path, vault="components: {a: {settings: {b: {generate: password}}}}").running()
    world.declare(
        fast=FAST.replace("8192", "8192, bluestore_word: '{{ a.b }}'"),
        osds=OSDS.replace("all: true", "rotational: true, size: '1T:'"),
    )
    world.change("h2", disks=[*world.hosts["h2"].disks, blank("c")], links={"/dev/sdc": "/dev/sdc"})
    assert world.steps()["h2", "osd on /dev/sdc"].call.args["options"] == {"bluestore_min_alloc_size": "8192"}


def test_an_osd_keeps_its_specs_options_while_its_host_is_silent(tmp_path):
    world = with_fast_osd(tmp_path)
    world.see(options=world.cluster.options | {it: [step.summary] for it, step in option_steps(world).items()})
    del world.hosts["h2"]
    assert not option_steps(world)


def test_an_option_moves_from_all_osds_to_a_specs_without_a_gap(tmp_path):
    world = with_fast_osd(tmp_path)
    world.ledger["cluster"]["options"].append("osd osd_memory_target")
    world.see(options=world.cluster.options | {"osd osd_memory_target": ["8G"]})
    assert option_steps(world)["osd osd_memory_target"].waits


@pytest.mark.parametrize(
    ("name", "old", "shown"),
    [
        ("osd_max_backfills", "2", "2"),
        ("rgw_keystone_admin_password", "2", MASK),
        ("rgw_ldap_uri", "'{{ a.b }}'", MASK),
    ],
)
def test_the_plan_has_an_options_old_value_unless_that_was_a_secret(tmp_path, name, old, shown):
    site = "components: {a: {settings: {b: {secret: true, generate: password}}}}\nceph: {config: {global: {%s}}}"
    world = World(tmp_path, ceph=site % f"{name}: {old}").running()
    value = option_steps(world)[f"global {name}"].call.args["value"]
    world.see(options=world.cluster.options | {f"global {name}": [value]})
    world.declare(ceph=site % f"{name}: 5")
    for _ in range(2):
        assert option_steps(world)[f"global {name}"].summary == (MASK if "password" in name else f"{shown} → 5")
    world.declare(ceph=site % "")
    assert option_steps(world)[f"global {name}"].summary == f"it was {shown}"


def test_the_plan_has_a_clients_old_caps(tmp_path):
    world = World(tmp_path, ceph="ceph: {clients: {app: {caps: {mon: allow r}}}}").running()
    world.declare(ceph="ceph: {clients: {app: {caps: {mon: allow rw}}}}")
    assert world.steps()["h1", "client.app"].summary == "mon: allow r → mon: allow rw"


def with_conf(folder, edit, *, shared):
    world = World(folder).running()
    text, host = edit(world.wanted.known("conf")), world.hosts["h2"]
    found = ConfFile(text, host.files[CONF], shared)
    world.change("h2", our_conf=found, files=host.files | {CONF: fingerprint(text.encode(), 0o644)})
    return world


def test_the_plan_shows_what_ceph_conf_loses(tmp_path):
    world = with_conf(tmp_path, lambda text: f"{text}debug ms = 1\nkey = hidden\n", shared=False)
    assert world.steps()["h2", "files"].diff.endswith(f"-debug ms = 1\n-key = {MASK}\n")


def test_a_task_may_add_to_ceph_conf(tmp_path):
    world = with_conf(tmp_path, lambda text: f"{text}[client]\nrbd_cache = true\n", shared=True)
    assert ("h2", "files") not in world.steps()
    world.declare(ceph="ceph: {cluster_network: 192.0.2.0/24}")
    assert "+cluster_network" in world.steps()["h2", "files"].diff


def test_a_task_that_undoes_ceph_conf_is_not_undone_in_turn(tmp_path):
    world = with_conf(tmp_path, lambda text: re.sub("mon_host.*", "mon_host = 192.0.2.9", text), shared=True)
    assert "differs in mon_host; begin that task's content" in world.steps()["h2", "files"].blocked.cause


@pytest.mark.parametrize("asked", [False, True])
def test_a_new_disk_does_not_wait_for_an_id_that_was_destroyed_by_hand(tmp_path, asked):
    world = World(tmp_path, osds=OSDS + "osd_id_claims: {h1: [0]}\n" * asked).running()
    world.see(osds={uuid: osd for uuid, osd in world.cluster.osds.items() if osd.id}, destroyed={0: "h1", 3: "h1"})
    world.change("h1", disks=[*world.hosts["h1"].disks, blank("c")])
    step = world.steps()["h1", "osd on /dev/sdc"]
    if asked:
        assert "`moorage orch osd rm 0 --replace`" in step.blocked.cause
    else:
        assert (step.call.args["osds"][0]["claim"], step.waits) == (3, None)
    assert any("`moorage orch osd rm 0 --replace`" in str(warning) for warning in world.component_plan().warnings)


def test_a_services_key_goes_though_its_only_host_is_dead(tmp_path):
    world = World(tmp_path, target=(TARGET % "a: 1G").replace("h1", "h3")).running()
    world.see(keys={"client.iscsi.d": "key"})
    del world.hosts["h3"]
    assert ("h1", "iscsi.d.key") not in world.steps()
    world.declare(target="")
    step = world.steps()["h1", "iscsi.d.key"]
    assert step.call.args["commands"] == [{"prefix": "auth rm", "entity": "client.iscsi.d"}]
    assert step.destroys.name == "iscsi.d"


def test_a_slip_in_a_label_costs_no_monitor(tmp_path):
    hosts = HOSTS.replace("[ceph]", "[ceph, mon]")
    world = World(tmp_path, hosts=hosts, mon="service_type: mon\nplacement: {label: mon}").running()
    world.declare(hosts=hosts.replace("mon]", "mno]", 2))
    for _ in range(2):
        assert {world.steps()["h1", f"mon.{name}"].destroys.name for name in ("h1", "h2")} == {"shrink/mon"}


@pytest.mark.parametrize(
    ("now", "asks"), [("rack: h2r", True), ("rack: h1r, root: defualt", True), ("rack: r9", False)]
)
def test_a_slip_in_a_location_costs_no_failure_domain(tmp_path, now, asks):
    hosts = re.sub(r"(h\d): \{", r"\1: {location: {rack: \1r}, ", HOSTS)
    world = World(tmp_path, hosts=hosts).running()
    racks = {f"{name}r": Node("rack", "default") for name in ADDRESSES}
    nodes = world.cluster.nodes | racks | {name: Node("host", f"{name}r") for name in ADDRESSES}
    world.see(nodes=nodes, pools={"vms": pool()}, rules={0: Rule(level="rack")})
    world.declare(hosts=hosts.replace("rack: h1r", now))
    step = world.steps()["h1", "location of h1"]
    assert step.summary.startswith("rack=h1r root=default → rack=")
    assert (step.destroys and step.destroys.name) == ("shrink/vms" if asks else None)
