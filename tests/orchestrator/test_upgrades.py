import pytest
from msgspec.structs import replace

from moorage import InputError
from moorage.orchestrator import OrchestratorError
from moorage.orchestrator.writes import upgrades
from tests.ceph.support import RUNNING, STOPPED, blank

NEW = "18.2.7+ds-1"


def take(cluster):
    """Do to the world what the next step would, and name the step."""
    ((host, name, action),) = cluster.due()
    if action == "install":
        cluster.change(host, version=NEW)
        for daemon in cluster.hosts[host].units(host):
            cluster.set_unit(host, daemon, replace(RUNNING, stale=True))
    elif action == "restart":
        cluster.set_unit(host, name, RUNNING)
    elif action == "require":
        cluster.see(osd_release="reef")
    else:
        cluster.see(flags=["noout"] * (action == "set"))
    return name if action == "restart" else f"{action} {host}" if action == "install" else action


def test_it_rolls_in_cephs_order(cluster):
    cluster.see(answers={f"ok-to-stop {number}": "" for number in range(3)})
    goal = cluster.write(upgrades.start, "18.2")
    assert [take(cluster) for _ in range(12)] == [
        *("set", "install h1", "mon.h1", "install h2", "mon.h2", "install h3", "mon.h3"),
        *("mgr.h2", "mgr.h1", "osd.0", "osd.1", "osd.2"),
    ]
    assert "every mgr, mon, osd to run 18.2.7" in cluster.outlook().waiting[0]
    cluster.see(versions={kind: ["18.2.7 reef"] for kind in cluster.cluster.versions})
    assert [take(cluster), take(cluster), cluster.due()] == ["require", "unset", []]
    assert (goal.stands(cluster.standing()), list(goal.left(cluster.standing()))) == (True, [])


def test_c13_one_that_is_held_up_pauses_and_says_why(cluster):
    cluster.see(answers={"ok-to-stop 0": "a pool has one copy"})
    goal = cluster.write(upgrades.start, NEW)
    for _ in range(9):
        take(cluster)
    assert cluster.due() == []
    cluster.see(time=cluster.cluster.time + 901)
    with pytest.raises(OrchestratorError, match=r"restart osd\.0 \(a pool has one copy\)"):
        list(goal.left(cluster.standing()))
    cluster.see(answers={"ok-to-stop 0": ""})
    assert cluster.due() == []
    cluster.write(upgrades.resume)
    assert take(cluster) == "osd.0"


def test_nothing_is_touched_while_the_cluster_is_unwell_and_no_daemon_is_added(cluster):
    cluster.write(upgrades.start, NEW)
    cluster.plug("h1", blank("c"))
    cluster.see(checks={"PG_DEGRADED": "some"})
    assert cluster.due() == []


def test_stopping_unsets_only_a_noout_of_our_own(cluster):
    for theirs in ([], ["noout"]):
        cluster.see(flags=theirs)
        cluster.write(upgrades.start, NEW)
        cluster.see(flags=["noout"])
        cluster.write(upgrades.stop)
        assert (cluster.due() if theirs else take(cluster)) == ([] if theirs else "unset")
        cluster.outlook()


@pytest.mark.parametrize(
    ("offered", "asked", "words"),
    [
        ({}, "17.2.9", "is not on offer to every host"),
        ({"19.2.3": ""}, "19", "go to 18 first"),
        ({"18.2.7": "it would remove nginx"}, "reef", "h3: it would remove nginx"),
        ({"21.2.0": ""}, "21", "does not support Ceph 21; choose a release from 16 to 20"),
    ],
)
def test_c20_a_version_that_cannot_be_had_is_refused(cluster, offered, asked, words):
    cluster.offered |= offered
    with pytest.raises(InputError, match=words):
        cluster.write(upgrades.start, asked)


def test_a_daemon_that_is_down_refuses_it(cluster):
    cluster.set_unit("h2", "osd.1", STOPPED)
    with pytest.raises(InputError, match=r"osd\.1 to come up"):
        cluster.write(upgrades.start, NEW)


def test_a_new_host_gets_the_clusters_version(cluster):
    cluster.change("h3", version="", missing=["ceph-common"])
    assert cluster.steps()["h3", "packages"].call.args["version"] == "16.2.15"
