"""Every kind has a say before a host is taken out of service, and is waited for when it returns."""

from pathlib import Path

import pytest

from moorage.base.host import Host
from moorage.engine.disruption import Disruption, Phase, by_host
from moorage.hosts import fleet
from moorage.hosts.connection import Connection, command_for
from moorage.orchestrator import SiteOrchestrator
from tests.ceph.operations import EVERYWHERE, Operations


class SplitConnection:
    """Ceph's calls go to the simulation, and those of tasks to a real helper on this machine."""

    contended = False

    def __init__(self, simulated, names, *rest):
        self.simulated, self.real = simulated, None
        self.open = lambda: Connection(command_for(Host("", local=True), Path(), 30), names, *rest)

    def send(self, requests, claim):
        for request in requests:
            if request.call.function.startswith("moorage.tasks."):
                self.real = self.real or self.open()
                yield from self.real.send([request], claim)
            else:
                yield from self.simulated.send([request], claim)

    def close(self):
        if self.real:
            self.real.close()

    def reap(self, timeout):
        if self.real:
            self.real.reap(timeout)


@pytest.fixture
def site():
    """The cluster needs only h1, so it can spare h3 and h4 together. `web` runs on those two."""
    site = Operations()
    simulated = fleet.Connection
    site._patch.setattr(fleet, "Connection", lambda *args: SplitConnection(simulated(*args), *args[1:]))
    alone = {"placement": {"hosts": ["h1"]}}
    daemons = {kind: {"service_type": kind} | alone for kind in ("mon", "mgr")}
    site.declare(ceph={"ceph": {}}, one=EVERYWHERE | {"placement": {"hosts": ["h1", "h2", "h3"]}}, **daemons)
    site.world.pace = 1
    declare_web(site, "60")
    site.box.converge(parallel=1)
    yield site
    site.box.write("{}", "web.yaml").apply(parallel=1, hosts=["h3", "h4"], allow_destroy=True)
    site._patch.undo()


def declare_web(site, seconds):
    task = {"name": "serve", "service": {"run": ["sleep", seconds]}}
    site.declare(web={"components": {"web": {"placement": {"hosts": ["h3", "h4"]}, "serial": 1, "tasks": [task]}}})


def finished(site, operation, *arguments, **keywords):
    with site.box.open() as opened:
        orchestrator = SiteOrchestrator(opened, parallel=1)
        completion = getattr(orchestrator, operation)(*arguments, **keywords)
        assert any(orchestrator.wait([completion]) for _ in range(10))
    return completion


def in_maintenance(site):
    return [host.name for host in finished(site, "get_hosts").result if host.status == "maintenance"]


@pytest.mark.parametrize(("first", "second"), [("h3", "h4"), ("h4", "h3")])
def test_a_component_vetoes_more_hosts_than_its_serial_until_it_is_forced(site, first, second):
    assert finished(site, "enter_host_maintenance", first).is_effective
    veto = f"web cannot give it up: its 'serial' is 1, and it is without {first} already"
    assert veto in str(finished(site, "host_ok_to_stop", second).exception)
    assert veto in str(finished(site, "enter_host_maintenance", second).exception)
    assert in_maintenance(site) == [first]
    assert site.world.noout == {first} & {"h3"}

    assert finished(site, "enter_host_maintenance", second, force=True).is_effective
    assert in_maintenance(site) == ["h3", "h4"]


def test_a_host_in_maintenance_is_left_alone_unless_it_is_named(site):
    finished(site, "enter_host_maintenance", "h4")
    declare_web(site, "61")
    site.cut("h4")
    result = site.box.apply(parallel=1)
    assert [(step["host"], step["state"]) for step in result["steps"]] == [("h3", "changed")]
    assert (
        "h4 is out of service for maintenance, so its tasks are left out; `--host h4` runs them" in result["warnings"]
    )

    site.boot("h4")
    steps = site.box.apply(parallel=1, hosts=["h4"])["steps"]
    assert [(step["host"], step["state"]) for step in steps] == [("h4", "changed")]


def test_maintenance_lasts_until_the_hosts_services_run_again(site):
    finished(site, "enter_host_maintenance", "h4")
    declare_web(site, "never")
    assert site.box.apply(parallel=1, hosts=["h4"])["failed"] == 1
    assert site.ask("exit_host_maintenance", "h4")
    assert site.box.apply(parallel=1, hosts=["h4"])["failed"] == 1
    assert finished(site, "get_status").result["unfinished"] == ["the maintenance of h4"]

    declare_web(site, "60")
    site.box.converge(parallel=1)
    assert finished(site, "get_status").result["unfinished"] == []


@pytest.mark.parametrize(("phase", "winner"), [(Phase.ASKED, "maintenance"), (Phase.DRAINING, "release")])
def test_a_release_outranks_maintenance_only_once_it_has_begun(phase, winner):
    release = Disruption(host="a", purpose="release", phase=phase, erases=True)
    maintenance = Disruption(host="a", purpose="maintenance", phase=Phase.OUT)
    assert by_host([release, maintenance])["a"].purpose == by_host([maintenance, release])["a"].purpose == winner
