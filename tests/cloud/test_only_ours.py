"""What other tools and people have done to a resource is respected, and what is cut off leaves nothing."""

import json
import math
import uuid

import pytest

from lab.cloudlab.fakes import Response, refuse, server
from moorage import InputError
from moorage.base.values import Secret
from moorage.cloud import Rejected, Unavailable

MARK = "moorage:default:0123456789abcdef"
PART = f"{MARK}:part"
LONG_AGO = "2020-01-01T00:00:00"


def ident(number):
    return str(uuid.UUID(int=number))


def reply(status, body=b"", **headers):
    return lambda request, forward: Response(status, body, {k.replace("_", "-"): v for k, v in headers.items()})


def volume(number, mark, **fields):
    named = {"id": ident(number), "name": f"v{number}", "status": "available", "size": 1}
    return {**named, "created_at": LONG_AGO, "metadata": {"moorage_mark": mark}, **fields}


def address(number, description, **fields):
    named = {"id": ident(number), "floating_ip_address": f"203.0.113.{number}", "floating_network_id": "ext"}
    return {**named, "description": description, "created_at": LONG_AGO, **fields}


def running(**fields):
    return server(1, metadata={"moorage_mark": MARK}, **{"OS-SRV-USG:launched_at": LONG_AGO}, **fields)


@pytest.fixture
def held(fake):
    """The fake's lists, with cinder, deletes that work and volumes' metadata that can be set."""
    fake.catalog["block-storage"] = "/volume/v3"
    fake.lists |= {"volumes": [], "backups": [], "networks": [{"id": "ext", "name": "ext", "router:external": True}]}

    def delete(request, forward):
        *_, kind, identifier = request.path.split("/")
        fake.lists[kind] = [each for each in fake.lists[kind] if each["id"] != identifier]
        return Response(204)

    def annotate(request, forward):
        (found,) = [each for each in fake.lists["volumes"] if each["id"] in request.path]
        found["metadata"] |= json.loads(request.body)["metadata"]
        return Response(200, {})

    def create(request, forward):
        fake.lists["volumes"].append(made := volume(9, "") | json.loads(request.body)["volume"])
        return Response(202, {"volume": made})

    def search(request, forward):
        return forward(request._replace(target=request.path))

    fake.inject("DELETE", "/(servers|volumes|floatingips|networks)/[^/]+$", delete, math.inf)
    fake.inject("POST", "/volumes/.+/metadata$", annotate, math.inf)
    fake.inject("POST", "/volumes$", create, math.inf)
    fake.inject("GET", "/volumes/detail$", search, math.inf)
    return fake.lists


def names(items):
    return [each["name"] for each in items]


def test_a_volume_that_another_tool_detached_outlives_its_server(held, connect):
    held["servers"] = [running(**{"os-extended-volumes:volumes_attached": [{"id": ident(2)}]})]
    held["volumes"] = [volume(2, PART), volume(3, PART)]
    cloud = connect()
    cloud.servers.delete("s1")
    assert names(held["volumes"]) == ["v3"] and cloud.sweep(grace=0) == []


def test_the_volumes_of_a_server_that_never_ran_go_with_it(held, connect):
    held["servers"], held["volumes"] = [server(1, status="ERROR", metadata={"moorage_mark": MARK})], [volume(2, PART)]
    connect().servers.delete("s1")
    assert held["volumes"] == []


def test_a_new_volume_that_cannot_be_attached_is_removed(fake, held, connect):
    held["servers"] = [running()]
    fake.inject("POST", "/os-volume_attachments$", refuse(400))
    with pytest.raises(Rejected):
        connect().servers.update("s1", volumes=[{"size": 1}])
    assert fake.seen("POST", "/volumes$") and held["volumes"] == []


def test_a_volume_that_moves_to_another_server_does_not_go_with_it(fake, held, connect):
    held["servers"], held["volumes"] = [server(5)], [volume(2, PART)]

    def attach(request, forward):
        held["volumes"][0] |= {"status": "in-use", "attachments": [{"server_id": ident(5)}]}
        return Response(200, {})

    fake.inject("POST", "/os-volume_attachments$", attach)
    assert connect().volumes.attach("v2", "s5").resource.mark == f"{MARK}:kept"
    assert b"delete_on_termination" not in fake.seen("POST", "/os-volume_attachments$")[0].body


def test_a_copy_of_a_volumes_metadata_is_no_orphan(fake, held, connect):
    """Restoring a backup writes the metadata of the volume that it was taken of."""
    held["servers"], cloud = [running()], connect()

    def attach(request, forward):
        held["volumes"][0] |= {"status": "in-use", "attachments": [{"server_id": ident(1)}]}
        return Response(200, {})

    fake.inject("POST", "/os-volume_attachments$", attach)
    cloud.servers.update("s1", volumes=[{"size": 1}])
    copied = held["volumes"][0]["metadata"]
    held["servers"], held["volumes"] = [], [volume(9, "", metadata=copied), volume(3, "", metadata=copied)]
    assert [each.resource.name for each in cloud.sweep(grace=0)] == ["v9"]


def test_the_sweep_reports_and_leaves_a_volume_that_a_server_had(fake, held, connect):
    held["servers"], cloud = [running()], connect()

    def attach(request, forward):
        held["volumes"][0] |= {"status": "in-use", "attachments": [{"server_id": ident(1)}]}
        return Response(200, {})

    fake.inject("POST", "/os-volume_attachments$", attach)
    cloud.servers.update("s1", volumes=[{"size": 1}])
    held["volumes"][0] |= {"status": "available", "attachments": []}
    held["servers"] = []
    held["volumes"].append(volume(2, PART))
    reported = cloud.sweep(grace=0)
    assert names(held["volumes"]) == ["s1-1", "v2"]
    assert [(each.kept, each.error) for each in reported] == [(True, "")] * 2


@pytest.mark.parametrize(("name", "left"), [("data", []), ("orders", ["orders"])])
def test_the_sweep_takes_a_volume_that_no_server_had_unless_it_was_renamed(held, connect, name, left):
    cloud = connect()
    cloud.volumes._create(cloud.volumes._complete({"name": "data", "size": 1}), True, PART)
    held["volumes"][0]["name"] = name
    assert [each.kept for each in cloud.sweep(grace=0)] == [bool(left)] and names(held["volumes"]) == left


def test_a_restore_does_not_make_a_kept_volume_a_part_again(fake, held, connect):
    held["volumes"] = [volume(2, f"{MARK}:kept")]
    held["backups"] = [{"id": ident(4), "name": "b", "status": "available"}]

    def restore(request, forward):
        held["volumes"] = [volume(2, PART)]
        return Response(202, {})

    fake.inject("POST", "/restore$", restore)
    cloud = connect()
    assert cloud.volume_backups.restore("b", "v2").mark == f"{MARK}:kept" and cloud.sweep(grace=0) == []


def test_the_sweep_leaves_an_address_that_was_named_or_moved_to_anothers_port(held, connect):
    held["ports"] = [{"id": "vip", "description": ""}, {"id": "early", "description": f"[{PART}]"}]
    held["ports"] = [{**each, "device_id": ""} for each in held["ports"]]
    held["floatingips"] = [
        address(1, f"mail [{PART}]"),
        address(2, f"[{PART}]", port_id="vip"),
        address(3, f"[{PART}]", port_id="early"),
    ]
    assert [each.resource.address for each in connect().sweep(grace=0, dry_run=True)] == ["203.0.113.3"]


def test_an_address_that_was_moved_to_anothers_port_outlives_its_server(held, connect):
    held["servers"] = [running()]
    held["floatingips"] = [
        address(2, f"[{PART}]", port_id="vip", fixed_ip_address="10.0.0.99"),
        address(3, f"[{PART}]", port_id="own", fixed_ip_address="10.0.0.2"),
    ]
    connect().servers.delete("s1")
    assert [each["port_id"] for each in held["floatingips"]] == ["vip"]


def test_an_address_that_was_kept_stays_kept_when_it_is_reused(fake, held, connect):
    held["floatingips"] = [address(2, f"[{MARK}:kept]")]

    def point(request, forward):
        return Response(200, {"floatingip": held["floatingips"][0] | json.loads(request.body)["floatingip"]})

    fake.inject("PUT", f"/floatingips/{ident(2)}$", point)
    assert connect().floating_ips.create(reuse=True).mark == f"{MARK}:kept"


def test_ensuring_an_address_asks_for_that_address(fake, held, connect):
    def allocate(request, forward):
        held["floatingips"].append(made := address(99, "") | json.loads(request.body)["floatingip"])
        return Response(201, {"floatingip": made})

    fake.inject("POST", "/floatingips$", allocate, math.inf)
    results = [connect().floating_ips.ensure("203.0.113.7") for _ in range(2)]
    assert [(each.changed, each.resource.address) for each in results] == [
        (True, "203.0.113.7"), (False, "203.0.113.7")
    ]  # fmt: skip


def test_an_interrupt_before_the_reply_leaves_nothing(fake, held, connect):
    def create(request, forward):
        held["networks"].append(made := {"id": ident(7), **json.loads(request.body)["network"]})
        return Response(201, {"network": made})

    def interrupt(exchange):
        if (exchange.service, exchange.method) == ("network", "POST"):
            raise KeyboardInterrupt

    fake.inject("POST", "/networks$", create)
    with pytest.raises(KeyboardInterrupt):
        connect(on_request=interrupt).networks.create("web")
    assert names(held["networks"]) == ["ext"]


def test_a_create_that_cannot_be_looked_for_is_uncertain(fake, connect):
    fake.inject("POST", "/networks$", refuse(504))
    fake.inject("GET", "/networks$", refuse(429, retry_after="900"))
    with pytest.raises(Unavailable, match=r"POST .* may have been made") as error:
        connect().networks.create("web")
    assert error.value.uncertain


def test_another_projects_unfinished_image_is_left(fake, connect):
    fake.catalog["image"] = "/image"
    theirs = {"id": ident(1), "name": "x", "status": "queued", "owner": "other", "visibility": "public"}
    fake.lists["images"] = [{**theirs, "moorage_mark": MARK}]
    fake.inject("POST", "/images$", refuse(400))
    with pytest.raises(Rejected):
        connect().images.ensure("x", file=__file__)
    assert fake.seen("DELETE", "") == []


@pytest.fixture
def swift(fake):
    fake.catalog["object-store"] = "/swift/v1/account"
    return fake


@pytest.mark.parametrize(
    ("before", "public", "after"),
    [
        ("p:u, .r:*.example.org", True, "p:u,.r:*.example.org,.r:*,.rlistings"),
        (".r:*,p:u,.rlistings", False, "p:u"),
        (".r:*,.rlistings", False, None),
    ],
)
def test_public_leaves_a_containers_other_readers(swift, connect, before, public, after):
    swift.inject("HEAD", "/box$", reply(204, x_container_read=before), math.inf)
    swift.inject("POST", "/box$", reply(204))
    assert connect().containers.ensure("box", public=public).changed
    (sent,) = swift.seen("POST", "/box$")
    assert (sent.headers.get("x-container-read"), "x-remove-container-read" in sent.headers) == (after, not after)


@pytest.mark.parametrize("versions", [{}, {"x_versions_enabled": "True"}])
@pytest.mark.parametrize("home", ["box", "elsewhere"])
def test_the_sweep_leaves_the_segments_of_moved_objects_and_older_versions(swift, connect, versions, home):
    def listing(*keys, **fields):
        page = [{"name": key, "bytes": 1, "last_modified": LONG_AGO, **fields} for key in keys]
        return lambda request, forward: Response(200, [] if "marker" in request.query else page)

    used, unused = "moorage/default/0123456789abcdef/old/000000", "moorage/default/ff/torn/000000"
    swift.inject("GET", "/account$", listing("box", "box_segments", "elsewhere"), math.inf)
    swift.inject("GET", "/box_segments$", listing(used, unused), math.inf)
    swift.inject("GET", f"/{home}$", listing("new", slo_etag="e"), math.inf)
    swift.inject("HEAD", "/box$", reply(204, **versions), math.inf)
    swift.inject("HEAD", f"/{home}/new$", reply(200, x_static_large_object="True", x_object_meta_moorage_mark=MARK), 9)
    swept = [each.resource.name for each in connect().sweep(grace=0, dry_run=True)]
    assert swept == ([] if versions else [f"box_segments/{unused}"])


@pytest.mark.parametrize(("mark", "swept"), [(PART, ["object", "container"]), (MARK, [])])
def test_the_sweep_takes_what_an_import_left_in_the_store(swift, connect, mark, swept):
    swift.inject("GET", "/account$", reply(200, [{"name": "moorage-import-1"}]))
    swift.inject("GET", "/account$", reply(200, []))
    stored = reply(200, x_object_meta_moorage_mark=mark, last_modified="Wed, 01 Jan 2020 00:00:00 GMT")
    swift.inject("HEAD", "/moorage-import-1/image$", stored)
    assert [each.kind for each in connect().sweep(dry_run=True)] == swept


@pytest.fixture
def rules(fake):
    """Call it to give the group `web` these rules."""

    def store(*listed):
        made = [{"id": ident(n), "direction": "ingress", "ethertype": "IPv4", **r} for n, r in enumerate(listed)]
        group = {"id": ident(99), "name": "web", "security_group_rules": made}
        fake.inject("GET", "/security-groups$", reply(200, {"security_groups": [group]}), math.inf)

    return store


def test_every_spelling_of_an_unwanted_rule_is_removed(rules, connect):
    rules({"protocol": "tcp"}, {"protocol": "tcp", "port_range_min": 1, "port_range_max": 65535})
    assert len(connect().security_groups.ensure("web", rules=[], dry_run=True).diff["rules"].old) == 2


def test_a_rule_for_an_address_group_is_not_one_for_everyone(rules, connect):
    rules({"protocol": "tcp", "remote_address_group_id": "office"})
    assert connect().security_groups.ensure("web", rules=[{"protocol": "tcp"}], dry_run=True).changed


@pytest.mark.parametrize("protocol", ["icmp", "ICMP", 1])
def test_the_port_of_an_icmp_rule_is_its_type(rules, connect, protocol):
    rules({"protocol": "icmp", "port_range_min": 8})
    assert not connect().security_groups.ensure("web", rules=[{"protocol": protocol, "port": 8}], dry_run=True).changed


def test_a_password_can_be_a_secret(fake, connect):
    connect(auth={**fake.auth, "password": Secret("hunter2")}).flavors.list()
    assert b"hunter2" in fake.seen("POST", "/auth/tokens$")[0].body


def test_a_name_that_is_not_utf8_is_refused(swift, connect):
    cloud, name = connect(), "box/caf\udce9"
    for verb in (cloud.networks.get, cloud.keypairs.get, cloud.objects.ensure, cloud.objects.stream):
        with pytest.raises(InputError, match="UTF-8"):
            verb(name)
    with pytest.raises(InputError, match="UTF-8"):
        cloud.objects.list(container="box", prefix=name)


@pytest.mark.parametrize(
    "rule",
    [
        {},
        {"direction": "ingress", "remote_cidr": None},
        {"protocol": "tcp", "remote_cidr": ""},
        {"protocol": "tcp", "remote_group": ""},
        {"protocol": "tcp", "remote_group": []},
        {"protocol": "tcp", "port_min": ""},
        {"protocol": "", "remote_cidr": "10.0.0.0/8"},
    ],
)
def test_an_empty_value_opens_nothing(fake, rules, connect, rule):
    rules()
    with pytest.raises(InputError, match=r"is empty|admits everything"):
        connect().security_groups.ensure("web", rules=[rule])
    with pytest.raises(InputError, match=r"is empty|admits everything"):
        connect().security_group_rules.create(security_group="web", **rule)
    assert fake.seen("POST", "/security-group") == []


def test_a_rule_for_everything_can_be_asked_for_and_copied(rules, connect):
    rules({}, {"direction": "egress"})
    groups = connect().security_groups
    for listed in ([{"protocol": "any"}, {"direction": "egress"}], groups.get("web").rules):
        assert not groups.ensure("web", rules=listed).changed
