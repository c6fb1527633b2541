"""Hosts that lack an address in the cluster's networks, or could not reach its monitors."""

import pytest
from msgspec.structs import replace

from moorage.base.errors import InputError
from moorage.ceph.remote.layout import CONF
from moorage.ceph.state import ConfFile
from tests.ceph.support import ADDRESSES, HOSTS, STOPPED, World

BACK = "198.51.100.0/24"
ONE_MON = "service_type: mon\nplacement: {hosts: [h1]}"


def blocked(world):
    return {key: step.blocked.cause for key, step in world.steps().items() if step.blocked}


def connect(world, *hosts):
    for name in hosts:
        world.change(name, addresses=[ADDRESSES[name], f"198.51.100.{name[1]}"])


def test_a_new_cluster_is_not_begun_while_a_host_of_osds_is_outside(tmp_path):
    world = World(tmp_path, ceph=f"ceph: {{cluster_network: {BACK}}}")
    connect(world, "h1", "h2")
    (step,) = world.steps().values()
    assert (step.host, f"no address in cluster_network {BACK}, only 192.0.2.3" in step.blocked.cause) == ("h3", True)
    connect(world, "h3")
    assert blocked(world) == {}


def test_networks_that_one_host_lacks_reach_no_ceph_conf(tmp_path):
    world = World(tmp_path).running()
    connect(world, "h1", "h2")
    world.declare(ceph=f"ceph: {{cluster_network: {BACK}}}")
    assert world.steps().keys() == blocked(world).keys() == {("h3", "networks")}
    connect(world, "h3")
    assert [BACK in step.call.args["files"][CONF][0] for step in world.steps().values()] == [True] * 3


def test_a_cluster_cannot_change_its_family(tmp_path):
    world = World(tmp_path).running()
    for name, address in ADDRESSES.items():
        world.change(name, addresses=[address, f"2001:db8::{name[1]}"])
    world.declare(ceph="ceph: {public_network: '2001:db8::/64'}")
    assert world.steps().keys() == blocked(world).keys()
    assert "another family than the monitor at 192.0.2.1" in blocked(world)["h1", "networks"]


def test_a_daemon_that_runs_with_the_networks_is_left_in_peace(tmp_path):
    world = World(tmp_path, ceph=f"ceph: {{cluster_network: {BACK}}}")
    connect(world, *ADDRESSES)
    world.running()
    world.change("h3", addresses=["192.0.2.3"], our_conf=ConfFile(world.wanted.known("conf")))
    assert world.steps() == {}
    world.change("h3", osds=[replace(world.hosts["h3"].osds[0], unit=STOPPED)])
    assert list(blocked(world)) == [("h3", "networks")]


def test_a_daemon_that_is_given_its_address_needs_none_in_the_network(tmp_path):
    options = "{osd.0: {cluster_addr: 192.0.2.1}}"
    assert blocked(World(tmp_path, ceph=f"ceph: {{cluster_network: {BACK}, config: {options}}}")) == {}


def test_a_host_of_the_other_family_is_not_added(tmp_path):
    world = World(tmp_path, mon=ONE_MON)
    world.change("h3", addresses=["127.0.0.1", "2001:db8::3"])
    assert "the monitors are on IPv4, and it has only 2001:db8::3" in blocked(world)["h3", "host"]


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"hosts": HOSTS.replace("192.0.2.1", "'2001:db8:11'")}, "a whole IPv6 address"),
        ({"hosts": HOSTS.replace("192.0.2.1", "'[2001:db8::1]'")}, "without brackets"),
        ({"ceph": "ceph: {public_network: '[2001:db8::]/64'}"}, "and no brackets; write it as in .* 2001:db8::/64"),
        (
            {"hosts": HOSTS.replace("192.0.2.", "2001:db8::"), "ceph": "ceph: {config: {global: {ms_bind_ipv6: no}}}"},
            "its ceph.conf sets ms_bind_ipv6 to true",
        ),
    ],
)
def test_a_slip_with_ipv6_is_refused(tmp_path, files, words):
    with pytest.raises(InputError, match=words):
        World(tmp_path, **files)
