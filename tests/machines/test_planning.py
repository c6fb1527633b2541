"""What is planned for each state that a cloud can be in."""

import pytest
from msgspec.structs import replace

from moorage.base.values import Pending
from moorage.engine.commit import Edit
from moorage.machines.state import BIRTH, HOST_KEY, CatalogueEntry, Resource
from moorage.views.stored import ADDRESSES
from tests.machines.support import OFFER, World, group

APP = "components:\n  app: {settings: {at: {type: string, link: \"{{ hosts['web-1'].address }}\"}}}\n"


@pytest.fixture
def world(tmp_path):
    world = World(tmp_path, group())
    world.settle()
    return world


def test_an_address_is_pending_until_there_is_a_server(tmp_path):
    world = World(tmp_path, group() + APP)
    assert world.views.view("app", "")["at"] == Pending("the server of web-1")
    assert world.plan()["web-1", "server"].reason.startswith("waits for keypairs.shop-")
    assert world.presence.absent.keys() == {"web-1", "web-2"}
    world.settle()
    assert world.views.view("app", "")["at"] == world.server("web-1").address
    assert not world.presence.absent and not world.plan()


@pytest.mark.parametrize(("keys", "networked", "made"), [({}, True, 0), ({}, False, 3), ({"network": "{}"}, True, 3)])
def test_a_network_is_made_where_there_is_none_or_it_is_asked_for(tmp_path, keys, networked, made):
    world = World(tmp_path, group(**keys))
    world.offer = replace(OFFER, networked=networked)
    assert sum(name.startswith(("networks.", "subnets.", "routers.")) for _, name in world.plan()) == made


def test_the_host_key_stays_whatever_the_metadata_says_later(world):
    keys = dict.fromkeys((HOST_KEY, "moorage:own-host-key"), "another")
    world.change("web-1", metadata=world.server("web-1").metadata | keys)
    world.component_plan()
    assert world.views.hosts["web-1"].ssh.host_key == "own key 1"


def test_a_server_goes_only_with_a_grant_and_once_nothing_holds_it(world):
    world.held = {"web-2": ["ceph"]}
    world.declare(group(count=1))
    assert world.settle() == [] and not world.presence.releasing("web-2")
    assert world.settle(granted=True) == [("web-2", "release")] and world.presence.releasing("web-2")
    world.held = {}
    assert world.settle() == []
    assert world.settle(granted=True) == [("web-2", "delete")]


def test_a_release_is_called_off_when_the_host_is_declared_again(world):
    world.held = {"web-2": ["ceph"]}
    world.declare(group(count=1))
    world.settle(granted=True)
    world.declare(group())
    assert not world.plan(granted=True) and not world.presence.leaving


def test_hosts_are_replaced_one_at_a_time(world):
    world.declare(group(image="newer"))
    assert "image debian -> newer" in world.plan()["web-2", "old server"].step.summary
    assert world.settle() == []
    assert not world.plan()["web-1", "old server"].step.timing
    world.silent, world.now = {"web-1"}, 2000.0
    assert world.settle(granted=True) == [("web-1", "replace"), ("web-1", "create")]
    world.silent = set()
    assert world.plan(granted=True)["web-2", "old server"].step.timing
    assert world.settle(granted=True) == [("web-2", "replace"), ("web-2", "create")]


def test_another_way_to_ask_for_the_same_flavor_replaces_nothing(world):
    world.declare(group(flavor="{ram: 1024}"))
    assert not world.plan()
    world.offer = replace(OFFER, flavor="tiny")
    assert "small -> tiny" in world.plan()["web-1", "flavor"].step.summary


@pytest.mark.parametrize("trouble", ["image", "quota"])
def test_no_server_is_given_up_for_one_that_cannot_be_made(world, trouble):
    world.declare(group(image="newer"))
    if trouble == "image":
        world.offer = CatalogueEntry({"image": "there is no such image"})
    else:
        world.room, world.offer = {"a": {"compute.ram": 10}}, replace(OFFER, needs={"compute.ram": 20})
    assert world.settle(granted=True) == []
    assert [fault.at.line for fault in world.component_plan().faults][:1] == [6 if trouble == "image" else 5]


def test_a_vanished_server_is_made_anew_once_it_has_been_given_up(world):
    world.held = {"web-1": ["ceph"]}
    world.lose(world.server("web-1").id)
    assert world.settle() == [] and world.presence.leaving["web-1"].lost
    assert world.views.hosts["web-1"].address == ""
    world.held = {}
    assert "vanished" in world.plan()["web-1", "server"].step.summary
    assert world.settle() == [("web-1", "create")]


def test_a_cloud_that_is_down_is_not_empty(world):
    world.declare(group(cloud="[a, b]", count=3))
    del world.cloud_states["a"]
    assert [it for it in world.settle(granted=True) if it[0] != "cloud:b"] == [("web-3", "create")]
    assert world.component_plan().unknown and not world.presence.absent
    world.forgotten = ["cloud:a"]
    assert world.settle() == [("web-1", "create"), ("web-2", "create")]


def test_what_one_quota_cannot_hold_goes_to_the_next_cloud(tmp_path):
    world = World(tmp_path, group(cloud="[a, b]", count=3))
    world.room = {"a": {"compute.instances": 2}, "b": {"compute.instances": 0}}
    (fault,) = world.component_plan().faults
    assert str(fault).startswith("site.yaml:5: the quota cannot hold 3 of web")
    world.room["b"] = {}
    assert [world.plan()[f"web-{n}", "server"].step.call.args["account"].key for n in (1, 2, 3)] == ["a", "a", "b"]


@pytest.mark.parametrize("same_order", [True, False])
def test_only_a_twin_of_the_same_order_goes_without_a_grant(world, same_order):
    first = world.server("web-1")
    metadata = first.metadata | ({} if same_order else {BIRTH: "1.0"})
    world.add("a", servers=replace(first, id="twin", mark="other", metadata=metadata, created=1.0))
    assert world.settle() == [("web-1", "delete")] * same_order
    assert first in world.cloud_states["a"].servers


def test_servers_are_found_again_by_a_ledger_from_before_them(world):
    world.ledger = {}
    assert world.settle() == [] and world.made == 2 and not world.presence.absent


@pytest.mark.parametrize(("made", "free"), [(2001.0, True), (1001.0, False)])
def test_a_volume_without_a_server_goes_freely_only_if_it_was_never_used(world, made, free):
    world.now = 2000.0
    world.lose(world.server("web-1").id)
    world.add("a", orphans=Resource("volumes", "v", "shop-web-1-1", "m1:part", made))
    assert world.settle() == [("cloud:a", "delete")] * free + [("web-1", "create")]


def test_a_silent_server_is_waited_for_until_its_deadline(tmp_path):
    world = World(tmp_path, group(boot_timeout="1m"))
    world.silent = {"web-2"}
    world.settle()
    assert world.component_plan().waiting == ["web-2 to answer (no route)"] and list(world.presence.absent) == ["web-2"]
    world.now += 61
    assert "has not answered SSH in 60 s (no route)" in world.plan()["web-2", "ssh"].step.call.args["cause"]
    assert not world.component_plan().waiting


def test_a_build_that_failed_is_tried_in_the_next_cloud_or_fails_its_host(tmp_path):
    for clouds, spare in (("[a, b]", True), ("a", False)):
        world = World(tmp_path, group(cloud=clouds, count=1))
        world.round(), world.round()
        world.change("web-1", status="ERROR", launched=False, fault="No valid host")
        entry = world.plan()["web-1", "failed server"]
        assert entry.state == "ready" and entry.step.call.args["spare"] is spare
        assert "No valid host" in entry.step.call.args["cause"]


def test_what_servers_stood_on_goes_after_them(world):
    world.declare("hosts: {}")
    assert world.settle() == []
    assert [host for host, _ in world.settle(granted=True)] == ["web-1", "web-2", *["cloud:a"] * 3]
    assert world.ledger == {}


def test_volumes_are_added_and_never_taken_away(world):
    world.change("web-1", volumes={"shop-web-1-1": 5, "shop-web-1-2": 5})
    world.declare(group(volumes="[{size: 4}]"))
    assert list(world.plan()) == [("web-2", "server")]
    assert world.component_plan().warnings == ["web-1 keeps its volumes of 5, 5 GiB until its server is replaced"]


def test_an_image_that_the_cloud_gives_back_in_other_words_replaces_nothing(world):
    world.change("web-1", image="Debian 12")
    assert not world.plan()


def test_one_security_group_in_place_of_another_is_a_change(tmp_path):
    world = World(tmp_path, group(count=1, security_groups="[open]"))
    world.settle()
    world.declare(group(count=1, security_groups="[strict]"))
    assert world.plan()["web-1", "security groups"].step.summary == "it leaves open"
    assert world.settle() == [] and world.settle(granted=True) == [("web-1", "update")]
    assert world.server("web-1").security_groups[2:] == ("strict",)


def test_a_security_group_that_is_named_by_its_id_is_not_left(tmp_path):
    world = World(tmp_path, group(count=1, security_groups="[open]"))
    world.settle()
    world.cloud_states["a"] = replace(world.cloud_states["a"], names={"g1": "open"})
    world.declare(group(count=1, security_groups="[g1, more]"))
    assert world.plan()["web-1", "server"].state == "ready"


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"allow": "[443, 80, {port: 5432, from: [10.1.0.0/16]}]"}, ""),
        ({"allow": "[400-500, {port: 5432, from: [10.0.0.0/8]}]"}, ""),
        ({"allow": "[{port: 5432, from: [10.1.0.0/16]}]"}, "no longer admits tcp 443 from anywhere"),
        ({"allow": "[443, {port: 5432, from: [10.1.0.0/24]}]"}, "no longer admits tcp 5432 from 10.1.0.0/16"),
        ({"allow": "[443, 5432]"}, "it had tcp 22 from anywhere; tcp 443 from anywhere; tcp 5432 from 10.1.0.0/16"),
    ],
)
def test_only_a_rule_that_shuts_out_or_throws_open_needs_a_grant(tmp_path, keys, words):
    world = World(tmp_path, group(allow="[443, {port: 5432, from: [10.1.0.0/16]}]"))
    world.settle()
    world.declare(group(count=3, **keys))
    (entry,) = (it for (_, name), it in world.plan().items() if name.startswith("security_groups."))
    assert words in entry.step.summary and entry.reason == ("needs --allow-destroy firewall/web" if words else "")
    assert ("web-3", "create") in world.settle()


def test_a_public_address_is_given_up_only_with_a_grant(tmp_path):
    world = World(tmp_path, group(count=1))
    world.offer = replace(OFFER, floating=True)
    world.settle()
    world.declare(group(count=1, public_ip="false", volumes="[{size: 5}]"))
    world.settle()
    assert world.server("web-1").floating and world.server("web-1").volumes
    assert world.plan()["web-1", "public address"].reason == "needs --allow-destroy address/web"
    world.settle(granted=True)
    assert not world.server("web-1").floating and not world.plan()


@pytest.mark.parametrize(
    ("same", "other", "words"),
    [
        ({"zone": "east"}, {"zone": "west"}, "zone east -> west"),
        ({"network": "front"}, {"network": "back"}, "network front -> back"),
        ({"config_drive": "false"}, {"config_drive": "true"}, "it has no config drive"),
    ],
)
def test_what_only_a_new_server_can_have_replaces_one_that_says_what_it_was_asked_to_be(world, same, other, words):
    for name in ("web-1", "web-2"):
        world.change(name, zone="east", networks=("front",))
    metadata = world.server("web-2").metadata
    world.change("web-2", metadata={key: it for key, it in metadata.items() if key != "moorage:user-data"})
    world.declare(group(**same))
    assert not world.plan() and not world.component_plan().warnings
    world.declare(group(**other))
    (entry,) = world.plan().values()
    assert words in entry.step.summary and entry.reason == "needs --allow-destroy web-1"
    assert world.component_plan().warnings == [f"web-2 differs until its server is replaced: {words}"]


def test_other_user_data_replaces_nothing_and_is_told_of(world):
    world.declare(group(user_data="{packages: [chrony]}"))
    assert not world.plan() and "web-1 was made with other user data" in world.component_plan().warnings[0]


def test_a_server_that_has_been_used_is_never_taken_for_a_failed_build(world):
    world.change("web-1", status="ERROR", launched=False)
    assert world.settle() == []
    world.ledger = {}
    world.now += 100
    assert world.settle() == [("web-1", "create")]


def test_a_cloud_is_forgotten_only_with_its_last_machine(world):
    world.declare(group(cloud="[b]"))
    world.held, world.forgotten = {"web-1": ["ceph"]}, ["cloud:a"]
    assert ("web-1", "create") not in world.settle() and "cloud a" in world.ledger
    world.held = {}
    assert world.settle() == [("web-1", "create")] and "cloud a" not in world.ledger


def test_a_volume_that_is_stuck_is_not_waited_for(world):
    world.declare(group(count=3))
    world.add("a", orphans=Resource("volumes", "v", "shop-web-3-1", "m9:part", world.now, busy=True))
    assert world.settle() == []
    world.now += 301
    assert world.settle() == [("web-3", "create")] and "busy" in world.component_plan().warnings[0]


@pytest.mark.parametrize("stale", [None, {"address": "192.0.2.1", "addresses": {}, "host_key": "an earlier one"}])
def test_a_host_is_not_reached_until_its_view_has_caught_up_with_the_ledger(tmp_path, stale):
    (world := World(tmp_path, group())).settle()
    world.commit(Edit(outputs={ADDRESSES: {"web-1": stale}}))
    assert not world.turn().steps and list(world.presence.absent) == ["web-1"]
    assert not world.component_plan().steps and not world.presence.absent
