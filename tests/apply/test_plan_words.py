"""How a plan reads."""

from types import SimpleNamespace

import pytest

from moorage.ceph.planning.steps import step
from moorage.ceph.planning.subjects import OfErasure
from moorage.cli.plans import _places
from moorage.engine.protocol import STORE, deed, place_of
from moorage.orchestrator.operation import _described


@pytest.mark.parametrize(
    ("action", "summary", "said"),
    [
        ("delete", "it is empty", "delete (it is empty)"),
        ("delete", "its file system has gone", "delete (its file system has gone)"),
        ("remove", "its key stops working", "remove (its key stops working)"),
        ("remove", "its key", "remove its key"),
        ("create", "", "create"),
    ],
)
def test_a_reason_is_set_apart_from_the_verb(action, summary, said):
    assert deed(action, summary) == said


def test_only_hosts_are_counted_as_hosts():
    assert _places({"h1", "h2", STORE}) == "2 hosts and the store"
    assert _places({"h1", place_of("", "west")}) == "1 host and 1 cloud"


def test_a_failed_erase_names_its_disk():
    entry = SimpleNamespace(step=step("h1", OfErasure("/dev/sdb"), "wipe", ""), reason="it is busy")
    assert _described(entry) == "wipe /dev/sdb on h1: it is busy"
