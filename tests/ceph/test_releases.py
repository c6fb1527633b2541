"""Which Ceph each host gets, and the type of a new cluster's keys."""

import pytest

from moorage import InputError
from moorage.ceph.remote.cephx import type_of_key
from moorage.ceph.state import HostState
from tests.ceph.support import ADDRESSES, World

CLIENTS = "ceph: {clients: {app: {caps: {mon: allow r}}, kernel: {caps: {mon: allow r}, key_type: aes}}}"
ARMOURED = "-----BEGIN PGP PUBLIC KEY BLOCK-----\n\nbWFkZSB1cA==\n-----END PGP PUBLIC KEY BLOCK-----\n"


def offering(folder, *offers, **files):
    world = World(folder, **files)
    for name, offered in zip(ADDRESSES, offers * (3 // len(offers)), strict=True):
        world.change(name, offered=offered, missing=["ceph-common"])
    return world


def installs(world):
    return [step.call.args["version"] for step in world.steps().values() if step.name == "packages"]


@pytest.mark.parametrize(
    ("version", "key_type"),
    [("16.2.15", "aes"), ("18.2.7", "aes"), ("19.2.5", "aes"), ("19.2.6", "aes256k"), ("20.2.4", "aes256k")],
)
def test_a_new_cluster_gets_the_type_of_key_that_its_release_wants(tmp_path, version, key_type):
    world = offering(tmp_path, [version], ceph=CLIENTS)
    founding = world.steps()["h1", "mon.h1"].call.args
    clients = world.wanted.known("clients")
    keys = founding["admin_key"], founding["mon_key"], clients["app"]["key"], clients["kernel"]["key"]
    assert list(map(type_of_key, keys)) == [key_type, key_type, key_type, "aes"]
    assert len(set(keys)) == 4


@pytest.mark.parametrize(
    ("pin", "offers", "expected"),
    [
        ("", [["21.2.0", "20.2.4", "18.2.7"]], ["20.2.4"] * 3),
        ("", [["20.2.4", "18.2.7"], ["18.2.7"], ["20.2.4", "18.2.6"]], ["18.2.7", "18.2.7", "18.2.6"]),
        ("release: reef", [["20.2.4", "18.2.7"]], ["18.2.7"] * 3),
        ("release: 18.2.6", [["18.2.7", "18.2.6"]], ["18.2.6"] * 3),
        ("release: 19.2", [["20.2.4", "19.2.3"]], ["19.2.3"] * 3),
    ],
)
def test_the_version_of_a_new_cluster(tmp_path, pin, offers, expected):
    assert installs(offering(tmp_path, *offers, ceph=f"ceph: {{{pin}}}")) == expected


@pytest.mark.parametrize(
    ("pin", "offers", "words"),
    [
        ("", [["14.2.21"]], "its sources offer Ceph 14.2.21, and Moorage supports 16 to 20"),
        ("", [[]], "its sources offer no Ceph, and Moorage supports 16 to 20"),
        ("release: 20", [["18.2.7"]], "its sources offer Ceph 18.2.7, and ceph.release is 20; give it a source"),
        ("", [["20.2.0"], ["20.2.4"], ["20.2.4"]], "its sources offer Ceph 20.2.0, and the other hosts get 20.2.4"),
    ],
)
def test_a_release_that_does_not_fit_is_refused_before_anything_is_installed(tmp_path, pin, offers, words):
    steps = offering(tmp_path, *offers, ceph=f"ceph: {{{pin}}}").steps()
    assert words in steps["h1", "host"].blocked.cause
    assert [step.name for step in steps.values() if not step.blocked] == []


@pytest.mark.parametrize(
    ("pin", "running", "words"),
    [
        ("release: 20", "18.2.7+ds-1", "go there with `moorage orch upgrade start 20`"),
        ("release: 16", "18.2.7+ds-1", "cannot go back to 16"),
        ("", "15.2.17-1", "it runs Ceph 15.2.17, and Moorage supports 16 to 20"),
    ],
)
def test_a_running_cluster_is_never_moved_by_its_pin(tmp_path, pin, running, words):
    world = World(tmp_path, ceph=f"ceph: {{{pin}}}").running()
    for name in ADDRESSES:
        world.change(name, version=running)
    (step,) = world.steps().values()
    assert words in step.blocked.cause


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("release: octopus", "does not support a Ceph release 'octopus'; give a release from 16 to 20"),
        ("release: 21", "does not support a Ceph release '21'"),
        ("repository: {url: 'https://me:pw@packages.example.org', key_file: key.asc}", "has no login"),
        ("repository: {url: 'https://packages.example.org'}", "key_file"),
        ("repository: {url: 'https://packages.example.org', key_file: osds.yaml}", "holds no public key"),
    ],
)
def test_a_wrong_release_or_repository_is_refused(tmp_path, text, words):
    (tmp_path / "key.asc").write_text(ARMOURED)
    with pytest.raises(InputError, match=words):
        World(tmp_path, ceph=f"ceph: {{{text}}}")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_repository_is_set_up_before_the_packages(tmp_path, encoding):
    (tmp_path / "key.asc").write_text(f"Saved from a browser\n{ARMOURED}", encoding=encoding, newline="\r\n")
    world = offering(tmp_path, ["20.2.4"], ceph="ceph: {repository: {url: 'file:/srv/ceph', key_file: key.asc}}")
    world.change("h1", repository_stale=True)
    first, second, *_ = (step for (host, _), step in world.steps().items() if host == "h1")
    assert (first.name, second.name, first.call.args["repository"]["key"]) == ("repository", "packages", ARMOURED)


def test_only_a_managers_host_gets_the_workarounds_that_it_needs(tmp_path):
    world = World(tmp_path).running()
    world.change("h1", workarounds=["sitecustomize"])
    world.change("h3", workarounds=["sitecustomize"])
    (step,) = world.steps().values()
    files = step.call.args["files"]
    drop_in, _ = files["/etc/systemd/system/ceph-mgr@.service.d/moorage.conf"]
    assert (step.host, drop_in) == ("h1", "[Service]\nEnvironment=PYTHONPATH=/usr/local/lib/moorage/ceph-mgr\n")
    assert [path for path in files if "/ceph-mgr/" in path] == ["/usr/local/lib/moorage/ceph-mgr/sitecustomize.py"]


@pytest.mark.parametrize(("version", "blocked"), [("18.2.7", False), ("20.2.4", True)])
def test_a_host_with_only_the_admin_keyring_needs_only_to_understand_it(tmp_path, version, blocked):
    world = offering(tmp_path, [version], desk="hosts: {desk: {labels: [_admin]}}")
    world.hosts["desk"] = HostState(offered=["16.2.15"], missing=["ceph-common"])
    assert (
        any("cannot use the administrator's aes256k key" in str(it.blocked) for it in world.steps().values()) == blocked
    )
