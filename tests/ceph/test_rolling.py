"""OSDs restart by failure domain, in the simulation."""

import pytest

from moorage.ceph.planning import rolling
from tests.ceph.many_osds import ManyOsds


@pytest.mark.parametrize(
    ("shape", "turns"),
    [
        ({"hosts": 12, "each": 4, "pools": [(3, 2), (11, 9)]}, 12),
        ({"hosts": 60, "each": 2}, 60),
        ({"hosts": 12, "each": 4, "level": "rack", "racks": 4}, 4),
        ({"hosts": 3, "each": 4, "level": "osd"}, 12),
    ],
    ids=["by host", "not split while others catch up", "by rack", "by OSD"],
)
def test_each_turn_takes_one_failure_domain(tmp_path, shape, turns):
    cluster = ManyOsds(tmp_path, **shape)
    cluster.restart_all()
    assert (cluster.turns, cluster.below) == (turns, set())
    assert cluster.restarts == dict.fromkeys(range(shape["hosts"] * shape["each"]), 1)


def test_the_simulation_finds_a_planner_that_does_not_ask_ceph(tmp_path, monkeypatch):
    monkeypatch.setattr(rolling, "why_not_ok_to_stop", lambda *_, **__: "")
    cluster = ManyOsds(tmp_path, hosts=12, each=4)
    cluster.restart_all()
    assert cluster.below
