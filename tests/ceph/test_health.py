"""What `status` says of a cluster's health."""

import pytest
from msgspec.structs import replace

from moorage.ceph import health
from moorage.ceph.state import Capacity, Unit
from moorage.engine.protocol import Selection
from moorage.hosts.clocks import Offset
from moorage.site.health import skewed
from tests.ceph.support import RUNNING, STOPPED
from tests.orchestrator.support import Cluster
from tests.reboots.support import Rebootable

GIB = 1 << 30


@pytest.fixture
def cluster(tmp_path):
    cluster = Cluster(tmp_path)
    cluster.see(capacity=Capacity(3 * GIB, 30 * GIB))
    return cluster


def troubles(cluster, selection=None):
    checks = health.checks(cluster.snapshot(), selection or Selection())
    return [(it.level, it.code, it.message) for it in checks if it.level != "ok"]


def test_a_healthy_cluster_tells_only_its_capacity(cluster):
    (check,) = health.checks(cluster.snapshot(), Selection())
    assert (check.level, check.message) == ("ok", "3.00 GB of 30.00 GB raw is used (10%)")


@pytest.mark.parametrize(
    ("seen", "level", "code"),
    [
        ({"checks": {"OSD_NEARFULL": "1 nearfull osd(s)"}}, "warning", "OSD_NEARFULL"),
        ({"checks": {"OSD_FULL": "1 full osd(s)"}, "errors": ["OSD_FULL"]}, "critical", "OSD_FULL"),
        ({"checks": {"PG_AVAILABILITY": "8 pgs inactive"}}, "critical", "PG_AVAILABILITY"),
        ({"capacity": Capacity(71, 100, nearfull_ratio=0.7)}, "warning", "CAPACITY"),
        ({"capacity": Capacity(95, 100)}, "critical", "CAPACITY"),
        ({"capacity": Capacity()}, "unknown", "CAPACITY"),
        ({"destroyed": {7: "h1"}}, "warning", "OSD_MISSING"),
    ],
)
def test_what_the_monitors_say(cluster, seen, level, code):
    cluster.see(**seen)
    assert [it[:2] for it in troubles(cluster)] == [(level, code)]


def test_a_dead_disk_shows_although_ceph_is_healthy_again(cluster):
    cluster.see_osd(1, up=False, taken_in=False)
    cluster.set_unit("h2", "osd.1", Unit(crashed=True, enabled=True))
    cluster.change("h2", disks=[])
    assert [message for _, _, message in troubles(cluster)] == ["out: osd.1", "no disk found: osd.1", "failed: osd.1"]


def test_an_osd_that_only_its_host_or_only_the_map_has(cluster):
    cluster.purge(0)
    cluster.see_osd(1, up=False)
    cluster.change("h2", osds=[])
    missing = [message for _, code, message in troubles(cluster) if code == "OSD_MISSING"]
    assert missing == ["not in the cluster's map: osd.0", "no longer on its host: osd.1"]


def test_a_daemon_that_runs_an_older_build(cluster):
    cluster.set_unit("h3", "mon.h3", replace(RUNNING, stale=True))
    assert troubles(cluster) == [("warning", "NEEDS_RESTART", "running an older build than is installed: mon.h3")]
    assert troubles(cluster, Selection(hosts=frozenset({"h1"}))) == []


def test_what_cannot_be_seen_is_unknown(cluster):
    del cluster.hosts["h3"]
    assert troubles(cluster) == [("unknown", "UNSEEN", "the daemons of h3 cannot be seen")]
    cluster.hosts.clear()
    assert {level for level, _, _ in troubles(cluster)} == {"unknown"}


def test_monitors_that_are_known_to_have_no_quorum_are_critical(cluster):
    cluster.cluster = None
    for host in ("h1", "h2"):
        cluster.set_unit(host, f"mon.{host}", STOPPED)
    assert troubles(cluster) == [
        ("critical", "NO_QUORUM", "the monitors have no quorum"),
        ("warning", "DAEMON_DOWN", "stopped: mon.h1, mon.h2"),
    ]


@pytest.mark.parametrize(
    ("offsets", "wrong"),
    [
        ({"a": (60, 60.01), "b": (60, 60.01), "c": (60, 60.02)}, []),
        ({"a": (60, 60.01), "b": (0, 0.01), "c": (60, 60.02)}, ["b"]),
        ({"a": (-9, -8.9), "b": (0, 0.01)}, ["a"]),
        ({"a": (0, 0.5), "b": (0.4, 0.9)}, []),
    ],
)
def test_clocks_are_compared_with_each_other_within_what_can_be_measured(offsets, wrong):
    found = skewed({name: Offset(*bounds) for name, bounds in offsets.items()}, dict.fromkeys(offsets, 0.05))
    assert [host for check in found for host in check.hosts] == wrong


def test_status_gathers_the_checks_of_hosts_and_kinds(tmp_path, monkeypatch):
    site = Rebootable(tmp_path / "site", monkeypatch).with_ceph()
    assert site.status().health == "ok"
    site.world.hosts["h2"].clock_ahead = 30
    status = site.status()
    assert (status.health, status.checks[0].code, status.checks[0].hosts) == ("warning", "CLOCK_SKEW", ["h2"])

    site.world.hosts["h2"].clock_ahead = 0
    site.world.dead.add("h4")
    site.reboot(hosts="h4", timeout=5)
    status = site.status()
    assert status.health == "unknown"
    assert [it.code for it in status.checks] == ["UNREACHABLE", "UNSEEN", "REBOOT_UNFINISHED", "CAPACITY"]
