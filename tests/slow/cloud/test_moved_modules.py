"""The modules and options that are there for openstack.cloud's playbooks, tested as in test_modules.py."""

# ruff: noqa: F811 - the fixtures are imported

import uuid

from tests.collection.support import ansible  # noqa: F401
from tests.lab.cloud.support import clear, disk_image
from tests.slow.cloud.test_modules import NAME, boot, root, user  # noqa: F401
from tests.slow.cloud.test_network_extras import with_subnet
from tests.slow.cloud.test_other_services import more, offered  # noqa: F401


def test_a_routers_own_address_and_a_ports_options(user, cloud):
    with_subnet(cloud, NAME, "10.86.0.0/24")
    for address in ("10.86.0.7", "10.86.0.1", "10.86.0.8"):
        router = user.changes("router", name=NAME, interfaces=[{"subnet": NAME, "portip": address}])
        (port,) = cloud.ports.list(device_id=router["id"])
        assert port.fixed_ips[0].ip_address == address

    options = [{"opt_name": name, "opt_value": "a"} for name in ("bootfile-name", "tftp-server")]
    first = {"name": NAME, "network": NAME, "fixed_ips": [{"ip_address": "10.86.0.9"}], "device_id": "other"}
    user.changes("port", **first, extra_dhcp_opts=options)
    pairs = [{"ip_address": "10.86.0.99", "mac_address": "02:00:5E:00:53:01"}]
    port = user.changes("port", **first, extra_dhcp_opts=options[1:], allowed_address_pairs=pairs)["port"]
    assert [each["opt_name"] for each in port["extra_dhcp_opts"]] == ["tftp-server"]

    refused, writes = user.attempt("router", name=NAME, interfaces=[{"subnet": NAME, "portip": "10.86.0.9"}])
    assert ("is used by device other" in refused["msg"], writes) == (True, [])
    user.removes("router", name=NAME)


def test_an_administrator_sees_other_projects_and_deletes_none_by_name(user, root, cloud):
    network = cloud.networks.create(NAME)
    assert root.lists("networks_info", "networks", name=NAME) == [NAME]
    assert root.lists("networks_info", "networks", name=NAME, all_projects=False) == []
    assert root.changes("port", name=NAME, network=NAME)["port"]["network_id"] == network.id
    root.removes("port", name=NAME, network=NAME)
    spared = root("network", name=NAME, state="absent")
    assert not spared["changed"] and cloud.project_id in str(spared["warnings"])


def test_a_server_with_hints_and_whole_metadata(user, root, cloud, boot, image):
    larger = cloud.flavors.smallest(ram=cloud.flavors.smallest(ram=64).ram + 1).name
    boot |= {"auto_ip": False, "flavor_include": larger[1:], "scheduler_hints": {"colour": "red"}}
    assert user.changes("server", **boot, meta="a=1,b=2")["server"]["flavor"]["original_name"] == larger
    assert user.changes("server", **boot, meta="b=3")["server"]["metadata"] == {"b": "3"}
    assert user("server", **boot)["server"]["metadata"] == {"b": "3"}
    user.changes("server_action", name=NAME, action="rebuild", image=image.name, admin_password="hush", every_time=True)
    assert root.attempt("server_action", name=NAME, action="stop")[0]["error"] == "NotFound"
    root.changes("server_action", name=NAME, action="stop", all_projects=True)
    group = user.changes("server_group", name=NAME, policy="anti-affinity", rules={"max_server_per_host": 2})
    assert group["server_group"]["rules"] == {"max_server_per_host": 2}


def test_images_containers_and_volumes(user, root, cloud, tmp_path):
    image = {"id": str(uuid.uuid4()), "filename": str(disk_image(tmp_path / "disk"))}
    assert root.changes("image", name=f"{NAME}-old", owner=cloud.project_id, **image)["id"] == image["id"]
    assert user.changes("image", name=NAME, state="inactive", **image)["image"]["status"] == "deactivated"
    assert user.changes("image", name=NAME)["image"]["status"] == "active"

    container = user.changes("object_container", name=NAME, read_ACL="a:b, c:d", write_ACL="a:b")["container"]
    assert (container["read_ACL"], container["write_ACL"]) == ("a:b,c:d", "a:b")
    assert user.changes("object_container", name=NAME, write_ACL="")["container"]["write_ACL"] is None

    assert user.changes("volume", name=NAME, size=1, bootable=True, scheduler_hints={"a": "b"})["volume"]["is_bootable"]
    user.changes("volume", name=NAME, bootable=False)
    snapshot = cloud.volume_snapshots.create(NAME, volume=NAME)
    user.changes("volume_backup", name=NAME, volume=NAME, snapshot=NAME, metadata={"a": "1"})
    backup = user.changes("volume_backup", name=NAME, metadata={"b": "2"})["backup"]
    assert (backup["snapshot_id"], backup["metadata"]) == (snapshot.id, {"a": "1", "b": "2"})


def test_federation(root, admin):
    rules = [{"local": [{"user": {"name": "{0}"}}], "remote": [{"type": kind}]} for kind in ("A", "B")]
    root.cycle("federation_mapping", "federation_mapping_info", "mappings", {"rules": rules}, {"rules": rules[::-1]})
    first = {"domain_id": admin.domains.create(NAME).id}
    root.cycle("federation_idp", "federation_idp_info", "identity_providers", first, {"remote_ids": [NAME]})
    root("federation_mapping", name=NAME, rules=rules)
    root("federation_idp", name=NAME, **first)
    try:
        root.changes("keystone_federation_protocol", name="openid", idp=NAME, mapping=NAME)
        assert root.lists("keystone_federation_protocol_info", "protocols", idp=NAME) == ["openid"]
        root.removes("keystone_federation_protocol", name="openid", idp=NAME)
    finally:
        root("federation_idp", name=NAME, state="absent")
        root("federation_mapping", name=NAME, state="absent")


def test_logins_and_roles(root, admin):
    assert len(root("auth")["auth_token"]) > 20
    admin.users.create(NAME)
    root.changes("role_assignment", role="reader", user=NAME, system="all")
    root.removes("role_assignment", role="reader", user=NAME, system="all")
    admin.users.create(NAME, domain=admin.domains.create(NAME))
    assert "several domains" in root.attempt("identity_user", name=NAME, state="absent")[0]["msg"]

    rules = [{"service": "compute", "path": "/v2.1/**", "method": "GET"}]
    roles = [{"id": admin.roles.get("member").id}]
    login = root.changes("application_credential", name=NAME, roles=roles, access_rules=rules)["cloud"]
    assert root("auth", cloud=login)["auth_token"]
    root.removes("application_credential", name=NAME)
    admin.keypairs.create(NAME)
    owner = admin.users.get("admin").id
    assert root.lists("keypair_info", "keypairs", user_id=owner, name=f"{NAME}*", limit=1) == [NAME]
    admin.keypairs.delete(NAME)


def test_what_operators_keep(root, admin):
    root.changes("trait", id="CUSTOM_MOORAGE_TEST")
    root.removes("trait", id="CUSTOM_MOORAGE_TEST")
    assert root.lists("compute_service_info", "compute_services", binary="nova-compute")[0] == "nova-compute"
    assert root("volume_service_info", binary="cinder-volume")["volume_services"][0]["state"] == "up"

    sizes = {"name": NAME, "ram": 65, "vcpus": 1, "disk": 1, "id": "moorage-test-id", "swap": 2}
    root.changes("compute_flavor", **sizes, extra_specs={"a": 1, "b": True})
    assert root.changes("compute_flavor", **sizes, extra_specs={"b": True})["flavor"]["extra_specs"] == {"b": "True"}

    root("volume_type", name=NAME)
    root.changes("volume_type", name=NAME, is_public=False)
    root.changes("volume_type_encryption", volume_type=NAME, encryption_provider="luks")
    root.changes("volume_type_encryption", volume_type=NAME, encryption_key_size=512)
    found = root("volume_type_info", name=NAME)
    assert (found["encryption"]["key_size"], found["access_project_ids"]) == (512, [])
    root.removes("volume_type_encryption", volume_type=NAME)

    usual = root("quota", name=admin.projects.create(NAME).id)["quotas"]
    root.changes("quota", name=NAME, injected_files=1, ports=2, volumes=3)
    assert root.changes("quota", name=NAME, state="absent")["quotas"] == usual


def test_a_disk_is_forgotten_and_taken_over(cloud_lab, root, admin):
    try:
        volume = root("volume", name=NAME, size=1)["volume"]
        root.removes("volume_manage", name=NAME)
        taken = root.changes("volume_manage", name=NAME, host=volume["host"], source_name=f"volume-{volume['id']}")
        assert taken["volume"]["status"] == "available"
    finally:
        clear(admin, ["volumes"])


def test_share_types(root, offered):
    offered("shared-file-system")
    root.changes("share_type", name=NAME, extra_specs={"a": 1}, driver_handles_share_servers=False)
    root.changes("share_type", name=NAME, extra_specs={"b": 2}, is_public=False)
    found = root("share_type_info", name=NAME)["share_type"]
    assert (found["optional_extra_specs"], found["is_public"]) == ({"b": "2"}, False)
    root.removes("share_type", name=NAME)


def test_a_stacks_files_are_read_from_the_disk(user, offered, tmp_path):
    offered("orchestration", "stacks")
    (tmp_path / "note").write_text("hush-hush")
    (tmp_path / "stack.yaml").write_text(
        "heat_template_version: 2018-08-31\nparameters: {word: {type: string}}\n"
        "outputs: {said: {value: [{get_param: word}, {get_file: note}]}}\n"
    )
    options = {"name": NAME, "template": str(tmp_path / "stack.yaml"), "environment": [str(tmp_path / "env.yaml")]}
    for word in ("one", "two"):
        (tmp_path / "env.yaml").write_text(f"parameters: {{word: {word}}}")
        result = user.changes("stack", **options, rollback=True)
        assert result["stack"]["outputs"][0]["output_value"] == [word, "hush-hush"]
        assert "hush-hush" not in str(result["diff"]) and result["stack"]["is_rollback_disabled"] is False
    assert user.lists("stack_info", "stacks", owner=NAME) == []


def test_parts_of_a_load_balancer(user, cloud, routed, offered):
    offered("load-balancer", "load_balancers")
    balancer = user.changes("loadbalancer", name=NAME, vip_network=routed.subnet.network_id)
    assert balancer["load_balancer"]["vip_network_id"] == routed.subnet.network_id
    listener = {"name": NAME, "loadbalancer": NAME, "protocol_port": 80}
    user.changes("lb_listener", **listener, timeout_client_data=1000)
    assert user.changes("lb_listener", **listener, timeout_client_data=2000)["listener"]["timeout_client_data"] == 2000
    assert user.changes("lb_pool", name=NAME, loadbalancer=NAME)["pool"]["loadbalancers"] == [{"id": balancer["id"]}]
    user.changes("lb_member", pool=NAME, name="web", address="10.77.0.8", protocol_port=80, monitor_port=81)
    result = user.changes("lb_member", pool=NAME, name="web", monitor_port=82)
    assert (result["member"]["monitor_port"], result["pool"]["members"]) == (82, [result["member"]])
    user.removes("lb_pool", name=NAME, loadbalancer=NAME)


def test_nodes_in_detail(root, offered):
    offered("baremetal", "nodes")
    mac = "02:00:5e:00:53:07"
    node = {"id": str(uuid.uuid4()), "driver": "fake-hardware", "nics": [{"mac": mac}], "boot_interface": "fake"}
    node |= {"driver_info": {"ipmi_password": "hush"}, "skip_update_of_masked_password": True}
    assert root.changes("baremetal_node", name=f"{NAME}-old", **node)["id"] == node["id"]
    root.changes("baremetal_node", name=NAME, **node)
    assert root.lists("baremetal_node_info", "nodes", mac=mac) == [NAME]
    assert root.changes("baremetal_inspect", mac=mac, every_time=True)["node"]["inspection_finished_at"]
    assert (
        root.changes("baremetal_node_action", name=NAME, config_drive={"user_data": "a"})["node"]["status"] == "active"
    )
    assert "undeploy it first" in root.attempt("baremetal_inspect", name=NAME)[0]["msg"]
    held = root.changes("baremetal_node_action", name=NAME, state="maintenance", maintenance_reason="fans")["node"]
    assert (held["is_maintenance"], held["maintenance_reason"]) == (True, "fans")


def test_deploy_templates(root, admin, offered):
    offered("baremetal")
    # Ironic keeps them for the system, and not for any project.
    root("identity_user", name=NAME, password="first-pw")
    root("role_assignment", role="admin", user=NAME, system="all")
    (url,) = (setting.value for setting in admin.settings() if setting.key == "auth.auth_url")
    login = {"auth_url": url, "username": NAME, "password": "first-pw", "user_domain_id": "default"}
    template = {"name": "CUSTOM_MOORAGE_TEST", "cloud": None, "auth": login | {"system_scope": "all"}}
    for priority in (10, 20):
        steps = [{"interface": "bios", "step": "factory_reset", "args": {}, "priority": priority}]
        assert root.changes("baremetal_deploy_template", **template, steps=steps)["template"]["steps"] == steps
    root.removes("baremetal_deploy_template", **template)
