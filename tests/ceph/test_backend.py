"""Planning Moorage's manager module onto a cluster, and off it."""

import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from msgspec.structs import replace

from moorage import InputError
from moorage.ceph.planning.backend import module_files
from moorage.ceph.remote.backend import digest
from moorage.ceph.remote.layout import MODULE
from moorage.ceph.state import BackendState
from tests.ceph.support import RUNNING, World, blank
from tests.lab.stores.certificates import issue

ROOT = Path(__file__).resolve().parents[2]
KEY = "ceph: {orchestrator: {server: 'https://192.0.2.9:8750/'}}"
SELECT = ("h1", "ceph orch")


def holders(world):
    return [host for host, state in world.hosts.items() if f"{MODULE}/module.py" in state.written]


def selected(world):
    settings = world.steps()[SELECT].call.args["settings"]
    world.see(backend=BackendState("moorage", True, True, digest(settings)))
    return world


@pytest.fixture
def world(tmp_path):
    return selected(World(tmp_path, ceph=KEY).running())


def test_managers_find_it_when_they_first_start(tmp_path):
    world = World(tmp_path, ceph=KEY)
    assert world.steps()[SELECT].waits.what == "a quorum of monitors"
    assert holders(world.running()) == ["h1", "h2"]
    ((_, select),) = world.steps().items()
    settings = select.call.args["settings"]
    assert (select.waits, settings["server"], settings["token"][:14]) == (
        None,
        "https://192.0.2.9:8750",
        "moor_ceph-mgr_",
    )
    assert settings["token"][14:] not in select.summary + repr(world.wanted.view)
    component_plan = selected(world).component_plan()
    assert (component_plan.steps, component_plan.waiting) == ([], [])


def test_running_managers_restart_one_at_a_time_and_the_active_one_last(tmp_path):
    world = World(tmp_path).running()
    world.see(backend=BackendState(lacking=["h1", "h2"]))
    world.declare(ceph=KEY)
    assert world.steps()[SELECT].waits.what == "the module's files"
    world.prepared()
    for host in ("h1", "h2"):
        world.change(host, module_unread=True)
    assert [key for key, step in world.steps().items() if not step.waits] == [("h2", "mgr.h2")]
    world.change("h2", module_unread=False, daemons={"mon": RUNNING, "mgr": replace(RUNNING, just_started=True)})
    assert all(step.waits for step in world.steps().values())
    assert "the managers to settle" in world.component_plan().waiting
    world.change("h2", daemons={"mon": RUNNING, "mgr": RUNNING})
    assert [key for key, step in world.steps().items() if not step.waits] == [("h1", "mgr.h1")]
    world.change("h1", module_unread=False)
    assert world.component_plan().waiting == ["the managers to load Moorage's module"]
    world.see(backend=BackendState())
    assert not world.steps()[SELECT].waits


def test_the_first_osds_wait_until_it_has_restarted_the_managers(world):
    world.see(osds={}, backend=replace(world.cluster.backend, serving=False), active_mgr="")
    for host in world.hosts:
        world.change(host, osds=[], disks=[blank("b")])
    assert world.steps()["h3", "osd on /dev/sdb"].waits.what in world.component_plan().waiting
    world.see(backend=replace(world.cluster.backend, serving=True), active_mgr="h1")
    assert not world.steps()["h3", "osd on /dev/sdb"].waits


def test_it_is_awaited_until_it_serves(world):
    world.see(backend=replace(world.cluster.backend, serving=False))
    assert world.component_plan().waiting == ["the active manager to start Moorage's module"]


def test_a_manager_out_of_sight_is_not_waited_for(tmp_path):
    world = World(tmp_path, ceph=KEY).running()
    world.see(backend=BackendState(lacking=["h2"]))
    del world.hosts["h2"]
    assert (world.steps()[SELECT].waits.what, world.component_plan().waiting) == ("the host of mgr.h2 to answer", [])


def test_a_new_manager_gets_it_before_it_starts(world):
    world.declare(mgr="service_type: mgr\nplacement: {label: ceph}")
    assert world.steps()["h3", "mgr.h3"].waits.what == "its host's packages and files"
    assert holders(world.prepared()) == ["h1", "h2", "h3"]


def test_a_new_address_restarts_nothing(world):
    world.declare(ceph=KEY.replace("8750", "9000"))
    assert [(key, step.action) for key, step in world.steps().items()] == [(SELECT, "update")]


@pytest.mark.parametrize(
    ("found", "words"),
    [(BackendState("cephadm"), "module disable cephadm"), (BackendState(broken={"h2": "no ssl"}), "mgr.h2 cannot run")],
)
def test_obstacles(tmp_path, found, words):
    world = World(tmp_path, ceph=KEY).running()
    world.see(backend=found)
    assert words in world.steps()[SELECT].blocked.cause


def test_the_files_go_only_once_it_is_disabled(world):
    world.declare(ceph="ceph: {}")
    assert [(key, step.action, step.destroys) for key, step in world.steps().items()] == [(SELECT, "remove", None)]
    cluster, world.cluster = world.cluster, None
    assert holders(world.prepared()) == ["h1", "h2"]
    world.cluster = replace(cluster, backend=BackendState())
    assert holders(world.prepared()) == []
    assert world.steps() == {}


def test_a_file_that_was_left_out_needs_a_grant(world):
    world.declare(ceph="")
    assert world.steps()[SELECT].destroys.name == "ceph"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("orchestrator: {}", "has no 'server'"),
        ("orchestrator: true", "must be a mapping"),
        ("orchestrator: {server: 'moorage:8750'}", "must be the URL"),
        ("orchestrator: {server: 'https://u:p@moorage'}", "must be the URL"),
        ("orchestrator: {server: 'https://m:99999'}", "must be the URL"),
        ("orchestrator: {server: 'https://m', token: x}", "unknown key 'token'"),
        ("orchestrator: {server: 'http://m', ca_file: ceph.yaml}", "without TLS"),
        ("orchestrator: {server: 'http://m'}", "would cross the network in clear"),
        ("orchestrator: {server: 'https://m', ca_file: none.pem}", "cannot read none.pem"),
        ("orchestrator: {server: 'https://m', ca_file: ceph.yaml}", "holds no whole certificate"),
        ("orchestrator: {server: 'https://m'}, config: {mgr: {mgr/orchestrator/orchestrator: rook}}", "sets mgr/"),
    ],
)
def test_refusals(tmp_path, text, words):
    with pytest.raises(InputError, match=f"ceph.yaml:1.*{words}"):
        World(tmp_path, ceph=f"ceph: {{{text}}}")


def test_only_the_certificates_of_a_file_are_passed_on(tmp_path):
    issued = issue(tmp_path / "issued")
    certificate, key = ((issued / name).read_text() for name in ("ca.crt", "ca.key"))
    (tmp_path / "both.pem").write_bytes(f"# ours\n{key}{certificate}".replace("\n", "\r\n").encode("utf-8-sig"))
    world = World(tmp_path, ceph="ceph: {orchestrator: {server: 'https://m', ca_file: both.pem}}").running()
    assert world.steps()[SELECT].call.args["settings"]["ca"] == certificate


def test_the_wheel_carries_it(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "installed")
    script = "from moorage.ceph.planning import backend; print(backend.__file__); print(backend.module_files())"
    shown = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path / "installed", text=True)
    assert shown.splitlines() == [str(tmp_path / "installed/moorage/ceph/planning/backend.py"), str(module_files())]
