"""Rolling reboots of the simulated cluster."""

import itertools
from contextlib import suppress

import pytest
from msgspec.structs import replace

from moorage import InputError
from moorage.ceph.planning import reboots
from moorage.engine.reboot_terms import Budget
from moorage.orchestrator import SiteOrchestrator
from moorage.reboots.remote.boot import boot_id
from moorage.store.leases import Busy
from tests.ceph.simulation import ENDED, Crash
from tests.reboots.support import When, batches, crash, stages

ALL = ["h1", "h2", "h3", "h4"]


def ask(site, operation, *arguments):
    with site.open() as opened:
        orchestrator = SiteOrchestrator(opened, parallel=1)
        completion = getattr(orchestrator, operation)(*arguments)
        assert any(orchestrator.wait([completion]) for _ in range(10))
    assert completion.is_effective


def kill_osd(world, name):
    host = world.hosts[name]
    host.osds = {uuid: replace(osd, unit=ENDED) for uuid, osd in host.osds.items()}


def interrupt():
    raise KeyboardInterrupt


def assert_nothing_is_left(site):
    assert site.world.noout == set()
    assert site.plan()["steps"] == []
    with site.open() as opened:
        assert list(opened._workspace.store.ledger("ceph").whole()) == ["cluster"]


def test_hosts_go_down_one_at_a_time_under_noout(cluster):
    report = cluster.reboot()
    assert report.state == "done"
    assert cluster.world.rounds == [[name] for name in ALL]
    assert all(it.rebooted and it.began and it.ended for it in report.hosts)
    assert cluster.reboot_status() == report
    assert_nothing_is_left(cluster)


def test_a_plan_that_is_only_shown_or_is_declined_changes_nothing(cluster):
    writes = len(cluster.world.log)
    assert batches(cluster.reboot(dry_run=True, labels="rack1")) == [["h1"], ["h3"]]
    with pytest.raises(InputError, match="nothing was changed"):
        cluster.reboot(confirm=lambda plan: False)
    assert cluster.world.log[writes:] == []
    assert cluster.reboot_status().state == "none"


def test_it_applies_nothing_else(cluster):
    cluster.declare(ceph={"ceph": {"pools": {"data": {"application": "rbd"}, "more": {"application": "rbd"}}}})
    cluster.commit(hold=True)
    assert cluster.reboot(hosts="h4").state == "done"
    assert "more" not in cluster.world.pools
    with cluster.open() as opened:
        assert opened._workspace.store.ledger("ceph")["cluster"]["pools"] == ["data"]


def test_a_flag_that_the_operator_has_set_stays(cluster):
    cluster.world.noout.add("h2")
    assert cluster.reboot().state == "done"
    assert cluster.world.noout == {"h2"}


def test_a_crash_after_any_call_reboots_no_host_twice_and_leaves_no_flag(cluster):
    world = cluster.world
    for calls in itertools.count(1, 3):
        world.rebooted.clear()
        if not cluster.killed_after(calls, hosts=["h1", "h4"]):
            break
        assert cluster.reboot(hosts=["h1", "h4"]).state == "done"
        assert (world.rebooted, world.noout) == (["h1", "h4"], set()), calls
    assert calls > 40
    assert_nothing_is_left(cluster)


@pytest.mark.parametrize("stage", ["draining", "rebooting", "returning", "done"])
def test_after_a_crash_an_apply_sees_the_host_back_and_takes_no_other_down(cluster, stage):
    with suppress(Crash):
        cluster.reboot(progress=When("h2", stage, crash))
    assert cluster.reboot_status().state == "unfinished"
    rebooted = list(cluster.world.rebooted)
    cluster.converge(parallel=1)
    assert cluster.world.rebooted == rebooted
    assert stages(cluster.reboot_status())["h2"] == ("done" if "h2" in rebooted else "waiting")
    assert_nothing_is_left(cluster)
    assert cluster.reboot(resume=True).state == "done"
    assert cluster.world.rebooted == ALL


def test_a_crash_after_the_last_host_leaves_a_flag_that_resuming_unsets(cluster):
    with suppress(Crash):
        cluster.reboot(progress=When("h4", "done", crash))
    assert (cluster.world.noout, cluster.reboot_status().state) == ({"h4"}, "unfinished")
    assert cluster.reboot().state == "done"
    assert cluster.world.rebooted == ALL
    assert_nothing_is_left(cluster)


def test_an_apply_waits_for_a_host_that_is_still_down_and_the_repeated_command_begins_nothing(cluster):
    cluster.world.at_shutdown = lambda name: crash()
    with suppress(Crash):
        cluster.reboot(hosts="h1")
    assert "h1 to come back from its reboot: it does not answer" in cluster.plan().waiting[-1]
    cluster.converge(parallel=1)
    assert_nothing_is_left(cluster)
    assert "has ended since" in cluster.reboot(hosts="h1").warnings[0]
    assert cluster.world.rebooted == ["h1"]
    assert cluster.reboot(hosts="h1", dry_run=True).state == "planned"


def test_an_apply_gives_up_on_a_host_at_its_deadline_and_unsets_the_flag(cluster):
    cluster.world.dead.add("h4")
    cluster.world.at_shutdown = lambda name: crash()
    with suppress(Crash):
        cluster.reboot(hosts="h4", timeout=10)
    cluster.apply(parallel=1)
    assert (cluster.reboot_status().state, cluster.world.noout) == ("failed", set())


def test_it_stops_at_a_host_that_does_not_come_back_and_goes_on_once_that_is_mended(cluster):
    world = cluster.world
    world.dead.add("h2")
    report = cluster.reboot(timeout=20)
    assert (report.state, report.reason) == ("failed", "on h2")
    assert stages(report) == {"h1": "done", "h2": "failed", "h3": "waiting", "h4": "waiting"}
    assert report.hosts[1].detail == "it was not healthy in time: it does not answer (it is off)"
    assert world.noout == set()
    assert "the reboot that" in cluster.faults("reboot", hosts="h4")[0]

    report = cluster.reboot(resume=True, skip="h2", timeout=20)
    assert report.state == "unfinished"
    assert "ceph cannot spare h3: a quorum needs 2 of its 3 monitors, and it is down on h2 already" in report.reason
    assert (world.rebooted, world.noout) == (["h1", "h2"], set())

    world.dead.clear()
    assert cluster.reboot(resume=True).state == "done"
    assert world.rebooted == ALL


def test_a_daemon_that_does_not_come_back_stops_it(cluster):
    cluster.world.at_boot = lambda name: kill_osd(cluster.world, name)
    report = cluster.reboot(timeout=20)
    assert report.hosts[0].detail == "it was not healthy in time: osd.0 is not up"
    assert cluster.world.rebooted == ["h1"]

    cluster.world.at_boot = lambda name: None
    cluster.converge(parallel=1)
    assert cluster.reboot().state == "done"
    assert cluster.world.rebooted == ALL


def test_a_fault_elsewhere_holds_the_next_host_back(cluster):
    report = cluster.reboot(timeout=20, progress=When("h1", "done", lambda: kill_osd(cluster.world, "h4")))
    assert "its OSDs may be down in only one failure domain, and it is down on h4 already" in report.reason
    assert (cluster.world.rebooted, cluster.world.noout) == (["h1"], set())


def test_the_host_with_the_fault_goes_first_and_without_it_the_others_are_refused(cluster):
    cluster.world.hosts["h3"].daemons["mon"] = ENDED
    cluster.world.tick(1)
    assert batches(cluster.reboot(dry_run=True)) == [["h3"], ["h1"], ["h2"], ["h4"]]
    (fault,) = cluster.faults("reboot", skip="h3")
    assert fault.startswith("ceph cannot spare h1, h2: a quorum needs 2 of its 3 monitors, and it is down on h3")


def test_a_reboot_that_would_cost_access_is_refused_unless_downtime_is_allowed(site):
    site.with_ceph(mon={"service_type": "mon", "placement": {"hosts": ["h1"]}})
    assert site.faults("reboot") == [
        "ceph cannot spare h1: it has only one monitor; "
        "mend that, leave the host out with --skip, or pass --allow-downtime"
    ]
    assert site.world.rebooted == []
    report = site.reboot(allow_downtime=True)
    assert "the reboot of h1 causes downtime for ceph: it has only one monitor" in report.warnings
    assert site.world.rebooted == ["h2", "h3", "h4", "h1"]
    assert [it.partition(",")[0] for it in site.world.violations] == ["the quorum was lost"]
    site.world.violations.clear()


def test_cephs_own_objection_refuses_it(cluster, monkeypatch):
    cluster.world.pools["data"] = replace(cluster.world.pools["data"], min_size=3)
    monkeypatch.setattr(cluster.world, "_objection", lambda *_: "8 PGs would become offline")
    (fault,) = cluster.faults("reboot")
    assert "8 PGs would become offline (the min_size of pool data leaves no copy to spare)" in fault


def test_a_host_in_maintenance_is_left_out_and_counts_as_down(cluster):
    ask(cluster, "enter_host_maintenance", "h4")
    assert "h4 cannot be rebooted, as it is out of service for maintenance" in cluster.faults("reboot", hosts="h4")[0]
    assert "it is down on h4 already" in cluster.faults("reboot")[0]


@pytest.mark.parametrize(("halt", "state"), [("pause_reboot", "paused"), ("stop_reboot", "stopped")])
def test_a_halt_lets_the_host_in_hand_come_back(cluster, halt, state):
    seen = []
    report = cluster.reboot(progress=When("h2", "rebooting", lambda: seen.append(getattr(cluster, halt)().state)))
    assert (seen, report.state) == (["pausing" if state == "paused" else "stopping"], state)
    assert stages(report) == {"h1": "done", "h2": "done", "h3": "waiting", "h4": "waiting"}
    assert_nothing_is_left(cluster)
    cluster.reboot(resume=True)
    assert cluster.world.rebooted == (ALL if state == "paused" else ["h1", "h2"])


def test_a_stop_after_a_crash_brings_the_host_back_itself(cluster):
    with suppress(Crash):
        cluster.reboot(progress=When("h1", "returning", crash))
    assert cluster.world.noout == {"h1"}
    assert cluster.stop_reboot().state == "stopped"
    assert cluster.world.rebooted == ["h1"]
    assert_nothing_is_left(cluster)


def test_ctrl_c_pauses_once_the_host_is_back(cluster):
    with pytest.raises(KeyboardInterrupt):
        cluster.reboot(progress=When("h1", "returning", interrupt))
    assert (cluster.reboot_status().state, cluster.world.rebooted) == ("paused", ["h1"])
    assert_nothing_is_left(cluster)


def test_ctrl_c_at_the_last_host_lets_it_end(cluster):
    assert cluster.reboot(hosts="h1", progress=When("h1", "returning", interrupt)).state == "done"


def test_nothing_else_is_applied_or_rebooted_meanwhile(cluster):
    def interfere():
        for method in (cluster.reboot, cluster.apply):
            with pytest.raises(Busy, match="the reboot by"):
                method()

    assert cluster.reboot(hosts="h4", progress=When("h4", "draining", interfere)).state == "done"


def test_the_machine_that_moorage_runs_on_is_left_out(cluster):
    cluster.world.boots["h2"] = boot_id()
    assert cluster.faults("reboot", hosts="h2") == ["h2 cannot be rebooted, as Moorage runs on it; leave it out"]
    assert stages(cluster.reboot())["h2"] == "skipped"
    assert cluster.world.rebooted == ["h1", "h3", "h4"]


def test_it_is_left_out_too_when_the_reboot_is_resumed_there(cluster):
    cluster.reboot(progress=When("h1", "done", cluster.pause_reboot))
    cluster.world.boots["h2"] = boot_id()
    assert stages(cluster.reboot())["h2"] == "skipped"
    assert cluster.world.rebooted == ["h1", "h3", "h4"]
    assert_nothing_is_left(cluster)


def test_an_upgrade_keeps_cephs_packages_and_reboots_only_where_that_is_needed(cluster):
    world = cluster.world
    world.newer = {"h1": {"linux": "6.2"}, "h2": {"vim": "9.1"}}
    world.needs = {"h3": "/run/reboot-required exists"}
    report = cluster.reboot(upgrade=True, if_needed=True)
    assert stages(report) == {"h1": "done", "h2": "done", "h3": "done", "h4": "skipped"}
    assert [it.packages for it in report.hosts] == [{"linux": "6.2"}, {"vim": "9.1"}, {}, {}]
    assert world.rebooted == ["h1", "h3"]
    assert world.kept == {name: ["ceph"] for name in ("h1", "h2", "h3")}
    assert_nothing_is_left(cluster)


def test_a_failed_upgrade_stops_it_before_the_reboot(cluster):
    cluster.world.newer = {"h2": {"broken": "1"}}
    report = cluster.reboot(upgrade=True)
    assert (report.state, report.hosts[1].detail) == ("failed", "apt cannot upgrade the host's packages")
    assert (cluster.world.rebooted, cluster.world.noout) == (["h1"], set())
    assert cluster.reboot(upgrade=True).state == "done"
    assert cluster.world.rebooted == ALL


def test_planted_budgets_that_allow_all_are_found(cluster, monkeypatch):
    monkeypatch.setattr(Budget, "allowing", lambda self, hosts, batch: hosts)
    monkeypatch.setattr(Budget, "veto", lambda self, hosts: None)
    monkeypatch.setattr(reboots, "_why_unsafe", lambda *_: "")
    cluster.reboot()
    assert "the quorum was lost" in str(cluster.world.violations)
    cluster.world.violations.clear()


def test_a_planted_reboot_without_the_flag_is_found(cluster, monkeypatch):
    monkeypatch.setattr(reboots, "_lacks_flag", lambda *_: False)
    cluster.reboot(hosts="h4")
    assert "h4 went down without noout" in cluster.world.violations.pop()
