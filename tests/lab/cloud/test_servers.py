import base64

import pytest

from moorage import InputError
from moorage.base.values import Secret
from moorage.cloud import Conflict, NotFound, plain
from tests.lab.cloud.support import connect, eventually, inventory, lifecycle


def test_a_server_with_everything(cloud, admin, basics, routed, name):
    cloud.keypairs.create(name)
    cloud.security_groups.create(name)
    cloud.server_groups.create(name, policy="soft-affinity")
    port = cloud.ports.create(name, network=routed.network, security_groups=[name])
    volume, zone, before = cloud.volumes.create(name, size=1), cloud.zones.list()[0].name, inventory(cloud)
    fields = basics | {
        "networks": [{"network": routed.network.name, "ip": "10.77.0.77"}], "ports": [name], "keypair": name,
        "security_groups": [name], "server_group": name, "zone": zone, "config_drive": True, "public_ip": True,
        "user_data": "#cloud-config\npassword: hunter2\n", "volumes": [name, {"size": 2}], "boot_volume": 3,
        "metadata": {"role": "web"}, "description": "all of it",
    }  # fmt: skip
    result = cloud.servers.ensure(name, **fields)
    made, read = result.resource, cloud.servers.get(name)
    assert (made.status, made.keypair, made.zone, made.config_drive) == ("ACTIVE", name, zone, True)
    assert (made.metadata, made.security_groups, made.description) == ({"role": "web"}, (name,), "all of it")
    assert {each.ip for each in made.addresses} == {"10.77.0.77", port.fixed_ips[0].ip_address, made.public_ip}
    assert (read.public_ip, read.address) == (made.public_ip, made.public_ip)
    assert (
        sorted(cloud.volumes.get(each).size for each in read.volume_ids) == [1, 2, 3] and volume.id in read.volume_ids
    )
    assert cloud.server_groups.get(name).server_ids == (made.id,)
    stored = admin.request("compute", "GET", f"/servers/{made.id}", warn=False).json()["server"]
    assert base64.b64decode(stored["OS-EXT-SRV-ATTR:user_data"]).decode() == fields["user_data"]
    assert plain(result)["diff"]["user_data"]["new"] == "<secret>"
    assert cloud.servers.ensure(name, **fields).diff == {}

    cloud.servers.delete(name)
    assert inventory(cloud) == before


def test_the_common_verbs(cloud, basics, name):
    cloud.security_groups.create(name)
    then = {"metadata": {"a": None, "b": 2}, "security_groups": [name], "public_ip": True, "volumes": [{"size": 1}]}
    before = inventory(cloud)
    server = lifecycle(cloud.servers, name, {**basics, "metadata": {"a": "1", "c": "3"}}, then)
    assert (server.metadata, server.security_groups, len(server.volume_ids)) == ({"b": "2", "c": "3"}, (name,), 1)
    assert server.public_ip and inventory(cloud) == before


def test_power(cloud, server):
    assert [cloud.servers.stop(server.name).changed for _ in range(2)] == [True, False]
    assert cloud.servers.get(server).power == "stopped"
    assert [cloud.servers.start(server).changed for _ in range(2)] == [True, False]
    assert cloud.servers.reboot(server, hard=True).status == "ACTIVE"
    events = cloud.request("compute", "GET", f"/servers/{server.id}/os-instance-actions", warn=False).json()
    assert [each["action"] for each in events["instanceActions"]][:3] == ["reboot", "start", "stop"]
    assert isinstance(cloud.servers.console_log(server, lines=5), str)


def test_volumes_come_and_go(cloud, server, name):
    cloud.volumes.create(name, size=1)
    assert [cloud.volumes.attach(name, server.name).changed for _ in range(2)] == [True, False]
    assert cloud.volumes.get(name).attachments[0].device.startswith("/dev/")
    with pytest.raises(Conflict, match="detach it first"):
        cloud.volumes.delete(name)
    assert [cloud.volumes.detach(name).changed for _ in range(2)] == [True, False]


def test_the_record_is_the_same_at_an_old_microversion(cloud, server):
    old, new = connect(compute_default_microversion="2.19").servers.get(server.name), cloud.servers.get(server.name)
    assert plain(old) == plain(new)


@pytest.mark.parametrize("field", ["image", "flavor", "networks", "keypair", "security_groups", "zone", "ip_pool"])
def test_o4_an_unknown_name_fails_before_anything_is_made(cloud, basics, name, field):
    sent = []
    near = {"image": basics["image"], "networks": basics["networks"][0], "security_groups": "default"}.get(field)
    wrong = {field: (near or "no-such-thing")[:-1]}
    with pytest.raises(NotFound, match=f"did you mean '{near}'" if near else "no-such-thin"):
        connect(on_request=sent.append).servers.create(name, public_ip=True, volumes=[{"size": 1}], **basics | wrong)
    assert {each.method for each in sent if each.service != "identity"} == {"GET"}


def test_flavors(cloud, admin, name):
    first = {"ram": 77, "vcpus": 1, "disk": 1, "public": False, "extra_specs": {"a": "1"}}
    flavor = lifecycle(admin.flavors, name, first, {"description": "odd", "extra_specs": {"a": None, "b": "2"}})
    assert (flavor.ram, flavor.public, flavor.extra_specs) == (77, False, {"b": "2"})
    assert cloud.flavors.smallest(ram=1).ram == min(each.ram for each in cloud.flavors.list())
    with pytest.raises(NotFound, match="no flavor with at least vcpus 9999; its largest is"):
        cloud.flavors.smallest(vcpus=9999)


def test_keypairs(cloud, name):
    made = cloud.keypairs.create(f"{name}-made")
    assert isinstance(made.private_key, Secret) and "PRIVATE KEY" in made.private_key.reveal()
    assert "PRIVATE" not in repr(made) and cloud.keypairs.get(made).private_key is None
    assert not cloud.keypairs.ensure(made.name, public_key=f"{made.public_key} me@laptop\r\n").changed
    assert lifecycle(cloud.keypairs, name, {"public_key": made.public_key}).fingerprint == made.fingerprint
    with pytest.raises(InputError, match=r"give the one line of a \.pub file"):
        cloud.keypairs.create(name, public_key=made.private_key.reveal())


def test_server_groups(cloud, name):
    assert lifecycle(cloud.server_groups, name, {"policy": "anti-affinity"}).policy == "anti-affinity"


def test_zones_limits_and_quotas(cloud, server):
    zone = cloud.zones.list(available=True)[0]
    assert cloud.zones.get(zone.name) == zone
    assert cloud.limits.get("compute.totalInstancesUsed").value == cloud.quotas.get("compute.instances").used > 0
    assert {quota.service for quota in cloud.quotas.list()} == {"compute", "block-storage", "network"}


@pytest.mark.parametrize("quota", ["compute.server_groups", "block-storage.snapshots", "network.subnet"])
def test_setting_a_quota(cloud, admin, quota):
    before, project = cloud.quotas.get(quota).limit, cloud.project_id
    try:
        assert [admin.quotas.ensure(quota, limit=4321, project=project).changed for _ in range(2)] == [True, False]
        assert cloud.quotas.get(quota).limit == 4321
    finally:
        admin.quotas.ensure(quota, limit=before, project=project)


def test_a_volume_that_another_tool_detached_stays(cloud, basics, name):
    server = cloud.servers.create(name, volumes=[{"size": 1}, {"size": 1}], **basics)
    taken, left = cloud.volumes.get(f"{name}-1"), cloud.volumes.get(f"{name}-2")
    cloud.request("compute", "DELETE", f"/servers/{server.id}/os-volume_attachments/{taken.id}", warn=False)
    assert eventually(lambda: cloud.servers.get(server).volume_ids == (left.id,))
    cloud.servers.delete(server)
    assert cloud.volumes.find(left) is None and cloud.volumes.get(taken).mark.endswith(":kept")
