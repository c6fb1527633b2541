"""The specs of a cephadm cluster's export mean here what they mean there."""

from pathlib import Path

import pytest

from moorage.base.errors import InputError
from moorage.ceph.planning.shrinking import traces
from tests.ceph.support import HOSTS, World
from tests.ceph.test_reading import site

EXPORT = (Path(__file__).parent / "exports/ceph-20.yaml").read_text()
GATEWAY = "service_type: rgw\nservice_id: a.b\n"
TWO = GATEWAY + "placement: {hosts: [h1], count_per_host: 2}\nspec: {rgw_frontend_port: 8080}\n"


def ports(world):
    return {daemon.name: daemon.port for daemon in world.wanted.daemons}


def actions(world):
    return {name: step.action for (_, name), step in world.steps().items()}


def test_an_export_passes_and_each_service_that_is_left_out_is_named_once(tmp_path):
    warnings = site(tmp_path, osds=EXPORT).check()
    assert [warning.partition(" is left out")[0].split()[-1] for warning in warnings] == ["ceph-exporter", "grafana"]


def test_an_export_places_what_cephadm_would(tmp_path):
    world = World(tmp_path, osds=EXPORT)
    assert (world.wanted.mons, world.wanted.mgrs) == (["h1", "h2", "h3"], ["h1", "h2"])
    assert ports(world).items() >= {"rgw.org.west.h3": 8080, "rgw.org.west.h3_2": 8081, "nfs.files.h1": 2049}.items()
    assert "client.rgw.org.west rgw_enable_usage_log" in {option.key for option in world.wanted.options}
    assert [spec.name for spec in world.wanted.osds["h1"]] == ["osd.all-available-devices"]


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        (GATEWAY + "placement: {hosts: [h1, h2], count: 3}", {"rgw.a.b.h1": 80, "rgw.a.b.h2": 80, "rgw.a.b.h1_2": 81}),
        (GATEWAY + "placement: {hosts: [h1], count: 3, count_per_host: 1}", {"rgw.a.b.h1": 80}),
        ("service_type: mds\nservice_id: a\nplacement: {hosts: [h1], count: 2}", {"mds.a.h1": 0, "mds.a.h1_2": 0}),
        ("service_type: nfs\nservice_id: 1\nplacement: {hosts: [h1], count: 2}", {"nfs.1.h1": 2049}),
    ],
)
def test_a_count_above_the_hosts_doubles_up_only_what_can_share_a_host(tmp_path, spec, expected):
    assert ports(World(tmp_path, more=spec)) == expected


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (GATEWAY + "placement: {count_per_host: 2}", "on which hosts"),
        (GATEWAY + "placement: {label: ceph, count: 2, count_per_host: 2}", "'count' or 'count_per_host'"),
        (GATEWAY + "placement: {label: ceph, count_per_host: 11}", "from 1 to 10"),
        (GATEWAY + "placement: {count: 2000000000}", "more than 10 daemons"),
        (TWO.replace("8080", "65535"), "65536 is none"),
        (TWO + "---\nservice_type: nfs\nservice_id: a\nspec: {port: 8081}", "both listen on port 8081"),
        (TWO + "---\nservice_type: rgw\nservice_id: a", "would get the options of rgw.a"),
        (GATEWAY + "networks: [192.0.2.1]", "prefix length"),
        (GATEWAY + "config: {a: 1}\nspec: {config: {b: 1}}", "both here and at"),
        (GATEWAY + "config: {rgw_frontends: beast port=1}", "sets rgw_frontends itself"),
        (GATEWAY + "spec: {rgw_frontend_extra_args: [port=81]}", "no port or endpoint"),
        (GATEWAY + "spec: {rgw_realm_token: a}", "radosgw-admin"),
        ("service_type: nfs\nservice_id: a\nspec: {enable_nfsv3: true}", "mount with NFS 4"),
        ("service_type: mds\nservice_id: a.b", "start with a letter"),
        ("service_type: osd\nunmanaged: true\nnetworks: [192.0.2.0/24]", "set public_network"),
        ("service_type: smb\nservice_id: a", "not supported"),
    ],
)
def test_what_cannot_be_honoured_is_refused(tmp_path, text, words):
    with pytest.raises(InputError) as refused:
        site(tmp_path, bad=text).check()
    (fault,) = refused.value.faults
    assert words in str(fault)
    assert fault.at.file == "bad.yaml"


def frontends(world):
    commands = world.steps()["h1", "rgw.a.b keys and options"].call.args["commands"]
    return {it["who"]: it.get("value") for it in commands if it.get("name") == "rgw_frontends"}


def test_a_second_gateway_gets_the_next_port_and_the_first_is_left_running(tmp_path):
    world = World(tmp_path, more=TWO.replace(", count_per_host: 2", "")).running().deployed()
    world.declare(more=TWO)
    assert frontends(world) == {"client.rgw.a.b.h1_2": "beast port=8081"}
    assert actions(world) == {"rgw.a.b keys and options": "set", "rgw.a.b.h1_2": "create"}
    assert world.steps()["h1", "rgw.a.b.h1_2"].subject.service == "rgw.a.b"
    assert actions(world.deployed()) == {}


def test_gateways_that_move_up_a_port_go_from_the_top(tmp_path):
    world = World(tmp_path, more=TWO).running().deployed()
    world.declare(more=TWO.replace("8080", "8081"))
    world.steps()
    daemons = world.last_snapshot().daemons
    world.see(options=world.cluster.options | {key: [it] for each in daemons for key, it in each.options.items()})
    steps = world.steps()
    assert steps["h1", "rgw.a.b.h1"].waits.what == "rgw.a.b.h1_2 to leave port 8081"
    assert not steps["h1", "rgw.a.b.h1_2"].waits


def test_a_gateway_listens_on_its_address_in_the_networks_and_keeps_it(tmp_path):
    world = World(tmp_path, more=TWO + "networks: [198.51.100.0/24]").running()
    assert "h1 has no address in 198.51.100.0/24" in world.steps()["h1", "rgw.a.b.h1"].blocked.cause
    world.change("h1", addresses=["192.0.2.1", "198.51.100.7", "198.51.100.2"])
    assert "give it one of them" in world.steps()["h1", "rgw.a.b.h1"].blocked.cause
    world.change("h1", addresses=["192.0.2.1", "198.51.100.7"])
    assert frontends(world)["client.rgw.a.b.h1_2"] == "beast endpoint=198.51.100.7:8081"
    world.deployed().change("h1", addresses=["192.0.2.1", "198.51.100.2", "198.51.100.7"])
    assert actions(world) == {}


def test_the_first_network_that_a_host_is_in_counts(tmp_path):
    world = World(tmp_path, more=TWO + "networks: [203.0.113.0/24, 198.51.100.0/24, 192.0.2.0/24]").running()
    world.change("h1", addresses=["192.0.2.1", "198.51.100.7"])
    assert frontends(world)["client.rgw.a.b.h1"] == "beast endpoint=198.51.100.7:8080"


def test_a_slip_in_networks_leaves_the_daemons_and_their_options(tmp_path):
    world = World(tmp_path, more=TWO + "networks: [192.0.2.0/24]").running().deployed()
    world.declare(more=TWO + "networks: [192.0.3.0/24]")
    assert [bool(step.blocked) for step in world.steps().values()] == [True, True]


def test_a_manager_needs_an_address_in_its_networks(tmp_path):
    steps = World(tmp_path, more="service_type: mgr\nnetworks: 198.51.100.0/24").steps()
    assert "has no address in" in steps["h1", "mgr.h1"].blocked.cause


def test_an_unmanaged_service_keeps_its_daemons_until_their_host_is_drained(tmp_path):
    world = World(tmp_path, more=TWO).running().deployed()
    world.declare(more=TWO.replace("[h1], count_per_host: 2", "[h2]") + "unmanaged: true")
    assert actions(world) == {}
    world.declare(hosts=HOSTS.replace("[ceph]", "[ceph, _no_schedule]", 1))
    assert [world.steps()["h1", name].action for name in ("rgw.a.b.h1", "rgw.a.b.h1_2")] == ["stop", "stop"]


def test_an_unmanaged_service_gets_no_daemon(tmp_path):
    assert actions(World(tmp_path, more="service_type: mds\nservice_id: a\nunmanaged: true").running()) == {}
    assert "gets no daemon" in site(tmp_path).check()[0]


def test_unmanaged_monitors_found_the_cluster_and_then_stay(tmp_path):
    mgr = "service_type: mgr\nplacement: {count: 2}"
    world = World(tmp_path, mgr=mgr, mon="service_type: mon\nunmanaged: true\nplacement: {count: 5}").running()
    world.declare(mon="service_type: mon\nunmanaged: true\nplacement: {hosts: [h1]}")
    assert (world.wanted.mons, actions(world)) == (["h1", "h2", "h3"], {})


def test_a_slip_in_a_label_takes_no_service_off_all_its_hosts(tmp_path):
    world = World(tmp_path, more=GATEWAY + "placement: {label: ceph, count: 1}").running().deployed()
    world.declare(more=GATEWAY + "placement: {label: cpeh, count: 1}")
    assert world.steps()["h1", "rgw.a.b.h1"].destroys.name == "rgw.a.b"


def test_a_host_that_has_gone_takes_only_its_own_keys_along(tmp_path):
    world = World(tmp_path, more=TWO).running().deployed()
    world.see(keys=world.cluster.keys | {"client.rgw.a.b.gone": "key", "client.rgw.a.b.gone_2": "key"})
    world.steps()
    removed = [it["entity"] for it in traces(world.last_snapshot(), world.cluster, "gone")]
    assert removed == ["client.rgw.a.b.gone", "client.rgw.a.b.gone_2"]
