"""A call that was written for shade has shade's meaning, or is a TypeError."""

import json
import math
from unittest.mock import Mock

import pytest

from lab.cloudlab.fakes import Response, server
from moorage.cloud import Ambiguous, Image, Server
from moorage.cloud.shade import OpenStackCloud, exc


@pytest.fixture
def shade(fake, connect):
    fake.lists["servers"] = [server(1, name="web1"), server(2, name="db1"), server(3, name="db2", status="SHUTOFF")]
    return OpenStackCloud(connect())


def test_a_list_takes_shades_positions(shade):
    assert len(shade.list_servers(True)) == 3
    assert [each.name for each in shade.list_servers(False, False, True, {"status": "SHUTOFF"})] == ["db2"]


def test_get_takes_a_pattern(shade):
    assert shade.get_server("web*").name == "web1" and shade.get_server("mail*") is None
    assert shade.get_server("db*", {"status": "ACTIVE"}).name == "db1"
    with pytest.raises(Ambiguous):
        shade.get_server("db*")


@pytest.mark.parametrize(
    "call",
    [
        lambda shade: shade.search_servers(filters={"vm_sate": "active"}),
        lambda shade: shade.list_servers({"status": "ACTIVE"}),
        lambda shade: shade.list_images({"name": "x"}),
        lambda shade: shade.list_projects({"name": "x"}),
        lambda shade: shade.get_object("box/key"),
        lambda shade: shade.get_server("web1", name="web1"),
        lambda shade: shade.update_server("web1", flavor="large"),
        lambda shade: shade.delete_object("box/dir", ""),
        lambda shade: shade.delete_project("web", True),
        lambda shade: shade.delete_server("web*"),
        lambda shade: shade.create_image("x", __file__, volume="v"),
        lambda shade: shade.create_image("x", __file__, is_public=False, visibility="public"),
        lambda shade: shade.create_server("x", boot_volume="v", terminate_volume=True),
    ],
)
def test_what_would_mean_something_else_is_a_type_error(fake, shade, call):
    with pytest.raises(TypeError):
        call(shade)
    assert fake.seen("DELETE", "") == []


def test_filters_reach_the_services_own_keys_and_may_be_jmespath(fake, shade):
    fake.lists["servers"][1] |= {"OS-EXT-STS:vm_state": "paused", "OS-EXT-SRV-ATTR:user_data": "c2VjcmV0"}
    (found,) = shade.search_servers(filters={"vm_state": "paused"})
    assert found.name == "db1" and "c2VjcmV0" not in shade.pformat(found)
    assert shade.search_servers(filters="[?status == 'SHUTOFF'].name") == ["db2"]
    with pytest.raises(exc.OpenStackCloudException, match="not valid JMESPath"):
        shade.search_servers(filters="[?")


def test_a_create_with_the_services_own_keys_is_made_once_though_its_reply_is_lost(fake, shade):
    def made_and_lost(request, forward):
        fake.lists["routers"] = [{"id": "r1", "name": "", **json.loads(request.body)["router"]}]

    fake.lists["routers"] = []
    fake.inject("POST", "/routers", made_and_lost)
    router = shade.create_router(ext_gateway_net_id="n1", availability_zone_hints=["a"])
    assert (router.id, router.name, router.description, router.external_network_id) == ("r1", "", "", "n1")
    assert len(fake.seen("POST", "/routers")) == 1


@pytest.mark.parametrize(
    ("filters", "names"),
    [({"ram": "MIN"}, "ab"), ({"ram": ">=2", "vcpus": "max"}, "c"), ({"ram": "<2", "vcpus": 1}, "a"), ({}, "abc")],
)
def test_range_search(shade, filters, names):
    data = [{"name": name, "ram": ram, "vcpus": vcpus} for name, ram, vcpus in (("a", 1, 1), ("b", 1, 2), ("c", 4, 2))]
    assert "".join(each["name"] for each in shade.range_search(data, filters)) == names


def test_another_login_keeps_the_settings_and_replaces_an_id_by_a_name(fake, connect):
    first = OpenStackCloud(connect(auth={**fake.auth, "project_id": "p1"}, rate_limit=7))
    settings = first.connect_as_project("other").cloud_config.config
    assert (settings["auth.project_name"], "auth.project_id" in settings) == ("other", False)
    assert (settings["rate_limit"], settings["auth.password"]) == ("7", "<secret>")


def test_a_zone_is_a_dns_zone(fake, shade):
    fake.catalog["dns"] = "/dns"
    fake.inject("GET", "/zones", lambda request, forward: Response(200, {"zones": [{"id": "z", "name": "a.test."}]}))
    assert [each.name for each in shade.list_zones()] == ["a.test."]


def test_objects_are_named_by_container_and_key(fake, shade):
    fake.catalog["object-store"] = "/swift/v1/account"
    fake.inject("HEAD", "/box/", lambda request, forward: Response(200), math.inf)
    fake.inject("DELETE", "/box/", lambda request, forward: Response(204))
    page = [{"name": "dir/o", "bytes": 1}, {"name": "p", "bytes": 2}]
    fake.inject("GET", "/box$", lambda request, forward: Response(200, [] if "marker" in request.query else page), 9)
    assert [each.name for each in shade.search_objects("box", "dir/*")] == ["dir/o"]
    assert shade.delete_object("box/dir", "o")
    assert [each.path for each in fake.seen("DELETE", "")] == ["/swift/v1/account/box/dir/o"]


@pytest.mark.parametrize(("public", "visibility"), [(True, "public"), (False, "private")])
def test_is_public_is_an_images_visibility(fake, shade, public, visibility):
    fake.catalog["image"] = "/image"
    shade.cloud.images.create = create = Mock(return_value=Image(id="i"))
    shade.create_image("x", __file__, is_public=public, allow_duplicates=True)
    assert (create.call_args.kwargs["visibility"], create.call_args.kwargs["properties"]) == (visibility, {})


@pytest.mark.parametrize(("options", "kept"), [({}, True), ({"terminate_volume": True}, False)])
def test_a_boot_volume_outlives_its_server(shade, options, kept):
    shade.cloud.servers.create = create = Mock(return_value=Server(id="s"))
    shade.create_server("x", "image", "flavor", boot_from_volume=True, **options)
    assert create.call_args.kwargs["keep_boot_volume"] is kept
