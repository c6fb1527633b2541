"""The default route as a fact, from what `ip -json route` prints."""

import pytest

from moorage.hosts.remote.facts import default_route

INTERFACES = {"eth0": {"addresses": ["10.1.0.5/24", "192.0.2.5/24", "2001:db8::5/64"]}, "eth1": {"addresses": []}}
ETH0 = {"dst": "default", "gateway": "192.0.2.1", "dev": "eth0", "flags": []}


@pytest.mark.parametrize(
    ("routes", "ipv6", "expected"),
    [
        ([], False, ()),
        ([{"type": "unreachable", "dst": "default", "dev": "lo"}], False, ()),
        ([ETH0 | {"dev": "eth1", "metric": 9}, ETH0], False, ("eth0", "192.0.2.1", "192.0.2.5")),
        ([ETH0 | {"prefsrc": "10.1.0.5"}], False, ("eth0", "192.0.2.1", "10.1.0.5")),
        ([{"dst": "default", "nexthops": [ETH0]}], False, ("eth0", "192.0.2.1", "192.0.2.5")),
        ([{"dst": "default", "dev": "eth0"}], False, ("eth0", "", "10.1.0.5")),
        ([ETH0 | {"gateway": "fe80::1"}], True, ("eth0", "fe80::1", "2001:db8::5")),
    ],
)
def test_the_route_and_its_address(routes, ipv6, expected):
    assert tuple(default_route(routes, INTERFACES, ipv6).values()) == expected
