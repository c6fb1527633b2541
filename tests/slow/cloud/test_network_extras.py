"""What neutron offers only with further plug-ins, and what projects share through it."""

import pytest

from moorage import InputError
from moorage.cloud import Conflict, Forbidden, NotFound, NotOffered, Rejected, Subport
from tests.lab.cloud.support import OWN_CLOUD, PREFIX, clear, command, connect, lifecycle, nameless_lifecycle

# In an order in which they can be deleted.
KINDS = (
    "trunks", "port_forwardings", "floating_ips", "routers", "ports", "networks", "security_groups", "qos_policies",
    "subnet_pools", "address_scopes",
)  # fmt: skip


@pytest.fixture(scope="module")
def extras(lab_for_the_run):
    if not OWN_CLOUD:
        lab_for_the_run.up("network-extras")
    yield
    if not OWN_CLOUD:
        lab_for_the_run.up()


@pytest.fixture
def tidy(extras, cloud, admin):
    yield
    for client in (cloud, admin):
        clear(client, KINDS)


def with_subnet(cloud, name, cidr, **fields):
    return cloud.subnets.create(name, network=cloud.networks.create(name, **fields), cidr=cidr)


def test_a_neutron_without_a_plug_in_says_what_it_lacks(cloud_lab, cloud, admin, name):
    subnet = with_subnet(cloud, name, "10.60.0.0/24")
    port, address = cloud.ports.create(name, network=subnet.network_id), cloud.floating_ips.create(name)
    for attempt, lacking in (
        (lambda: cloud.trunks.ensure(name, port=port), "trunks"),
        (lambda: admin.qos_policies.ensure(name), "QoS policies"),
        (lambda: admin.network_segments.list(), "network segments"),
        (lambda: cloud.port_forwardings.ensure(floating_ip=address, external_port=22, port=port), "port forwardings"),
    ):
        with pytest.raises(NotOffered, match=f"does not offer {lacking}"):
            attempt()
    with pytest.raises(Rejected, match="dns_name"):
        cloud.ports.update(port, dns_name="web")
    clear(cloud, ("floating_ips", "ports", "networks"))


def test_tags(tidy, cloud, admin, name):
    subnet = with_subnet(cloud, f"{name}-below", "10.61.0.0/24")
    parent = cloud.ports.create(f"{name}-parent", network=subnet.network_id)
    for collection, fields in (
        (cloud.networks, {}),
        (cloud.subnets, {"network": subnet.network_id, "cidr": "10.61.1.0/24"}),
        (cloud.ports, {"network": subnet.network_id}),
        (cloud.routers, {}),
        (cloud.security_groups, {}),
        (cloud.floating_ips, {}),
        (cloud.subnet_pools, {"prefixes": ["10.62.0.0/16"]}),
        (cloud.trunks, {"port": parent}),
        (admin.qos_policies, {}),
    ):
        record = lifecycle(collection, name, {**fields, "tags": ["b", "a", "b"]}, {"tags": ["é/x y", "a"]})
        assert record.tags == ("a", "é/x y")
        made = collection.create(name, **fields, tags=["a"])
        assert (made.tags, collection.update(made, tags=[]).tags) == (("a",), ())


def test_a_tag_that_is_refused_leaves_nothing(tidy, cloud, name):
    for collection in (cloud.networks, cloud.floating_ips):
        with pytest.raises(Rejected):
            collection.create(name, tags=["x" * 300])
        assert collection.find(name) is None


def test_subnet_pools(tidy, cloud, name):
    scope = lifecycle(cloud.address_scopes, name, {"ip_version": 6})
    assert (scope.ip_version, cloud.address_scopes.create(name).ip_version) == (6, 4)
    first = {"prefixes": ["10.64.1.0/24", "10.64.0.9/24"], "default_prefix_length": 26}
    then = {"prefixes": ["10.64.0.0/22"], "min_prefix_length": 24, "default_quota": 512, "address_scope": name}
    pool = lifecycle(cloud.subnet_pools, name, first, then)
    assert (pool.prefixes, pool.default_prefix_length, pool.default_quota) == (("10.64.0.0/22",), 26, 512)

    pool = cloud.subnet_pools.create(name, address_scope=name, **first)
    assert pool.prefixes == ("10.64.0.0/23",)
    with pytest.raises(Rejected, match="must be a subset"):
        cloud.subnet_pools.update(name, prefixes=["10.64.0.0/24"])
    assert cloud.subnet_pools.update(name, address_scope="").address_scope_id is None
    cloud.networks.create(name)
    for asked, length in (({}, 26), ({"prefix_length": 28}, 28), ({"cidr": "10.64.1.0/25", "prefix_length": 25}, 25)):
        subnet = lifecycle(cloud.subnets, name, {"network": name, "subnet_pool": name, **asked})
        assert (subnet.cidr[:6], subnet.prefix_length, subnet.subnet_pool_id) == ("10.64.", length, pool.id)
    six = cloud.subnet_pools.create(f"{name}6", prefixes=["FD64::/48"], default_prefix_length=64)
    assert cloud.subnets.create(name, network=name, subnet_pool=six).cidr == "fd64::/64"
    with pytest.raises(InputError, match="prefix_length 64, which cannot be changed to 80"):
        cloud.subnets.ensure(name, prefix_length=80)


def test_segments(tidy, admin, name):
    carried = {"network_type": "vlan", "physical_network": "lab", "segmentation_id": 300}
    network = admin.networks.create(name, **carried)
    fields = {"network": name, "network_type": "vlan", "physical_network": "rack2", "segmentation_id": 301}
    segment = lifecycle(admin.network_segments, name, fields, {"description": "d"})
    assert (segment.network_id, segment.segmentation_id, segment.description) == (network.id, 301, "d")

    segment = admin.network_segments.create(name, **fields)
    assert not admin.networks.ensure(name, **carried).changed
    assert sorted(each.segmentation_id for each in admin.network_segments.list(network=name)) == [300, 301]
    subnet = {"network": name, "cidr": "10.65.0.0/24", "segment": name}
    assert [admin.subnets.ensure(name, **subnet).action for _ in range(2)] == ["created", "unchanged"]
    assert admin.subnets.get(name).segment_id == segment.id
    with pytest.raises(Conflict, match="still associated with subnet"):
        admin.network_segments.delete(name)


def test_trunks(tidy, cloud, name):
    subnet = with_subnet(cloud, name, "10.66.0.0/24")
    parent, one, two = (cloud.ports.create(f"{name}-{n}", network=subnet.network_id) for n in range(3))
    first = {"port": parent.name, "subports": [{"port": one.name, "segmentation_id": 101}]}
    # The ports swap a VLAN, which neutron takes only if the old subport goes first.
    swapped = [{"port": one.name, "segmentation_id": 102}, {"port": two, "segmentation_id": 101}]
    trunk = lifecycle(cloud.trunks, name, first, {"subports": swapped, "description": "d"})
    assert set(trunk.subports) == {Subport(one.id, 102), Subport(two.id, 101)}

    trunk = cloud.trunks.create(name, enabled=False, **first)
    assert not cloud.trunks.ensure(name, subports=trunk.subports).changed
    for attempt in (lambda: cloud.trunks.update(name, subports=[]), lambda: cloud.trunks.delete(name)):
        with pytest.raises(Conflict, match=r"is disabled, .*; enable it first"):
            attempt()
    assert len(cloud.trunks.update(name, enabled=True, subports=swapped).subports) == 2
    assert cloud.trunks.update(name, enabled=False, subports=[]).subports == ()
    cloud.trunks.update(name, enabled=True)
    command("trunks", "update", name, "--subports", f"port={two.name},segmentation_id=7")
    assert cloud.trunks.get(name).subports == (Subport(two.id, 7),)


def test_a_subport_inherits_its_networks_vlan(tidy, admin, name):
    networks = [
        admin.networks.create(f"{name}-{vlan}", network_type="vlan", physical_network="lab", segmentation_id=vlan)
        for vlan in (310, 311)
    ]
    parent, child = (admin.ports.create(each.name, network=each) for each in networks)
    fields = {"port": parent, "subports": [{"port": child, "segmentation_type": "inherit"}]}
    assert lifecycle(admin.trunks, name, fields).subports == (Subport(child.id, 311),)


def test_port_forwardings(tidy, cloud, admin, name):
    subnet = with_subnet(cloud, name, "10.67.0.0/24")
    cloud.routers.create(name, external_network=True, subnets=[subnet])
    one, two = (cloud.ports.create(f"{name}-{n}", network=subnet.network_id) for n in range(2))
    address, forwardings = cloud.floating_ips.create(name), cloud.port_forwardings
    key = {"floating_ip": address.address, "external_port": 2222}
    moved = nameless_lifecycle(forwardings, key, {"port": one.name}, {"port": two.name, "internal_port": 22})
    assert (moved.protocol, moved.internal_ip, moved.internal_port) == ("tcp", two.fixed_ips[0].ip_address, "22")

    tcp = forwardings.create(**key, port=one)
    assert forwardings.update(tcp.id, port=two).internal_port == "2222"
    assert forwardings.update(tcp, description="ssh").mark == tcp.mark != ""
    assert forwardings.ensure(**key, port=one, protocol="UDP").action == "created"
    ranged = {"floating_ip": name, "external_port": "8000-8009"}
    made = nameless_lifecycle(forwardings, ranged, {"port": one, "internal_port": "9000:9009"}, {"description": "d"})
    assert (made.external_port, made.internal_port) == ("8000-8009", "9000-9009")
    assert forwardings.create(**ranged, port=one, internal_port=80).internal_port == "80"
    with pytest.raises(InputError, match="internal_port 80, which cannot be changed"):
        forwardings.ensure(**ranged, internal_port=81)
    assert (len(forwardings.list()), admin.port_forwardings.list()) == (3, [])
    assert admin.port_forwardings.get(tcp.id).description == "ssh"
    # Its address points at no port, and is in use all the same.
    assert cloud.floating_ips.create(reuse=True).id != address.id
    with pytest.raises(Conflict, match=r"(?i)port.?forwarding"):
        cloud.floating_ips.delete(name)
    for port in (one, two):
        cloud.ports.delete(port)
    assert cloud.floating_ips.delete(name).changed
    assert (forwardings.list(), forwardings.find(tcp)) == ([], None)


@pytest.mark.parametrize(
    ("rule", "first", "then"),
    [
        ({"type": "bandwidth_limit"}, {"max_kbps": 1000}, {"max_kbps": 2000, "max_burst_kbps": 100}),
        ({"type": "minimum_bandwidth", "direction": "ingress"}, {"min_kbps": 10}, {"min_kbps": 20}),
        ({"type": "packet_rate_limit"}, {"max_kpps": 10}, {"max_burst_kpps": 2}),
        ({"type": "minimum_packet_rate", "direction": "any"}, {"min_kpps": 1}, {"min_kpps": 2}),
        ({"type": "dscp_marking"}, {"dscp_mark": 0}, {"dscp_mark": 26}),
    ],
    ids=lambda each: each.get("type", ""),
)
def test_qos_rules(tidy, admin, name, rule, first, then):
    admin.qos_policies.create(name)
    made = nameless_lifecycle(admin.qos_rules, {"qos_policy": name, **rule}, first, then)
    assert {field: getattr(made, field) for field in rule | first | then} == rule | first | then


def test_qos_policies(tidy, cloud, admin, name):
    policy = lifecycle(admin.qos_policies, name, {"description": "d"}, {"shared": True, "default": True})
    assert (policy.shared, policy.default, policy.description) == (True, True, "d")
    policy = admin.qos_policies.create(name, shared=True)
    limit = {"qos_policy": name, "type": "bandwidth_limit"}
    admin.qos_rules.create(**limit, max_kbps=1000)
    assert admin.qos_rules.ensure(**limit, direction="ingress", max_kbps=5000).action == "created"
    admin.qos_rules.create(qos_policy=name, type="minimum_bandwidth", direction="ingress", min_kbps=3000)
    # A limit is not held against the minimum of the other direction.
    assert admin.qos_rules.ensure(**limit, max_kbps=2000).diff == {"max_kbps": (1000, 2000)}
    assert set(cloud.qos_policies.get(name).rules) == set(cloud.qos_rules.list(qos_policy=name))
    assert len(cloud.qos_rules.list()) == 3

    network = cloud.networks.create(f"{name}-plain")
    for collection, fields in ((cloud.networks, {}), (cloud.ports, {"network": network})):
        assert lifecycle(collection, name, {**fields, "qos_policy": name}, {"qos_policy": ""}).qos_policy_id is None
    assert cloud.networks.update(network, qos_policy=name).qos_policy_id == policy.id
    with pytest.raises(Conflict, match="is used by"):
        admin.qos_policies.delete(name)
    assert len(admin.qos_policies.delete(name, dry_run=True).diff["rules"].old) == 3


def test_rbac_policies(tidy, cloud, admin, name):
    other = connect("other")
    target = {"target_project": other.project_id}
    for owner, ref, collection, fields in (
        (cloud, "network", "networks", {}),
        (cloud, "security_group", "security_groups", {}),
        (cloud, "subnet_pool", "subnet_pools", {"prefixes": ["10.68.0.0/16"]}),
        (cloud, "address_scope", "address_scopes", {}),
        (admin, "qos_policy", "qos_policies", {}),
    ):
        shared = getattr(owner, collection).create(name, **fields)
        policy = nameless_lifecycle(owner.rbac_policies, {ref: name, **target})
        assert (policy.object_id, getattr(policy, f"{ref}_id")) == (shared.id, shared.id)
        assert getattr(other, collection).find(shared.id) is None
        owner.rbac_policies.create(**{ref: name}, **target)
        assert getattr(other, collection).get(shared.id).name == name

    network = cloud.networks.get(name)
    assert not admin.rbac_policies.ensure(network=network, **target).changed
    assert admin.rbac_policies.ensure(network=network, action="access_as_external", **target).action == "created"
    assert other.networks.get(network.id).external
    with pytest.raises(Forbidden):
        cloud.rbac_policies.ensure(network=name, target_project="*")
    assert nameless_lifecycle(admin.rbac_policies, {"network": network, "target_project": "*"}).target_project_id == "*"
    port = other.ports.create(name, network=network.id)
    try:
        with pytest.raises(Conflict, match="other objects depend on it"):
            cloud.rbac_policies.delete(cloud.rbac_policies.match(network=name, **target))
    finally:
        other.ports.delete(port)


def test_a_ports_dns_and_binding(tidy, cloud, admin, name):
    network = lifecycle(cloud.networks, name, {"dns_domain": "One.example"}, {"dns_domain": "two.example."})
    assert network.dns_domain == "two.example."
    subnet = with_subnet(cloud, name, "10.69.0.0/24")
    then = {"dns_name": "db", "dns_domain": "three.example", "vnic_type": "direct"}
    port = lifecycle(cloud.ports, name, {"network": name, "dns_name": "Web"}, then)
    assert (port.dns_name, port.dns_domain, port.vnic_type) == ("db", "three.example.", "direct")
    assert port.fqdn.startswith("db.")
    assert cloud.ports.update(cloud.ports.create(name, network=name, dns_name="web"), dns_name="").dns_name == ""
    with pytest.raises(Forbidden):
        cloud.ports.update(name, binding_host="lab")

    first = {"network": subnet.network_id, "binding_profile": {"a": 1, "b": {"c": [2]}}}
    bound = lifecycle(admin.ports, f"{name}-bound", first, {"binding_host": "lab", "binding_profile": {"a": None}})
    assert (bound.binding_host, bound.binding_profile, bound.vif_type) == ("lab", {"b": {"c": (2,)}}, "other")


def test_a_routers_gateway(tidy, admin, name):
    outside = [with_subnet(admin, f"{name}-{n}", f"10.70.{n}.0/24", external=True) for n in range(2)]
    first = {"external_network": outside[0].name, "external_fixed_ips": [{"ip_address": "10.70.0.50"}], "snat": False}
    router = lifecycle(admin.routers, name, first, {"external_fixed_ips": [{"ip_address": "10.70.0.51"}]})
    assert (router.external_ips, router.snat) == (("10.70.0.51",), False)

    admin.routers.create(name, **first)
    assert not admin.routers.ensure(name, external_fixed_ips=[{"subnet_id": outside[0].id}]).changed
    assert admin.routers.update(name, external_network=outside[1].name).snat is False
    before = admin.routers.get(name).external_ips
    router = admin.routers.update(name, snat=True)
    assert (router.snat, router.external_ips) == (True, before)
    assert admin.routers.update(name, external_network="").snat is None
    with pytest.raises(InputError, match="a router with no gateway has no snat; give external_network too"):
        admin.routers.update(name, snat=False)


def test_a_routers_interfaces_by_port(tidy, cloud, name):
    near, far = (with_subnet(cloud, f"{name}-{n}", f"10.71.{n}.0/24") for n in range(2))

    def port_at(address, subnet=far):
        return cloud.ports.create(f"{PREFIX}-{address}", network=subnet.network_id, fixed_ips=[{"ip_address": address}])

    port = port_at("10.71.1.254")
    fields = {
        "subnets": [near],
        "ports": [port.name],
        "routes": [{"destination": "10.72.0.0/24", "nexthop": "10.71.1.9"}],
    }
    assert [cloud.routers.ensure(name, **fields).action for _ in range(2)] == ["created", "unchanged"]
    assert not cloud.routers.ensure(name, subnets=[near, far], ports=[port]).changed
    router = cloud.routers.get(name)
    assert (set(router.subnet_ids), cloud.ports.get(port).device_id) == ({near.id, far.id}, router.id)
    assert cloud.routers.delete(name, dry_run=True).diff["ports"].old == (port.name,)
    with pytest.raises(Conflict, match="has an interface; remove that first"):
        cloud.routers.add_port(name, port_at("10.71.0.254", near))
    with pytest.raises(Conflict, match=f"is used by device {router.id}"):
        cloud.routers.create(f"{name}-second", ports=[port])
    assert cloud.routers.find(f"{name}-second") is None

    cloud.routers.update(name, routes=[])
    assert [cloud.routers.remove_port(name, port.name).changed for _ in range(2)] == [True, False]
    assert (cloud.routers.get(name).subnet_ids, cloud.ports.find(port)) == ((near.id,), None)
    port = port_at("10.71.1.253")
    assert [cloud.routers.add_port(name, port).changed for _ in range(2)] == [True, False]
    with pytest.raises(NotFound, match="did you mean"):
        cloud.routers.add_port(name, f"{port.name}x")


def test_a_router_that_fails_does_not_take_a_port_along(tidy, cloud, name):
    subnet = with_subnet(cloud, name, "10.73.0.0/24")
    port = cloud.ports.create(name, network=subnet.network_id)
    with pytest.raises(Rejected, match=f"could not be removed: that would delete the port {name}"):
        cloud.routers.create(name, ports=[port], routes=[{"destination": "10.74.0.0/24", "nexthop": "10.75.0.1"}])
    assert cloud.ports.get(port).device_id == cloud.routers.get(name).id
