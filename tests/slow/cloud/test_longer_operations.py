"""Functional tests like those in tests/lab/cloud, for which a run of CI has no time."""

import pytest

from moorage import InputError
from moorage.cloud.shade import openstack_cloud
from tests.lab.cloud.support import PREFIX, SMALLEST, connect, disk_image, inventory, lifecycle, name_of


def test_without_waiting_it_still_gets_its_address(cloud, basics, name):
    before = inventory(cloud)
    started = cloud.servers.create(name, wait=False, public_ip=True, **basics)
    server = cloud.servers.wait(started)
    assert server.status == "ACTIVE" and cloud.floating_ips.get(server.public_ip).server_id == server.id
    cloud.servers.delete(server)
    assert inventory(cloud) == before


def test_snapshot_and_rebuild(cloud, server, basics, name):
    image = cloud.servers.snapshot(server, name)
    assert (image.status, image.name) == ("active", name) and image.mark
    with pytest.raises(InputError, match="erases its disk, so rebuild or delete it yourself"):
        cloud.servers.ensure(server.name, image=name)
    rebuilt = cloud.servers.rebuild(server, name)
    assert (rebuilt.image_id, rebuilt.image, rebuilt.mark) == (image.id, name, server.mark)

    # The provider puts a new image under the old name, which must not disturb what runs.
    cloud.images.delete(name)
    assert not cloud.servers.ensure(server.name, image=name).changed


def test_resize(cloud, server):
    larger = {"ram": server.ram + 1}
    result = cloud.servers.resize(server, larger)
    assert result.diff["flavor"] == (server.flavor, cloud.flavors.smallest(**larger).name)
    assert result.resource.status == "ACTIVE" and result.resource.ram > server.ram
    assert not cloud.servers.resize(server, result.resource.flavor).changed


def test_addresses_come_and_go(cloud, server, name):
    made = cloud.servers.update(server, public_ip=True).public_ip
    reserved = cloud.floating_ips.create(name)
    assert cloud.servers.update(server, public_ip=name).public_ip == reserved.address
    assert cloud.floating_ips.find(made) is None
    assert cloud.servers.update(server, public_ip=False).public_ip == ""
    assert [cloud.floating_ips.attach(name, server).changed for _ in range(2)] == [True, False]
    assert cloud.servers.list(name=server.name)[0].public_ip == reserved.address
    assert connect(private=True).servers.get(server).address == server.private_ip


def test_a_network_that_routes_externally_needs_no_floating_ip(cloud, basics, routed, name):
    direct = connect(networks=[{"name": routed.network.name, "routes_externally": True, "default_interface": True}])
    before = inventory(cloud, ["floating_ips"])
    server = direct.servers.create(name, image=basics["image"], flavor=SMALLEST, public_ip=True)
    assert server.public_ip.startswith("10.77.0.") and inventory(cloud, ["floating_ips"]) == before


def test_routers(cloud, name):
    cloud.networks.create(name)
    one, two = (cloud.subnets.create(f"{name}-{n}", network=name, cidr=f"10.6.{n}.0/24") for n in (1, 2))
    route = {"destination": "10.99.0.0/16", "nexthop": "10.6.2.9"}
    then = {"subnets": [two.name], "routes": [route], "external_network": True}
    router = lifecycle(cloud.routers, name, {"subnets": [one.name]}, then)
    assert router.subnet_ids == (two.id,) and len(router.external_ips) == 1

    cloud.routers.create(name)
    assert [cloud.routers.add_interface(name, one).changed for _ in range(2)] == [True, False]
    assert [cloud.routers.remove_interface(name, one).changed for _ in range(2)] == [True, False]
    assert cloud.routers.update(name, external_network=True).external_network_id
    assert cloud.routers.update(name, external_network="").external_network_id is None


def test_a_launcher_written_for_shade(cloud, routed, name, tmp_path):
    before, shade = inventory(cloud), openstack_cloud(name_of(""), owner=f"{PREFIX}-shade", poll_interval=0.5)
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
    assert [shade.delete_unattached_floating_ips(grace) for grace in (600, 0)] == [0, 1]
    assert [shade.delete_server(name, wait=True) for _ in range(2)] == [True, False]
    assert shade.delete_volume(name, wait=True) and shade.delete_keypair(name)
    assert shade.delete_image(image) and shade.delete_image(f"{name}-copy")
    assert inventory(cloud) == before and shade.has_service("volume")


def test_the_address_goes_to_the_network_that_has_a_router(cloud, basics, routed, name):
    cloud.subnets.create(name, network=cloud.networks.create(name), cidr="10.8.0.0/24")
    server = cloud.servers.create(name, public_ip=True, **basics | {"networks": [name, routed.network]})
    assert cloud.floating_ips.get(server.public_ip).fixed_ip.startswith("10.77.0.")
