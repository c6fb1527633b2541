import pytest

from tests.lab.cloud.support import SMALLEST, connect, lifecycle


@pytest.fixture(scope="module")
def hidden(cloud, cloud_lab):
    """A cloud whose users cannot see neutron."""
    cloud_lab.up("no-neutron")
    yield connect()
    cloud_lab.up()


def test_security_groups_through_nova(hidden, name):
    first = {"rules": [{"protocol": "tcp"}, {"protocol": "udp", "port": 53, "remote_group": name}]}
    then = {"description": "new", "rules": [{"protocol": "icmp", "port": 8, "remote_cidr": "10.0.0.0/8"}]}
    group = lifecycle(hidden.security_groups, name, first, then)
    assert [(rule.protocol, rule.port_min, rule.remote_cidr) for rule in group.rules] == [("icmp", 8, "10.0.0.0/8")]


def test_floating_ips_through_nova(hidden, name):
    ips = hidden.floating_ips
    assert ips.pools() == ["public"]
    free = ips.create()
    hidden.images.create(name, file=__file__)
    server = hidden.servers.create(name, image=name, flavor=SMALLEST, public_ip=True, reuse_ip=True)
    assert server.public_ip == free.address
    assert ips.detach(free.address).changed and hidden.servers.get(name).public_ip == ""
    assert ips.attach(free, name).resource.server_id == server.id
    hidden.servers.delete(name)
    assert ips.delete(free.address).changed and ips.list() == []
