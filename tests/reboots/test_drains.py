"""`drain` tasks, when hosts reboot or leave. The commands are real, and the boots are fakes."""

import os
import signal

import pytest

from tests.apply.support import sleepers
from tests.reboots.support import stages


@pytest.fixture
def work(site):
    """Declares `work`, which drains, and comes after `base`, which has a service on the same hosts."""

    def logged(word):
        script = f"cd {site.path}; ! test -e no-{word} && echo {word} $0 $(ls $0.conf) >> log"
        return ["sh", "-c", script, "{{ host.name }}"]

    def declare(*hosts):
        conf = {"name": "conf", "file": {"path": f"{site.path}/{{{{ host.name }}}}.conf", "content": "x"}}
        serve = {"name": "serve", "service": {"run": ["sleep", "600"], "cwd": str(site.path)}}
        drain = {"name": "jobs", "drain": {key: logged(key) for key in ("run", "resume", "leave")}}
        both = {"placement": {"hosts": list(hosts)}, "serial": 1}
        components = {"base": both | {"tasks": [conf, serve]}, "work": both | {"after": ["base"], "tasks": [drain]}}
        site.declare(work={"components": components})

    def note_shutdown(name):
        with (site.path / "log").open("a") as file:
            print("down", name, file=file)

    site.write("", "log")
    site.world.at_shutdown = note_shutdown
    yield declare
    for process in sleepers(site.path):
        os.kill(process, signal.SIGKILL)


def log(site):
    return [" ".join(line.split()[:2]) for line in site.read("log").splitlines()]


def test_a_host_is_drained_before_it_goes_down_and_resumed_before_the_next(site, work):
    work("h1", "h2")
    site.converge()
    assert log(site) == []
    assert stages(site.reboot(hosts=["h1", "h2"])) == {"h1": "done", "h2": "done"}
    assert log(site) == ["run h1", "down h1", "resume h1", "run h2", "down h2", "resume h2"]
    assert site.converge() == []


def test_a_host_that_cannot_be_drained_stays_up_and_is_resumed(site, work):
    work("h1", "h2")
    site.converge()
    site.write("", "no-run")
    assert stages(site.reboot(hosts=["h1"], timeout=10)) == {"h1": "waiting"}
    assert log(site) == ["resume h1"]


def test_the_only_host_is_rebooted_only_with_downtime(site, work):
    work("h1")
    site.converge()
    (fault,) = site.faults("reboot", hosts="h1")
    assert fault.startswith("work cannot spare h1: it has no other host to move its work to")
    site.reboot(hosts=["h1"], allow_downtime=True)
    assert log(site) == ["down h1"]


def test_nothing_is_taken_off_a_leaving_host_until_it_is_drained(site, work):
    work("h1", "h2")
    site.converge()
    work("h1", "h3")
    site.write("", "no-run")
    assert site.apply().failed == 1
    assert {path.name for path in site.path.glob("*.conf")} == {"h1.conf", "h2.conf", "h3.conf"}
    (site.path / "no-run").unlink()
    site.converge()
    assert site.read("log").splitlines() == ["run h2 h2.conf", "leave h2 h2.conf"]
    assert not (site.path / "h2.conf").exists()
    assert site.converge() == []


def test_a_host_that_stays_after_all_is_resumed(site, work):
    work("h1", "h2")
    site.converge()
    work("h1")
    site.write("", "no-leave")
    assert site.apply().failed == 1
    work("h1", "h2")
    site.converge()
    assert log(site) == ["run h2", "resume h2"]


def test_destroy_drains_nothing(site, work):
    work("h1", "h2")
    site.converge()
    site.destroy(allow_destroy=True)
    assert log(site) == []
    assert not list(site.path.glob("*.conf"))


def test_once_is_refused(box):
    box.tasks("- {name: jobs, once: true, drain: {run: ['true']}}")
    assert "is for each of the component's hosts" in box.faults()[0]
