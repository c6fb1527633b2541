"""Rolling reboots of sites without Ceph. The services are real processes, and the boots are fakes."""

import os
import signal

import pytest

from moorage.hosts.connection import Lost
from moorage.hosts.remote.system import Failure
from tests.apply.support import sleepers
from tests.reboots.support import When, batches, stages
from tests.support import Sandbox


@pytest.fixture
def web(site):
    """Declares `web`, whose service is ready on a host while the file of that host's name exists."""

    def declare(hosts, seconds="600", service=None, **keys):
        ready = {"command": ["test", "-e", f"{site.path}/{{{{ host.name }}}}"], "timeout": 1}
        serve = {"run": ["sleep", seconds], "cwd": str(site.path), "ready": ready} | (service or {})
        component = {"placement": {"hosts": hosts}, "tasks": [{"name": "serve", "service": serve}]} | keys
        site.declare(web={"components": {"web": component}})

    for name in site.world.hosts:
        (site.path / name).touch()
    site.world.at_shutdown = lambda name: (site.path / name).unlink()
    site.world.at_boot = lambda name: (site.path / name).touch()
    yield declare
    for process in sleepers(site.path):
        os.kill(process, signal.SIGKILL)


def test_serial_says_how_many_go_together_and_each_is_ready_before_the_next(site, web):
    web(["h1", "h2", "h3", "h4"], serial="50%")
    site.converge()
    report = site.reboot()
    assert (batches(report), report.limits) == ([["h1", "h2"], ["h3", "h4"]], ["web: its 'serial' is 2"])
    assert max(map(len, site.world.rounds)) == 2
    assert batches(site.reboot(dry_run=True, parallel=1)) == [["h1"], ["h2"], ["h3"], ["h4"]]

    site.world.rebooted.clear()
    site.world.at_boot = lambda name: name != "h2" and (site.path / name).touch()
    report = site.reboot(timeout=10)
    assert stages(report) == {"h1": "done", "h2": "failed", "h3": "waiting", "h4": "waiting"}
    assert "web.serve: it is not ready: its check ends with status 1" in report.hosts[1].detail
    assert sorted(site.world.rebooted) == ["h1", "h2"]


def test_without_serial_a_service_spares_one_host_and_none_while_it_is_down_elsewhere(site, web):
    web(["h1", "h2"])
    site.converge()
    assert batches(site.reboot(dry_run=True)) == [["h1", "h3"], ["h2", "h4"]]
    (site.path / "h2").unlink()
    (fault,) = site.faults("reboot", hosts="h1")
    assert fault.startswith("web cannot spare h1: it has no 'serial', so it spares one host at a time, and it is down")


def test_a_service_that_is_not_as_declared_must_be_applied_first(site, web):
    web(["h1"])
    site.converge()
    assert site.reboot(dry_run=True).warnings == ["web runs only on h1, and is down meanwhile"]
    web(["h1", "h2"], "601")
    site.commit()
    assert site.faults("reboot") == [
        "h1, h2 cannot be rebooted: web.serve is not as declared; run `moorage apply` first"
    ]


@pytest.mark.parametrize(("enabled", "state"), [(False, "done"), (True, "failed")])
def test_only_a_service_that_is_not_meant_to_start_at_boot_is_started(site, web, enabled, state):
    web(["h1"], service={"enabled": enabled})
    site.converge()
    site.world.at_shutdown = lambda name: os.kill(next(iter(sleepers(site.path))), signal.SIGKILL)
    assert site.reboot(hosts="h1", timeout=10).state == state
    assert len(sleepers(site.path)) == (not enabled)


def test_a_unit_that_fails_only_after_the_reboot_stops_it(site):
    site.commit()
    units = site.world.failed_units
    units["h1"] = ["old.service"]
    site.world.at_boot = lambda name: name == "h2" and units[name].append("nginx.service")
    report = site.reboot(timeout=10)
    assert stages(report) == {"h1": "done", "h2": "failed", "h3": "waiting", "h4": "waiting"}
    assert "nginx.service has failed" in report.hosts[1].detail
    units["h2"].clear()
    assert site.reboot().state == "done"
    assert site.world.rounds == [["h1"], ["h2"], ["h3"], ["h4"]]


def test_a_host_that_leaves_the_site_during_a_pause_is_skipped(site):
    site.commit()
    site.reboot(progress=When("h1", "done", site.pause_reboot))
    site.edit('"h2"', '"renamed"', "hosts.yaml")
    site.commit()
    assert stages(site.reboot(resume=True))["h2"] == "skipped"
    assert site.world.rebooted == ["h1", "h3", "h4"]


def test_a_package_that_a_task_pins_is_kept(site):
    task = {"name": "pin", "package": {"names": ["nginx=1.22", "curl"]}}
    site.declare(web={"components": {"web": {"placement": {"hosts": ["h1"]}, "tasks": [task]}}})
    site.commit()
    assert site.reboot(upgrade=True, hosts=["h1", "h2"]).state == "done"
    assert site.world.kept == {"h1": ["nginx"], "h2": []}


def test_hosts_that_cannot_be_rebooted_are_all_named_before_anything_changes(site):
    site.commit()
    site.world.hosts["h1"].up = False
    site.world.boots["h3"] = site.world.boots["h2"]
    assert site.faults("reboot") == [
        "h1: it is off; to go on without it, pass --skip h1",
        "h2, h3 are one machine; leave out all but one of them with --skip",
    ]
    assert site.faults("reboot", hosts="h5")[0].startswith("there is no host 'h5'")
    assert site.faults("reboot", labels="rack") == ["there is no label 'rack'; did you mean 'rack1'?"]
    assert site.reboot(skip=["h1", "h2"]).state == "done"
    assert site.world.rebooted == ["h3", "h4"]


@pytest.mark.parametrize(
    ("error", "detail"),
    [
        (Failure("a program inhibits it"), "a program inhibits it"),
        (Lost("lost"), "it was told to reboot, and does not"),
    ],
)
def test_an_order_that_is_refused_or_never_arrives_stops_it(site, error, detail, monkeypatch):
    def refuse(*_, **__):
        raise error

    site.commit()
    with monkeypatch.context() as patch:
        patch.setattr(site.world, "boot_reboot", refuse)
        assert site.reboot(hosts="h1").hosts[0].detail == detail
    assert site.reboot(resume=True).state == "done"
    assert site.world.rebooted == ["h1"]


def test_the_command_on_a_local_host(tmp_path):
    box = Sandbox(tmp_path / "local").write("hosts: {here: {connection: local}}")
    box.commit()
    assert box.run("reboot", "--dry-run").stdout.splitlines() == [
        "here  skipped    Moorage runs on it",
        "Reboot done: 0 of 1 host rebooted.",
    ]
    assert box.json("reboot", "--status")["state"] == "none"
    assert "each go alone" in box.run("reboot", "--stop", "--host", "here", status=2).stderr
