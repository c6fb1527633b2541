"""The modules for access, aggregates and neutron's further plug-ins, tested as in test_modules.py."""

# ruff: noqa: F811 - the fixtures are imported

from tests.collection.support import ansible  # noqa: F401
from tests.lab.cloud.support import clear, connect, disk_image
from tests.slow.cloud.test_modules import NAME, boot, root, user  # noqa: F401
from tests.slow.cloud.test_network_extras import extras, tidy, with_subnet  # noqa: F401
from tests.slow.cloud.test_other_services import more, offered  # noqa: F401


def test_pools_of_subnets(user, root, tidy, cloud):
    user.cycle("address_scope", "address_scope_info", "address_scopes", {"ip_version": "6"})
    cloud.address_scopes.create(NAME)
    first = {"prefixes": ["10.81.0.0/16"], "default_prefix_length": 24, "address_scope": NAME, "shared": False}
    then = {"minimum_prefix_length": 20, "tags": ["a"]}
    pool = user.cycle("subnet_pool", "subnet_pool_info", "subnet_pools", first, then)["subnet_pool"]
    assert (pool["minimum_prefix_length"], pool["is_shared"], pool["tags"]) == (20, False, ["a"])
    root.changes("subnet_pool", name=NAME, prefixes=["10.82.0.0/16"], is_default=True, is_shared=True)
    cloud.networks.create(NAME)
    for pooled in ({"subnet_pool": NAME, "ip_version": 4}, {"use_default_subnet_pool": True}):
        subnet = user.cycle("subnet", "subnets_info", "subnets", {"network": NAME, "prefix_length": 27, **pooled})
        assert subnet["subnet"]["cidr"] == "10.82.0.0/27"


def test_segments_and_gateways(root, tidy, admin):
    outside = with_subnet(admin, NAME, "10.83.0.0/24", external=True)
    gateway = {"network": NAME, "enable_snat": False, "external_fixed_ips": [{"subnet": NAME, "ip": "10.83.0.9"}]}
    router = root.cycle("router", "routers_info", "routers", {"external_gateway_info": gateway})["router"]
    fixed = [{"ip_address": "10.83.0.9", "subnet_id": outside.id}]
    assert router["external_gateway_info"].items() >= {"enable_snat": False, "external_fixed_ips": fixed}.items()
    first = {"network": NAME, "network_type": "vlan", "physical_network": "rack2", "segmentation_id": 320}
    root.cycle("network_segment", "network_segment_info", "network_segments", first, {"description": "d"})


def test_trunks_interfaces_and_forwardings(user, tidy, cloud):
    with_subnet(cloud, NAME, "10.85.0.0/24")
    names = [f"{NAME}-{n}" for n in range(3)]
    for each in names:
        port = user.changes("port", name=each, network=NAME, dns_name=each, vnic_type="normal", tags=["a"])["port"]
        assert (port["dns_name"], port["binding_vnic_type"]) == (each, "normal")
    subports = [{"port": names[1], "segmentation_type": "vlan", "segmentation_id": 5}]
    trunk = user.cycle("trunk", "trunk_info", "trunks", {"port": names[0]}, {"sub_ports": subports})["trunk"]
    assert [each["segmentation_id"] for each in trunk["sub_ports"]] == [5]

    user.changes("router", name=NAME, network=cloud.floating_ips.pools()[0], interfaces=[{"port": names[2]}])
    user.removes("router_interface", router=NAME, port=names[2])
    user.changes("router_interface", router=NAME, port=names[1])
    forwarding = {"floating_ip": cloud.floating_ips.create(NAME).address, "external_port": "2222", "port": names[0]}
    user.changes("port_forwarding", **forwarding)
    made = user.changes("port_forwarding", **forwarding, internal_port="22")
    assert user("port_forwarding_info", floating_ip=NAME)["port_forwardings"] == [made["port_forwarding"]]
    user.removes("port_forwarding", **forwarding)


def test_qos_and_rbac(user, root, tidy, cloud, admin):
    root.cycle("qos_policy", "qos_policy_info", "qos_policies", {"description": "d"}, {"is_shared": True})
    policy = admin.qos_policies.create(NAME)
    rule = {"qos_policy": NAME, "type": "bandwidth_limit"}
    root.changes("qos_rule", **rule, max_kbps=10)
    made = root.changes("qos_rule", **rule, max_kbps=20)
    assert root("qos_rule_info", qos_policy=NAME)["qos_rules"] == [made["qos_rule"]]
    root.removes("qos_rule", **rule)

    sharing = {"object_type": "qos_policy", "object_id": policy.id}
    root.changes("neutron_rbac_policy", **sharing, target_all_project=True)
    root.removes("neutron_rbac_policy", **sharing, target_all_project=True)
    made = root.changes("neutron_rbac_policy", **sharing, target_project_id=cloud.project_id)
    assert root("neutron_rbac_policies_info", **sharing)["rbac_policies"] == [made["rbac_policy"]]
    user.cycle("network", "networks_info", "networks", {"qos_policy": NAME}, {"dns_domain": "a.example."})
    assert not root("neutron_rbac_policy", id=made["id"], **sharing)["changed"]
    assert (
        "'id'" in root.attempt("neutron_rbac_policy", id=made["id"], target_all_project=True, state="absent")[0]["msg"]
    )
    root.removes("neutron_rbac_policy", id=made["id"])


def test_tags_and_locks(user, cloud, boot):
    address = user.changes("server", **boot, tags=["a"])["server"]["access_ipv4"]
    assert user.changes("server", **boot, tags=[])["server"]["tags"] == []
    assert user.changes("server_action", name=NAME, action="lock")["server"]["is_locked"]
    refused, writes = user.attempt("server", name=NAME, state="absent")
    user.changes("server_action", name=NAME, action="unlock")
    assert ("is locked" in refused["msg"], writes, cloud.servers.get(NAME).public_ip) == (True, [], address)


def test_aggregates(cloud_lab, root, admin):
    try:
        first = {"metadata": {"a": "1"}, "availability_zone": "east"}
        root.cycle("host_aggregate", "host_aggregate_info", "aggregates", first, {"metadata": {"a": "2"}})
        admin.aggregates.create(NAME)
        root.changes("host_aggregate", name=NAME, hosts=["lab"], purge_hosts=False)
        assert not root("host_aggregate", name=NAME, hosts=[], purge_hosts=False)["changed"]
        root.removes("host_aggregate_host", aggregate=NAME, host="lab")
        root.changes("host_aggregate_host", aggregate=NAME, host="lab")
        assert root.changes("host_aggregate", name=NAME, hosts=[])["aggregate"]["hosts"] == []
    finally:
        clear(admin, ["aggregates"])


def test_access(user, root, cloud, admin, tmp_path):
    admin.flavors.create(NAME, ram=64, vcpus=1, disk=1, public=False)
    admin.volume_types.create(NAME, public=False)
    project = admin.projects.get(cloud.project_id)
    access = {"name": NAME, "project": project.name, "project_domain": project.domain_id}
    for module, ref in (("compute_flavor_access", "flavor"), ("volume_type_access", "volume_type")):
        result = root.changes(module, **access)
        assert (result[ref]["name"], result["access"]["target_project_id"]) == (NAME, project.id)
        assert root(f"{module}_info", **{ref: NAME})[f"{ref}_access"] == [result["access"]]
        root.removes(module, **access)
    image = cloud.images.create(NAME, file=disk_image(tmp_path / "disk"))
    member = {"image": image.id, "project": connect("other").project_id}
    user.changes("image_member", **member)
    root.changes("image_member", **member, status="accepted")
    assert [each["status"] for each in user("image_member_info", image=NAME)["image_members"]] == ["accepted"]
    user.removes("image_member", **member)


def test_node_ports(root, admin, offered):
    offered("baremetal", "nodes")
    admin.nodes.create(NAME, driver="fake-hardware")
    first = {"node": NAME, "address": "02:00:5e:00:53:11"}
    made = root.changes("baremetal_port", **first)
    assert root.changes("baremetal_port", **first, pxe_enabled=False)["port"]["is_pxe_enabled"] is False
    port = root.changes("baremetal_port", id=made["id"], address="02:00:5E:00:53:12")["port"]
    assert root("baremetal_port_info", node=NAME)["ports"] == root("baremetal_port_info", uuid=made["id"])["ports"]
    assert root("baremetal_port_info", address="02:00:5e:00:53:12")["ports"] == [port]
    root.removes("baremetal_port", address=port["address"])


def test_health_monitors(user, cloud, routed, offered):
    offered("load-balancer", "load_balancers")
    cloud.load_balancers.create(NAME, subnet=routed.subnet)
    cloud.listeners.create(NAME, load_balancer=NAME, protocol="http", port=80)
    cloud.pools.create(NAME, listener=NAME, protocol="http")
    result = user.cycle(
        "lb_health_monitor", "lb_health_monitor_info", "health_monitors", {"pool": NAME}, {"resp_timeout": 3}
    )
    assert result["health_monitor"]["timeout"] == 3
