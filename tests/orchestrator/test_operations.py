"""An operation is stored with what it asks for, and any process can see it to its end."""

import pytest

from moorage.engine.registry import REGISTRY
from moorage.orchestrator import SiteOrchestrator
from moorage.orchestrator.access import SiteAccess
from moorage.orchestrator.operation import judged
from moorage.orchestrator.operation_log import OperationLog
from moorage.site.options import run_options
from moorage.store.blobs import Ref
from moorage.store.sections import SECTIONS
from moorage.store.store import Store
from tests.ceph.operations import Operations

# What the first release stores, on this same simulation, for `osd rm 3 --zap` and `daemon restart mon.h2`.
REMOVAL = {"subject": "uuid-serial:7", "host": "h4", "id": 3, "weight": 1.0, "taken_in": True, "zap": True}
ORDERS = {
    "hold h4 serial:3": {"order": "hold", "subject": "h4 serial:3", "path": "/dev/sdb"},
    "removal uuid-serial:7": {"order": "removal", **REMOVAL},
    "restart mon.h2": {"order": "restart", "subject": "mon.h2", "host": "h2"},
}
REQUEST = {
    "id": "1",
    "operation": "remove_osds",
    "author": "ops",
    "time": "2026-01-01T00:00:00Z",
    "server": "gone",
    "result": [3],
    "persistent": True,
    "effective": False,
    "progress": {"fraction": 0.1, "message": "stored"},
    "error": None,
}


@pytest.fixture
def cluster():
    cluster = Operations()
    cluster.world.pace = 1
    cluster.apply()
    with cluster.box.open() as cluster.site:
        cluster.store = cluster.site._workspace.store
        yield cluster
    cluster.teardown()


def verdict(cluster, identifier):
    seen = SiteAccess(cluster.site._workspace, run_options({"parallel": 1})).look()
    return judged(OperationLog(cluster.store).get(identifier), seen.world, seen.entries)


def test_what_the_first_release_left_unfinished_is_finished(cluster):
    cluster.world.granted.add(("remove", "uuid-serial:7"))
    cluster.world.granted.add(("wipe", "uuid-serial:7"))
    cluster.store.record({"ceph": ORDERS, "requests": {"1": Ref(REQUEST)}})
    assert "the removal of osd.3" in verdict(cluster, "1").message

    cluster.apply(timeout=30)
    assert verdict(cluster, "1").effective
    assert sorted(osd.id for osd in cluster.world.osds.values()) == [0, 1, 2]
    assert cluster.world.hosts["h4"].disks == {"serial:3": ""}
    assert any("mon.h2 (restart" in line for line in cluster.world.log)


def test_an_operation_and_its_orders_are_one_write(cluster, monkeypatch):
    writes, record = [], Store.record
    with monkeypatch.context() as patch:
        patch.setattr(Store, "record", lambda store, edits: writes.append(edits) or record(store, edits))
        assert cluster.ask("daemon_action", "restart", "mon.h2")
    (operation,) = OperationLog(cluster.store).open()
    (edits,) = writes
    assert (list(edits["ceph"]), list(edits["requests"])) == (["restart mon.h2"], [operation.id])
    assert operation.name == "daemon_action"


def test_the_next_command_ends_an_operation_that_nobody_waits_for(cluster):
    assert cluster.ask("add_host_label", "h1", "first")
    orchestrator = SiteOrchestrator(cluster.site, parallel=1)
    second = orchestrator.add_host_label("h2", "second")
    assert any(orchestrator.wait([second]) for _ in range(5))
    assert [(it.result, it.effective) for it in OperationLog(cluster.store).newest_first()] == [
        ("h2", True),
        ("h1", True),
    ]


def test_each_section_of_the_ledger_is_declared(cluster):
    assert cluster.ask("add_host_label", "h1", "first")
    kinds = {kind.name for kind in REGISTRY}
    assert {"ceph", "hosts", "requests"} <= cluster.store.root().ledger.keys() <= SECTIONS | kinds
