"""What is asked is done or refused, where only the real services can show it."""

import io
from concurrent.futures import ThreadPoolExecutor

import pytest

from moorage import InputError
from moorage.cloud import Conflict
from tests.lab.cloud.support import connect, eventually, inventory


def test_another_tools_snapshot_is_not_ours(cloud, server, name):
    cloud.request("compute", "POST", f"/servers/{server.id}/action", json={"createImage": {"name": name}}, warn=False)
    assert cloud.images.wait(name).mark == ""
    with pytest.raises(InputError, match="not ours to replace"):
        cloud.images.ensure(name, file=io.BytesIO(b"other"))
    cloud.images.delete(name)


def test_new_data_keeps_an_images_members(cloud, name):
    friend = connect("other").project_id
    old = cloud.images.create(name, file=io.BytesIO(b"one"), visibility="shared")
    cloud.request("image", "POST", f"/images/{old.id}/members", json={"member": friend}, warn=False)
    new = cloud.images.ensure(name, file=io.BytesIO(b"two")).resource
    members = cloud.request("image", "GET", f"/images/{new.id}/members", warn=False).json()["members"]
    assert new.id != old.id and [each["member_id"] for each in members] == [friend]


def test_a_snapshot_of_a_server_on_a_volume_leaks_nothing(cloud, basics, name):
    before = inventory(cloud)
    server = cloud.servers.create(name, boot_volume=1, **basics)
    assert cloud.servers.delete(server, dry_run=True).diff == {"volumes": ((f"{name}-boot",), ())}
    image = cloud.servers.snapshot(server, name)
    with pytest.raises(Conflict, match="has snapshots"):
        cloud.servers.delete(server)
    cloud.images.delete(image)
    cloud.servers.delete(server)
    assert inventory(cloud) == before


def test_the_sweep_leaves_a_volume_that_a_server_had(cloud, basics, name):
    server = cloud.servers.create(name, volumes=[{"size": 1}], user_data="one", **basics)
    with pytest.raises(InputError, match="other user_data"):
        cloud.servers.ensure(name, user_data="two")
    volume = cloud.volumes.get(f"{name}-1")
    cloud.request("compute", "DELETE", f"/servers/{server.id}/os-volume_attachments/{volume.id}", warn=False)
    assert eventually(lambda: cloud.volumes.get(volume).status == "available")
    cloud.request("compute", "DELETE", f"/servers/{server.id}", warn=False)
    assert eventually(lambda: cloud.servers.find(server) is None)
    assert [each.kept for each in cloud.sweep(grace=0) if each.kind == "volume"] == [True]
    assert cloud.volumes.delete(volume).changed


def test_a_server_with_no_security_groups_is_in_none(cloud, basics, name):
    try:
        fields = basics | {"security_groups": [], "boot_volume": 1}
        assert cloud.servers.ensure(name, **fields).resource.security_groups == ()
        assert not cloud.servers.ensure(name, keep_boot_volume=False, **fields).changed
        assert not cloud.volumes.ensure(f"{name}-boot", image=basics["image"]).changed
        with pytest.raises(InputError, match="boot volume that goes with it"):
            cloud.servers.ensure(name, keep_boot_volume=True, **fields)
    finally:
        cloud.servers.delete(name)


def test_a_credentials_other_secret_or_fewer_roles_are_refused(cloud, name):
    ensure = cloud.application_credentials.ensure
    try:
        assert [ensure(name, secret="one-secret", roles=["member"]).changed for _ in range(2)] == [True, False]
        for other in ({"secret": "two-secret"}, {"roles": ["reader"]}):
            with pytest.raises(InputError, match="cannot be changed"):
                ensure(name, **other)
    finally:
        cloud.application_credentials.delete(name)


def test_a_users_new_password_is_set(admin, name):
    try:
        actions = [admin.users.ensure(name, password=each).action for each in ("one-pw", "one-pw", "two-pw", "two-pw")]
        assert actions == ["created", "unchanged", "updated", "unchanged"]
    finally:
        admin.users.delete(name)


def test_of_three_clients_that_ensure_one_name_one_creates_it(cloud, name):
    with ThreadPoolExecutor(3) as pool:
        clients = [connect() for _ in range(3)]
        assert all(each.networks.list() for each in clients)
        results = list(pool.map(lambda each: each.networks.ensure(name), clients))
    assert {each.resource.id for each in results} == {cloud.networks.get(name).id}
