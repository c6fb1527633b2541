"""Functional tests like those in tests/lab/cloud, for which a run of CI has no time."""

import pytest

from moorage import InputError
from tests.lab.cloud.support import SMALLEST, connect, inventory, lifecycle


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


def test_the_address_goes_to_the_network_that_has_a_router(cloud, basics, routed, name):
    cloud.subnets.create(name, network=cloud.networks.create(name), cidr="10.8.0.0/24")
    server = cloud.servers.create(name, public_ip=True, **basics | {"networks": [name, routed.network]})
    assert cloud.floating_ips.get(server.public_ip).fixed_ip.startswith("10.77.0.")
