"""A site whose resources are in the cloud lab's project `lab-other`."""

import pytest

from tests.lab.cloud.support import KINDS, connect, disk_image, inventory
from tests.support import Sandbox

MORE_KINDS = ("health_monitors", "pools", "listeners", "load_balancers", "dns_records", "dns_zones")
TENANT = """
site: {name: shop}
resources:
  shop:
    cloud: lab-other
    networks: {front: {}, back: {description: for the database}}
    subnets:
      front: {network: front, cidr: 10.9.1.0/24, dns_servers: [10.9.1.53]}
      back: {network: back, cidr: 10.9.2.0/24}
    routers:
      edge: {external_network: public, subnets: [front, back]}
    security_groups:
      web: {rules: [{protocol: tcp, port: 443}, {protocol: icmp, remote_group: db}]}
      db: {rules: [{protocol: tcp, port: 5432, remote_group: web}]}
    images:
      base: {file: disk.img, properties: {os_distro: none}}
    volumes:
      orders: {size: 1, metadata: {role: data}}
    ports:
      vip: {network: front, security_groups: [web]}
    floating_ips:
      shop: {port: vip}
"""
SERVICES = """\
    load_balancers:
      web: {subnet: front}
    listeners:
      http: {load_balancer: web, protocol: HTTP, port: 80}
    pools:
      web:
        listener: http
        protocol: HTTP
        members: [{address: "{{ self.ports.vip.fixed_ips[0].ip_address }}", port: 8080}]
    health_monitors:
      web: {pool: web, type: HTTP}
    dns_zones:
      shop.example: {email: ops@shop.example}
    dns_records:
      www: {zone: shop.example, type: A, records: ["{{ self.floating_ips.shop.address }}"]}
"""


def everything(cloud):
    return inventory(cloud, [*KINDS, *(MORE_KINDS if cloud.offers("dns") else ())])


@pytest.fixture
def project(cloud_lab):
    """A second client's view. After the test, the project must be as it was."""
    with connect("other") as cloud:
        # Neutron makes the default group when it is first asked.
        before = everything(cloud) and everything(cloud)
        yield cloud
        assert everything(cloud) == before


@pytest.fixture
def site(project, tmp_path):
    site = Sandbox(tmp_path / "site")
    disk_image(site.path / "disk.img")
    yield site
    if (site.path / ".moorage").exists():
        left = [step for step in site.destroy(allow_destroy=True)["steps"] if step["state"] != "changed"]
        assert left == []
