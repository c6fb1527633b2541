"""What the console's routes give for a cluster. Its hosts are simulated; the server is real."""

import sys

import pytest

from tests.lab.console.sites import TB, simulate
from tests.server.support import Served
from tests.support import until


@pytest.fixture
def world(box):
    """Only the first four hosts answer."""
    return simulate(box, hosts=30, storage=4, osds_per_host=2)


@pytest.fixture
def served(box, world):
    program = [sys.executable, "-m", "tests.lab.console.simulation", world]
    with Served(box, "--no-reconcile", program=program) as served:
        yield served


def look(served):
    served.ok("POST", "/v1/status")
    until(lambda: served.ok("GET", "/v1/status")["current"], 60)


def rows(served, panel):
    found = served.ok("GET", f"/v1/status/pages/ceph/{panel}", "reader")["items"]
    return {row["cells"][0]["text"]: row["cells"] for row in found}


def test_cephs_page_has_its_pools_and_tells_a_lost_quorum_through_dead_hosts(world, served):
    look(served)
    stored, room, full = rows(served, "pools")["data"][4:7]
    assert (stored["bytes"], room["bytes"], full["text"]) == (3 * TB, 9 * TB, "25%")

    with world.open() as now:
        now.dead |= {"h2", "h3"}
    look(served)
    assert rows(served, "checks")["NO_QUORUM"][1]["text"] == "critical"
    assert served.ok("GET", "/v1/status/pages/ceph")["facts"]["Capacity and pools"]["text"] == "unknown"
    assert served.call("GET", "/v1/status/pages/reboot").status == 404


def test_a_host_that_dies_in_a_drain_is_unreachable_and_can_be_given_up(world, served):
    served.ok("POST", "/v1/orchestrator/drain_host", json={"hostname": "h4"})
    with world.open() as now:
        now.dead.add("h4")
    look(served)
    host = served.ok("GET", "/v1/status/hosts/h4")
    assert (host["states"], host["offers"]) == (["unreachable", "draining"], ["undrain", "give up"])
    units = served.ok("GET", "/v1/status/units?host=h4")["items"]
    assert {(unit["service"], unit["detail"].partition(";")[0]) for unit in units} == {("osd.bulk", "it is down")}


def test_the_monitor_of_a_dead_host_is_listed_for_as_long_as_ceph_has_it(world, served):
    served.ok("POST", "/v1/orchestrator/drain_host", json={"hostname": "h3"})
    with world.open() as now:
        now.dead.add("h3")
    look(served)
    units = served.ok("GET", "/v1/status/units?service=mon")["items"]
    assert {unit["name"]: unit["state"] for unit in units}["mon.h3"] == "down"


def test_a_dead_host_counts_in_the_capacity_and_in_an_upgrade(world, served):
    served.ok("POST", "/v1/orchestrator/upgrade_start", json={"upgrade_spec": "18.2.7"})
    look(served)
    before = served.ok("GET", "/v1/status")["cluster"]
    with world.open() as now:
        now.dead.add("h4")
    look(served)
    after = served.ok("GET", "/v1/status")["cluster"]
    assert (after["bytes"], after["upgrade"]["total"]) == (before["bytes"], before["upgrade"]["total"])
    assert (before["before_upgrade"], after["before_upgrade"]) == ("", "h4 to answer")


def test_the_search_puts_the_closest_name_first_and_reads_no_value(served):
    look(served)

    def found(words):
        return [(hit["kind"], hit["name"]) for hit in served.ok("GET", f"/v1/search?q={words}", "reader")["items"]]

    assert found("h2")[0] == ("host", "h2")
    assert found("OSD.7") == [("daemon", "osd.7")]
    assert found("port")[0] == ("setting", "db.port")
    assert found("naa.h3+sdc") == [("disk", "wwn:naa.h3-sdc")]
    assert found("data") == [("entry", "data")]
    assert found("winds") == []


def test_an_id_that_waits_for_a_disk_is_counted_and_offered_the_blank_ones(world, served):
    with world.open() as now:
        del now.cluster.osds["uuid6"]
        now.see(destroyed={6: "h4"})
        left = now.hosts["h4"]
        now.change("h4", osds=left.osds[1:], disks=[disk for disk in left.disks if disk.path != "/dev/sdb"])
    look(served)
    (unit,) = served.ok("GET", "/v1/status/units?unsound=true&service=osd.bulk")["items"]
    assert (unit["name"], unit["state"]) == ("osd.6", "waits for a disk")
    group = served.ok("GET", "/v1/status/services/ceph/osd.bulk")
    assert (group["running"], group["wanted"]) == (7, 8)

    host = served.ok("GET", "/v1/status/hosts/h4")
    assert host["state"] == "vacant"
    offered = [disk["path"] for disk in host["disks"] if "reuse" in disk.get("offers", ())]
    assert offered == ["/dev/nvme0n1", "/dev/nvme1n1"]


def test_a_refusal_for_many_hosts_names_only_the_first(served):
    spec = {"service_type": "osd", "service_id": "b", "placement": {"label": "compute"}, "data_devices": {"all": True}}
    answer = served.call("POST", "/v1/orchestrator/apply", json={"specs": [spec]})
    assert answer.status == 422
    lines = answer.body["detail"].splitlines()
    assert len(lines) == 9
    assert lines[-1] == "and 17 more"
