"""Corners of the services' behaviour. The fake gives each reply as that service's source does."""

import json
import math

import pytest

from lab.cloudlab.fakes import Response, edit, refuse
from moorage.cloud import Conflict, Failed, QuotaExceeded, Unavailable, plain
from tests.cloud.test_only_ours import MARK, PART, address, held, ident, reply, running, volume  # noqa: F401


def sent(fake, method, pattern):
    return [json.loads(each.body) for each in fake.seen(method, pattern)]


def in_turn(*bodies):
    """Each body once, and then the last for ever. None is a 404."""
    queue = list(bodies)

    def fault(request, forward):
        body = queue.pop(0) if len(queue) > 1 else queue[0]
        return Response(404) if body is None else Response(200, body)

    return fault


@pytest.mark.parametrize("status", [404, 400], ids=["neutron and cinder", "glance and octavia"])
def test_a_list_survives_the_deletion_of_its_marker(fake, connect, status):
    fake.page, fake.lists["ports"] = 2, [{"id": name} for name in "abcdef"]

    def racing(request, forward):
        if request.query.get("marker") != ["d"]:
            return forward(request)
        fake.lists["ports"] = [{"id": name} for name in "abcef"]
        return Response(status, {"NeutronError": {"message": "Port d could not be found."}})

    fake.inject("GET", "/ports$", racing, math.inf)
    assert [port.id for port in connect().ports.list()] == list("abcef")


def test_a_list_that_never_gets_past_its_first_page_is_not_taken_for_absence(fake, connect):
    def failing(request, forward):
        return Response(404) if "marker" in request.query else forward(request)

    fake.page, fake.lists["ports"] = 1, [{"id": "a"}, {"id": "b"}]
    fake.inject("GET", "/ports$", failing, math.inf)
    with pytest.raises(Unavailable, match="cannot be read to its end"):
        connect().ports.list()


@pytest.mark.parametrize("status", [403, 413], ids=["nova", "glance"])
def test_keystones_limits_are_quotas(fake, connect, status):
    said = (
        "Project p is over a limit for [Resource server_groups is over limit of 1 due to current usage 1 and delta 1]"
    )
    fake.inject("GET", "/os-server-groups$", reply(200, {"server_groups": []}))
    fake.inject("POST", "/os-server-groups$", refuse(status, said))
    with pytest.raises(QuotaExceeded):
        connect().server_groups.create("g", policy="affinity")


def test_an_address_that_forwards_ports_is_in_use(fake, held, connect):  # noqa: F811
    held["servers"] = [running()]
    held["floatingips"] = [address(1, f"[{MARK}]", router_id="r"), address(2, f"[{PART}]", router_id="r")]
    fake.inject("POST", "/floatingips$", reply(201, {"floatingip": address(3, "")}))
    cloud = connect()
    cloud.servers.delete("s1")
    assert cloud.sweep(grace=0) == [] and len(held["floatingips"]) == 2
    assert cloud.floating_ips.create(reuse=True).address == "203.0.113.3"


def test_a_renamed_address_keeps_its_place_on_a_port_that_has_several(fake, held, connect):  # noqa: F811
    place = {"port_id": "p", "fixed_ip_address": "10.0.0.9"}
    held["floatingips"] = [address(1, "old", **place)]
    fake.inject("PUT", "/floatingips/", reply(200, {"floatingip": address(1, "new", **place)}))
    connect().floating_ips.update("old", name="new")
    assert sent(fake, "PUT", "/floatingips/") == [{"floatingip": {"description": "new", **place}}]


def test_an_allowed_address_that_stays_keeps_its_mac_address(fake, connect):
    virtual, other = ({"ip_address": f"10.0.0.{n}", "mac_address": f"00:00:5e:00:01:0{n}"} for n in (1, 2))
    fake.lists["ports"] = [{"id": "1", "name": "p", "allowed_address_pairs": [virtual, other]}]
    fake.inject("PUT", "/ports/1$", reply(200, {}))
    connect().ports.update("p", allowed_addresses=["10.0.0.1", "10.0.0.3"])
    assert sent(fake, "PUT", "/ports/") == [{"port": {"allowed_address_pairs": [virtual, {"ip_address": "10.0.0.3"}]}}]


@pytest.mark.parametrize(
    ("stored", "asked"),
    [
        ({"protocol": "89"}, {"protocol": "ospf"}),
        ({"protocol": "dccp", "port_range_min": 9, "port_range_max": 9}, {"protocol": 33, "port_min": 9}),
        ({"protocol": "44", "ethertype": "IPv6"}, {"protocol": "ipv6-frag"}),
    ],
)
def test_a_protocols_number_and_name_are_one_rule(fake, connect, stored, asked):
    group = {"id": "1", "name": "g", "security_group_rules": [{"id": "r", "security_group_id": "1", **stored}]}
    fake.inject("GET", "/security-groups$", reply(200, {"security_groups": [group]}), math.inf)
    assert not connect().security_groups.ensure("g", rules=[asked], dry_run=True).changed


def test_an_administrator_finds_the_subnets_that_are_shared_with_its_project(fake, connect):
    fake.inject("POST", "/tokens$", edit(lambda body: body["token"].update(roles=[{"id": "2", "name": "admin"}])))
    fake.lists["networks"] = [
        {"id": name, "project_id": "other", "shared": name == "open"} for name in ("open", "shut")
    ]
    fake.lists["subnets"] = [{"id": name, "network_id": name, "project_id": "other"} for name in ("open", "shut")]
    assert [subnet.id for subnet in connect().subnets.list()] == ["open"]


@pytest.mark.parametrize("key", ["csi.example.org/cluster", "notes.json"])
def test_a_metadata_key_that_no_path_reaches_is_removed_alone(fake, held, connect, key):  # noqa: F811
    kept = {"moorage_mark": MARK, "notes": "n"}
    held["volumes"] = [volume(1, MARK, metadata={**kept, key: "x"})]
    fake.inject("GET", "/metadata$", reply(200, {"metadata": {**kept, key: "x"}}))
    fake.inject("PUT", "/metadata$", reply(200, {}))
    connect().volumes.update("v1", metadata={key: None})
    assert (sent(fake, "PUT", "/metadata$"), fake.seen("DELETE", "")) == ([{"metadata": kept}], [])


def test_a_volume_whose_backup_failed_is_not_waited_for(held, connect):  # noqa: F811
    held["volumes"] = [volume(1, MARK, status="error_backing-up")]
    with pytest.raises(Failed, match="error_backing-up"):
        connect().volumes.wait("v1", timeout=5)


def test_an_image_with_no_data_does_not_empty_a_file(fake, connect, tmp_path):
    fake.catalog["image"], fake.lists["images"] = "/image/v2", [{"id": "1", "name": "i", "status": "queued"}]
    fake.inject("GET", "/file$", reply(204))
    (file := tmp_path / "disk").write_text("precious")
    with pytest.raises(Conflict, match="is queued"):
        connect().images.download("i", file)
    assert file.read_text() == "precious"


@pytest.fixture
def balancer(fake):
    fake.catalog["load-balancer"] = "/lb/v2"
    balancer = {"id": ident(1), "name": "lb", "provisioning_status": "ACTIVE"}
    fake.inject("GET", "/loadbalancers/", reply(200, {"loadbalancer": balancer}), math.inf)
    return balancer


def test_a_load_balancer_that_failed_is_not_waited_for(fake, connect, balancer):
    balancer["provisioning_status"] = "ERROR"
    fake.inject("GET", "/listeners/", reply(200, {"listener": {"id": ident(2), "provisioning_status": "ACTIVE"}}), 9)
    said = f"Load Balancer {ident(1)} is immutable and cannot be updated."
    fake.inject("DELETE", "/listeners/", reply(409, {"faultstring": said}), math.inf)
    with pytest.raises(Conflict, match="is in state ERROR"):
        connect().listeners.delete(ident(2), timeout=5)


@pytest.mark.parametrize("said", ["Invalid state PENDING_UPDATE of loadbalancer resource {}", "Pool {} is immutable"])
def test_a_load_balancer_that_is_busy_is_waited_for(fake, connect, balancer, said):
    fake.inject("PUT", "/loadbalancers/", reply(409, {"faultstring": said.format(ident(1))}))
    fake.inject("PUT", "/loadbalancers/", reply(200, {}))
    connect(poll_interval=0.01).load_balancers.update(ident(1), description="d")
    assert len(fake.seen("PUT", "/loadbalancers/")) == 2


def cluster(fake, *statuses):
    fake.catalog["container-infra"] = "/magnum/v1"
    shown = (status and {"uuid": ident(1), "status": status, "node_count": 1} for status in statuses)
    fake.inject("GET", "/clusters/", in_turn(*shown), math.inf)
    fake.inject("DELETE", "/clusters/", reply(204))
    fake.inject("POST", "/resize$", reply(202, {}))


def test_how_an_earlier_delete_ended_does_not_fail_this_one(fake, connect):
    cluster(fake, "DELETE_FAILED", "DELETE_FAILED", "DELETE_IN_PROGRESS", None)
    assert connect(poll_interval=0.01).clusters.delete(ident(1)).changed


def test_a_delete_that_fails_again_says_so(fake, connect):
    cluster(fake, "DELETE_FAILED", "DELETE_IN_PROGRESS", "DELETE_FAILED")
    with pytest.raises(Failed, match="DELETE_FAILED"):
        connect(poll_interval=0.01).clusters.delete(ident(1), timeout=5)


@pytest.mark.parametrize("earlier", ["CREATE_COMPLETE", "UPDATE_COMPLETE"])
def test_a_resize_is_not_over_just_because_its_count_is_stored(fake, connect, earlier):
    fake.catalog["container-infra"] = "/magnum/v1"
    seen = [(earlier, 1, 1), (earlier, 2, 1), ("UPDATE_COMPLETE", 2, 2)]
    keys = [{"status": status, "node_count": nodes, "updated_at": f"2026-01-0{day}"} for status, nodes, day in seen]
    fake.inject("GET", "/clusters/", in_turn(*({"uuid": ident(1)} | each for each in keys)), math.inf)
    fake.inject("POST", "/resize$", reply(202, {}))
    assert connect(poll_interval=0.01).clusters.update(ident(1), nodes=2, timeout=5).updated_at.day == 2


def test_a_resize_that_fails_is_not_waited_for(fake, connect):
    cluster(fake, "CREATE_COMPLETE", "UPDATE_FAILED")
    with pytest.raises(Failed, match="UPDATE_FAILED"):
        connect().clusters.update(ident(1), nodes=2, timeout=5)


@pytest.mark.parametrize(
    ("status", "goal", "action"), [("error", "available", "deleted"), ("inspect failed", "manageable", "manage")]
)
def test_a_node_is_led_out_of_a_failed_state(fake, connect, status, goal, action):
    fake.catalog["baremetal"] = "/ironic/v1"
    fake.inject("GET", "/nodes/", in_turn(*({"uuid": "n", "provision_state": each} for each in (status, goal))), 9)
    fake.inject("PUT", "/provision$", reply(202))
    assert connect().nodes.provision("n", goal).resource.status == goal
    assert sent(fake, "PUT", "/provision$") == [{"target": action}]


def test_what_ironic_hides_is_in_no_diff(fake, connect):
    fake.catalog["baremetal"] = "/ironic/v1"
    fake.inject("GET", "/nodes/", reply(200, {"uuid": "n", "name": "n"}), math.inf)
    fake.inject("PATCH", "/nodes/", reply(200, {}))
    fields = {"driver_info": {"snmp_auth_key": "hush"}, "instance_info": {"configdrive": {"user_data": "hush"}}}
    shown = json.dumps(plain(connect().nodes.ensure("n", **fields).diff))
    assert "configdrive" in shown and "hush" not in shown
    assert fake.seen("PATCH", "/nodes/")[0].body.count(b"hush") == 2
