"""What is ours, what goes without a grant, and what never goes."""

import shutil
import subprocess

import pytest

import moorage.cloud
from lab.cloudlab.fakes import refuse
from tests.resources.support import SHOP, declare, step, steps
from tests.support import Sandbox

NETWORK = """
networks: {front: {}}
subnets: {front: {network: front, cidr: 10.9.1.0/24}}
"""


def blocked(result):
    return sorted(it["destroys"] for it in result["steps"] if it["code"] == "needs-grant")


def test_what_holds_data_or_an_address_goes_only_under_a_grant(site, fake):
    declare(site, SHOP).converge()
    everything = fake.inventory()
    held = ["shop.floating_ips.shop", "shop.ports.vip", "shop.routers.edge", "shop.volumes.orders"]
    assert blocked(site.write("site: {}").apply()) == held
    assert blocked(site.destroy()) == held
    assert fake.inventory() == everything

    site.converge(allow_destroy=held)
    assert fake.inventory() == []
    with site.open() as opened:
        assert opened._workspace.store.ledger("resources").whole() == {}


def test_what_holds_nothing_goes_without_a_grant_unless_others_have_changed_it(site, fake):
    declare(site, NETWORK).converge()
    assert site.write("site: {}").converge() == ["shop.subnets.front", "shop.networks.front"]

    declare(site, NETWORK).converge()
    fake.add("subnets", name="theirs", network_id=fake.named("networks", "front")["id"], cidr="10.1.0.0/24")
    fake.named("subnets", "front")["name"] = "mine-now"
    result = site.destroy()
    assert blocked(result) == ["shop.networks.front", "shop.subnets.front"]
    assert "-subnets: theirs\n" in step(result, "networks.front")["diff"]


def test_a_subnet_goes_once_its_router_has_let_go_of_it(site, fake):
    declare(site, SHOP).converge()
    site.edit("      back: {network: back, cidr: 10.9.2.0/24}\n", "")
    (fault,) = site.faults("plan")
    assert "shop.routers.edge names shop.subnets.back, which is no longer declared" in fault
    site.edit("[front, back]", "[front]")
    assert steps(site.apply()) == [("routers.edge", "update", "blocked"), ("subnets.back", "delete", "deferred")]
    assert site.converge(allow_destroy=True) == ["shop.routers.edge", "shop.subnets.back"]


def test_what_was_there_is_used_and_never_changed_or_deleted(site, fake):
    theirs = fake.add("networks", name="front")
    assert declare(site, NETWORK).converge() == ["shop.subnets.front"]
    assert site.get("shop.networks")["front"]["id"] == theirs["id"]

    site.edit("{front: {}}", "{front: {mtu: 1400}}")
    assert site.faults("apply") == [
        "site.yaml:4: shop.networks.front was there before, and differs: -mtu: 1500, +mtu: 1400; "
        "declare it as it is, or let Moorage change it with take_over: [networks.front]"
    ]
    site.destroy(allow_destroy=True)
    assert (fake.inventory(), theirs["mtu"]) == ([("networks", "front")], 1500)


def test_what_is_taken_over_is_changed_and_goes_only_under_a_grant(site, fake):
    theirs = fake.add("networks", name="front")
    declare(site, "take_over: [networks]\nnetworks: {front: {mtu: 1400}}")
    plan = site.plan()
    assert steps(plan) == [
        ("networks.front", "update", "deferred"),
        ("networks.front (ownership)", "take over", "ready"),
    ]
    site.converge()
    assert theirs["mtu"] == 1400
    assert blocked(site.destroy()) == ["shop.networks.front"]
    site.destroy(allow_destroy=True)
    assert fake.inventory() == []


def test_what_is_kept_is_forgotten_and_not_deleted(site, fake):
    declare(site, "keep: [volumes.orders]\nvolumes: {orders: {size: 1}, logs: {size: 1}}").converge()
    site.destroy(allow_destroy=True)
    assert fake.inventory() == [("volumes", "orders")]
    assert "was made by a site of this name, and is only used" in site.plan()["warnings"][0]


def test_a_new_key_or_component_moves_a_resource_and_a_new_name_renames_it(site, fake):
    declare(site, "volumes: {orders: {size: 1}}").converge()
    volume = fake.named("volumes", "orders")
    assert declare(site, "volumes: {data: {name: orders, size: 1}}").converge() == []
    site.edit("shop:", "store:")
    assert steps(site.plan(components=["shop"])) == [("volumes.data", "delete", "blocked")]
    assert site.apply(components=["shop"], allow_destroy=True)["changed"] == 0
    assert site.converge() == []
    site.edit("name: orders", "name: sales")
    assert site.converge() == ["store.volumes.data"]
    assert fake.named("volumes", "sales") is volume
    site.destroy(allow_destroy=True)
    assert fake.inventory() == []


def test_one_made_by_hand_in_place_of_ours_is_not_ours(site, fake):
    key = "ssh-ed25519 AAAA"
    declare(site, f"networks: {{front: {{}}}}\nkeypairs: {{me: {{public_key: {key}}}}}")
    fake.inject("POST", "/os-keypairs$", refuse(403))
    site.apply()
    del fake.held["networks"][fake.named("networks", "front")["id"]]
    fake.add("networks", name="front")
    fake.add("os-keypairs", name="me", public_key=key)
    assert site.converge() == []
    site.destroy(allow_destroy=True)
    assert fake.inventory() == [("networks", "front"), ("os-keypairs", "me")]


def test_another_site_of_the_same_name_only_uses_ours(site, fake, tmp_path):
    declare(site, NETWORK).converge()
    twin = Sandbox(shutil.copytree(site.path, tmp_path / "twin", ignore=shutil.ignore_patterns(".moorage")))
    twin.write("site: {name: site}", "name.yaml").converge()
    twin.destroy(allow_destroy=True)
    assert fake.inventory() == [("networks", "front"), ("subnets", "front")]


@pytest.mark.parametrize("then", ["apply", "destroy"])
@pytest.mark.parametrize("path", ["volumes", "os-keypairs"])
def test_a_run_that_is_killed_before_the_reply_leaves_no_duplicate_and_no_leak(site, fake, path, then):
    bodies = {"volumes": "volumes: {a: {size: 1}}", "os-keypairs": "keypairs: {a: {public_key: ssh-ed25519 AAAA}}"}
    declare(site, bodies[path])

    def kill(request, forward):
        forward(request)
        doomed.kill()

    fake.inject("POST", f"/{path}$", kill)
    with subprocess.Popen(site.command("apply", "--yes"), stdout=subprocess.DEVNULL) as doomed:
        assert doomed.wait(60) == -9
    if then == "apply":
        assert site.converge() == []
        assert fake.inventory() == [(path, "a")]
    site.destroy(allow_destroy=True)
    assert fake.inventory() == []


def test_a_duplicate_is_deleted_and_a_clone_is_left(site, fake):
    declare(site, "networks: {front: {}}\nvolumes: {orders: {size: 1}}").converge()
    ours = fake.named("networks", "front")
    fake.add("networks", name="front", description=ours["description"][:-5] + "0000]")
    fake.add("volumes", name="orders", size=1, metadata=fake.named("volumes", "orders")["metadata"])
    assert len(site.converge()) == 1
    assert fake.named("networks", "front") is ours
    assert fake.inventory().count(("volumes", "orders")) == 2


def test_a_failed_resource_is_replaced_under_a_grant(site, fake):
    declare(site, "volumes: {orders: {size: 1}}").converge()
    fake.named("volumes", "orders")["status"] = "error"
    change = step(site.apply(), "volumes.orders")
    assert (change["action"], change["summary"], change["state"]) == ("replace", "as it is in state error", "blocked")
    site.converge(allow_destroy=True)
    assert fake.named("volumes", "orders")["status"] == "available"


def test_a_cloud_that_is_gone_for_good_can_be_forgotten(site, fake):
    declare(site, NETWORK).converge()
    fake.inject("POST", "/tokens$", refuse(503), times=float("inf"))
    result = site.write("site: {}").apply()
    assert result["failed"] and "--forget cloud:here" in result["warnings"][0]
    site.converge(forget=["cloud:here"])
    assert site.plan()["steps"] == []


def test_recover_owns_again_what_a_lost_store_made(site, fake):
    theirs = fake.add("networks", name="front")
    declare(site, NETWORK + "volumes: {orders: {size: 1}}").converge()
    shutil.rmtree(site.path / ".moorage")
    assert "the resources of shop in cloud here" in site.recover()["found"]
    assert site.converge() == []
    site.destroy(allow_destroy=True)
    assert fake.inventory() == [("networks", theirs["name"])]


def test_what_was_made_for_machines_cannot_be_taken_over(site, fake):
    with moorage.cloud.connect(auth=fake.auth, owner="site-0123") as cloud:
        cloud.networks.create("theirs")
    assert declare(site, "networks: {theirs: {}}").converge() == []
    (fault,) = declare(site, "take_over: true\nnetworks: {theirs: {}}").faults("plan")
    assert "was made for a site's machines" in fault
