"""The module behind Ceph's own commands and interface, with a stand-in for the server and no host."""

import errno
import inspect
import logging
import pickle
from types import SimpleNamespace

import pytest

from tests.ceph.manager import loaded
from tests.lab.conftest import RELEASE, SYSTEM

REMOVAL = {"osd": 3, "host": "h2", "state": "draining", "pgs": 7, "replace": False, "force": False, "zap": True}
FACTS = {
    "system": {"distribution": "debian", "version": "13", "kernel": "6.12", "architecture": "x86_64"},
    "processors": {"model": "any", "count": 2},
    "memory": {"bytes": 2048},
    "interfaces": {},
    "disks": [],
}


@pytest.fixture(scope="module")
def package():
    with loaded(SYSTEM) as package:
        yield package


class Manager:
    """`answers` holds the server's answer to each operation, or a function of its arguments."""

    def __init__(self, package, patch):
        import orchestrator

        self.ceph, self.calls, self.answers = orchestrator, [], {"list_services": []}
        self.module, self.cli = object.__new__(package.Module), object.__new__(orchestrator.OrchestratorCli)
        # Ceph calls this when a module is collected.
        self.module._unconfigure_logging = self.cli._unconfigure_logging = lambda: None
        self.module.get_store = lambda key: "{}"
        self.cli._select_orchestrator, self.cli.remote = lambda: "moorage", self._remote
        self.cli._logger, self.cli.module_name = logging.getLogger(), "orchestrator"
        patch.setattr(package.api, "call", self._call)

    def _remote(self, _, name, *positional, **named):
        """As between the interpreters of 20.2."""
        return pickle.loads(pickle.dumps(getattr(self.module, name)(*positional, **named)))

    def _call(self, settings, name, arguments):
        self.calls.append((name, arguments))
        answer = self.answers.get(name, ["done"])
        return answer(**arguments) if callable(answer) else answer

    def command(self, prefix, given="", **words):
        """Whichever module declares it serves it, and only one may."""
        commands = {"prefix": prefix, **words}
        ours = any(it["cmd"].partition(" name=")[0] == prefix for it in self.module.COMMANDS)
        serve = self.module._handle_command if ours else self.cli._handle_command
        return SimpleNamespace(**dict(zip(("status", "out", "err"), serve(given, commands), strict=True)))

    def refuse(self, message):
        raise self.ceph.OrchestratorError(message, -errno.EINVAL)


@pytest.fixture
def manager(package, monkeypatch):
    return Manager(package, monkeypatch)


def test_every_argument_of_cephs_interface_is_honoured_or_refused_by_name(manager):
    refused = set()
    for name in (name for name, it in manager.module.get_feature_set().items() if it["available"]):
        ours = inspect.signature(getattr(type(manager.module), name)).parameters
        theirs = inspect.signature(getattr(manager.ceph.Orchestrator, name)).parameters
        assert {key for key, it in ours.items() if it.default is it.empty} <= theirs.keys(), name
        for key in theirs.keys() - ours.keys():
            assert f"--{key.replace('_', '-')} here" in getattr(manager.module, name)(**{key: True}).exception_str
            refused.add(key)
    assert {"image", "limit"} <= refused
    assert manager.calls == []


def test_an_argument_of_a_later_release_passes_only_while_it_asks_for_nothing(manager):
    assert "--later here" in manager.module.zap_device("h1", "/dev/sdb", later=0).exception_str
    assert "with 3 arguments" in manager.module.zap_device("h1", "/dev/sdb", True).exception_str
    assert manager.calls == []
    manager.module.zap_device("h1", "/dev/sdb", later=False)
    assert manager.calls == [("zap_device", {"host": "h1", "path": "/dev/sdb"})]


HOST, VERSION = {"hostname": "h1"}, {"ceph_version": "20.2"}
OSD, SERVICE = {"name": "osd.1", "daemon_name": "osd.1"}, {"service_name": "osd.a"}


@pytest.mark.parametrize(
    ("prefix", "words", "operation", "arguments"),
    [
        ("orch host add", HOST, "apply", {"specs": [{"service_type": "host", **HOST, "addr": "h1"}]}),
        ("orch host rm", {**HOST, "force": True}, "remove_host", {"host": "h1", "force": False}),
        ("orch host rm", {**HOST, "force": True, "offline": True}, "remove_host", {"force": True, "offline": True}),
        ("orch host set-addr", {**HOST, "addr": "192.0.2.1"}, "update_host_addr", {"addr": "192.0.2.1"}),
        ("orch host label rm", {**HOST, "label": "a"}, "remove_host_label", {"host": "h1", "label": "a"}),
        ("orch host drain", HOST, "drain_host", HOST),
        ("orch host drain stop", HOST, "stop_drain_host", HOST),
        ("orch host maintenance enter", {**HOST, "force": True}, "enter_host_maintenance", {"force": False}),
        ("orch host maintenance exit", HOST, "exit_host_maintenance", HOST),
        ("orch daemon add osd", {"svc_arg": "h1:/dev/sdb"}, "create_osds", {}),
        ("orch osd rm", {"osd_id": ["1"], "replace": True}, "remove_osds", {"replace": True, "zap": False}),
        ("orch osd rm stop", {"osd_id": ["1"]}, "stop_remove_osds", {"osd_ids": ["1"]}),
        ("orch rm", SERVICE, "remove_service", SERVICE),
        ("orch set-unmanaged", SERVICE, "set_unmanaged", {**SERVICE, "value": True}),
        ("orch set-managed", SERVICE, "set_unmanaged", {**SERVICE, "value": False}),
        ("orch", {"action": "reconfig", **SERVICE}, "service_action", {"service_type": "osd", "service_name": "a"}),
        ("orch daemon", {"action": "stop", **OSD}, "daemon_action", {"action": "stop", "force": False}),
        ("orch daemon redeploy", OSD, "daemon_action", {"action": "redeploy", "daemon_name": "osd.1"}),
        ("orch upgrade ls", {}, "upgrade_available", {}),
        ("orch upgrade check", VERSION, "upgrade_check", {"upgrade_spec": "20.2"}),
        ("orch upgrade start", VERSION, "upgrade_start", {"upgrade_spec": "20.2"}),
        *((f"orch upgrade {verb}", {}, f"upgrade_{verb}", {}) for verb in ("pause", "resume", "stop")),
    ],
)
def test_a_command_reaches_its_operation(manager, prefix, words, operation, arguments):
    assert manager.command(prefix, **words).status == 0
    ((name, sent),) = manager.calls
    assert (name, {key: sent[key] for key in arguments}) == (operation, arguments)


def test_keys_rotate_whether_or_not_ceph_has_the_command(manager):
    manager.answers["daemon_action"] = lambda action, daemon_name, force: manager.refuse(f"{action} {daemon_name}")
    ran = manager.command("orch daemon" if RELEASE == 18 else "orch daemon rotate-key", action="rotate-key", **OSD)
    assert (ran.status, ran.err) == (-errno.EINVAL, "rotate-key osd.1")


@pytest.mark.parametrize("kind", ["mon", "mgr", "crash", "mds", "rgw", "nfs", "iscsi"])
def test_defaults_of_cephs_spec_classes_are_not_sent(manager, kind):
    named = {"service_id": "a"} if kind not in ("mon", "mgr", "crash") else {}
    document = {"service_type": kind, **named, **({"spec": {"pool": "p"}} if kind == "iscsi" else {})}
    assert manager.command("orch apply", repr(document)).status == 0
    assert manager.calls[-1][1]["specs"] == [document]


def test_no_overwrite_leaves_a_service_alone(manager):
    manager.answers["list_services"] = [{"service_name": "crash", "document": {"service_type": "crash"}}]
    assert "Skipped crash" in manager.command("orch apply", "service_type: crash", no_overwrite=True).out
    assert [name for name, _ in manager.calls] == ["list_services"]


def test_continue_on_error_applies_the_rest_with_hosts_first(manager):
    stored = []

    def apply(specs, source):
        kinds = [spec["service_type"] for spec in specs]
        return manager.refuse("no") if "mgr" in kinds else stored.extend(kinds)

    manager.answers["apply"] = apply
    spec = manager.ceph._interface.ServiceSpec
    specs = [spec("mgr"), spec("crash"), manager.ceph.HostSpec("h4")]
    assert (manager.module.apply(specs).result, stored) == (None, [])
    results = manager.module.apply(specs, continue_on_error=True).result
    assert results == ["Added host 'h4'", "Failed to apply mgr: no", "Scheduled crash update..."]
    assert stored == ["host", "crash"]


def test_a_removal_suits_the_command_and_the_dashboard(manager, package):
    manager.answers["remove_osds_status"] = [REMOVAL]
    row = manager.command("orch osd rm status").out.splitlines()[1]
    assert row.split() == ["3", "h2", "draining", "7", "False", "False", "True"]
    assert "osd_id: 3" in manager.command("orch osd rm status", format="yaml").out
    (removal,) = manager.module.remove_osds_status().result
    assert (removal.osd_id, package.__name__.encode() in pickle.dumps(removal)) == (3, False)


def test_a_host_that_does_not_answer_does_not_hide_the_facts_of_others(manager):
    manager.answers["get_hosts"] = [{"name": "h1"}, {"name": "h2"}]
    manager.answers["get_facts"] = lambda hostname: [HOST | FACTS] if hostname == "h1" else manager.refuse("down")
    found = manager.module.get_facts().result
    assert [(it["hostname"], it.get("memory_total_kb")) for it in found] == [("h1", 2), ("h2", None)]
    assert manager.module.get_facts("h2").result == [{"hostname": "h2"}]
    assert "down" in manager.module.get_facts("h9").exception_str


def test_what_moorage_lacks_is_refused_without_an_exception_leaving_the_module(manager):
    assert manager.module.rescan_host("h1").result is None
    assert "does not support `orch host rescan`" in manager.command("orch host rescan", **HOST).err
    assert manager.module.get_feature_set()["rescan_host"] == {"available": False}
