"""Of the collections that tests/slow/cloud tries on real services: bad input, and what the lab's services never do."""

import pytest

import moorage.cloud
from lab.cloudlab.fakes import Response
from moorage import InputError
from moorage.cloud import Conflict, Forbidden, NotOffered
from tests.cloud.every_service import EveryService, id_of
from tests.cloud.test_every_field import amend, holding


@pytest.fixture
def fake():
    with EveryService() as fake, moorage.cloud.connect(auth=fake.auth, timeout=20) as fake.client:
        holding(fake, "networks", {})
        yield fake


FORWARDING = {"floating_ip": "one", "port": "one"}
LIMIT = {"qos_policy": "one", "type": "bandwidth_limit"}
TRUNK = {"name": "t", "port": "one"}


@pytest.mark.parametrize(
    ("collection", "fields", "message"),
    [
        ("address_scopes", {"name": "s", "ip_version": 5}, "give 4 or 6"),
        ("subnet_pools", {"name": "p", "prefixes": []}, "one network or more"),
        ("subnet_pools", {"name": "p", "prefixes": ["10.0.0.0/8", "fd00::/8"]}, "all of one IP version"),
        ("subnets", {"name": "s", "network": "one", "prefix_length": 24}, "a subnet needs cidr"),
        ("subnets", {"name": "s", "network": "one", "cidr": "10.0.0.0/8", "prefix_length": 24}, "give one of them"),
        ("trunks", {**TRUNK, "subports": [{"port": "two"}]}, "a segmentation_id from 1 to 4094"),
        ("trunks", {**TRUNK, "subports": [{"port": "two", "vlan": 1}]}, "mappings with port, segmentation_id"),
        ("trunks", {**TRUNK, "subports": [{"port": "two", "segmentation_id": n} for n in (1, 2)]}, "the same port"),
        ("port_forwardings", {**FORWARDING, "external_port": "90-80"}, "a range such as 8000-8080"),
        ("port_forwardings", {**FORWARDING, "external_port": 0}, "a port such as 22"),
        ("port_forwardings", FORWARDING, "needs external_port"),
        ("qos_rules", LIMIT, "a QoS rule needs max_kbps"),
        ("qos_rules", {**LIMIT, "max_kbps": 1, "min_kbps": 1}, "has no min_kbps; give only max_kbps, max_burst_kbps"),
        ("qos_rules", {**LIMIT, "type": "dscp_marking", "dscp_mark": 8, "direction": "ingress"}, "has no direction"),
        ("rbac_policies", {"target_project": "*"}, "an RBAC policy shares one resource"),
        ("rbac_policies", {"target_project": "*", "network": "one", "qos_policy": "one"}, "shares one resource"),
        ("rbac_policies", {"target_project": "", "network": "one"}, "needs target_project"),
        ("routers", {"name": "r", "snat": False}, "with no gateway has no snat"),
        ("routers", {"name": "r", "external_network": "one", "external_fixed_ips": []}, "without an address"),
        ("aggregates", {"name": "a", "metadata": {"availability_zone": "z"}}, "give it as zone"),
        ("flavor_access", {"flavor": "one"}, "needs target_project"),
        ("node_ports", {"node": "one", "mac": "02:00"}, "a MAC address such as"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(fake, collection, fields, message):
    with pytest.raises(InputError, match=message):
        getattr(fake.client, collection).ensure(**fields)
    assert fake.writes == []


def test_a_dns_name_that_neutron_drops_is_an_error(fake):
    fake.inject("PUT", "/ports/", lambda *_: Response(200, {}))
    with pytest.raises(NotOffered, match="DNS names for ports: its operator has not set neutron's dns_domain"):
        fake.client.ports.update("one", dns_name="web")


def test_access_that_may_not_be_read_does_not_count_as_none(fake):
    amend(fake, "flavors", 0, **{"os-flavor-access:is_public": False})
    fake.inject("GET", "/os-flavor-access", lambda *_: Response(403, {}))
    with pytest.raises(Forbidden):
        fake.client.flavor_access.list(flavor="one")


def test_a_monitor_does_not_wait_for_a_pool_that_has_failed(fake):
    amend(fake, "pools", 0, provisioning_status="ERROR")
    fault = {"faultstring": f"Pool {id_of('pools', 'one')} is immutable and cannot be updated."}
    fake.inject("POST", "/healthmonitors", lambda *_: Response(409, fault), times=99)
    with pytest.raises(Conflict, match="it is in state ERROR"):
        fake.client.health_monitors.create("new", pool="one", type="tcp")


def test_a_claim_on_a_floating_ip_is_none_of_its_tags(fake):
    amend(fake, "floating_ips", 0, tags=["web", "moorage-claim-1-a"])
    assert not fake.client.floating_ips.ensure("one", tags=["web"]).changed
