import io
import os
import random

import pytest

from moorage import InputError
from moorage.cloud import Conflict, NotFound
from tests.lab.cloud.support import PREFIX, connect, disk_image, lifecycle, run

DATA = random.Random(1).randbytes(2_500_000)


@pytest.fixture(scope="module")
def box(cloud):
    return cloud.containers.create(f"{PREFIX}-box é").name


def test_images(cloud, name, tmp_path):
    first = {"file": disk_image(tmp_path / "disk.raw"), "properties": {"a/b": "1", "c": 2}}
    then = {"min_ram": 32, "tags": ["x", "y"], "properties": {"a/b": None, "d": "4"}}
    image = lifecycle(cloud.images, name, first, then)
    assert (image.disk_format, image.properties, set(image.tags)) == ("qcow2", {"c": "2", "d": "4"}, {"x", "y"})


@pytest.mark.parametrize("method", ["put", "import"])
def test_an_image_comes_back_as_it_went(cloud, name, method, tmp_path):
    seen = []
    image = connect(on_progress=seen.append).images.create(name, file=io.BytesIO(DATA), method=method)
    assert (image.status, image.disk_format, image.size) == ("active", "raw", len(DATA))
    assert [each.done for each in seen if each.total][-1] == len(DATA)
    cloud.images.download(image, tmp_path / "back")
    assert (tmp_path / "back").read_bytes() == DATA


def test_an_image_is_converted_to_the_format_in_the_settings(name, cloud, tmp_path):
    file, client = disk_image(tmp_path / "disk"), connect(image_format="vhd")
    assert client.images.ensure(name, file=file).resource.disk_format == "vhd"
    assert not client.images.ensure(name, file=file).changed
    client.images.download(name, tmp_path / "back")
    assert "file format: vpc" in run("qemu-img", "info", tmp_path / "back").stdout


def test_an_image_that_reads_another_file_is_not_converted(cloud, name, tmp_path):
    base = disk_image(tmp_path / "base", "raw")
    run("qemu-img", "create", "-f", "qcow2", "-b", base, "-F", "raw", tmp_path / "overlay")
    with pytest.raises(InputError, match=f"depends on {base}"):
        cloud.images.create(name, file=tmp_path / "overlay", disk_format="raw")
    assert cloud.images.find(name) is None


def test_new_data_replaces_our_image_but_not_a_protected_one(cloud, name):
    old = cloud.images.ensure(name, file=io.BytesIO(b"one"), min_ram=8, properties={"kept": "yes"}).resource
    new = cloud.images.ensure(name, file=io.BytesIO(b"two"), protected=True).resource
    assert new.id != old.id and (new.min_ram, new.properties, new.protected) == (8, {"kept": "yes"}, True)
    assert cloud.images.list(name=name) == [new]
    try:
        with pytest.raises(InputError, match="not ours to replace"):
            cloud.images.ensure(name, file=io.BytesIO(b"three"))
    finally:
        cloud.images.update(name, protected=False)


def test_volumes(cloud, name):
    first, then = {"size": 1, "metadata": {"a": "1"}}, {"size": 2, "description": "grown", "metadata": {"a": None}}
    volume = lifecycle(cloud.volumes, name, first, then)
    assert (volume.size, volume.status, volume.metadata, volume.description) == (2, "available", {}, "grown")


def test_volumes_from_other_things(cloud, image, name):
    first = cloud.volumes.create(name, image=image.name, size=2)
    assert (first.bootable, first.image_id) == (True, image.id)
    with pytest.raises(InputError, match="cannot shrink to 1"):
        cloud.volumes.ensure(name, size=1)
    snapshot = lifecycle(cloud.volume_snapshots, name, {"volume": name}, {"description": "d", "metadata": {"k": "v"}})
    assert (snapshot.volume_id, snapshot.size) == (first.id, 2)
    snapshot = cloud.volume_snapshots.create(name, volume=first)
    assert cloud.volumes.create(f"{name}-2", snapshot=name).snapshot_id == snapshot.id
    assert cloud.volumes.create(f"{name}-3", source_volume=name).source_volume_id == first.id


def test_backups(cloud, name):
    volume = cloud.volumes.create(name, size=1)
    assert lifecycle(cloud.volume_backups, name, {"volume": name}, {"description": "d"}).volume_id == volume.id
    cloud.volume_backups.create(name, volume=name)
    restored = cloud.volume_backups.restore(name, name)
    assert (restored.id, restored.status) == (volume.id, "available")


def test_volume_types(cloud, admin, name):
    kind = lifecycle(
        admin.volume_types,
        name,
        {"extra_specs": {"a": "1"}},
        {"description": "d", "extra_specs": {"a": None, "b": "2"}},
    )
    assert kind.extra_specs == {"b": "2"}
    usual = cloud.volume_types.list()[0]
    assert cloud.volumes.create(name, size=1, type=usual.id).type == usual.name


def test_a_volume_that_is_still_being_made_can_be_deleted(cloud, name):
    cloud.volumes.create(name, size=1, wait=False)
    assert cloud.volumes.delete(name).changed and cloud.volumes.find(name) is None


def test_containers(cloud, name):
    then = {"public": True, "metadata": {"Old_Key": None, "new": "é ☃"}}
    container = lifecycle(cloud.containers, name, {"metadata": {"Old_Key": "1"}}, then)
    assert (container.public, container.metadata) == (True, {"new": "é ☃"})


@pytest.mark.parametrize("key", ["plain", "a b/c?d#e%20f/ü☃", "up/../x", "trailing/"])
def test_objects(cloud, box, key):
    name, objects = f"{box}/{key}", cloud.objects
    assert [objects.ensure(name, data="one", metadata={"k": "v"}).action for _ in range(2)] == ["created", "unchanged"]
    assert objects.ensure(name, data="two", dry_run=True).changed and b"".join(objects.stream(name)) == b"one"
    assert objects.ensure(name, data="two").resource.metadata == {"k": "v"}
    changed = objects.update(name, content_type="text/x-test", metadata={"k": None, "l": "w"})
    assert (changed.content_type, changed.metadata, changed.size) == ("text/x-test", {"l": "w"}, 3) and changed.mark
    assert [each.name for each in objects.list(container=box, prefix=key[:2])] == [name]
    assert b"".join(objects.stream(name)) == b"two"
    assert [objects.delete(name).changed for _ in range(2)] == [True, False]


def test_a_large_object(cloud, name, tmp_path):
    (file := tmp_path / "large").write_bytes(DATA)
    sent, key, store = [], f"{name}/a/large", f"{name}_segments"
    client = connect(on_request=sent.append)
    client.containers.create(name)
    made = client.objects.ensure(key, file=file, segment_size=1 << 20).resource
    assert (made.segmented, made.size, len(client.objects.list(container=store))) == (True, len(DATA), 3)
    sent.clear()
    assert not client.objects.ensure(key, file=file).changed and [each.method for each in sent] == ["HEAD"]

    file.write_bytes(DATA[::-1][:2_000_000])
    assert client.objects.ensure(key, file=file, segment_size=1 << 20).changed
    client.objects.download(key, tmp_path / "back")
    assert (tmp_path / "back").read_bytes() == file.read_bytes() and len(client.objects.list(container=store)) == 2
    with pytest.raises(Conflict, match="holds objects; empty it first"):
        client.containers.delete(name)
    assert client.containers.empty(name).changed and client.containers.delete(name).changed
    assert client.containers.find(store) is None


def test_an_object_from_a_pipe_and_an_empty_one(cloud, box):
    reading, writing = os.pipe()
    os.write(writing, b"piped")
    os.close(writing)
    with open(reading, "rb") as pipe:
        assert cloud.objects.create(f"{box}/piped", file=pipe).size == 5
    assert [cloud.objects.ensure(f"{box}/empty", data=b"").changed for _ in range(2)] == [True, False]


def test_what_is_missing_is_named(cloud, box, tmp_path):
    with pytest.raises(NotFound, match=f"did you mean '{box}'"):
        cloud.objects.create(f"{box}x/key", data="")
    with pytest.raises(NotFound, match="has no object"):
        cloud.objects.download(f"{box}/absent", tmp_path / "file")
    with pytest.raises(InputError, match=r"cannot read .*absent: No such file"):
        cloud.objects.create(f"{box}/key", file=tmp_path / "absent")
    assert list(tmp_path.iterdir()) == []
