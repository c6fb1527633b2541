"""Monitors, managers, stateless services and hosts."""

import pytest
from msgspec.structs import replace

from moorage import InputError
from moorage.ceph.conf import parsed, with_monitors
from moorage.ceph.reading.placements import from_words
from moorage.ceph.state import Deployed
from moorage.orchestrator import StatelessServiceSpec
from moorage.orchestrator.writes import daemons, documents, hosts, services
from tests.ceph.support import ADDRESSES, OSDS, RUNNING, STOPPED
from tests.orchestrator.support import Cluster

STOPPABLE = {f"ok-to-stop {number}": "" for number in range(3)}


def test_monitors_go_one_at_a_time_after_every_conf_has_followed(cluster):
    cluster.write(services.resize, "mon", 1, ["h3"])
    assert {name for _, name, _ in cluster.due()} == {"files"}
    assert [name for _, name, _ in cluster.prepared().due()] == ["mon.h1"]
    assert cluster.wanted.mgrs == ["h1", "h2"]


def test_no_monitor_goes_while_one_that_stays_is_down(cluster):
    cluster.write(services.resize, "mon", 2, ["h1", "h2"])
    cluster.prepared().see(quorum=["h1", "h3"])
    assert cluster.steps()["h1", "mon.h3"].waits.what == "mon.h2 to join the quorum"


def test_a_later_write_supersedes_an_earlier(cluster):
    first, second = (cluster.write(services.resize, "mgr", count, None) for count in (3, 1))
    assert (first.stands(cluster.standing()), second.stands(cluster.standing())) == (False, True)


def test_a_manager_that_moves_arrives_before_the_old_one_stops(cluster):
    cluster.write(services.resize, "mgr", 1, ["h3"])
    assert cluster.due() == [("h3", "mgr.h3", "create")]


def test_what_was_stopped_stays_stopped(cluster):
    cluster.write(daemons.act, "stop", "osd", None, "1", False)
    assert "Ceph has not said" in cluster.steps()["h2", "osd.1"].blocked.cause
    cluster.see(answers=STOPPABLE)
    assert cluster.due() == [("h2", "osd.1", "stop")]
    cluster.set_unit("h2", "osd.1", STOPPED)
    assert cluster.steps() == {}
    cluster.write(daemons.act, "start", "osd", "all", None, False)
    assert cluster.due() == [("h2", "osd.1", "start")]


def test_a_service_restarts_one_daemon_at_a_time(cluster):
    cluster.write(daemons.act, "reload", "mon", None, None, False)
    assert cluster.due() == [("h1", "mon.h1", "restart")]
    cluster.see(quorum=["h1", "h2"])
    assert (cluster.due(), "lose their quorum" in cluster.component_plan().waiting[-1]) == ([], True)


@pytest.mark.parametrize("how", ["stopped", "stopped on request, and off", "in maintenance, and off"])
def test_a_monitor_that_has_stopped_does_not_count_while_ceph_still_lists_it(cluster, how):
    if how == "stopped":
        cluster.set_unit("h3", "mon.h3", STOPPED)
    if "maintenance" in how:
        cluster.write(hosts.enter_maintenance, "h3", False)
    else:
        cluster.write(daemons.act, "stop", "mon", None, "h3", False)
    if "off" in how:
        del cluster.hosts["h3"]
    cluster.write(daemons.act, "stop", "mon", None, "h2", False)
    assert "lose their quorum" in cluster.steps()["h2", "mon.h2"].blocked.cause


def test_requests_that_each_take_a_monitor_away_take_turns(cluster):
    cluster.write(daemons.act, "restart", "mon", None, "h1", False)
    cluster.write(daemons.act, "stop", "mon", None, "h2", False)
    assert cluster.due() == [("h2", "mon.h2", "stop")]
    cluster.set_unit("h3", "mon.h3", replace(RUNNING, just_started=True))
    assert (cluster.due(), cluster.component_plan().waiting) == ([], ["mon.h3 to settle"])


def test_a_stop_does_not_outlive_its_daemon_while_another_host_is_away(cluster):
    cluster.write(daemons.act, "stop", "osd", None, "0", True)
    del cluster.hosts["h3"]
    cluster.change("h1", osds=[])
    cluster.component_plan()
    assert list(cluster.ledger) == ["cluster"]


def test_a_monitor_stays_while_a_host_has_not_learned_of_its_going(cluster):
    cluster.write(services.resize, "mon", 2, ["h1", "h2"])
    del cluster.prepared().hosts["h2"]
    assert cluster.steps()["h1", "mon.h3"].waits.what == "ceph.conf on h2"


def test_a_dead_host_that_may_hold_the_only_copy_is_not_removed(cluster):
    cluster.see(pgs={"active+clean": 7, "stale+down": 1})
    with pytest.raises(InputError, match="may hold their only copy"):
        cluster.write(hosts.remove, "h3", True, True)


def test_an_action_is_on_a_service_or_a_daemon_and_never_both(cluster):
    with pytest.raises(InputError, match="either service_name or service_id"):
        cluster.write(daemons.act, "stop", "osd", "all", "1", False)


def test_a_pause_holds_every_step(cluster):
    cluster.set_unit("h2", "osd.1", STOPPED)
    cluster.write(daemons.pause)
    assert cluster.due() == []
    cluster.write(daemons.resume)
    assert cluster.due() == [("h2", "osd.1", "start")]


def test_a_run_of_an_earlier_revision_leaves_a_later_order_alone(cluster):
    cluster.ledger["dismissal rgw.a"] = {"order": "dismissal", "subject": "rgw.a", "revision": 9}
    cluster.component_plan()
    assert "dismissal rgw.a" in cluster.ledger


def test_a_changed_service_is_never_restarted_everywhere_at_once(cluster):
    cluster.write(services.stateless, "iscsi", StatelessServiceSpec("a", 2), exists=False)
    (daemon, _), old = cluster.wanted.daemons, Deployed("iscsi.a", "client.iscsi.a", "old", unit=RUNNING)
    cluster.see(
        keys={daemon.entity: "key"},
        caps={daemon.entity: daemon.service.caps(daemon.spec)},
        pools={"rbd": cluster.cluster.pools["data"]},
    )
    for name in ("h1", "h2"):
        cluster.change(name, services={f"iscsi.a.{name}": old})
    assert cluster.due() == [("h1", "iscsi.a.h1", "restart")]


def test_a_service_whose_document_was_left_out_needs_a_grant_and_one_that_was_removed_does_not(cluster):
    cluster.change("h1", services={"rgw.a.h1": Deployed("rgw.a", "client.rgw.a.h1", "digest", unit=RUNNING)})
    assert cluster.steps()["h1", "rgw.a.h1"].destroys.name == "rgw.a"
    cluster.write(services.stateless, "rgw", StatelessServiceSpec("a"), exists=False)
    cluster.write(services.remove, "rgw.a")
    assert cluster.steps()["h1", "rgw.a.h1"].destroys is None


def test_maintenance_sets_noout_then_stops_then_leaves_the_host_alone(cluster):
    cluster.see(answers=STOPPABLE)
    cluster.write(hosts.enter_maintenance, "h3", False)
    assert cluster.due() == [("h1", "host h3", "set")]
    cluster.see(noout=["h3"])
    assert cluster.due() == [("h3", "osd.2", "stop"), ("h3", "mon.h3", "stop")]
    for daemon in ("osd.2", "mon.h3"):
        cluster.set_unit("h3", daemon, STOPPED)
    cluster.component_plan()
    assert (cluster.due(), "h3" in {probe.host for probe in cluster.probes}) == ([], False)
    cluster.write(hosts.exit_maintenance, "h3")
    assert cluster.due() == [("h3", "mon.h3", "start"), ("h3", "osd.2", "start")]


def test_c16_nothing_is_placed_on_a_drained_host_again(tmp_path):
    cluster = Cluster(tmp_path, osds=OSDS.replace("label: ceph", "host_pattern: '*'"))
    cluster.write(hosts.drain, "h3", True, False)
    cluster.write(documents.apply, [{"service_type": "crash", "placement": {"host_pattern": "*"}}], "a test")
    assert (list(cluster.wanted.hosts), cluster.wanted.mons) == (["h1", "h2"], ["h1", "h2"])


def test_c16_a_dead_host_is_removed_without_contacting_it(cluster):
    del cluster.hosts["h3"]
    cluster.see(quorum=["h1", "h2"])
    cluster.see_osd(2, up=False)
    with pytest.raises(InputError, match="does not answer; drain it first"):
        cluster.write(hosts.remove, "h3", False, False)
    cluster.write(services.resize, "mon", 3, None)
    cluster.write(hosts.remove, "h3", True, True)
    assert {name for _, name, _ in cluster.prepared().due()} == {"mon.h3", "osd.2"}
    assert "h3" not in {probe.host for probe in cluster.probes}
    cluster.purge(2)
    assert cluster.steps()["h1", "host h3"].call.args["commands"] == [{"prefix": "osd crush rm", "name": "h3"}]


def test_the_osds_of_a_host_that_is_wrongly_called_dead_stay(cluster):
    cluster.write(hosts.remove, "h3", True, True)
    assert "it is up" in cluster.steps()["h1", "osd.2"].blocked.cause


@pytest.mark.parametrize(
    ("words", "placed"),
    [
        ("2", ["h1", "h2"]),
        ("1 h3 h2", ["h2"]),
        ("h1,h3", ["h1", "h3"]),
        ("h1;h2=h2", ["h1", "h2"]),
        ("count:1 label:ceph", ["h1"]),
        ("h[23]", ["h2", "h3"]),
        ("regex:h(1|3)", ["h1", "h3"]),
        (f"h2:[v2:{ADDRESSES['h2']}:3300,v1:{ADDRESSES['h2']}:6789]", ["h2"]),
    ],
)
def test_every_form_of_placement(cluster, words, placed):
    cluster.write(documents.apply, [{"service_type": "mon", "placement": from_words(words)}], "a test")
    assert sorted(cluster.wanted.mons) == placed


def test_a_services_config_goes_to_its_section(cluster):
    cluster.write(documents.apply, [{"service_type": "mgr", "config": {"mgr stats period": 2}}], "a test")
    assert cluster.steps()["h1", "option mgr mgr_stats_period"].summary == "2"


def test_only_the_monitors_change_in_a_conf_that_came_with_the_cluster():
    theirs = "# ours\r\n[global]\r\n mon host = [v2:192.0.2.1:3300,v1:192.0.2.1:6789] ; one\r\nosd-op = '1 # 2'\r\n"
    assert with_monitors(theirs, "mon_host = 192.0.2.1\n") == theirs
    grown = with_monitors(theirs, "mon_host = 192.0.2.1,192.0.2.2\n")
    assert parsed(grown)["global"] == {"mon_host": "192.0.2.1,192.0.2.2", "osd_op": "1 # 2"}
    assert grown.startswith("# ours\r\n") and "; one\r\n" in grown
