"""The shade layer against real services."""

import io

import pytest

from moorage.cloud.shade import OpenStackCloud, exc
from tests.lab.cloud.support import OWN_CLOUD, PREFIX, clear, connect, disk_image, inventory

ROOT_TEMPLATE = """\
heat_template_version: 2018-08-31
parameters: {word: {type: string, default: plain}}
resources: {inner: {type: My::Echo, properties: {word: {get_param: word}}}}
outputs: {said: {value: {get_attr: [inner, said]}}}
"""
INNER_TEMPLATE = """\
heat_template_version: 2018-08-31
parameters: {word: {type: string}}
outputs: {said: {value: [{get_param: word}, {get_file: note.txt}]}}
"""


@pytest.fixture(scope="module", autouse=True)
def more(lab_for_the_run):
    if not OWN_CLOUD:
        lab_for_the_run.release = "current"
        lab_for_the_run.up(more=True)


@pytest.fixture(scope="module")
def shade(cloud):
    return OpenStackCloud(connect(owner=f"{PREFIX}-shade"))


@pytest.fixture(scope="module")
def operator(admin):
    yield OpenStackCloud(admin)
    clear(admin, ("nodes", "aggregates", "volume_types", "users", "projects", "domains"))


def test_a_launcher_written_for_shade(cloud, shade, routed, name, tmp_path):
    before = inventory(cloud)
    file = str(disk_image(tmp_path / "disk"))
    image = shade.create_image(name, filename=file, wait=True, meta={"build": "7"}, min_ram=16)
    assert shade.create_image(name, filename=file).id == image["id"] and image.properties.build == "7"
    assert "PRIVATE KEY" in shade.create_keypair(name).private_key
    flavor, nics = shade.get_flavor_by_ram(64), [{"net-id": routed.network.id}]
    started = shade.create_server(name, image=image, flavor=flavor, nics=nics, key_name=name, meta={"node": "1"})
    server = shade.wait_for_server(started)
    assert server.status == "ACTIVE" and server.interface_ip == server["public_v4"] != server.private_v4
    assert [each["OS-EXT-IPS:type"] for each in server.addresses[routed.network.name]] == ["fixed", "floating"]
    assert server.az in shade.list_availability_zone_names() and shade.get_compute_limits().total_instances_used > 0
    assert shade.add_auto_ip(server) == server.public_v4 and isinstance(shade.get_server_console(server), str)

    shade.set_server_metadata(name, {"state": "ready"})
    shade.delete_server_metadata(name, ["node"])
    assert [each.id for each in shade.search_servers(f"{name[:-2]}*", {"metadata": {"state": "ready"}})] == [server.id]
    assert shade.get_server_by_id(server.id).metadata == {"state": "ready"} and shade.get_server("absent") is None
    volume = shade.create_volume(1, name=name)
    assert shade.attach_volume(server, volume).server_id == server.id
    shade.detach_volume(server, volume)
    assert shade.create_image_snapshot(f"{name}-copy", server, wait=True).status == "active"

    spare = shade.create_floating_ip()
    assert not spare.attached and shade.available_floating_ip().floating_ip_address == spare.floating_ip_address
    assert not shade.detach_ip_from_server(server.id, spare.id)
    assert [shade.delete_unattached_floating_ips(grace=grace) for grace in (600, 0)] == [0, 1]
    assert [shade.delete_server(name, wait=True) for _ in range(2)] == [True, False]
    assert shade.delete_volume(name, wait=True) and shade.delete_keypair(name)
    assert shade.delete_image(image) and shade.delete_image(f"{name}-copy")
    assert inventory(cloud) == before and shade.has_service("volume")


def test_a_server_on_two_networks(cloud, shade, routed, image, name):
    before = inventory(cloud)
    network = shade.create_network(name)
    subnet = shade.create_subnet(network, "10.78.0.0/24", disable_gateway_ip=True)
    assert (subnet.name, subnet.gateway_ip, subnet.enable_dhcp, subnet.description) == ("", None, False, "")
    group = shade.create_security_group(name, "web")
    rule = shade.create_security_group_rule(name, 80, 80, "tcp", "0.0.0.0/0")
    (listed,) = (each for each in shade.get_security_group(name).security_group_rules if each.direction == "ingress")
    assert (listed.id, listed.port_range_max, listed.description) == (rule.id, 80, "")
    nics = [{"net-name": name, "v4-fixed-ip": "10.78.0.9"}, {"net-id": routed.network.id}]
    flavor = shade.get_flavor_by_ram(64)
    server = shade.create_server(name, image.id, flavor, nics=nics, nat_destination=routed.network.name, wait=True)
    assert (server.flavor.id, server.vm_state, bool(server.adminPass)) == (flavor.id, "active", True)
    assert shade.get_floating_ip(server.public_v4).fixed_ip_address.startswith("10.77.0.")
    assert [each.device_id for each in shade.list_ports({"fixed_ips": "ip_address=10.78.0.9"})] == [server.id]

    assert shade.add_server_security_groups(server, [group])
    assert {each.name for each in shade.list_server_security_groups(server)} == {"default", name}
    assert [shade.remove_server_security_groups(server, name) for _ in range(2)] == [True, False]
    assert f"flavor-{flavor.name}" in shade.get_server_meta(server)["groups"]
    assert shade.rebuild_server(server.id, image.id, wait=True).status == "ACTIVE"
    assert shade.delete_server(server, wait=True) and shade.delete_security_group(name) and shade.delete_network(name)
    assert inventory(cloud) == before


def test_volumes_and_their_copies(cloud, shade, name):
    before = inventory(cloud)
    volume = shade.create_volume(1, display_name=name, bootable=True, metadata={"a": "b"})
    assert (volume.name, volume.is_bootable, volume.metadata) == (name, True, {"a": "b"})
    snapshot = shade.create_volume_snapshot(volume.id)
    backup = shade.create_volume_backup(volume.id, description="nightly")
    assert (snapshot.status, snapshot.name, backup.description) == ("available", "", "nightly")
    assert [each.id for each in shade.list_volume_snapshots(search_opts={"volume_id": volume.id})] == [snapshot.id]
    assert shade.delete_volume_backup(backup, wait=True) and shade.delete_volume_snapshot(snapshot, wait=True)
    assert shade.delete_volume(name) and not shade.volume_exists(name)
    assert inventory(cloud) == before


def test_an_objects_headers_and_metadata_outlive_each_others_changes(cloud, shade, name):
    shade.create_object(name, "a/b", data="h\u00e9", metadata={"k": "v"}, **{"content-disposition": "inline"})
    shade.update_object(name, "a/b", metadata={"more": "\u00e9"})
    headers, text = shade.get_object(name, "a/b")
    assert (text, headers["Content-Disposition"]) == ("h\u00e9", "inline")
    stored = cloud.objects.get(f"{name}/a/b")
    assert (stored.metadata, bool(stored.mark)) == ({"k": "v", "more": "\u00e9"}, True)
    shade.get_object(name, "a/b", outfile=(file := io.BytesIO()))
    assert file.getvalue() == "h\u00e9".encode() and shade.get_object(name, "absent") is None
    shade.set_container_access(name, "public")
    assert (shade.get_container_access(name), shade.get_container(name)["X-Container-Object-Count"]) == ("public", "1")
    assert shade.get_object_capabilities()["swift"]["max_file_size"] >= shade.get_object_segment_size(None)
    assert shade.delete_object(name, "a/b") and shade.delete_container(name)


def test_a_stack_takes_its_files_along(cloud, shade, name, tmp_path):
    (tmp_path / "parts").mkdir()
    (tmp_path / "root.yaml").write_text(ROOT_TEMPLATE)
    (tmp_path / "env.yaml").write_text("resource_registry: {'My::Echo': parts/echo.yaml}")
    (tmp_path / "parts/echo.yaml").write_text(INNER_TEMPLATE)
    (tmp_path / "parts/note.txt").write_text("noted")
    files = {"template_file": tmp_path / "root.yaml", "environment_files": [tmp_path / "env.yaml"], "wait": True}
    try:
        assert shade.create_stack(name, word="first", **files).outputs[0].output_value == ["first", "noted"]
        updated = shade.update_stack(name, **files)
        assert (updated.action, updated.status) == ("UPDATE", "COMPLETE")
        assert updated.outputs[0].output_value == ["plain", "noted"]
    finally:
        clear(cloud, ["stacks"])


def test_a_name_in_one_domain_never_reaches_anothers(operator, name):
    domain = operator.create_domain(name)
    ours, theirs = (operator.create_project(name, domain_id=where) for where in (None, domain.id))
    user = operator.create_user(name, "hush", domain_id=domain.id)
    assert operator.update_project(name, description="d", domain_id=domain.id).id == theirs.id
    assert [operator.grant_role("member", name, project=name, domain=name) for _ in range(2)] == [True, False]
    assert [each.project for each in operator.list_role_assignments({"user": user})] == [theirs.id]
    assert operator.connect_as(user_id=user.id, password="hush", project_id=theirs.id).current_project.name == name
    assert operator.delete_project(name, domain.id) and operator.get_project(name).id == ours.id
    with pytest.raises(exc.OpenStackCloudException, match="still has"):
        operator.delete_domain(domain.id)
    assert operator.delete_user(name, domain_id=domain.id) and operator.delete_domain(name_or_id=name)


def test_an_operators_hosts_and_volume_types(operator, cloud, name):
    host = operator.list_hypervisors()[0].service.host
    aggregate = operator.create_aggregate(name)
    assert operator.add_host_to_aggregate(aggregate.id, host).hosts == [host]
    assert operator.remove_host_from_aggregate(name, host).hosts == [] and operator.delete_aggregate(aggregate)
    operator.cloud.volume_types.create(name, public=False)
    operator.add_volume_type_access(name, cloud.project_id)
    assert [each.project_id for each in operator.get_volume_type_access(name)] == [cloud.project_id]
    operator.remove_volume_type_access(name, cloud.project_id)
    assert operator.get_volume_type_access(name) == []


def test_a_machine(operator, name):
    mac = "02:00:5e:00:53:21"
    machine = operator.register_machine([{"mac": mac}], wait=True, name=name, driver="fake-hardware")
    assert (machine.provision_state, operator.get_machine_by_mac(mac).uuid) == ("available", machine.uuid)
    assert [each.address for each in operator.list_nics_for_machine(machine.uuid)] == [mac]
    assert [operator.update_machine(name, properties={"cpus": 2})["changes"] for _ in range(2)] == [
        ["/properties"],
        None,
    ]
    operator.set_machine_maintenance_state(name, reason="dust")
    assert operator.get_machine(name).maintenance_reason == "dust"
    operator.remove_machine_from_maintenance(name)
    assert operator.validate_node(machine.uuid).power.result
    operator.activate_node(machine.uuid, wait=True)
    with pytest.raises(exc.OpenStackCloudException, match="deactivate it first"):
        operator.unregister_machine([{"mac": mac}], machine.uuid)
    operator.deactivate_node(machine.uuid, wait=True)
    operator.unregister_machine([{"mac": mac}], machine.uuid)
    assert operator.get_nic_by_mac(mac) is None


def test_qos_rules(operator, lab_for_the_run, name):
    if not OWN_CLOUD:
        lab_for_the_run.up("network-extras", more=True)
    policy = operator.create_qos_policy(name=name)
    limit = operator.create_qos_bandwidth_limit_rule(name, 2000, direction="ingress")
    marking = operator.create_qos_dscp_marking_rule(policy.id, dscp_mark=16)
    changed = operator.update_qos_bandwidth_limit_rule(name, limit.id, max_kbps=3000)
    assert (changed.max_kbps, changed.direction) == (3000, "ingress")
    assert operator.list_qos_bandwidth_limit_rules(name) == [changed]
    assert not operator.delete_qos_minimum_bandwidth_rule(name, marking.id)
    assert operator.delete_qos_dscp_marking_rule(name, marking.id) and operator.delete_qos_policy(name)
