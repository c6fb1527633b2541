"""Adopting clients, file systems and gateways: what is described, and what becomes of their daemons."""

import msgspec
import pytest
from msgspec.structs import replace

from moorage.base.yamlout import dump
from moorage.ceph import adopted_services
from moorage.ceph.adopted_services import Contents, Gateway, MetadataServer
from moorage.ceph.adoption import Found
from moorage.ceph.state import ClientState, Deployed
from tests.ceph.support import RUNNING, STOPPED, World

STORABLE = ("rgw_thread_pool_size", "rgw_realm", "rgw_zone", "rgw_keystone_admin_password", "mds_cache_memory_limit")


def host(*running, conf=""):
    daemons = {
        "mds": [name.removeprefix("mds.") for name in running if name.startswith("mds.")],
        "radosgw": [name for name in running if not name.startswith("mds.")],
    }
    return Found(conf, "", "", False, daemons, [], list(running))


def gateway(*frontends):
    return Gateway(list(frontends), "europe", "paris")


def contents(mds=None, gateways=None, filesystems=("files",), options=None):
    entities = [*(mds or ()), *(f"client.{name}" for name in gateways or ())]
    keys = dict.fromkeys(entities, ClientState("key", {"mon": "allow rw"}))
    return Contents(keys, list(filesystems), mds or {}, gateways or {}, options or {})


def takeover(hosts, found):
    return adopted_services.takeover(adopted_services.running(hosts, found), found, STORABLE)


def test_only_the_keys_of_clients_that_a_file_can_declare_are_taken():
    ordinary = ClientState("key", {"mon": "allow r", "osd": "allow rw pool=a, allow r"})
    of_daemons = ("admin", "bootstrap-osd", "osd-lockbox.1", "crash", "rgw.h1", "nfs.a", "rbd-mirror-peer", "front")
    entities = {f"client.{name}": ordinary for name in ("cinder", "crashplan", "a b", *of_daemons)}
    entities |= {"mds.a": ordinary, "client.bare": ClientState("key", {})}
    entities |= {"client.linked": ClientState("key", {"osd": "allow rw pool={{ a }}"})}
    found = replace(contents(), entities=entities)
    assert list(adopted_services.clients({"h1": host("front")}, found)) == ["cinder", "crashplan"]


def test_standbys_are_shared_out_and_each_host_of_a_spec_has_as_many_daemons():
    hosts = {"h1": host("mds.a", "mds.b"), "h2": host("mds.c", "mds.d"), "h3": host("mds.e", "mds.unknown")}
    roles = {"mds.b": MetadataServer("one", True), "mds.c": MetadataServer("two", True)}
    roles |= {"mds.a": MetadataServer("one", False), "mds.d": MetadataServer("one", False)}
    taken = takeover(hosts, contents(roles | {"mds.e": MetadataServer("", False)}, filesystems=("one", "two")))
    assert {it["service_id"]: it["placement"] for it in taken.documents} == {
        "one": {"hosts": ["h1", "h2"]},
        "two": {"hosts": ["h2", "h3"]},
    }
    assert list(adopted_services.left_alone(hosts, taken.marks)) == ["mds a on h1", "mds unknown on h3"]


def test_gateways_that_differ_only_in_their_hosts_are_one_service():
    conf = "[client.rgw.{0}]\nhost = {0}\nrgw thread pool size = 64\nrgw realm = world\nrgw zone = paris\n"
    hosts = {name: host(f"rgw.{name}", f"rgw.{name}.b", conf=conf.format(name)) for name in ("h1", "h2")}
    gateways = {f"rgw.h{n}": gateway(f"beast endpoint=192.0.2.{n}:8080 tcp_nodelay=1") for n in (1, 2)}
    gateways |= {"rgw.h1.b": gateway("beast port=81"), "rgw.h2.b": gateway("beast endpoint=0.0.0.0:81")}
    first, second = takeover(hosts, contents(gateways=gateways)).documents
    assert first == {
        "service_type": "rgw",
        "service_id": "adopted",
        "placement": {"hosts": ["h1", "h2"]},
        "config": {"rgw_thread_pool_size": "64"},
        "networks": ["192.0.2.1/32", "192.0.2.2/32"],
        "spec": {"rgw_frontend_port": 8080, "rgw_frontend_extra_args": ["tcp_nodelay=1"]}
        | {"rgw_realm": "world", "rgw_zonegroup": "europe", "rgw_zone": "paris"},
    }
    assert second == {
        "service_type": "rgw",
        "service_id": "adopted2",
        "placement": {"hosts": ["h1", "h2"]},
        "spec": {"rgw_frontend_port": 81},
    }


@pytest.mark.parametrize(
    ("frontends", "options"),
    [
        (["beast port=80 ssl_port=443 ssl_certificate=/a"], {}),
        (["beast port=80 port=81"], {}),
        (["beast endpoint=127.0.0.1:80"], {}),
        (["beast endpoint=[::1]:80"], {}),
        (["civetweb port=80"], {}),
        (["beast port=80", "beast port=81"], {}),
        ([], {}),
        (["beast port=80"], {"rgw_keystone_admin_password": "secret"}),
        (["beast port=80"], {"admin_socket": "/run/a"}),
    ],
)
def test_a_gateway_that_no_spec_describes_is_left_alone(frontends, options):
    found = contents(gateways={"rgw.a": gateway(*frontends)}, options={"client.rgw.a": options})
    assert takeover({"h1": host("rgw.a")}, found) == ([], {})


def test_gateways_that_share_a_key_are_left_alone():
    found = contents(gateways={"rgw.a": gateway("beast port=80")})
    assert takeover({"h1": host("rgw.a"), "h2": host("rgw.a")}, found) == ([], {})


@pytest.fixture
def world(tmp_path):
    """A file system and a gateway service on h1 and h2, just adopted."""
    names = ("h1", "h2")
    found = contents(
        {f"mds.{name}": MetadataServer("files", name == "h1") for name in names},
        {f"rgw.{name}": gateway(f"beast endpoint=192.0.2.{name[1]}:8080") for name in names},
    )
    taken = takeover({name: host(f"mds.{name}", f"rgw.{name}") for name in names}, found)
    world = World(tmp_path).running()
    world.declare(**{it["service_type"]: dump(it) for it in taken.documents})
    for name, marks in taken.marks.items():
        daemons = {daemon: msgspec.convert(mark | {"unit": {}}, Deployed) for daemon, mark in marks.items()}
        world.change(name, services={daemon: replace(it, unit=RUNNING) for daemon, it in daemons.items()})
    world.see(filesystems={"files": 1}, served=["files"], stateless=[*found.mds, *found.gateways])
    world.see(keys=dict.fromkeys(found.entities, "key"), caps={entity: {"mon": "allow *"} for entity in found.entities})
    return world


def ready(world):
    return sorted((*key, step.action) for key, step in world.steps().items() if not step.waits and "." in key[1])


def set_daemon(world, on, name, daemon):
    world.change(on, services=world.hosts[on].services | {name: daemon})


def test_adopted_daemons_need_no_step(world):
    assert world.steps() == {}


def test_a_further_host_gets_a_daemon_and_the_adopted_ones_stay(world):
    world.declare(mds="{service_type: mds, service_id: files, placement: {hosts: [h1, h2, h3]}}")
    assert [name for _, name in world.steps()] == ["mds.files keys and options", "mds.files.h3"]
    assert "mds.h1" not in str(world.steps()["h1", "mds.files keys and options"].call.args)


def test_an_adopted_daemon_takes_a_new_key_under_its_own_name(world):
    world.see(keys=world.cluster.keys | {"client.rgw.h2": "new"})
    ((key, step),) = world.steps().items()
    mark = step.call.args["daemon"]
    assert (key, step.action, step.subject.service) == (("h2", "rgw.h2"), "restart", "rgw.adopted")
    assert (mark["unit"], mark["adopted"]) == (
        "ceph-radosgw@rgw.h2.service",
        world.hosts["h2"].services["rgw.h2"].adopted,
    )


def test_gateways_whose_spec_changes_hand_over_their_port_one_at_a_time(world):
    world.declare(rgw=(world.folder / "rgw.yaml").read_text() + "config: {rgw_thread_pool_size: 64}\n")
    assert [action for *_, action in ready(world) if action != "set"] == []
    daemons = [it for it in world.last_snapshot().daemons if it.spec.type == "rgw"]
    options = {key: [value] for daemon in daemons for key, value in daemon.options.items()}
    world.see(
        keys=world.cluster.keys | {daemon.entity: "key" for daemon in daemons},
        caps=world.cluster.caps | {daemon.entity: daemon.service.caps(daemon.spec) for daemon in daemons},
        options=world.cluster.options | options | {"client.rgw.adopted rgw_thread_pool_size": ["64"]},
    )
    assert ready(world) == [("h1", "rgw.h1", "stop")]
    assert not world.steps()["h1", "rgw.h1"].destroys

    set_daemon(world, "h1", "rgw.h1", replace(world.hosts["h1"].services["rgw.h1"], unit=STOPPED))
    assert ready(world) == [("h1", "rgw.adopted.h1", "create"), ("h1", "rgw.h1", "remove")]
    mark = msgspec.convert(world.steps()["h1", "rgw.adopted.h1"].call.args["daemon"] | {"unit": {}}, Deployed)
    set_daemon(world, "h1", "rgw.adopted.h1", replace(mark, unit=RUNNING))
    world.see(stateless=[*world.cluster.stateless, "rgw.adopted.h1"])
    assert ready(world) == [("h1", "rgw.h1", "remove"), ("h2", "rgw.h2", "stop")]


def test_without_its_spec_an_adopted_daemon_goes_only_under_a_grant(world):
    world.declare(rgw="")
    assert [step.destroys.name for step in world.steps().values()] == ["rgw.adopted", "rgw.adopted"]
