"""The interface and its command line, on a site whose hosts are this machine and which has no cluster."""

import json
import pickle
import subprocess
import sys

import pytest

from moorage import orchestrator
from moorage.orchestrator import (
    DeviceSelection,
    DriveGroupSpec,
    DriveGroupValidationError,
    InventoryDevice,
    NoOrchestrator,
    Orchestrator,
    OrchestratorClientMixin,
    OrchestratorError,
    OrchestratorValidationError,
    ReadCompletion,
    ServiceDescription,
    SiteOrchestrator,
    StatelessServiceSpec,
    raise_if_exception,
)
from moorage.reconcile.ledger import Ledger
from moorage.site import Site
from tests.ceph.drives.support import TB, hdd

SITE = "host_defaults: {connection: local, labels: [usual]}\nhosts: {a: {}}\n"


@pytest.fixture
def site(tmp_path):
    (tmp_path / "site.yaml").write_text(SITE)
    with Site(tmp_path) as site:
        site.commit()
        yield site


@pytest.fixture
def backend(site):
    return SiteOrchestrator(site)


def hosts(backend):
    backend.wait([read := backend.get_hosts()])
    return {node.name: node.labels for node in read.result}


def test_a_write_is_persistent_before_it_is_effective_and_survives_its_process(tmp_path, site, backend):
    write = backend.add_host("b")
    assert (write.is_read, write.should_wait, write.is_persistent) == (False, True, False)
    assert not backend.wait([write])
    assert (write.should_wait, write.is_persistent, write.is_effective) == (False, True, False)
    assert hosts(SiteOrchestrator(tmp_path)) == {"a": ["usual"], "b": ["usual"]}
    assert backend.wait([write])
    assert (write.is_complete, write.is_effective, write.progress) == (True, True, (1, "done"))


def test_writes_share_one_commit_and_a_refused_one_takes_no_other_with_it(site, backend):
    writes = [backend.add_host("b"), backend.add_host("-c"), backend.update_mons(3), backend.add_host_label("b", "x")]
    backend.wait(writes)
    assert [type(each.exception) for each in writes[1:3]] == [OrchestratorValidationError] * 2
    assert (len(site.history()), hosts(backend)) == (2, {"a": ["usual"], "b": ["usual", "x"]})


def test_an_argument_of_the_wrong_type_fails_only_its_own_operation(backend):
    wrong = [backend.add_stateless_service("mds", StatelessServiceSpec("a", 1, "label")), backend.get_inventory("a")]
    backend.wait([*wrong, right := backend.add_host("b")])
    assert ([type(each.exception) for each in wrong], right.is_persistent) == ([OrchestratorValidationError] * 2, True)


def test_a_run_does_not_overwrite_what_an_operator_wrote_meanwhile(site):
    store = site._workspace.store
    store.record({"ceph": {"upgrade": {"paused": ""}}})
    ledger = Ledger(store)
    ledger.edit("ceph", {"upgrade": {"paused": "", "held_since": 1}, "other": 1})
    store.record({"ceph": {"upgrade": {"paused": "asked"}}})
    ledger.flush()
    assert dict(store.ledger("ceph").whole()) == {"upgrade": {"paused": "asked"}, "other": 1}


def test_a_superseded_write_ends_errored(backend):
    writes = [backend.add_host_label("a", "x"), backend.remove_host_label("a", "x")]
    assert [backend.wait(writes), backend.wait(writes)] == [False, True]
    with pytest.raises(OrchestratorError, match="superseded"):
        raise_if_exception(writes[0])
    assert writes[1].is_effective


def test_a_host_that_cannot_be_reached_is_not_added(tmp_path, site, backend):
    (tmp_path / "site.yaml").write_text(SITE.replace("labels", "python: /no/python, labels"))
    site.commit()
    assert backend.wait([write := backend.add_host("b")])
    assert ("cannot reach b" in str(write.exception), list(hosts(backend))) == (True, ["a"])


def test_an_override_is_reported_exported_and_reset(site, backend):
    backend.wait([backend.add_host_label("a", "x")])
    assert site.export()["hosts"]["a"] == {"address": "127.0.0.1", "labels": ["usual", "x"], "connection": "local"}
    assert "site.yaml:2: the host a is overridden" in site.plan()["warnings"][0]
    backend.wait([backend.remove_host("a")])
    site.commit()
    assert hosts(backend) == {}
    backend.wait([backend.reset("a")])
    assert (hosts(backend), site.plan()["warnings"]) == ({"a": ["usual"]}, [])


def test_a_site_that_was_never_committed_is_read_from_its_files(tmp_path):
    (tmp_path / "site.yaml").write_text(SITE)
    backend = SiteOrchestrator(tmp_path)
    assert (list(hosts(backend)), (tmp_path / ".moorage").exists()) == (["a"], False)
    backend.wait([backend.add_host("b")])
    assert list(hosts(backend)) == ["a", "b"]


def test_a_record_that_changes_after_the_call_changes_nothing(backend):
    spec = StatelessServiceSpec()
    spec.name = "a b"
    write = backend.add_stateless_service("mds", spec)
    spec.name = "fine"
    backend.wait([write])
    assert "cannot be 'a b'" in str(write.exception)


def test_a_client_forwards_to_the_chosen_backend():
    class Answer(ReadCompletion):
        @property
        def result(self):
            return ["node"]

    class Theirs(Orchestrator):
        def get_inventory(self, node_filter=None, refresh=False):
            return Answer()

        def is_orchestrator_module(self):
            return False

    client = OrchestratorClientMixin()
    with pytest.raises(NoOrchestrator):
        client.get_hosts()
    orchestrator.set_backend(Theirs())
    try:
        client._orchestrator_wait([answer := client.get_hosts()])
        assert (answer.result, client.available(), client.is_orchestrator_module()) == (["node"], (None, None), True)
        with pytest.raises(NotImplementedError):
            client.add_host("a")
    finally:
        orchestrator.set_backend(None)


def test_the_sites_backend_has_every_operation():
    assert {name for name in vars(Orchestrator) if name not in vars(SiteOrchestrator)} <= {
        "is_orchestrator_module",
        "__dict__",
        "__weakref__",
    }


@pytest.mark.parametrize("error", [NoOrchestrator(), DriveGroupValidationError("no"), OrchestratorError("no")])
def test_an_error_crosses_processes(error):
    back = pickle.loads(pickle.dumps(error))
    assert (type(back), str(back)) == (type(error), str(error))


@pytest.mark.parametrize("given", [{}, {"paths": ["/dev/sdb"], "count": 1}, {"size": "big"}, {"model": "x"}])
def test_a_device_selection_is_checked_as_it_is_made(given):
    with pytest.raises(DriveGroupValidationError):
        DeviceSelection.from_json(given)


def test_a_drive_group_knows_its_hosts():
    group = DriveGroupSpec.from_json({"host_pattern": "n[12]", "data_devices": {"rotates": False}, "db_slots": None})
    assert group.hosts(["n1", "n3"]) == ["n1"]
    with pytest.raises(DriveGroupValidationError, match="matches none of the hosts"):
        group.validate(["n3"])


def test_records():
    device = InventoryDevice.from_ceph_volume_inventory(hdd("sdb", 4 * TB))
    assert (device.type, device.id, device.size, device.available) == ("hdd", "/dev/sdb", 4 * TB, True)
    assert device.pretty_print().split()[:4] == ["/dev/sdb", "hdd", "3.64", "TB"]
    assert "Device Path" in device.pretty_print(only_header=True)
    assert ServiceDescription("n1", status=0).to_json() == {"nodename": "n1", "status": 0}


def orch(folder, *words, status=0):
    ran = subprocess.run(
        [sys.executable, "-m", "moorage", "-C", folder, "orch", *words], capture_output=True, text=True, timeout=60
    )
    assert (ran.returncode, "Traceback" in ran.stderr) == (status, False), ran.stderr
    return ran.stdout + ran.stderr


def test_the_command_line(tmp_path, site):
    assert orch(tmp_path, "host", "add", "c", "--dry-run") == "Would add the host c.\n"
    added = json.loads(orch(tmp_path, "host", "add", "b", "127.0.0.1", "--labels", "x,y", "--json"))
    assert added == {"result": "b", "persistent": True, "effective": True}
    assert orch(tmp_path, "host", "ls").splitlines()[2].split() == ["b", "127.0.0.1", "x", "y"]
    assert orch(tmp_path, "host", "ls", "--detail", "--label", "x", "-f", "yaml").startswith("hostname: b\n")
    assert json.loads(orch(tmp_path, "status", "--format=json")) == {"paused": False, "unfinished": []}
    assert "no Ceph cluster" in orch(tmp_path, "osd", "rm", "3", "--zap", status=2)
    assert "pass --force" in orch(tmp_path, "device", "zap", "a", "/dev/null", status=2)
    (tmp_path / "specs.txt").write_text("service_type: mon\n---\nservice_type: mgr\nplacment: 1\n")
    assert "specs.txt:4: unknown key 'placment'" in orch(tmp_path, "apply", "-i", tmp_path / "specs.txt", status=2)
