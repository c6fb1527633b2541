"""Every Ansible module against the real cloud: in check mode, for real, and once more."""

import subprocess
from unittest import mock

import pytest

import moorage.cloud
from moorage.cloud import connect
from tests.collection.support import ansible  # noqa: F401
from tests.lab.cloud.support import PREFIX, clear, disk_image, inventory, name_of
from tests.slow.cloud.test_other_services import TEMPLATE, more, offered  # noqa: F401

NAME = f"{PREFIX}-modules"


class User:
    def __init__(self, collection, role=""):
        self._ansible, self._role = collection, role
        self._sent, self._clouds = [], {}

    def _connect(self, name, **settings):
        """Only the token is kept from one task to the next: a login is most of a task's time."""
        if (key := repr((name, settings))) not in self._clouds:
            self._clouds[key] = connect(name, **settings | {"on_request": self._sent.append, "poll_interval": 0.5})
        self._clouds[key].forget()
        return self._clouds[key]

    def attempt(self, module, /, **options):
        """The result, and the requests that wrote something."""
        self._sent.clear()
        with mock.patch.object(moorage.cloud, "connect", self._connect):
            result = self._ansible.call(module, **{"cloud": name_of(self._role), "mark_owner": PREFIX, **options})
        # Manila lists a share's clients by a POST.
        reads = ("/auth/tokens", *["/action"] * (module == "share_access"))
        writes = [each for each in self._sent if each.method not in ("GET", "HEAD")]
        return result, [each for each in writes if not each.path.endswith(reads)]

    def __call__(self, module, /, **options):
        result, _ = self.attempt(module, **options)
        assert not result.get("failed"), result["msg"]
        return result

    def changes(self, module, /, *, every_time=False, **options):
        """Check mode foretells the change and writes nothing, and a second run finds nothing to do."""
        preview, writes = self.attempt(module, check_mode=True, **options)
        assert (preview.get("msg"), preview.get("changed"), writes) == (None, True, [])
        assert not preview.get("warnings")
        result = self(module, **options)
        assert result["changed"] and result["diff"]["before"] != result["diff"]["after"]
        assert preview["diff"]["after"].keys() == result["diff"]["after"].keys()
        if not every_time:
            again, writes = self.attempt(module, **options)
            assert (again.get("msg"), again.get("diff"), again.get("changed"), writes) == (None, None, False, [])
        return result

    def removes(self, module, /, **options):
        self.changes(module, state="absent", **options)

    def lists(self, module, key, /, **options):
        return [each["name"] for each in self(module, **options)[key]]

    def cycle(self, module, info, key, first, then=None):
        """Make it, change it, find it and remove it. Returns its last result."""
        first = {"name": NAME, **first}
        result = self.changes(module, **first)
        result = self.changes(module, **first | then) if then else result
        assert [each["id"] for each in self(info, name=first["name"])[key]] == [result["id"]]
        self.removes(module, **first)
        assert self(info, name=first["name"])[key] == []
        return result


@pytest.fixture
def user(ansible, cloud, basics):  # noqa: F811
    before = inventory(cloud)
    yield User(ansible)
    clear(cloud, keep=before)


@pytest.fixture
def root(ansible, admin):  # noqa: F811
    yield User(ansible, "admin")
    clear(admin, ("users", "groups", "roles", "projects", "domains", "services", "flavors", "volume_types"))


@pytest.fixture
def boot(basics):
    return {"name": NAME, "image": basics["image"], "flavor_ram": 64, "network": basics["networks"][0]}


def test_networks_subnets_ports_and_routers(user, cloud):
    network = user.cycle("network", "networks_info", "networks", {"mtu_size": 1400}, {"admin_state_up": False})
    assert (network["network"]["mtu"], network["network"]["is_admin_state_up"]) == (1400, False)
    cloud.networks.create(NAME)
    pool = {"allocation_pool_start": "10.80.0.10", "allocation_pool_end": "10.80.0.20"}
    first = {"network_name": NAME, "cidr": "10.80.0.0/24", "ip_version": 4, "dns_nameservers": ["192.0.2.53"], **pool}
    subnet = user.cycle("subnet", "subnets_info", "subnets", first, {"no_gateway_ip": True, "enable_dhcp": False})
    assert (subnet["subnet"]["gateway_ip"], subnet["subnet"]["allocation_pools"][0]["end"]) == (None, "10.80.0.20")
    cloud.subnets.create(NAME, network=NAME, cidr="10.80.0.0/24")
    first = {"network": NAME, "fixed_ips": [{"ip_address": "10.80.0.9"}]}
    then = {"no_security_groups": True, "allowed_address_pairs": [{"ip_address": "10.80.0.99"}]}
    port = user.cycle("port", "port_info", "ports", first, then)["port"]
    assert port["security_group_ids"] == []
    assert port["allowed_address_pairs"] == [{"ip_address": "10.80.0.99", "mac_address": port["mac_address"]}]
    gateway = {"external_gateway_info": {"network": user("floating_ip_pool_info")["pools"][0]}}
    router = user.cycle("router", "routers_info", "routers", gateway, {"interfaces": [{"net": NAME, "subnet": NAME}]})
    assert router["router"]["external_gateway_info"]["external_fixed_ips"] and router["router"]["subnet_ids"]
    cloud.routers.create(NAME)
    user.changes("router_interface", router=NAME, subnet=NAME)
    user.removes("router_interface", router=NAME, subnet=NAME)


def test_security_groups(user):
    ssh = {"protocol": "tcp", "port_range_min": 22, "port_range_max": 22, "remote_ip_prefix": "0.0.0.0/0"}
    then = {"security_group_rules": [{"protocol": "icmp", "port_range_min": -1, "remote_group": NAME}]}
    group = user.cycle(
        "security_group", "security_group_info", "security_groups", {"security_group_rules": [ssh]}, then
    )
    rules = group["security_group"]["security_group_rules"]
    assert [(rule["direction"], rule["protocol"]) for rule in rules] == [("ingress", "icmp")]
    user("security_group", name=NAME)
    rule = user.changes("security_group_rule", security_group=NAME, **ssh)["rule"]
    assert user("security_group_rule_info", security_group=NAME, **ssh)["security_group_rules"] == [rule]
    user.removes("security_group_rule", security_group=NAME, **ssh)
    assert not user("security_group_rule", security_group="absent", state="absent", **ssh)["changed"]


def test_keys_and_groups(user, cloud, tmp_path):
    made = user.cycle("keypair", "keypair_info", "keypairs", {})
    assert "PRIVATE KEY" in made["keypair"]["private_key"] and "PRIVATE KEY" not in str(made["diff"])
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / "key"], check=True)
    user.changes("keypair", name=NAME, public_key_file=str(tmp_path / "key.pub"))
    other = made["keypair"]["public_key"]
    assert "cannot be changed" in user.attempt("keypair", name=NAME, public_key=other)[0]["msg"]
    user.changes("keypair", name=NAME, public_key=other, state="replace")
    for broken in ("ssh-rsa broken", ""):
        assert user.attempt("keypair", name=NAME, public_key=broken, state="replace")[0]["failed"]
        assert cloud.keypairs.get(NAME).public_key == other
    user.cycle("server_group", "server_group_info", "server_groups", {"policy": "soft-anti-affinity"})
    assert user.lists("availability_zone_info", "availability_zones") == [each.name for each in cloud.zones.list()]
    assert user("limit_info", name="compute.maxServerMeta")["limits"][0]["value"] > 0


def test_a_server_and_its_actions(user, cloud, boot, image):
    group = cloud.server_groups.create(NAME, policy="soft-affinity")
    boot |= {"auto_ip": False, "meta": "a=1, b=2", "userdata": "#cloud-config", "scheduler_hints": {"group": NAME}}
    server = user.changes("server", **boot)["server"]
    assert (server["metadata"], server["access_ipv4"]) == ({"a": "1", "b": "2"}, "")
    assert cloud.server_groups.get(group).server_ids == (server["id"],)
    user.changes("server_metadata", name=NAME, meta={"c": 3})
    assert user.changes("server_metadata", name=NAME, meta={"a": ""}, state="absent")["server"]["metadata"] == {
        "b": "2",
        "c": "3",
    }
    for action, status in [
        ("stop", "SHUTOFF"), ("start", "ACTIVE"), ("pause", "PAUSED"), ("unpause", "ACTIVE"),
        ("suspend", "SUSPENDED"), ("resume", "ACTIVE"), ("shelve", "SHELVED"), ("unshelve", "ACTIVE"),
    ]:  # fmt: skip
        assert user.changes("server_action", name=NAME, action=action)["server"]["status"].startswith(status)
    user.changes("server_action", name=NAME, action="reboot_hard", every_time=True)
    user.changes("server_action", name=NAME, action="rebuild", image=image.name, every_time=True)
    larger = cloud.flavors.smallest(ram=server["ram"] + 1).name
    assert (
        user.changes("server_action", name=NAME, action="resize", flavor=larger)["server"]["flavor"]["name"] == larger
    )
    assert user.changes("server_snapshot", server=NAME, name=NAME)["image"]["status"] == "active"
    assert user("server_console_info", name=NAME, lines=5)["log"] == cloud.servers.console_log(NAME, lines=5)
    assert user.lists("server_info", "servers", filters={"status": "ACTIVE"}, name=f"{PREFIX}*") == [NAME]
    user.removes("server", **boot)


@pytest.mark.parametrize("goes", [False, True])
def test_a_boot_volume_and_an_address_stay_unless_told(user, cloud, boot, goes):
    told = {"terminate_volume": True, "delete_ips": True} if goes else {}
    server = user.changes("server", boot_from_volume=True, volume_size=2, **boot, **told)["server"]
    user.removes("server", name=NAME, **told)
    assert user("sweep", grace=0)["orphans"] == []
    left = cloud.volumes.find(server["volumes"][0]["id"]), cloud.floating_ips.find(server["access_ipv4"])
    assert [each is None for each in left] == [goes, goes]


def test_a_kept_boot_volume_is_removed_if_the_boot_fails(user, cloud, boot):
    del boot["network"]
    nics = [{"net-name": f"{PREFIX}-routed", "fixed_ip": "192.0.2.1"}]
    result, writes = user.attempt("server", boot_from_volume=True, nics=nics, **boot)
    assert result["failed"] and any(each.path.endswith("/volumes") for each in writes)
    assert (cloud.volumes.find(f"{NAME}-boot"), cloud.servers.find(NAME)) == (None, None)


def test_floating_ips(user, cloud, boot):
    server, pool = user("server", auto_ip=False, **boot)["server"], cloud.floating_ips.pools()[0]
    address = user.changes("floating_ip", server=NAME, network=pool)["floating_ip"]["floating_ip_address"]
    assert user("floating_ip_info", floating_ip_address=address, floating_network=pool)["floating_ips"]
    user.removes("floating_ip", server=NAME)
    user.changes("floating_ip", server=NAME, floating_ip_address=address, fixed_address=server["private_ip"])
    user.removes("floating_ip", server=NAME, floating_ip_address=address, purge=True)
    assert cloud.floating_ips.find(address) is None
    address = user.changes("floating_ip", name=NAME)["floating_ip"]["address"]
    user.changes("floating_ip", server=NAME, floating_ip_address=address)
    user.changes("server", auto_ip=False, delete_ips=True, **boot)
    assert cloud.floating_ips.find(address) is None
    user.changes("floating_ip", name=NAME)
    user.removes("floating_ip", name=NAME)
    cloud.floating_ips.create()
    assert [each["kind"] for each in user.changes("sweep", grace=0)["orphans"]] == ["floating IP"]


def test_volumes(user, cloud, boot):
    volume = user.cycle("volume", "volume_info", "volumes", {"size": 1}, {"size": 2, "metadata": {"k": "v"}})
    assert volume["diff"]["before"]["size"] == 1
    assert user.changes("volume", name=NAME, image=boot["image"], bootable=True)["volume"]["is_bootable"]
    cloud.volumes.create(f"{NAME}-blank", size=1)
    user.changes("volume_backup", name=NAME, volume=NAME)
    user.changes("volume_backup_restore", backup=NAME, volume=f"{NAME}-blank", every_time=True)
    assert user.lists("volume_backup_info", "volume_backups", volume=NAME) == [NAME]
    user.removes("volume_backup", name=NAME)
    user("server", auto_ip=False, **boot)
    assert user.changes("server_volume", server=NAME, volume=NAME, device="/dev/vdc")["volume"]["status"] == "in-use"
    assert "set `force`" in user.attempt("volume_snapshot", name=NAME, volume=NAME)[0]["msg"]
    first = {"volume": NAME, "force": True}
    user.cycle("volume_snapshot", "volume_snapshot_info", "volume_snapshots", first, {"description": "d"})
    user.removes("server_volume", server=NAME, volume=NAME)


def test_images_and_objects(user, cloud, tmp_path):
    file, copy = disk_image(tmp_path / "disk"), tmp_path / "copy"
    user.changes("image", name=NAME, filename=str(file), disk_format="qcow2", properties={"os_distro": NAME})
    assert user.lists("image_info", "images", properties={"os_distro": NAME}) == [NAME]
    user.changes("image_download", name=NAME, dest=str(copy))
    assert copy.read_bytes() == file.read_bytes()
    user.changes("image", name=NAME, is_public=False, tags=["t"], min_ram=1)
    user.removes("image", name=NAME)

    user.changes("object_container", name=NAME, metadata={"a": "1", "b": "2"})
    user.changes("object_container", name=NAME, keys=["a"], read_ACL=".r:*,.rlistings")
    (listed,) = user("object_containers_info", prefix=NAME, filters={"public": True})["containers"]
    assert listed["metadata"] == {"b": "2"}
    where = {"container": NAME, "name": "dir/a"}
    assert user.changes("object", data="a", **where)["object"]["name"] == "dir/a"
    user.changes("object", filename=str(file), segment_size=100_000, **where)
    copy.write_text("other")
    user.changes("object_download", dest=str(copy), **where)
    assert copy.read_bytes() == file.read_bytes()
    assert user.lists("object_info", "objects", container=NAME, name="dir/*") == ["dir/a"]
    user.removes("object", **where)
    user("object", data="a", **where)
    user.removes("object_container", name=NAME, delete_with_all_objects=True)


def test_identity(root, admin):
    root.cycle("identity_domain", "identity_domain_info", "domains", {}, {"description": "d"})
    root.cycle("identity_role", "identity_role_info", "roles", {}, {"description": "d"})
    admin.domains.create(NAME)
    root.cycle("project", "project_info", "projects", {"domain_id": NAME}, {"enabled": False})
    root.cycle("identity_group", "identity_group_info", "groups", {"domain_id": NAME}, {"description": "d"})
    first = {"domain": NAME, "password": "first-pw"}
    result = root.cycle("identity_user", "identity_user_info", "users", first, {"email": "a@example.org"})
    assert "first-pw" not in str(result)
    for kind in (admin.users, admin.groups, admin.projects):
        kind.create(NAME)
    root.changes("identity_user", name=NAME, password="second-pw", update_password="always", every_time=True)
    root.changes("group_assignment", group=NAME, user=NAME)
    assert root.lists("identity_user_info", "users", group=NAME) == [NAME]
    root.removes("group_assignment", group=NAME, user=NAME)
    grant = {"role": "member", "user": NAME, "project": NAME}
    assert "has no user" in root.attempt("role_assignment", user_domain=NAME, **grant)[0]["msg"]
    root.changes("role_assignment", domain="default", **grant)
    assert len(root("role_assignment_info", project=NAME)["role_assignments"]) == 1
    (url,) = (setting.value for setting in admin.settings() if setting.key == "auth.auth_url")
    login = {"auth_url": url, "username": NAME, "password": "second-pw", "project_name": NAME, "domain_id": "default"}
    assert root.lists("project_info", "projects", cloud=None, auth=login) == [NAME]
    root.removes("role_assignment", **grant)


def test_the_catalog_credentials_flavors_and_types(root, admin):
    root.cycle("catalog_service", "catalog_service_info", "services", {"service_type": "t"}, {"description": "d"})
    admin.services.create(NAME, type="t")
    where = {"service": NAME, "endpoint_interface": "internal"}
    root.changes("endpoint", url="https://a.example.org", **where)
    root.changes("endpoint", url="https://b.example.org", **where)
    assert [each["url"] for each in root("endpoint_info", service=NAME)["endpoints"]] == ["https://b.example.org"]
    root.removes("endpoint", url="https://b.example.org", **where)
    root.changes("catalog_service", name=NAME, type="other")
    assert sorted(each.type for each in admin.services.list(name=NAME)) == ["other", "t"]
    first = {"roles": [{"name": "member"}]}
    made = root.cycle("application_credential", "application_credential_info", "application_credentials", first)
    assert len(made["application_credential"]["secret"]) > 20
    first = {"ram": 65, "vcpus": 1, "disk": 1, "is_public": False}
    root.cycle("compute_flavor", "compute_flavor_info", "flavors", first, {"extra_specs": {"a": 1}})
    root.cycle("volume_type", "volume_type_info", "volume_types", {}, {"extra_specs": {"a": "1"}})


def test_quotas_and_networks_of_another_project(root, admin):
    project = admin.projects.create(NAME)
    quotas = root.changes("quota", name=NAME, instances=3, floatingip=4, volumes=5, limits={"compute.cores": 6})[
        "quotas"
    ]
    assert (quotas["compute"]["cores"], quotas["network"]["floating_ips"], quotas["volume"]["volumes"]) == (6, 4, 5)
    assert root.attempt("quota", name=NAME, instances=9, limits={"compute.nonsense": 1})[0]["failed"]
    assert root("quota_info", project=NAME, name="compute.instances")["quotas"][0]["limit"] == 3
    theirs = {"name": NAME, "project": NAME}
    assert root.changes("network", **theirs)["network"]["project_id"] == project.id
    root.changes("subnet", network=NAME, cidr="10.81.0.0/24", **theirs)
    root.changes("router", interfaces=[NAME], **theirs)
    root.changes("security_group", security_group_rules=[{"remote_group": "default"}], **theirs)
    root.changes("security_group_rule", security_group=NAME, project=NAME, protocol="icmp")
    for module in ("security_group", "router", "subnet", "network"):
        root.removes(module, **theirs)
    admin.security_groups.delete(admin.security_groups.match("default", project=project))


def test_stacks(user, offered, tmp_path):  # noqa: F811
    offered("orchestration", "stacks")
    (file := tmp_path / "stack.yaml").write_text(TEMPLATE)
    first = {"template": str(file), "parameters": {"word": "one"}, "tags": "a,b"}
    result = user.cycle("stack", "stack_info", "stacks", first, {"parameters": {"word": "two"}})
    assert [(each["output_key"], each["output_value"]) for each in result["stack"]["outputs"]] == [("said", "two")]
    for _ in range(2):
        result = user("stack", name=NAME, **first | {"parameters": {"word": "one", "password": "hush"}})
        assert result["changed"] and "hush" not in str(result)


def test_nodes(root, admin, offered):  # noqa: F811
    offered("baremetal", "nodes")
    first = {"driver": "fake-hardware", "driver_info": {"ipmi_username": "someone"}}
    result = root.cycle("baremetal_node", "baremetal_node_info", "nodes", first, {"properties": {"ram": 2048}})
    assert result["node"]["properties"] == {"memory_mb": 2048}
    for _ in range(2):
        result = root("baremetal_node", name=NAME, driver="fake-hardware", driver_info={"ipmi_password": "hush"})
        assert result["changed"] and "hush" not in str(result)
    assert root.changes("baremetal_node_action", name=NAME)["node"]["provision_state"] == "active"
    assert root.changes("baremetal_node_action", name=NAME, state="absent")["node"]["provision_state"] == "available"
    root("baremetal_node_action", name=NAME, deploy=False, power="off")
    assert root.changes("baremetal_node_action", name=NAME, deploy=False, power="on")["node"]["power"] == "power on"
    assert root.changes("baremetal_node_action", name=NAME, maintenance=True)["node"]["provision_state"] == "available"


def test_shares(user, cloud, offered):  # noqa: F811
    offered("shared-file-system", "shares")
    user.cycle("share", "share_info", "shares", {"protocol": "nfs", "size": 1}, {"size": 2})
    cloud.shares.create(NAME, protocol="nfs", size=1)
    assert user("share_info", name=NAME)["shares"][0]["export_paths"]
    user.changes("share_access", share=NAME, client="10.0.0.0/8", read_only=True)
    user.removes("share_access", share=NAME, client="10.0.0.0/8")


def test_dns(user, cloud, offered):  # noqa: F811
    offered("dns", "dns_zones")
    zone = f"{PREFIX}.example.org."
    user.cycle(
        "dns_zone", "dns_zone_info", "zones", {"name": zone, "email": "a@example.org", "type": "primary"}, {"ttl": 60}
    )
    cloud.dns_zones.create(zone, email="a@example.org")
    first = {"name": f"www.{zone}", "zone": zone, "recordset_type": "a", "records": ["192.0.2.1"]}
    user.cycle("recordset", "recordset_info", "recordsets", first, {"records": ["192.0.2.2"]})


def test_load_balancers(user, cloud, routed, offered):  # noqa: F811
    offered("load-balancer", "load_balancers")
    user.cycle(
        "loadbalancer", "loadbalancer_info", "load_balancers", {"vip_subnet": routed.subnet.name}, {"description": "d"}
    )
    cloud.load_balancers.create(NAME, subnet=routed.subnet)
    first = {"loadbalancer": NAME, "protocol_port": 80}
    user.cycle("lb_listener", "lb_listener_info", "listeners", first, {"description": "d"})
    cloud.listeners.create(NAME, load_balancer=NAME, protocol="http", port=80)
    user.cycle("lb_pool", "lb_pool_info", "pools", {"listener": NAME}, {"lb_algorithm": "SOURCE_IP"})
    cloud.pools.create(NAME, listener=NAME, protocol="http", members=[{"address": "10.77.0.7", "port": 80}])
    member = {"pool": NAME, "name": "web", "address": "10.77.0.8", "protocol_port": 80}
    user.changes("lb_member", **member)
    user.changes("lb_member", weight=3, **member)
    members = user.changes("lb_member", **member | {"address": "10.77.0.9"})["pool"]["members"]
    assert sorted((each["address"], each["weight"]) for each in members) == [("10.77.0.7", 1), ("10.77.0.9", 3)]
    user.removes("lb_member", pool=NAME, name="web")
    assert len(cloud.pools.get(NAME).members) == 1


def test_clusters_and_databases(user, cloud, offered):  # noqa: F811
    offered("container-infra", "clusters", "cluster_templates")
    cloud.images.create(NAME, file=__file__, properties={"os_distro": "fedora-coreos"})
    small, large = (flavor.name for flavor in cloud.flavors.list()[:2])
    first = {"coe": "kubernetes", "image_id": NAME, "flavor_id": small, "master_flavor_id": small, "labels": "a=b"}
    first |= {"external_network_id": cloud.floating_ips.pools()[0]}
    user.cycle("coe_cluster_template", "coe_cluster_template_info", "cluster_templates", first, {"flavor_id": large})
    user("coe_cluster_template", name=NAME, **first)
    user.cycle(
        "coe_cluster", "coe_cluster_info", "clusters", {"cluster_template_id": NAME, "node_count": 1}, {"node_count": 2}
    )
    offered("database")
    assert user("database_info")["databases"] == []
