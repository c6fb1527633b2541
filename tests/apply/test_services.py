"""Services as detached processes. Those under systemd are tested in the lab."""

import os
import signal
import subprocess
import time

import pytest

from tests.support import free_port, names, page, until

SERVER = """
import os, signal, time
def note(what): print(what, os.getpid(), open("conf").read(), file=open("events", "a"), flush=True)
signal.signal(signal.SIGHUP, lambda *_: note("reload"))
note("start")
while True: time.sleep(60)
"""
TASKS = """
- {name: conf, file: {path: conf, content: "{{ app.n }}"}}
- {name: gate, command: {run: [sh, -c, "touch at-gate; while test -e closed; do sleep 0.02; done"], rerun_on: [conf]}}
- {name: serve, service: {run: [python3, server.py], ready: {command: [test, -s, events]}, restart_on: [conf]}}
"""


@pytest.fixture
def served(box):
    box.write(SERVER, "server.py").tasks(TASKS, "{n: {default: 1}}").converge()
    return box


def events(box, count):
    until(lambda: len(box.read("events").splitlines()) >= count)
    return [line.split() for line in box.read("events").splitlines()]


def alive(pid):
    try:
        with open(f"/proc/{pid}/stat") as file:
            return file.read().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def test_hello(box):
    box.run("init", "--example", "hello")
    box.edit("8471", str(free_port()))
    assert "pass --yes" in box.run("apply", status=2).stderr and box.history() == []
    assert box.json("apply", "--yes")["changed"] == 3
    assert page(box.get("web.url")) == "Hello, world!\n"
    box.run("set", "greeting.audience=harbour")
    assert names(box.json("apply", "--yes")) == ["web.config", "web.serve"]
    url = box.get("web.url")
    assert page(url) == "Hello, harbour!\n"
    box.run("destroy", "--yes")
    with pytest.raises(OSError):
        page(url)


def test_restart_reload_and_removal(served):
    served.set({"app.n": 2})
    assert served.converge() == ["app.conf", "app.gate", "app.serve"]
    first, second = events(served, 2)
    assert second[2] == "2" and not alive(first[1])
    served.edit("restart_on", "reload_on")
    assert served.converge() == []
    served.set({"app.n": 3})
    served.converge()
    assert events(served, 3)[2] == ["reload", second[1], "3"]
    assert served.tasks("", "{n: {default: 1}}").converge(allow_destroy=["app"]) == ["app.serve", "app.conf"]
    assert not alive(second[1])


def test_one_that_died_is_seen_and_started(served):
    pid = int(events(served, 1)[0][1])
    os.kill(pid, signal.SIGKILL)
    until(lambda: not alive(pid))
    assert served.status()["items"][-1]["state"] == "stopped"
    assert served.converge() == ["app.serve"]
    assert served.status()["items"][-1]["state"] == "running"


@pytest.mark.parametrize(
    ("service", "cause"),
    [
        ("{run: [sh, -c, 'echo bad option; exit 1']}", "ended just after it started"),
        ("{run: [no-such-program]}", "cannot run no-such-program: No such file"),
        ("{run: [sleep, '60'], ready: {command: ['false'], timeout: 0.3}}", "not ready within 0.3 s"),
    ],
)
def test_one_that_does_not_come_up_fails(box, service, cause):
    (step,) = box.tasks(f"- {{name: s, service: {service}}}").apply()["steps"]
    assert cause in step["reason"] and step.get("output", "bad option") == "bad option"


def test_a_restart_that_is_owed_survives_a_kill(served):
    served.set({"app.n": 2})
    (served.path / "at-gate").unlink()
    served.write("", "closed")
    with subprocess.Popen(served.command("apply", "--yes"), stderr=subprocess.DEVNULL) as run:
        until((served.path / "at-gate").exists)
        assert "is applying" in served.run("apply", "--yes", status=3).stderr
        run.kill()
    assert served.read("conf") == "2" and len(events(served, 1)) == 1
    (served.path / "closed").unlink()
    assert served.converge()[-1] == "app.serve"
    assert [event[2] for event in events(served, 2)] == ["1", "2"]


def test_a_rename_keeps_the_service(served):
    served.edit("  app:\n", "  shop:\n    renamed_from: app\n")
    served.edit("app.n", "shop.n")
    assert served.converge() == [] and served.converge() == []
    assert names(served.destroy()) == ["shop.serve", "shop.conf"]


def test_a_component_is_not_taken_down_by_omission(served):
    pid = events(served, 1)[0][1]
    served.write("hosts: {here: {connection: local}}")
    assert "needs --allow-destroy app" in served.run("apply", "--yes", status=3).stderr
    assert "does not destroy 'db'" in served.run("apply", "--yes", "--allow-destroy", "db", status=2).stderr
    assert alive(pid) and served.read("conf") == "1"
    assert served.json("apply", "--allow-destroy", "--yes")["changed"] == 2
    assert not alive(pid) and served.plan()["steps"] == []


def test_on_remove_keep(served):
    pid = events(served, 1)[0][1]
    served.edit("    tasks:", "    on_remove: keep\n    tasks:")
    served.converge()
    declared = served.read("site.yaml")
    assert served.write("hosts: {here: {connection: local}}").converge() == []
    assert served.destroy()["changed"] == 0 and alive(pid)
    assert served.write(declared).converge() == []


def test_what_a_failed_service_forked_is_ended(box):
    box.tasks("- {name: s, service: {run: [sh, -c, 'sleep 600 & echo $! > child']}}")
    assert box.apply()["failed"] == 1
    until(lambda: not alive(box.read("child").strip()))


DRIP = """
import socket, sys, time
listener = socket.create_server(("127.0.0.1", int(sys.argv[1])))
client, _ = listener.accept()
for byte in b"HTTP/1.0 200 OK\\r\\n\\r\\n":
    client.send(bytes([byte]))
    time.sleep(2)
"""


def test_a_service_that_answers_byte_by_byte_fails_at_its_timeout(box):
    port = free_port()
    ready = f"{{http: 'http://127.0.0.1:{port}/', timeout: 3}}"
    box.write(DRIP, "drip.py").tasks(f"- {{name: s, service: {{run: [python3, drip.py, {port}], ready: {ready}}}}}")
    began = time.monotonic()
    assert "not ready within 3 s" in box.apply()["steps"][0]["reason"]
    assert time.monotonic() - began < 25, "the whole answer takes 38 s"
