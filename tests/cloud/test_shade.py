"""A call that was written for shade has shade's meaning, or is a TypeError."""

import math
from unittest.mock import Mock

import pytest

from lab.cloudlab.fakes import Response, server
from moorage.cloud import Ambiguous, Image, Server
from moorage.cloud.shade import OpenStackCloud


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
        lambda shade: shade.search_servers(filters={"vm_state": "active"}),
        lambda shade: shade.search_servers(filters={"flavor": {"id": "1"}}),
        lambda shade: shade.list_servers({"status": "ACTIVE"}),
        lambda shade: shade.list_images(True),
        lambda shade: shade.get_object("box", "key"),
        lambda shade: shade.delete_object("box/dir", ""),
        lambda shade: shade.delete_project("web", "a-domain"),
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


def test_a_zone_is_a_dns_zone(shade):
    shade.cloud.dns_zones.list = Mock(return_value=[])
    assert shade.list_zones() == [] and shade.cloud.dns_zones.list.called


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
def test_is_public_is_an_images_visibility(shade, public, visibility):
    shade.cloud.images.create = create = Mock(return_value=Image())
    shade.create_image("x", __file__, is_public=public, allow_duplicates=True)
    assert (create.call_args.kwargs["visibility"], create.call_args.kwargs["properties"]) == (visibility, {})


@pytest.mark.parametrize(("options", "kept"), [({}, True), ({"terminate_volume": True}, False)])
def test_a_boot_volume_outlives_its_server(shade, options, kept):
    shade.cloud.servers.create = create = Mock(return_value=Server())
    shade.create_server("x", "image", "flavor", boot_from_volume=True, **options)
    assert create.call_args.kwargs["keep_boot_volume"] is kept
