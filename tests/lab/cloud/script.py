"""One script for every cloud: `script.py up|down CLOUD DISK_IMAGE`. It prints what it changed, as JSON."""

import json
import sys

import moorage.cloud

NAME = "moorage-test-script"


def up(cloud, disk_image):
    yield "image", cloud.images.ensure(NAME, file=disk_image)
    networks = None
    # A cloud that hides neutron gives each project a network beforehand.
    if cloud.offers("network"):
        yield "network", cloud.networks.ensure(NAME)
        yield "subnet", cloud.subnets.ensure(NAME, network=NAME, cidr="10.78.0.0/24")
        yield "router", cloud.routers.ensure(NAME, external_network=True, subnets=[NAME])
        networks = [NAME]
    yield "group", cloud.security_groups.ensure(NAME, rules=[{"protocol": "tcp", "port": 22}, {"protocol": "icmp"}])
    yield "key", cloud.keypairs.ensure(NAME)
    fields = {"image": NAME, "flavor": {"ram": 64}, "networks": networks, "security_groups": [NAME], "keypair": NAME}
    server = cloud.servers.ensure(NAME, public_ip=True, **fields)
    if not server.resource.public_ip:
        sys.exit("the server has no public address")
    yield "server", server
    yield "volume", cloud.volumes.ensure(NAME, size=1)
    yield "attachment", cloud.volumes.attach(NAME, NAME)
    yield "container", cloud.containers.ensure(NAME)
    yield "object", cloud.objects.ensure(f"{NAME}/data", data=bytes(range(256)) * 14000)


def down(cloud, disk_image):
    yield "object", cloud.objects.delete(f"{NAME}/data")
    kinds = ["containers", "servers", "volumes", "keypairs", "security_groups", "images"]
    for kind in kinds + (["routers", "networks"] if cloud.offers("network") else []):
        yield kind, getattr(cloud, kind).delete(NAME)


if __name__ == "__main__":
    verb, name, disk_image = sys.argv[1:]
    steps = {"up": up, "down": down}[verb](moorage.cloud.connect(name, poll_interval=1), disk_image)
    print(json.dumps([step for step, result in steps if result.changed]))
