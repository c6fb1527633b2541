"""What a playbook that was written for openstack.cloud relies on, against fakes at the wire."""

import hashlib
import json

import pytest

from lab.cloudlab.fakes import Response, after_effect, server
from lab.cloudlab.tenant import FakeTenant

IMAGE = "11111111-1111-1111-1111-111111111111"


@pytest.fixture
def tenant():
    with FakeTenant() as tenant:
        yield tenant


@pytest.fixture
def task(ansible, tenant):
    return lambda module, **options: ansible.call(module, auth=tenant.auth, **options)


def test_a_result_has_the_services_values_and_null_for_the_rest_and_no_mark(task, tenant):
    network = task("network", name="web", description="shop")["network"]
    stored = tenant.named("networks", "web")
    assert "moorage:" in stored["description"] and network["description"] == "shop"
    assert (network["created_at"], network["mtu"], network["tags"]) == (stored["created_at"], 1500, [])
    assert [network[key] for key in ("dns_domain", "revision_number", "is_vlan_transparent")] == [None] * 3


def test_a_result_costs_no_further_request(task, tenant):
    tenant.add("networks", name="web")
    assert task("network", name="web")["network"]["mtu"] == 1500
    assert len(tenant.seen("GET", "/networks")) == 1


def test_a_server_shows_no_user_data(ansible, fake):
    fake.lists["servers"] = [server(1) | {"OS-EXT-SRV-ATTR:user_data": "aHVzaA==", "OS-EXT-STS:vm_state": "active"}]
    (found,) = ansible.call("server_info", auth=fake.auth)["servers"]
    assert (found["user_data"], found["vm_state"], found["flavor"]["original_name"]) == (None, "active", "tiny")


@pytest.mark.parametrize(
    "filters", [{"is_router_external": True}, {"router:external": "True"}, {"external": True}, {"tenant_id": "0" * 32}]
)
def test_a_filter_has_any_of_a_keys_names(task, tenant, filters):
    tenant.add("networks", name="web")
    assert [each["name"] for each in task("networks_info", filters=filters)["networks"]] == ["public"]


def test_an_option_that_the_library_lacks_is_sent_compared_and_changed(task, tenant):
    assert task("network", name="web", is_default=True, is_vlan_transparent=True)["network"]["is_default"] is True
    assert not task("network", name="web", is_default=True, is_vlan_transparent=True)["changed"]
    preview = task("network", name="web", is_default=False, check_mode=True)
    assert preview["diff"] == {"before": {"is_default": True}, "after": {"is_default": False}}
    refused = task("network", name="web", mtu=1400, is_vlan_transparent=False)
    assert "'is_vlan_transparent'" in refused["msg"] and len(tenant.writes) == 1
    assert task("network", name="web", is_default=False)["network"]["is_default"] is False


def test_a_list_of_rules_is_all_of_them(task, tenant):
    rules = [{"protocol": "icmp"}]
    task("security_group", name="web")
    assert task("security_group", name="web", security_group_rules=rules, check_mode=True)["changed"]
    assert len(tenant.held["security-group-rules"]) == 2
    group = task("security_group", name="web", security_group_rules=rules)["security_group"]
    assert [rule["direction"] for rule in group["security_group_rules"]] == ["ingress"]


def test_a_delete_shows_the_parts_that_go_and_nothing_after(task):
    task("network", name="web")
    task("subnet", name="inner", network="web", cidr="10.0.0.0/24")
    preview = task("network", name="web", state="absent", check_mode=True)["diff"]
    assert (preview["before"]["subnets"], preview["after"]) == (["inner"], {})
    assert task("network", name="web", state="absent")["diff"]["after"] == {}


def test_a_lost_reply_makes_no_second_resource_and_an_update_keeps_its_mark(task, tenant):
    tenant.inject("POST", "/networks", after_effect(None))
    where = {"service": "network", "type": "network"}
    assert task("resource", **where, attributes={"name": "web", "is_shared": True})["resource"]["is_shared"]
    assert task("resource", **where, attributes={"name": "web", "description": "d"})["resource"]["description"] == "d"
    assert tenant.named("networks", "web")["description"].startswith("d [moorage:ansible:")


def test_attributes_never_find_another_projects_resource(task, tenant):
    for attributes in ({"is_router_external": True}, {"name": "public"}):
        assert not task("resource", service="network", type="network", attributes=attributes, state="absent")["changed"]
    assert tenant.writes == []


@pytest.mark.parametrize(("level", "has_reads"), [("INFO", False), ("DEBUG", True)])
def test_the_log_has_requests_and_no_secret(task, tenant, tmp_path, level, has_reads):
    task("network", name="web", sdk_log_path=str(tmp_path / "log"), sdk_log_level=level)
    log = (tmp_path / "log").read_text()
    assert ("POST /network/v2.0/networks 201" in log, "GET /network/v2.0/networks" in log) == (True, has_reads)
    assert not any(secret in log for secret in ("fake-password", *tenant.tokens))


def test_config_lists_every_region_and_masks_passwords(ansible, fake, tmp_path):
    clouds = {"one": {"auth": fake.auth, "regions": ["a", "b"]}, "two": {"auth": fake.auth}}
    (tmp_path / "clouds.yaml").write_text(json.dumps({"clouds": clouds}))
    found = ansible.call("config", clouds=["one"])["clouds"]
    assert [(each["name"], each["config"]["region_name"]) for each in found] == [("one", "a"), ("one", "b")]
    assert found[0]["config"]["auth"]["username"] == "u" and "fake-password" not in str(found)
    assert fake.requests == []


def test_a_file_with_another_checksum_is_not_uploaded(ansible, fake, tmp_path):
    fake.catalog["image"] = "/image/v2"
    fake.lists["images"] = []
    (tmp_path / "disk").write_bytes(b"data")
    options = {"auth": fake.auth, "name": "i", "filename": str(tmp_path / "disk"), "check_mode": True}
    assert "'checksum'" in ansible.call("image", checksum=hashlib.sha512(b"other").hexdigest(), **options)["msg"]
    assert ansible.call("image", checksum=hashlib.sha512(b"data").hexdigest(), **options)["changed"]


@pytest.mark.parametrize(
    ("source", "path", "sent"),
    [
        (
            {"uri": "https://a.example/i"},
            "/import$",
            {"method": {"name": "web-download", "uri": "https://a.example/i"}},
        ),
        (
            {"volume": "data"},
            "/action$",
            {"os-volume_upload_image": {"image_name": "i", "container_format": "bare", "disk_format": "raw"}},
        ),
    ],
)
def test_the_cloud_fetches_an_images_data_once(ansible, fake, source, path, sent):
    def fetched(request, forward):
        fake.lists["images"] = [{"id": IMAGE, "name": "i", "status": "active"}]
        return Response(202, {"os-volume_upload_image": {"image_id": IMAGE}})

    def image(request, forward):
        return Response(200, next(iter(fake.lists["images"]), {"id": IMAGE, "name": "i", "status": "queued"}))

    fake.catalog |= {"image": "/image/v2", "block-storage": "/volume/v3"}
    fake.lists |= {"images": [], "volumes": [{"id": "v", "name": "data"}]}
    fake.inject("POST", "/images$", image)
    fake.inject("GET", IMAGE, image, times=99)
    fake.inject("POST", path, fetched)
    assert [ansible.call("image", auth=fake.auth, name="i", **source)["changed"] for _ in range(2)] == [True, False]
    assert [json.loads(each.body) for each in fake.seen("POST", path)] == [sent]
