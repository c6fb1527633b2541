import pytest

from moorage.ceph.conf import with_monitors
from tests.ceph.support import ADDRESSES, World

HOSTS = "hosts:\n" + "".join(f"  h{n}: {{address: '2001:DB8:0::{n}', labels: [ceph]}}\n" for n in (1, 2, 3))
MON_HOST = "mon_host = [2001:db8::1],[2001:db8::2],[2001:db8::3]\n"


@pytest.mark.parametrize("ceph", ["ceph: {}", "ceph: {public_network: '2001:db8::/64'}"])
def test_daemons_are_told_to_listen_on_ipv6(tmp_path, ceph):
    conf = World(tmp_path, hosts=HOSTS, ceph=ceph).wanted.known("conf")
    assert MON_HOST in conf
    assert conf.endswith("\nms_bind_ipv4 = false\nms_bind_ipv6 = true\n")


@pytest.mark.parametrize(("ceph", "found"), [("{}", "192.0.2.1"), ("{public_network: '2001:db8::/64'}", "2001:db8::1")])
def test_a_host_with_both_families_is_taken_for_ipv4_unless_the_network_says_otherwise(tmp_path, ceph, found):
    world = World(
        tmp_path, hosts="host_defaults: {labels: [ceph]}\nhosts: {h1: {}, h2: {}, h3: {}}", ceph=f"ceph: {ceph}"
    )
    for name, address in ADDRESSES.items():
        world.change(name, addresses=["127.0.0.1", "::1", address, f"2001:db8::{name[1]}"])
    world.component_plan()
    assert world.wanted.known("mon_hosts")[0] == found


@pytest.mark.parametrize(
    "entry", ["h1:2001:db8::9", "h1:[2001:db8::9]", "h1:[v2:[2001:db8::9]:3300,v1:[2001:db8::9]:6789]"]
)
def test_a_placement_gives_a_monitor_its_address(tmp_path, entry):
    world = World(tmp_path, hosts=HOSTS, mon=f"service_type: mon\nplacement: {{hosts: ['{entry}']}}")
    assert world.wanted.known("mon_hosts") == ["2001:db8::9"]


def test_an_adopted_conf_is_changed_only_when_its_monitors_differ():
    listed = " ".join(f"[v2:[2001:db8::{n}]:3300/0,v1:[2001:db8::{n}]:6789/0]" for n in (3, 2, 1))
    theirs = f"[global]\nmon host = {listed}\n"
    assert with_monitors(theirs, MON_HOST) == theirs
    assert with_monitors(theirs, "mon_host = [2001:db8::1]\n") == "[global]\nmon host = [2001:db8::1]\n"
