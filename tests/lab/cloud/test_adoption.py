"""Other ways in: openstacksdk beside us, the shade layer, the passthrough and the command line."""

import json
import textwrap
from pathlib import Path

import pytest

from moorage.cloud import CloudWarning, NotFound
from tests.lab.cloud.support import ROOT, command, disk_image, name_of, run


@pytest.fixture(scope="module")
def sdk(cloud):
    """Runs code in openstacksdk's own environment, and returns what it puts in `seen`."""
    python = Path(run(ROOT / "lab/cloud", "peers").stdout.strip()) / "python"

    def execute(code, **variables):
        start = f"import json, openstack\nc = openstack.connect({name_of('')!r})\nglobals().update({variables!r})\n"
        return json.loads(run(python, "-c", start + textwrap.dedent(code) + "print(json.dumps(seen))").stdout)

    return execute


@pytest.mark.slow
def test_openstacksdk_sees_what_we_made(cloud, sdk, basics, routed, image, name):
    cloud.security_groups.create(name, rules=[{"protocol": "tcp", "port": "80-90", "remote_cidr": "10.0.0.1"}])
    key = cloud.keypairs.create(name)
    fields = {"security_groups": [name], "keypair": name, "volumes": [{"size": 2}], "metadata": {"k": "v"}}
    server = cloud.servers.create(name, public_ip=True, **basics, **fields)
    cloud.containers.create(name)
    cloud.objects.create(f"{name}/o", data="0123456789" * 250_000, segment_size=1 << 20)
    seen = sdk(
        """
        s = c.get_server(name, bare=True)
        port, = c.list_ports({"device_id": s.id})
        rule, = (r for r in c.get_security_group(name).security_group_rules if r["direction"] == "ingress")
        seen = [
            s.status, s.metadata["k"], c.get_image_by_id(s.image.id).checksum, c.get_keypair(s.key_name).fingerprint,
            [ip.floating_ip_address for ip in c.list_floating_ips({"port_id": port.id})], port.network_id,
            [volume.size for volume in c.get_volumes(s)],
            [rule["port_range_min"], rule["port_range_max"], rule["remote_ip_prefix"]],
            c.object_store.download_object("o", name) == b"0123456789" * 250_000,
        ]
        """,
        name=name,
    )
    assert seen == [
        "ACTIVE",
        "v",
        image.md5,
        key.fingerprint,
        [server.public_ip],
        routed.network.id,
        [2],
        [80, 90, "10.0.0.1/32"],
        True,
    ]


@pytest.mark.slow
def test_we_read_what_openstacksdk_made(cloud, sdk, routed, name, tmp_path):
    file = disk_image(tmp_path / "disk.qcow2")
    seen = sdk(
        """
        image = c.create_image(name, filename=file, wait=True)
        c.create_security_group_rule(c.create_security_group(name, "theirs").id, 22, 22, "tcp")
        s = c.create_server(name, image=image, flavor=flavor, network=network, security_groups=[name], wait=True,
                            meta={"k": "v"})
        c.attach_volume(s, c.create_volume(1, name=name))
        c.create_container(name)
        c.create_object(name, "o", filename=file)
        port, = c.list_ports({"device_id": s.id})
        ip, = c.list_floating_ips({"port_id": port.id})
        seen = [s.id, image.id, port.fixed_ips[0]["ip_address"], ip.floating_ip_address]
        """,
        name=name, file=str(file), flavor=cloud.flavors.smallest(ram=64).id, network=routed.network.id,
    )  # fmt: skip
    server = cloud.servers.get(name)
    assert [server.id, server.image_id, server.private_ip, server.public_ip] == seen
    assert (server.mark, server.metadata, server.volume_ids) == ("", {"k": "v"}, (cloud.volumes.get(name).id,))
    fields = {"image": name, "flavor": {"ram": 64}, "security_groups": [name], "volumes": [name], "public_ip": True}
    assert cloud.servers.ensure(name, **fields).diff == {}
    assert cloud.images.ensure(name, file=file).diff == cloud.objects.ensure(f"{name}/o", file=file).diff == {}
    assert cloud.security_groups.ensure(name, description="theirs", rules=[{"protocol": "tcp", "port": 22}]).diff == {}

    cloud.servers.delete(name)
    assert cloud.volumes.find(name) and cloud.floating_ips.delete(server.public_ip).changed


def test_the_passthrough_warns(cloud):
    with pytest.warns(CloudWarning, match="outside the stable interface") as caught:
        reply = cloud.request("compute", "GET", "/flavors", microversion="2.5")
    assert caught[0].filename == __file__
    assert reply.json()["flavors"] and reply.headers["x-openstack-nova-api-version"] == "2.5"
    with pytest.raises(NotFound):
        cloud.request("volume", "GET", "/no-such-path", warn=False)


def test_the_command_line(cloud, routed, name, tmp_path):
    upload = command("images", "ensure", name, "--file", disk_image(tmp_path / "disk"), "--properties", "a=b,c")
    assert f"image {name}: created" in upload.stdout and "100% of" in upload.stderr
    assert cloud.images.get(name).properties == {"a": "b,c"}
    command("security-groups", "create", name, "--rules", "protocol=tcp,port=22")
    (tmp_path / "user-data").write_bytes(b"\xef\xbb\xbf#!/bin/sh\r\n")
    words = ["servers", "ensure", name, "--image", name, "--flavor", "ram=64", "--networks", routed.network.name]
    words += ["--security-groups", name, "--user-data", f"@{tmp_path}/user-data", "--public-ip"]
    assert "would be created" in command(*words, "--dry-run").stdout
    made = command(*words, "--json")
    result = json.loads(made.stdout)
    assert result["changed"] and f"waiting for server '{name}'" in made.stderr
    assert command(*words).stdout == f"server {name}: unchanged\n"

    address = result["resource"]["public_ip"]
    table = command("servers", "list", "--name", name, "--columns", "status,address").stdout
    assert table.split() == ["STATUS", "ADDRESS", "ACTIVE", address]
    assert "status: ACTIVE -> SHUTOFF" in command("servers", "stop", name).stdout
    missing = command("servers", "get", name[:-1], check=False)
    assert (missing.returncode, missing.stdout) == (2, "") and f"did you mean '{name}'?" in missing.stderr
    assert command("servers", "delete", name).stdout == f"server {name}: deleted\n"
    assert json.loads(command("sweep", "--dry-run", "--json").stdout) == []


def test_the_command_line_never_loses_a_new_secret(cloud, name):
    refused = command("keypairs", "create", name, check=False)
    assert refused.returncode == 2 and "--reveal" in refused.stderr and cloud.keypairs.find(name) is None
    assert "PRIVATE KEY" in json.loads(command("keypairs", "create", name, "--reveal", "--json").stdout)["private_key"]
