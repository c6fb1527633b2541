"""The cloud under test: the lab, or the one that MOORAGE_TEST_CLOUD names. See docs/lab.md."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

import moorage.cloud

ROOT = Path(__file__).resolve().parents[3]
OWN_CLOUD = os.environ.get("MOORAGE_TEST_CLOUD")
PREFIX = "moorage-test"
SMALLEST = {"ram": 64}
# In an order in which they can be deleted.
KINDS = (
    "servers", "volume_backups", "volume_snapshots", "volumes", "floating_ips", "ports", "routers", "subnets",
    "networks", "security_groups", "server_groups", "keypairs", "images", "containers",
)  # fmt: skip


def run(*command, check=True, timeout=1800, input=None):
    done = subprocess.run(list(map(str, command)), input=input or "", capture_output=True, text=True, timeout=timeout)
    if check and done.returncode:
        pytest.fail(f"{command} exited with {done.returncode}\n{done.stdout}{done.stderr}")
    return done


class Lab:
    def __init__(self):
        self.release = os.environ.get("MOORAGE_TEST_RELEASE", "current")
        self._was_up = None

    def up(self, *variants, more=False):
        if self._was_up is None:
            self._was_up = json.loads(run(ROOT / "lab/cloud", "status").stdout) is not None
        options = [word for variant in variants for word in ("--variant", variant)] + ["--more"] * more
        run(ROOT / "lab/cloud", "up", "--release", self.release, *options)

    def leave(self):
        """A lab that was running before the tests is left running."""
        if self._was_up is False:
            run(ROOT / "lab/cloud", "down")
        self._was_up = None


def name_of(role):
    """`role` is "", "other" or "admin"."""
    if not OWN_CLOUD:
        return f"lab-{role}" if role else "lab"
    variable = f"MOORAGE_TEST_{role.upper()}_CLOUD" if role else "MOORAGE_TEST_CLOUD"
    return os.environ.get(variable) or pytest.skip(f"{variable} is not set")


def connect(role="", **settings):
    return moorage.cloud.connect(name_of(role), **{"owner": PREFIX, "poll_interval": 0.5, "timeout": 300, **settings})


def command(*words, check=True, input=None):
    """Run `moorage cloud`."""
    return run(sys.executable, "-m", "moorage", "cloud", *words, "--cloud", name_of(""), check=check, input=input)


def inventory(cloud, kinds=KINDS):
    return {(kind, each.name, each.id) for kind in kinds for each in getattr(cloud, kind).list()}


def clear(cloud, kinds=KINDS, keep=()):
    """Remove what the tests made, and nothing else: a real project may hold other things."""
    for kind in kinds:
        collection = getattr(cloud, kind)
        for each in collection.list():
            ours = each.name.startswith(PREFIX) or getattr(each, "mark", "").startswith(f"moorage:{PREFIX}")
            of_another_project = collection._api.service != "identity" and not collection._is_own(each)
            if ours and not of_another_project and (kind, each.name, each.id) not in keep:
                if kind == "containers" and collection.find(each):
                    collection.empty(each)
                collection.delete(each)


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()) and time.monotonic() < deadline:
        time.sleep(0.3)
    return result


def disk_image(path, kind="qcow2", size="1M"):
    run("qemu-img", "create", "-f", kind, path, size)
    return path


def lifecycle(collection, name, first, then=None):
    """What every resource must do. Returns the record as it last was, for the caller to check further."""
    assert collection.find(name) is None
    preview = collection.ensure(name, dry_run=True, **first)
    assert (preview.action, preview.resource, collection.find(name)) == ("created", None, None)
    made = collection.ensure(name, **first)
    assert made.action == "created"
    record, again = made.resource, collection.ensure(name, **first)
    assert (again.action, again.diff, again.resource.id) == ("unchanged", {}, record.id)
    assert collection.get(record.id).name == collection.get(name).name
    if then:
        preview = collection.ensure(name, dry_run=True, **first | then)
        result = collection.ensure(name, **first | then)
        assert (result.action, result.resource.id, result.diff) == ("updated", record.id, preview.diff)
        assert len(result.diff) == len(then)
        assert collection.ensure(name, **first | then).diff == {}
        assert getattr(result.resource, "mark", "") == getattr(record, "mark", "")
        record = result.resource
    assert [each.id for each in collection.list(name=record.name)] == [record.id]
    assert collection.delete(name, dry_run=True).changed
    assert collection.delete(name).action == "deleted"
    assert collection.find(record.id) is None
    assert not collection.delete(name).changed
    return record


def nameless_lifecycle(collection, key, first=None, then=None):
    """The same, for a resource that is known by the fields of `key`."""
    first = key | (first or {})
    preview = collection.ensure(dry_run=True, **first)
    assert (preview.action, collection.match(**key)) == ("created", None)
    made, again = collection.ensure(**first), collection.ensure(**first)
    assert (made.action, again.action, again.resource) == ("created", "unchanged", made.resource)
    record = made.resource
    if then:
        preview = collection.ensure(dry_run=True, **first | then)
        result = collection.ensure(**first | then)
        assert (result.action, result.resource.id, result.diff) == ("updated", record.id, preview.diff)
        assert collection.ensure(**first | then).diff == {}
        record = result.resource
    assert collection.get(record.id) == collection.match(**key) == record
    assert collection.list(**key) == [record]
    assert collection.delete(record, dry_run=True).changed
    assert [collection.delete(record.id).action for _ in range(2)] == ["deleted", "unchanged"]
    assert collection.match(**key) is None
    return record


def check_the_script(folder):
    """Up, up again and down, as a second client sees it."""
    file = disk_image(folder / "disk.img")

    def changes(verb):
        return json.loads(run(sys.executable, Path(__file__).with_name("script.py"), verb, name_of(""), file).stdout)

    with connect() as cloud:
        kinds = [kind for kind in KINDS if cloud.offers("network") or kind not in ("ports", "routers", "subnets")]
        before = inventory(cloud, kinds)
        try:
            assert {"image", "server", "attachment", "object"} <= set(changes("up"))
            server, volume = cloud.servers.get(f"{PREFIX}-script"), cloud.volumes.get(f"{PREFIX}-script")
            assert (server.status, volume.server_ids) == ("ACTIVE", (server.id,))
            assert cloud.floating_ips.get(server.public_ip).server_id == server.id
            seen = {
                "server": server,
                "image": cloud.images.get(server.name),
                "object": cloud.objects.get(f"{server.name}/data"),
            }
            assert changes("up") == []
        finally:
            removed = changes("down")
        assert "servers" in removed
        assert inventory(cloud, kinds) == before
        assert changes("down") == []
    return seen
