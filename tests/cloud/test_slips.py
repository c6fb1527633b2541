"""What is asked is done or refused, and nothing goes unannounced."""

import hashlib
import io
import json
import math
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from lab.cloudlab.fakes import Response, refuse
from moorage import InputError
from moorage.cloud import Conflict, Rejected
from moorage.cloud.core import collection
from tests.cloud import test_only_ours
from tests.cloud.test_only_ours import MARK, PART, address, ident, reply, running, volume

held = test_only_ours.held


@pytest.fixture
def glance(fake):
    """The images by id, of a glance that stores what it is sent."""
    fake.catalog["image"], images = "/image", {}

    def serve(request, forward):
        identifier, _, rest = request.path.partition("/images")[2].strip("/").partition("/")
        image = images.get(identifier)
        match request.method, rest:
            case "GET", "" if not identifier:
                return Response(200, {"images": list(images.values())})
            case "POST", "":
                image = {"id": ident(len(fake.requests)), "status": "queued", **json.loads(request.body)}
                images[image["id"]] = image
            case "PATCH", "":
                image |= {each["path"][1:]: each["value"] for each in json.loads(request.body)}
            case "PUT", "file":
                image |= {"status": "active", "checksum": hashlib.md5(request.body).hexdigest()}
            case "DELETE", "":
                del images[identifier]
            case "GET", "members":
                return Response(200, {"members": image.get("members", [])})
            case "POST", "members":
                image.setdefault("members", []).append({"member_id": json.loads(request.body)["member"]})
            case "PUT", _:
                return Response(403, {})
        return Response(200, image) if image else Response(404, {})

    for method in ("GET", "POST", "PATCH", "PUT", "DELETE"):
        fake.inject(method, "^/image/.*images", serve, math.inf)
    return images


@pytest.mark.parametrize("data", [b"one", b"two"])
@pytest.mark.parametrize("bound", [True, False])
def test_an_inherited_mark_does_not_make_an_image_ours(glance, connect, data, bound):
    images = connect().images
    ours = images.create("base", file=io.BytesIO(b"one"))
    copy = glance[ident(999)] = {**glance[ours.id], "id": ident(999), "name": "backup", "checksum": "other"}
    if not bound:
        del copy["moorage_bond"]
        copy["instance_uuid"] = ident(1)
    assert images.get("base").mark and not images.get("backup").mark
    with pytest.raises(InputError, match="not ours to replace"):
        images.ensure("backup", file=io.BytesIO(data))


@pytest.fixture
def order(fake, held, glance, connect):
    """Call it to ask for a server on port `p`. It returns what nova was sent."""
    glance[ident(50)] = {"id": ident(50), "name": "base", "status": "active"}
    held["flavors"] = [{"id": "1", "name": "tiny", "ram": 64, "vcpus": 1, "disk": 1}]
    held["ports"] = [{"id": ident(51), "name": "p", "security_groups": ["1"], "device_id": ""}]
    groups = {"security_groups": [{"id": "1", "name": "default"}, {"id": "2", "name": "web"}]}
    fake.inject("GET", "/security-groups$", lambda request, forward: Response(200, groups), math.inf)
    fake.inject("POST", "/servers$", refuse(400))

    def ask(**fields):
        with pytest.raises(Rejected):
            connect().servers.ensure("s1", image="base", flavor="tiny", ports=["p"], **fields)
        return json.loads(fake.seen("POST", "/servers$")[0].body)["server"]

    return ask


def test_groups_that_a_port_would_not_get_are_refused(order):
    with pytest.raises(InputError, match="port 'p' has other security groups"):
        order(security_groups=["web"])
    assert order(security_groups=["default"])["networks"] == [{"port": ident(51)}]


@pytest.mark.parametrize("first", ["one", "", "long " * 20_000], ids=["short", "none", "compressed"])
def test_other_user_data_is_refused(order, held, connect, first):
    held["servers"] = [running() | {"metadata": order(user_data=first or None)["metadata"]}]
    assert not connect().servers.ensure("s1", user_data=first).changed
    with pytest.raises(InputError, match="other user_data"):
        connect().servers.ensure("s1", user_data="two")


@pytest.mark.parametrize(
    ("same", "other"),
    [
        ({"keypair": "ops"}, {"keypair": "absent"}),
        ({"zone": "a:host"}, {"zone": "b"}),
        ({"config_drive": False}, {"config_drive": True}),
        ({"volumes": [{"size": 1}]}, {"volumes": [{"size": 2}]}),
        ({"boot_volume": 1}, {"boot_volume": 2}),
        ({"networks": ["own"]}, {"networks": ["ext"]}),
        ({"ports": ["p"]}, {"ports": ["q"]}),
    ],
)
def test_what_a_server_cannot_change_is_refused(held, connect, same, other):
    attached = {"status": "in-use", "attachments": [{"server_id": ident(1)}]}
    held["volumes"] = [volume(2, PART, name="s1-1", **attached), volume(3, PART, name="s1-boot", **attached)]
    has = {"OS-EXT-AZ:availability_zone": "a", "os-extended-volumes:volumes_attached": [{"id": ident(3)}]}
    held["servers"] = [running(key_name="ops", **has)]
    held["networks"].append({"id": "own", "name": "own"})
    held["ports"] = [
        {"id": "1", "name": "p", "network_id": "own", "device_id": ident(1)},
        {"id": "2", "name": "q", "network_id": "own", "device_id": ""},
    ]
    assert not connect().servers.ensure("s1", **same).changed
    with pytest.raises(InputError, match=r"cannot (be )?change"):
        connect().servers.ensure("s1", **other)


def test_a_dry_run_lists_what_goes_with_a_server(fake, held, connect):
    attached = [{"id": ident(2)}, {"id": ident(4), "delete_on_termination": True}, {"id": ident(5)}]
    held["servers"] = [running(**{"os-extended-volumes:volumes_attached": attached})]
    held["volumes"] = [volume(2, PART), volume(3, PART), volume(4, ""), volume(5, "")]
    held["floatingips"] = [address(7, f"[{PART}]", port_id="1", fixed_ip_address="10.0.0.2")]
    held["ports"] = [{"id": "1", "name": "early", "description": f"[{PART}]", "device_id": ident(1)}]
    assert connect().servers.delete("s1", dry_run=True).diff == {
        "volumes": (("v2", "v4"), ()),
        "floating_ips": (("203.0.113.7",), ()),
        "ports": (("early",), ()),
    }
    assert fake.seen("DELETE", "") == fake.seen("POST", "/metadata") == []


def test_new_data_keeps_an_images_members(glance, connect):
    images = connect().images
    old = images.create("base", file=io.BytesIO(b"one"), visibility="shared")
    glance[old.id]["members"] = [{"member_id": "friend", "status": "accepted"}]
    result = images.ensure("base", file=io.BytesIO(b"two"), protected=True)
    assert (result.diff["id"], result.diff["members"]) == ((old.id, None), (("friend",), ("friend",)))
    assert [(each["members"], each["protected"]) for each in glance.values()] == [([{"member_id": "friend"}], True)]


@pytest.mark.parametrize("mark", [MARK, ""])
def test_a_snapshot_of_a_server_on_a_volume_leaks_nothing(fake, held, glance, connect, mark):
    held["servers"] = [running(**{"os-extended-volumes:volumes_attached": [{"id": ident(2)}]})]
    held["volumes"] = [volume(2, PART)]
    held["snapshots"] = [{"id": ident(3), "name": "for copy", "status": "available", "volume_id": ident(2)}]
    private = {"moorage_mark": mark, "moorage_sha256": "-"}
    devices = json.dumps([{"snapshot_id": ident(3)}, {"snapshot_id": None}])
    glance[ident(4)] = {"id": ident(4), "name": "copy", "status": "active", "block_device_mapping": devices, **private}
    fake.inject("DELETE", f"/snapshots/{ident(3)}$", lambda *_: (held["snapshots"].clear(), Response(202))[1])
    cloud = connect()
    with pytest.raises(Conflict, match="has snapshots: for copy"):
        cloud.servers.delete("s1")
    assert fake.seen("DELETE", "") == []
    assert ("volume_snapshots" in cloud.images.delete("copy", dry_run=True).diff) == bool(mark)
    cloud.images.delete("copy")
    assert len(held["snapshots"]) == (0 if mark else 1)
    if mark:
        assert cloud.servers.delete("s1").changed and held["volumes"] == []


@pytest.mark.parametrize(("password", "changed"), [("old-pw", False), ("new-pw", True)])
def test_a_users_new_password_is_set(fake, connect, password, changed):
    user, cloud = {"id": ident(1), "name": "ann", "domain_id": "default"}, connect()
    assert cloud.project_id
    fake.inject("GET", "/users", lambda *_: Response(200, {"users": [user], "user": user}), math.inf)
    fake.inject("PATCH", "/users/", lambda *_: Response(200, {"user": user}))
    fake.inject("POST", "/auth/tokens$", lambda request, _: Response(201 if b"old-pw" in request.body else 401, {}))
    result = cloud.users.ensure("ann", password=password)
    assert result.changed == changed and password not in repr(result)
    assert [json.loads(each.body) for each in fake.seen("PATCH", "")] == [{"user": {"password": password}}] * changed


def test_of_three_clients_that_ensure_one_name_one_creates_it(fake, held, connect, monkeypatch):
    monkeypatch.setattr(collection, "_RACE_PAUSE", 0.2, raising=False)
    together, numbers = threading.Barrier(3), iter(range(99))

    def create(request, forward):
        held["networks"].append(made := {"id": ident(number := next(numbers)), **json.loads(request.body)["network"]})
        if number < 3:
            together.wait(10)
        return Response(201, {"network": made})

    fake.inject("POST", "/networks$", lambda request, forward: (together.wait(10), create(request, forward))[1], 3)
    fake.inject("POST", "/networks$", create, math.inf)
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(lambda cloud: cloud.networks.ensure("web"), [connect() for _ in range(3)]))
    assert sorted(each.action for each in results) == ["created", "unchanged", "unchanged"]
    assert {each.resource.id for each in results} == {connect().networks.get("web").id}


def test_no_security_groups_is_not_the_default_one(fake, held, order, connect):
    def create(request, forward):
        held["servers"] = [running(security_groups=[{"name": "default"}])]
        return Response(202, {"server": {"id": ident(1)}})

    def leave(request, forward):
        assert json.loads(request.body) == {"removeSecurityGroup": {"name": "1"}}
        held["servers"] = [running()]
        return Response(202)

    with pytest.raises(InputError, match="port 'p' has other security groups"):
        order(security_groups=[])
    order()
    fake.inject("POST", "/servers$", create)
    fake.inject("POST", "/action$", leave)
    made = connect().servers.ensure("s1", image="base", flavor="tiny", security_groups=[], wait=False)
    assert made.resource.security_groups == ()


def test_a_volume_is_from_the_image_of_that_name_though_another_has_taken_it(held, glance, connect):
    glance[ident(50)] = {"id": ident(50), "name": "base", "status": "active"}
    held["volumes"] = [volume(1, MARK, volume_image_metadata={"image_id": ident(49), "image_name": "base"})]
    assert not connect().volumes.ensure("v1", image="base").changed
    with pytest.raises(InputError, match="was not made from image absent"):
        connect().volumes.ensure("v1", image="absent")


def test_a_volume_may_name_a_snapshot_that_is_gone_only_if_its_own_is(held, connect):
    held["volumes"], held["snapshots"] = [volume(1, MARK, snapshot_id=ident(2)), volume(3, MARK)], []
    assert not connect().volumes.ensure("v1", snapshot="old").changed
    held["snapshots"] = [{"id": ident(2), "name": "kept", "status": "available"}]
    for name in ("v1", "v3"):
        with pytest.raises(InputError, match="was not made from volume snapshot old"):
            connect().volumes.ensure(name, snapshot="old")


def test_a_dry_run_lists_what_goes_with_a_network_a_subnet_and_a_router(fake, held, connect):
    held["networks"] = [{"id": "n", "name": "lan", "subnets": ["s"]}]
    held["subnets"] = [{"id": "s", "name": "inner", "network_id": "n"}]
    held["routers"] = [{"id": "r", "name": "edge"}]
    interface = {"device_id": "r", "device_owner": "network:router_interface", "fixed_ips": [{"subnet_id": "s"}]}
    held["ports"] = [{"id": "p", "network_id": "n", **interface}]
    cloud, plugged = connect(), {"router_interfaces": (("edge",), ())}
    assert cloud.networks.delete("lan", dry_run=True).diff == {"subnets": (("inner",), ()), **plugged}
    assert cloud.subnets.delete("inner", dry_run=True).diff == plugged
    assert cloud.routers.delete("edge", dry_run=True).diff == {"interfaces": (("inner",), ())}
    assert fake.seen("DELETE", "") == fake.seen("PUT", "") == []


def test_a_dry_run_lists_a_large_objects_segments(fake, connect):
    fake.catalog["object-store"], piece = "/swift/v1/account", "moorage/default/0123456789abcdef/big/000000"
    fake.inject("HEAD", "/box/big$", reply(200, x_static_large_object="True", x_object_meta_moorage_mark=MARK))
    fake.inject("GET", "/box_segments$", reply(200, [{"name": piece}]))
    fake.inject("GET", "/box_segments$", reply(200, []))
    assert connect().objects.delete("box/big", dry_run=True).diff == {"segments": ((f"box_segments/{piece}",), ())}


def test_a_dry_run_lists_a_load_balancers_listeners_and_pools(fake, connect):
    fake.catalog["load-balancer"] = "/octavia/v2"
    parts = [{"id": name, "name": name, "loadbalancers": [{"id": name}]} for name in ("web", "other")]
    for kind in ("loadbalancers", "listeners", "pools"):
        fake.inject("GET", f"/{kind}$", reply(200, {kind: parts}))
    diff = connect().load_balancers.delete("web", dry_run=True).diff
    assert diff == dict.fromkeys(("listeners", "pools"), (("web",), ()))


@pytest.fixture(params=[("nodes", "driver_info"), ("stacks", "parameters")], ids=lambda it: it[0])
def hiding(request, fake, connect):
    """A collection whose resource `x` has a hidden `password` and `pin`, and the field that holds them."""
    collection, field = request.param
    fake.catalog |= {"baremetal": "/ironic/v1", "orchestration": "/heat/v1/p"}
    stored = {"password": "******", "pin": "******", "user": "u"}
    raw = {"uuid": "1", "id": "1", "name": "x", "stack_name": "x", "stack_status": "CREATE_COMPLETE", field: stored}
    fake.inject("GET", f"/{collection}/", reply(200, raw | {"stack": raw}), math.inf)
    fake.inject("PATCH", f"/{collection}/", reply(200, {}))
    return getattr(connect(), collection), field


@pytest.mark.parametrize("verb", ["update", "ensure"])
@pytest.mark.parametrize("key", ["password", "pin"])
def test_a_value_that_the_service_hides_is_sent_and_never_shown(fake, hiding, verb, key):
    collection, field = hiding
    preview = collection.ensure("x", dry_run=True, **{field: {key: "hush"}})
    assert preview.action == "updated"
    assert "hush" not in repr(preview)
    assert not fake.seen("PATCH", "")

    getattr(collection, verb)("x", **{field: {key: "hush"}})
    (sent,) = fake.seen("PATCH", "")
    assert b"hush" in sent.body
    assert b"******" not in sent.body


def test_the_mask_of_a_hidden_value_never_overwrites_it(fake, hiding):
    collection, field = hiding
    read = getattr(collection.get("x"), field)
    assert collection.ensure("x", **{field: read}).action == "unchanged"

    collection.update("x", **{field: {**read, "user": "another"}})
    (sent,) = fake.seen("PATCH", "")
    assert b"another" in sent.body
    assert b"******" not in sent.body


def test_no_config_drive_is_refused_of_a_server_that_has_one(held, connect):
    held["servers"] = [running(config_drive="True")]
    assert not connect().servers.ensure("s1").changed
    with pytest.raises(InputError, match="has a config drive"):
        connect().servers.ensure("s1", config_drive=False)


def test_another_description_of_a_groups_rule_is_refused(fake, connect):
    rule = {"id": "r", "protocol": "tcp", "port_range_min": 22, "port_range_max": 22, "description": "ssh"}
    groups = {"security_groups": [{"id": "1", "name": "web", "security_group_rules": [rule]}]}
    fake.inject("GET", "/security-groups$", reply(200, groups), math.inf)
    ensure = connect().security_groups.ensure
    assert not ensure("web", rules=[{"protocol": "tcp", "port": 22}]).changed
    with pytest.raises(InputError, match="has description ssh"):
        ensure("web", rules=[{"protocol": "tcp", "port": 22, "description": "other"}])
