"""A cloud that is built and used in one apply."""

import json

import pytest

from tests.resources.building import IMAGE, fake, site, tls, while_up  # noqa: F401
from tests.resources.support import step
from tests.support import HERE

# ruff: noqa: F811

TENANT = """
resources:
  shop:
    after: [os]
    cloud: "{{ os.admin }}"
    networks: {front: {}}
    subnets: {front: {network: front, cidr: 10.9.1.0/24}}
    routers: {edge: {external_network: public, subnets: [front]}}
"""


def held(fake):
    return {path: len(each) for path, each in fake.held.items() if each}


def test_a_module_builds_a_cloud_and_fills_it_in_one_apply(site, fake, tmp_path):
    while_up(fake, tmp_path)
    plan = site.write(TENANT, "shop.yaml").plan()
    assert {it["state"] for it in plan["steps"] if it["host"].startswith("cloud:")} == {"deferred"}
    assert fake.requests == []

    site.converge()
    ids = (fake.named(*it)["id"] for it in (("projects", "service"), ("users", "nova"), ("roles", "admin")))
    assert tuple(ids) in fake.grants
    assert fake.named("users", "nova")["password"] == site.get("os.nova_password", reveal=True)
    public = fake.named("networks", "public")
    assert (public["router:external"], public["provider:network_type"]) == (True, "flat")
    assert fake.named("routers", "edge")["external_gateway_info"]["network_id"] == public["id"]
    assert (fake.named("images", "base")["status"], fake.named("flavors", "small")["ram"]) == ("active", 512)
    assert fake.seen("PUT", "/quotas/")[0].path.endswith(fake.named("projects", "demo")["id"])
    assert b"PRIVATE KEY" not in site.stored_bytes()

    fake.requests.clear()
    assert (site.apply()["steps"], fake.writes) == ([], [])
    site.rotate("os.nova_password")
    assert site.converge() == ["os_catalog.users.nova"]


@pytest.mark.parametrize("how", ["destroy", "apply"])
def test_what_is_in_a_cloud_goes_before_its_services_do(site, fake, tmp_path, how):
    while_up(fake, tmp_path)
    site.write(TENANT, "shop.yaml").converge()
    if how == "apply":
        site.write(HERE).write("", "shop.yaml")
    assert {it["state"] for it in getattr(site, how)(allow_destroy=True)["steps"]} == {"changed"}
    assert (held(fake), fake.grants, (tmp_path / "keystone").exists()) == ({"roles": 1}, set(), False)


def test_a_service_is_used_by_the_component_that_puts_it_into_the_catalog(site, fake):
    catalog = {
        "after": ["os_keystone"],
        "cloud": "{{ os.admin }}",
        "flavors": {"small": {"ram": 512, "vcpus": 1, "disk": 1}},
        "services": {"nova": {"type": "compute"}},
        "endpoints": {"nova": {"service": "nova", "interface": "public", "url": f"{fake.url}/compute/v2.1"}},
    }
    site.write(site.read("parts/cloud.yaml").partition("  <module>_nova:")[0], "parts/cloud.yaml")
    site.edit(IMAGE, "")
    site.converge()
    site.write(json.dumps({"resources": {"catalog": catalog}}), "catalog.yaml")
    assert step(site.plan(), "flavors.small")["reason"] == "waits for endpoints.nova"
    assert site.converge() == ["catalog.services.nova", "catalog.endpoints.nova", "catalog.flavors.small"]
    gone = site.write("", "catalog.yaml").converge(allow_destroy=True)
    assert gone == ["catalog.flavors.small", "catalog.endpoints.nova", "catalog.services.nova"]


def test_another_authority_is_not_trusted(site, fake):
    site.rotate("os.authority")
    failure = step(site.apply(), "")
    assert "set `cacert` to the cloud's authority" in failure["reason"]
    assert (fake.requests, "PRIVATE" in json.dumps(failure)) == ([], False)


GUEST = "machines: {guest: {cloud: os_demo, image: base, flavor: small, public_ip: false}}"


@pytest.mark.parametrize("how", ["destroy", "apply"])
def test_machines_boot_in_it_in_the_same_apply_and_go_first(site, fake, tmp_path, how):
    while_up(fake, tmp_path)
    plan = site.write(GUEST, "guest.yaml").plan()
    assert (step(plan, "server")["state"], plan["warnings"], fake.requests) == ("deferred", [], [])

    result = site.apply(timeout=0.1)
    assert result["waiting"] == ["machines: guest-1 to answer (it is BUILD, with no address)"]
    server = fake.named("servers", "site-guest-1")
    assert server["imageRef"] == fake.named("images", "base")["id"]
    password = site.get("os.demo_password", reveal=True)
    assert (password.encode() in site.stored_bytes(), password in json.dumps(result)) == (False, False)

    site.rotate("os.demo_password")
    assert [it["task"] for it in site.apply(timeout=0.1)["steps"] if it["state"] != "deferred"] == ["users.demo"]
    if how == "apply":
        site.write(HERE).write("", "guest.yaml")
    done = getattr(site, how)(allow_destroy=True)["steps"]
    assert {it["state"] for it in done} == {"changed"}
    assert [it["component"] == "machines" for it in done] == sorted(
        (it["component"] == "machines" for it in done), reverse=True
    )
    assert held(fake) == {"roles": 1}
    with site.open() as opened:
        kept = opened._workspace.store.revision().outputs
        assert [kind for kind, table in kept.items() if kind.startswith("login:") and any(table.whole().values())] == []
