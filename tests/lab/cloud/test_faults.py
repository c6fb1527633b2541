"""Faults that operators have reported, injected by a proxy in front of the real cloud."""

import io
import math
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from lab.cloudlab.fakes import Response, after_effect, edit, refuse
from moorage.cloud import Failed, NotFound, Rejected, TimedOut, Unavailable
from tests.lab.cloud.support import PREFIX, connect, inventory

DATA = bytes(range(256)) * 10000
ALWAYS = math.inf


@pytest.fixture
def unchanged(cloud, basics):
    """Call it to check that the project holds what it held at the start of the test."""
    before = inventory(cloud)

    def check():
        assert inventory(cloud) == before

    return check


@pytest.fixture(scope="module")
def too_large(admin):
    """A flavor that no host has room for."""
    yield admin.flavors.ensure(f"{PREFIX}-too-large", ram=10**8, vcpus=1, disk=1).resource.name
    admin.flavors.delete(f"{PREFIX}-too-large")


def test_o1_o2_o17_a_server_despite_lost_replies_and_ignored_deletes(cloud, proxy, proxied, basics, unchanged, name):
    proxy.inject("POST", "/servers$", after_effect(Response(503)))
    proxy.inject("POST", "/floatingips$", after_effect(None))
    proxy.inject("POST", "/volumes$", after_effect(Response(504)))
    server = proxied.servers.create(name, public_ip=True, volumes=[{"size": 1}], **basics)
    assert [len(proxy.seen("POST", f"/{kind}$")) for kind in ("servers", "floatingips", "volumes")] == [1, 1, 1]
    assert [(each.id, each.public_ip) for each in cloud.servers.list(name=name)] == [(server.id, server.public_ip)]

    proxy.inject("DELETE", "/servers/", lambda request, forward: Response(204), times=2)
    proxied.servers.delete(name)
    assert len(proxy.seen("DELETE", "/servers/")) == 3
    unchanged()


@pytest.mark.parametrize("fault", [after_effect(None), refuse(503)], ids=["reply lost", "request lost"])
@pytest.mark.parametrize(
    ("kind", "path", "fields"),
    [
        ("networks", "/networks$", {}),
        ("security_groups", "/security-group-rules$", {"rules": [{"protocol": "tcp"}]}),
        ("server_groups", "/os-server-groups$", {"policy": "affinity"}),
        ("images", "/images$", {"file": __file__}),
    ],
)
def test_o1_exactly_one_is_made(cloud, proxy, proxied, name, kind, path, fields, fault):
    proxy.inject("POST", path, fault)
    made = getattr(proxied, kind).create(name, **fields)
    assert [each.id for each in getattr(cloud, kind).list(name=name)] == [made.id]
    assert not getattr(cloud, kind).ensure(name, **fields).changed
    getattr(cloud, kind).delete(name)


def test_o1_a_request_that_arrives_late_leaves_no_twin(cloud, proxy, proxied, name):
    held = []
    proxy.inject("POST", "/networks$", lambda request, forward: held.append(request))
    proxy.inject("POST", "/networks$", lambda request, forward: (forward(held[0]), forward(request))[1])
    made = proxied.networks.create(name)
    assert [each.id for each in cloud.networks.list(name=name)] == [made.id]


def test_o2_an_attach_whose_reply_is_lost(cloud, proxy, proxied, routed, name):
    free, port = cloud.floating_ips.create(), cloud.ports.create(name, network=routed.network)
    proxy.inject("PUT", f"/floatingips/{free.id}$", after_effect(None))
    assert proxied.floating_ips.create(port=port, reuse=True).id == free.id
    assert proxy.seen("POST", "/floatingips$") == []
    cloud.floating_ips.delete(free)


def test_o3_no_router_no_leak(cloud, basics, name):
    cloud.subnets.create(name, network=cloud.networks.create(name), cidr="10.8.0.0/24")
    before = inventory(cloud)
    for wait in (True, False, False):
        with pytest.raises(NotFound, match="connect the subnet to a router"):
            cloud.servers.create(name, public_ip=True, wait=wait, **basics | {"networks": [name]})
    assert inventory(cloud) == before


def test_o4_o5_a_server_that_cannot_be_placed_leaves_nothing(cloud, basics, too_large, unchanged, name):
    with pytest.raises(Failed, match="No valid host"):
        cloud.servers.create(name, public_ip=True, boot_volume=1, **basics | {"flavor": too_large})
    unchanged()


def test_o4_a_refused_server_leaves_no_port_or_address(proxy, proxied, basics, unchanged, name):
    proxy.inject("POST", "/servers$", refuse(400, "not today"))
    with pytest.raises(Rejected, match="not today"):
        proxied.servers.create(name, public_ip=True, wait=False, **basics)
    assert len(proxy.seen("POST", "/ports$")) == 1
    unchanged()


def test_o5_o6_the_sweep_takes_our_orphans_and_only_those(cloud, proxy, proxied, basics, too_large, name):
    cloud.sweep(grace=0)
    body = {"floatingip": {"floating_network_id": cloud.networks.get("public").id}}
    theirs = cloud.request("network", "POST", "/floatingips", json=body, warn=False).json()["floatingip"]["id"]
    connect(owner=f"{PREFIX}-other").floating_ips.create()
    cloud.floating_ips.create(name)
    cloud.volumes.create(name, size=1)
    cloud.containers.create(name)
    cloud.objects.create(f"{name}/whole", data=DATA, segment_size=1 << 20)
    cloud.servers.create(f"{name}-alive", volumes=[{"size": 1}], public_ip=True, **basics)
    before = inventory(cloud)

    # As if the process died: nothing that it made can be removed.
    proxy.inject("DELETE", "", refuse(403), ALWAYS)
    for method, path in (("POST", "/servers$"), ("PUT", "/file$"), ("PUT", "/torn$")):
        proxy.inject(method, path, refuse(400))
    for attempt in (
        lambda: proxied.servers.create(name, wait=False, public_ip=True, boot_volume=1, **basics),
        lambda: proxied.images.create(name, file=__file__),
        lambda: proxied.objects.create(f"{name}/torn", data=DATA, segment_size=2 << 20),
    ):
        with pytest.raises(Rejected, match="could not be removed"):
            attempt()
    cloud.floating_ips.create()
    with pytest.raises(Failed):
        cloud.servers.wait(cloud.servers.create(name, wait=False, **basics | {"flavor": too_large}))

    assert cloud.sweep() == []
    found = ["floating IP", "floating IP", "image", "object", "object", "port", "server", "volume"]
    assert sorted(each.kind for each in cloud.sweep(grace=0, dry_run=True)) == found
    assert sorted(each.kind + each.error for each in cloud.sweep(grace=0)) == found
    assert inventory(cloud) == before
    assert b"".join(cloud.objects.stream(f"{name}/whole")) == DATA
    cloud.floating_ips.delete(theirs)


def test_o7_two_processes_and_one_free_address(cloud, proxy, routed, name):
    for each in cloud.floating_ips.list():
        cloud.floating_ips.delete(each)
    free, together = cloud.floating_ips.create(), Barrier(2, timeout=30)
    ports = [cloud.ports.create(f"{name}-{n}", network=routed.network) for n in range(2)]
    # Both see it free before either takes it.
    proxy.inject("GET", "/floatingips$", lambda request, forward: (forward(request), together.wait())[0], times=2)

    def take(port):
        return connect(auth={"auth_url": proxy.auth_url}).floating_ips.create(port=port, reuse=True)

    with ThreadPoolExecutor(2) as pool:
        taken = list(pool.map(take, ports))
    assert len(proxy.seen("PUT", f"{free.id}/tags/")) >= 2 and free.id in {each.id for each in taken}
    assert [cloud.floating_ips.get(each).port_id for each in taken] == [port.id for port in ports]


def test_o13_a_token_that_expires_during_an_upload(cloud, proxy, proxied, name):
    proxy.inject("PUT", "/file$", refuse(401))
    image = proxied.images.create(name, file=io.BytesIO(DATA))
    assert [each.body for each in proxy.seen("PUT", "/file$")] == [DATA, DATA]
    assert (image.size, len(proxy.seen("POST", "/auth/tokens$"))) == (len(DATA), 2)


def test_o14_a_full_project_costs_no_more(cloud, proxy, basics, name):
    """The 500 are the proxy's, in any list of servers or ports that nothing narrows. Polls vary, so are not counted."""

    def crowd(request, forward):
        kind = "servers" if "servers" in request.path else "ports"
        if request.query.keys() & {"name", "device_id", "marker"}:
            return forward(request)
        more = [{"rel": "next", "href": f"{request.path}?marker=x"}]
        return Response(200, {kind: [{"id": str(n), "name": f"n{n}"} for n in range(500)], f"{kind}_links": more})

    def cost(server):
        proxy.requests.clear()
        made = connect(auth={"auth_url": proxy.auth_url}).servers.ensure(server, public_ip=True, **basics).resource
        return [(each.method, each.path) for each in proxy.requests if not each.path.endswith(made.id)]

    alone = cost(f"{name}-1")
    proxy.inject("GET", "/servers/detail$|/ports$", crowd, ALWAYS)
    assert cost(f"{name}-2") == alone


def test_o18_an_import_that_never_finishes(proxy, proxied, unchanged, name):
    proxy.inject("POST", "/import$", lambda request, forward: Response(202))
    with pytest.raises(TimedOut, match=r"to be imported \(it is uploading\)"):
        proxied.images.create(name, file=__file__, method="import", timeout=4)
    unchanged()


def test_o18_an_import_that_fails_falls_back(proxy, proxied, name):
    proxy.inject("PUT", "/file$", refuse(403))
    assert proxied.images.create(f"{name}-1", file=__file__).status == "active"
    proxy.inject("POST", "/import$", lambda request, forward: Response(202))
    proxy.inject("GET", "/images/.+", edit(lambda image: image.update(status="queued")))
    assert proxied.images.create(name, file=__file__).status == "active"
    assert (len(proxy.seen("POST", "/import$")), len(proxied.images.list(name=name))) == (2, 1)


def test_damage_on_the_way_is_noticed(cloud, proxy, proxied, name, tmp_path):
    cloud.containers.create(name)
    cloud.objects.create(f"{name}/x", data=DATA)
    before = inventory(cloud)
    proxy.inject("PUT", "/file$", lambda request, forward: forward(request._replace(body=request.body[::-1])))
    with pytest.raises(Failed, match="arrived damaged"):
        proxied.images.create(name, file=io.BytesIO(DATA))
    proxy.inject("GET", "/x$", lambda request, forward: forward(request)._replace(body=DATA[::-1]))
    with pytest.raises(Failed, match="arrived damaged"):
        proxied.objects.download(f"{name}/x", tmp_path / "x")
    assert list(tmp_path.iterdir()) == [] and inventory(cloud) == before


def test_a_failed_segment_leaves_the_old_object(cloud, proxy, proxied, name):
    cloud.containers.create(name)
    cloud.objects.create(f"{name}/x", data="old")
    proxy.inject("PUT", "/000001$", refuse(500), ALWAYS)
    with pytest.raises(Unavailable):
        proxied.objects.ensure(f"{name}/x", data=DATA, segment_size=1 << 20)
    assert b"".join(cloud.objects.stream(f"{name}/x")) == b"old"
    assert cloud.objects.list(container=f"{name}_segments") == []


def test_a_store_with_no_static_manifests(cloud, proxy, proxied, name):
    proxy.inject("GET", "/info$", edit(lambda info: info.pop("slo")))
    proxied.containers.create(name)
    assert [proxied.objects.ensure(f"{name}/x", data=DATA, segment_size=1 << 20).changed for _ in range(2)] == [
        True,
        False,
    ]
    assert "x-object-manifest" in proxy.seen("PUT", "/x$")[0].headers
    assert b"".join(cloud.objects.stream(f"{name}/x")) == DATA
    proxied.containers.empty(name)
    assert cloud.objects.list(container=f"{name}_segments") == []


def test_a_credential_whose_secret_was_lost_is_made_again(cloud, proxy, proxied, name):
    proxy.inject("POST", "/application_credentials$", after_effect(None))
    made = proxied.application_credentials.create(name)
    assert made.secret and cloud.application_credentials.delete(name).resource.id == made.id


def test_a_neutron_that_does_not_say_whose_port_it_is(cloud, proxy, proxied, basics, name):
    server = cloud.servers.create(name, public_ip=True, **basics)
    proxy.inject("GET", "/floatingips$", edit(lambda page: [each.pop("port_details") for each in page["floatingips"]]))
    assert proxied.servers.get(name).public_ip == server.public_ip
    assert len(proxy.seen("GET", "/ports$")) == 1
