from concurrent.futures import ThreadPoolExecutor

import pytest

from moorage import InputError
from moorage.cloud import Ambiguous, Conflict, NotFound
from tests.lab.cloud.support import PREFIX, connect, lifecycle


def test_networks(cloud, name):
    network = lifecycle(cloud.networks, name, {"description": "one"}, {"description": "two [b]", "mtu": 1400})
    assert (network.description, network.mtu, network.project_id) == ("two [b]", 1400, cloud.project_id)
    assert network.mark.startswith(f"moorage:{PREFIX}:")


def test_subnets(cloud, name):
    cloud.networks.create(name)
    pools = [{"start": "10.5.0.10", "end": "10.5.0.20"}]
    then = {"dns_servers": ["10.5.0.3", "10.5.0.2"], "dhcp": False, "allocation_pools": pools}
    subnet = lifecycle(cloud.subnets, name, {"network": name, "cidr": "10.5.0.7/24"}, then)
    assert (subnet.cidr, subnet.gateway_ip, subnet.dns_servers) == ("10.5.0.0/24", "10.5.0.1", ("10.5.0.3", "10.5.0.2"))
    assert cloud.subnets.update(
        cloud.subnets.create(name, network=name, cidr="10.5.0.0/24", dns_servers=["10.5.0.3", "10.5.0.2"]),
        dns_servers=["10.5.0.2", "10.5.0.3"],
    ).dns_servers == ("10.5.0.2", "10.5.0.3")
    six = lifecycle(cloud.subnets, f"{name}6", {"network": name, "cidr": "FD00:0::/64", "ipv6_mode": "slaac"})
    assert (six.cidr, six.ip_version) == ("fd00::/64", 6)


def test_what_cannot_change_is_refused_whole(cloud, routed):
    with pytest.raises(InputError, match=r"has cidr 10.77.0.0/24, which cannot be changed to 10.6.0.0/24; delete"):
        cloud.subnets.ensure(routed.subnet.name, cidr="10.6.0.0/24", description="changed")
    assert cloud.subnets.get(routed.subnet).description == ""


def test_ports(cloud, routed, name):
    cloud.security_groups.create(name)
    first = {"network": routed.network.name, "fixed_ips": [{"ip_address": "10.77.0.50"}], "mac": "FA-16-3E-00-00-0A"}
    then = {
        "security_groups": [name],
        "allowed_addresses": ["10.77.0.200"],
        "fixed_ips": [{"ip_address": "10.77.0.51"}],
    }
    port = lifecycle(cloud.ports, name, first, then)
    assert (port.mac, port.fixed_ips[0].ip_address, port.allowed_addresses) == (
        "fa:16:3e:00:00:0a",
        "10.77.0.51",
        ("10.77.0.200",),
    )


def test_a_network_goes_with_its_router_interfaces_but_not_while_in_use(cloud, name):
    network = cloud.networks.create(name)
    cloud.routers.create(name, subnets=[cloud.subnets.create(name, network=network, cidr="10.7.0.0/24")])
    cloud.ports.create(name, network=network)
    with pytest.raises(Conflict, match=f"is used by port {name}; delete those first"):
        cloud.networks.delete(name)
    assert len(cloud.routers.get(name).subnet_ids) == 1
    cloud.ports.delete(name)
    assert cloud.networks.delete(name).changed and cloud.routers.get(name).subnet_ids == ()


def test_floating_ips(cloud, routed, name):
    port, pool = cloud.ports.create(name, network=routed.network), cloud.floating_ips.pools()[0]
    address = lifecycle(cloud.floating_ips, name, {"pool": pool}, {"port": name})
    assert (address.pool, address.port_id, address.fixed_ip) == (pool, port.id, port.fixed_ips[0].ip_address)

    made = cloud.floating_ips.ensure(port=name)
    assert made.changed and not cloud.floating_ips.ensure(port=name).changed
    with pytest.raises(Conflict, match=f"carries {made.resource.address}; detach"):
        cloud.routers.delete(routed.router)
    assert [cloud.floating_ips.detach(made.resource.address).changed for _ in range(2)] == [True, False]
    assert cloud.floating_ips.create(port=name, reuse=True).id == made.resource.id
    with pytest.raises(NotFound, match=f"did you mean '{pool}'"):
        cloud.floating_ips.create(pool=pool + "x")


def test_security_groups(cloud, name):
    first = {"rules": [{"protocol": "tcp", "port": 22}, {"protocol": "udp", "remote_group": name}]}
    then = {"rules": [{"protocol": "tcp", "port": "80-81", "remote_cidr": "fd00::/8"}], "description": "web"}
    group = lifecycle(cloud.security_groups, name, first, then)
    assert {(rule.direction, rule.ethertype, rule.port_max) for rule in group.rules} == {
        ("ingress", "IPv6", 81), ("egress", "IPv4", None), ("egress", "IPv6", None)
    }  # fmt: skip


def test_a_bad_rule_is_refused_before_its_group_is_made(cloud, name):
    with pytest.raises(InputError, match="a rule with a port needs a protocol"):
        cloud.security_groups.ensure(name, rules=[{"protocol": "tcp"}, {"port": 22}])
    assert cloud.security_groups.find(name) is None


@pytest.mark.parametrize(
    ("stored", "asked"),
    [
        ({"protocol": "tcp", "port_range_min": 1, "port_range_max": 65535}, {"protocol": "TCP"}),
        ({"protocol": "udp"}, {"protocol": 17, "port": "1-65535", "remote_cidr": "0.0.0.0/0"}),
        ({"protocol": "1", "remote_ip_prefix": "0.0.0.0/0"}, {"protocol": "icmp", "port_min": -1, "port_max": -1}),
        ({"remote_ip_prefix": "10.1.2.3/32"}, {"protocol": "any", "remote_cidr": "10.1.2.3"}),
        ({"protocol": "icmpv6", "ethertype": "IPv6"}, {"protocol": "icmp", "remote_cidr": "::/0"}),
    ],
)
def test_o11_a_rule_in_another_spelling_is_the_same_rule(cloud, name, stored, asked):
    group, rules = cloud.security_groups.ensure(name, rules=[]).resource, cloud.security_group_rules
    body = {"security_group_rule": {"security_group_id": group.id, "direction": "ingress", **stored}}
    cloud.request("network", "POST", "/security-group-rules", json=body, warn=False)
    found = rules.ensure(security_group=name, **asked)
    assert not found.changed and not cloud.security_groups.ensure(name, rules=[asked]).changed
    assert rules.delete(found.resource).changed and not rules.delete(found.resource.id).changed
    assert [rules.ensure(security_group=name, **asked).changed for _ in range(2)] == [True, False]
    assert len(rules.list(security_group=name, direction="ingress")) == 1


def test_o9_a_name_means_the_own_project(cloud, admin, name):
    theirs = cloud.security_groups.create(name, description="theirs")
    assert admin.security_groups.find(name) is None and not admin.security_groups.delete(name).changed
    try:
        assert admin.security_groups.ensure(name, description="ours").action == "created"
        assert admin.security_groups.get("default").project_id == admin.project_id
        assert len(admin.security_groups.list(name=name, all_projects=True)) == 2
    finally:
        admin.security_groups.delete(name)
    assert cloud.security_groups.get(name) == theirs


def test_o10_two_of_one_name(cloud, name):
    ids = sorted(cloud.security_groups.create(name).id for _ in range(2))
    for verb in (cloud.security_groups.get, cloud.security_groups.ensure, cloud.security_groups.delete):
        with pytest.raises(Ambiguous, match=f"{ids[0]}, {ids[1]}; use an id") as error:
            verb(name)
    assert list(error.value.ids) == ids
    assert cloud.security_groups.ensure(ids[0], description="by id").resource.name == name


def test_threads_that_ensure_one_name_make_one(cloud, name):
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda _: cloud.networks.ensure(name), range(8)))
    assert sum(result.changed for result in results) == len(cloud.networks.list(name=name)) == 1


def test_a_shared_name_never_leads_to_a_write(cloud, name):
    public = cloud.networks.list(external=True)[0]
    assert not cloud.networks.delete(public.name).changed
    with pytest.raises(NotFound):
        connect("other").networks.update(cloud.networks.create(name).name, mtu=1300)
