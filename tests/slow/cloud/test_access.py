"""Servers' tags and locks, aggregates, and the access of projects to flavors, volume types and images."""

import pytest

from moorage import InputError
from moorage.cloud import Conflict, Forbidden, NotFound, Rejected
from tests.lab.cloud.support import clear, command, connect, disk_image, lifecycle, nameless_lifecycle


@pytest.fixture
def root(admin):
    yield admin
    clear(admin, ("aggregates", "flavors", "volume_types"))


def test_a_servers_tags(cloud, basics, name):
    server = lifecycle(cloud.servers, name, {**basics, "tags": ["web", "é 1"]}, {"tags": ["web", "db", "db"]})
    assert server.tags == ("db", "web")
    with pytest.raises(Rejected):
        cloud.servers.create(name, **basics, tags=["a,b"])
    assert cloud.servers.find(name) is None


def test_a_locked_server_keeps_all_that_it_has(cloud, admin, basics, name):
    servers = cloud.servers
    server = servers.create(name, **basics, locked=True, public_ip=True, wait=False)
    try:
        assert server.locked
        assert not servers.ensure(name, **basics, locked=True).changed
        for attempt in (lambda: servers.delete(name), lambda: servers.update(name, metadata={"a": "1"})):
            with pytest.raises(Conflict, match="is locked"):
                attempt()
        assert cloud.floating_ips.get(servers.get(name).public_ip).server_id == server.id
        for locked, value in ((False, "1"), (True, "2")):
            now = servers.update(name, locked=locked, metadata={"a": value})
            assert (now.locked, now.metadata) == (locked, {"a": value})
        assert [servers.unlock(name).changed for _ in range(2)] == [True, False]
        assert servers.lock(name, dry_run=True).changed
        assert [servers.lock(name, reason="audit").changed for _ in range(2)] == [True, False]
        assert servers.get(name).lock_reason == "audit"
        with pytest.raises(Conflict, match="locked already, not for that reason; unlock it first"):
            servers.lock(name, reason="another")
        command("servers", "unlock", name)
        admin.servers.lock(server.id)
        with pytest.raises(Forbidden):
            servers.unlock(name)
    finally:
        admin.servers.unlock(server.id)
    assert servers.delete(name).changed


def test_aggregates(cloud_lab, root, name):
    then = {"hosts": ["lab"], "metadata": {"ssd": None, "gpu": "a"}}
    aggregate = lifecycle(root.aggregates, name, {"metadata": {"ssd": "true", "rack": 2}}, then)
    assert (aggregate.hosts, aggregate.metadata, aggregate.zone) == (("lab",), {"rack": "2", "gpu": "a"}, "")

    aggregate = root.aggregates.create(name, zone="east", metadata={"a": "1"})
    assert (aggregate.zone, aggregate.metadata) == ("east", {"a": "1"})
    assert root.aggregates.update(aggregate.id, zone="west", metadata={"a": "2"}).zone == "west"
    with pytest.raises(InputError, match="nova cannot take its zone away"):
        root.aggregates.update(name, zone="")
    plain = root.aggregates.create(f"{name}-plain")
    assert [root.aggregates.add_host(plain, "lab").changed for _ in range(2)] == [True, False]
    assert root.aggregates.delete(plain, dry_run=True).diff == {"hosts": (("lab",), ())}
    assert [root.aggregates.remove_host(plain, "lab").changed for _ in range(2)] == [True, False]
    with pytest.raises(NotFound, match="zz-absent"):
        root.aggregates.create(f"{name}-half", hosts=["lab", "zz-absent"])
    assert root.aggregates.find(f"{name}-half") is None


@pytest.mark.parametrize(
    ("ref", "fields"), [("flavor", {"ram": 64, "vcpus": 1, "disk": 1}), ("volume_type", {})], ids=["flavor", "type"]
)
def test_access_to_what_is_private(cloud, root, name, ref, fields):
    things, access = getattr(root, f"{ref}s"), getattr(root, f"{ref}_access")
    private = things.create(name, public=False, **fields)
    key = {ref: name, "target_project": root.projects.get(cloud.project_id).name}
    assert nameless_lifecycle(access, key).id == f"{private.id}/{cloud.project_id}"
    assert getattr(cloud, f"{ref}s").find(name) is None
    given = access.create(**key)
    assert getattr(cloud, f"{ref}s").get(name).id == private.id
    assert getattr(connect("other"), f"{ref}s").find(name) is None
    assert given in access.list()

    public = things.create(f"{name}-public", **fields)
    assert access.list(**{ref: public}) == []
    with pytest.raises((Conflict, Rejected), match="public"):
        access.ensure(**key | {ref: public})
    things.delete(private)
    assert not access.delete(given).changed


def test_image_members(cloud, admin, name, tmp_path):
    other = connect("other")
    image = cloud.images.create(name, file=disk_image(tmp_path / "disk"), visibility="private")
    key = {"image": name, "target_project": other.project_id}
    with pytest.raises(Conflict, match="is private, so it can have no members; make it shared"):
        cloud.image_members.ensure(**key)
    cloud.images.update(name, visibility="shared")
    assert nameless_lifecycle(cloud.image_members, key).status == "pending"
    assert other.images.find(image.id) is None
    with pytest.raises(Forbidden):
        cloud.image_members.ensure(**key, status="accepted")
    assert cloud.image_members.list(image=name) == []

    offered = cloud.image_members.create(**key)
    assert (other.image_members.list(), other.images.find(name)) == ([offered], None)
    accepting = key | {"image": image.id, "status": "accepted"}
    assert [other.image_members.ensure(**accepting).action for _ in range(2)] == ["updated", "unchanged"]
    assert other.images.get(name).id == image.id
    assert not cloud.image_members.ensure(**key).changed
    cloud.image_members.delete(offered)
    assert admin.image_members.create(**accepting).status == "accepted"
