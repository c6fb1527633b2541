import pytest
from msgspec.structs import replace

from moorage import InputError
from moorage.ceph.orders import Ranks
from moorage.ceph.state import Deployed
from moorage.orchestrator import OrchestratorError
from moorage.orchestrator.writes import upgrades
from tests.ceph.support import RUNNING, STOPPED, blank, pool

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
        *("set", "install h2", "mgr.h2", "install h1", "mgr.h1", "mon.h1", "mon.h2", "install h3", "mon.h3"),
        *("osd.0", "osd.1", "osd.2"),
    ]
    assert "every mgr, mon, osd to run 18.2.7" in cluster.component_plan().waiting[0]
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
        cluster.component_plan()


@pytest.mark.parametrize(
    ("offered", "asked", "words"),
    [
        ({}, "17.2.9", r"is not on offer to every host \(h1 is offered"),
        ({}, "16.1", "h1 has Ceph 16.2.15, and Ceph cannot go back to 16.1"),
        ({}, "reaf", "did you mean 'reef'"),
        ({"19.2.3": ""}, "19", "go to 18 first"),
        ({"18.2.7": "it would remove nginx"}, "reef", "h3: it would remove nginx"),
        ({"21.2.0": ""}, "21", "does not support Ceph 21; choose a release from 16 to 20"),
    ],
)
def test_c20_a_version_that_cannot_be_had_is_refused(cluster, offered, asked, words):
    cluster.offered |= offered
    with pytest.raises(InputError, match=words):
        cluster.write(upgrades.start, asked)


def test_a_pool_with_one_copy_is_interrupted_one_osd_at_a_time_while_all_is_clean(cluster):
    cluster.see(pools={"scratch": pool(size=1, min_size=1)}, pgs={"active+clean": 7, "active+undersized": 1})
    cluster.write(upgrades.start, NEW)
    for _ in range(9):
        take(cluster)
    assert (cluster.due(), "pool scratch can spare no copy" in cluster.component_plan().waiting[0]) == ([], True)
    cluster.see(pgs={"active+clean": 8})
    assert [take(cluster) for _ in range(3)] == ["osd.0", "osd.1", "osd.2"]


def test_a_pool_that_needs_all_its_copies_refuses_it(cluster):
    cluster.see(pools={"data": pool(size=2, min_size=2)})
    with pytest.raises(InputError, match="pool data has a min_size as high as its size"):
        cluster.write(upgrades.start, NEW)


def test_a_daemon_that_is_down_refuses_it(cluster):
    cluster.set_unit("h2", "osd.1", STOPPED)
    with pytest.raises(InputError, match=r"osd\.1 to come up"):
        cluster.write(upgrades.start, NEW)


def test_a_new_host_gets_the_clusters_version(cluster):
    cluster.change("h3", version="", missing=["ceph-common"])
    assert cluster.steps()["h3", "packages"].call.args["version"] == "16.2.15"


def test_hosts_whose_packages_are_spelled_differently_reach_one_version(cluster):
    cluster.write(upgrades.start, "18.2")
    cluster.see(versions={kind: ["18.2.7 reef"] for kind in cluster.cluster.versions}, osd_release="reef")
    for host, version in {"h1": NEW, "h2": "2:18.2.7-1bookworm", "h3": "18.2.7+ds-1+deb13u1"}.items():
        cluster.change(host, version=version)
    assert (cluster.due(), "upgrade cluster" in cluster.ledger) == ([], False)


def test_a_newer_build_of_the_same_version_is_an_upgrade(cluster):
    assert cluster.write(lambda draft: upgrades.available(draft)) == ["18.2.7"]
    cluster.builds["16.2.15"] = "16.2.15+ds-0+deb12u1"
    cluster.write(upgrades.start, "16.2.15")
    assert [take(cluster), take(cluster)] == ["set", "install h2"]


def test_an_order_with_a_packages_whole_version_goes_on(cluster):
    cluster.ledger["upgrade cluster"] = {"order": "upgrade", "subject": "cluster", "version": "18.2.7+ds-1+deb13u1"}
    assert [take(cluster) for _ in range(3)] == ["set", "install h2", "mgr.h2"]


def test_a_pin_must_allow_the_version(cluster):
    cluster.declare(ceph="ceph: {release: 16}")
    with pytest.raises(InputError, match=r"ceph\.release is 16, and 18\.2\.7 is not that"):
        cluster.write(upgrades.start, "18")


@pytest.mark.parametrize(("code", "goes_on"), [("AUTH_INSECURE_SERVICE_KEY_TYPE", True), ("OSD_SCRUB_ERRORS", False)])
def test_only_the_errors_that_it_raises_itself_let_it_go_on(cluster, code, goes_on):
    cluster.write(upgrades.start, NEW)
    cluster.see(health="HEALTH_ERR", checks={code: "", "AUTH_INSECURE_KEYS_ALLOWED": ""}, errors=[code])
    assert bool(cluster.due()) == goes_on


def test_a_file_system_gets_its_ranks_back_also_when_the_upgrade_is_stopped(cluster):
    mds = {"mds.home.h1": Deployed("mds.home", "mds.home.h1", "digest", unit=replace(RUNNING, stale=True))}
    cluster.write(upgrades.start, NEW)
    for host in cluster.hosts:
        cluster.change(host, version=NEW)
    cluster.change("h1", services=mds)
    cluster.see(flags=["noout"], stateless=list(mds), ranks={"home": Ranks(3, True)}, ranked=["home"])

    def values():
        step = cluster.steps()["h1", "upgrade"]
        return [command["val"] for command in step.call.args["commands"]]

    assert values() == ["false", "1"]
    cluster.see(ranks={"home": Ranks()})
    assert "home to be served by one MDS" in cluster.component_plan().waiting[0]
    cluster.write(upgrades.stop)
    assert values() == ["true", "3"]
