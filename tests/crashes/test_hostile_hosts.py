"""Hosts that fail in the middle of a step, and operators who interrupt. tests/slow has the like over SSH."""

import os
import shutil
import signal
import socketserver
import subprocess
import sys
import threading
import time

import pytest

from tests.crashes.harness import HELPER, at_each_point, disturbed, plant
from tests.crashes.support import NOISE, failure
from tests.crashes.tasks import scenario
from tests.support import until

# A second copy that ran beside the first would not get the lock.
GATED = """
- name: slow
  command:
    run: [sh, -c, 'flock -n . sh -c "echo $$ > begun; until test -e open; do sleep 0.02; done"; echo $? >> ends']
    timeout: %s
- {name: later, file: {path: later}}
"""


def logging_in_through(box, script):
    box.write(f'#!/bin/sh\n{script}\nexec {sys.executable} "$@"\n', "login")
    (box.path / "login").chmod(0o755)
    box.edit("connection: local", f"connection: local, python: {box.path / 'login'}")


def with_an_orphan(box, timeout=60):
    """The helper has been killed, and the command that it started runs on."""
    box.tasks(GATED % timeout)
    outcome = disturbed(box.apply, lambda point: point[:2] == (HELPER, "after") and "start sh" in point.effect)
    assert "the connection was lost while at app.slow" in failure(outcome.result)
    until((box.path / "begun").exists)


def ends_of_a_rerun(box):
    with subprocess.Popen(["sh", "-c", "sleep 1.5; touch open"], cwd=box.path):
        box.converge()
    until(lambda: len(box.read("ends").split()) == 2)
    return box.read("ends").split()


def test_a_rerun_waits_for_the_program_of_a_dead_helper(box):
    with_an_orphan(box)
    assert ends_of_a_rerun(box) == ["0", "0"]


def test_the_checker_finds_a_rerun_that_does_not_wait(box, monkeypatch):
    with_an_orphan(box)
    plant(monkeypatch, "moorage.hosts.remote.processes", "    return True\n", "    return False\n")
    box.edit("'flock", "'(sleep 0.2; touch open) & flock")
    box.converge()
    until(lambda: len(box.read("ends").split()) == 2)
    assert "1" in box.read("ends").split()


def test_a_program_never_runs_if_its_helper_dies_before_noting_it(box, monkeypatch):
    box.tasks("- {name: c, command: {run: [sh, -c, 'echo >> runs']}}")
    with monkeypatch.context() as patch:
        noting = "    with suppress(OSError), open(os.open(path"
        plant(patch, "moorage.hosts.remote.processes", noting, f"    time.sleep(0.2); os._exit(1)\n{noting}")
        assert "the connection was lost" in failure(box.apply())
    assert (box.converge(), box.read("runs")) == (["app.c"], "\n")


def test_the_program_of_a_dead_helper_is_still_killed_when_its_time_is_up(box):
    with_an_orphan(box, timeout=1)
    orphan = box.read("begun")
    box.tasks("- {name: other, file: {path: other}}").converge()
    assert not (box.path / "ends").exists()
    with pytest.raises(FileNotFoundError):
        os.readlink(f"/proc/{int(orphan)}/cwd")


def test_a_full_disk_is_named_and_a_rerun_converges(box, tmp_path):
    def writes(point):
        return point[:2] == (HELPER, "before") and point.effect.endswith(("_append fsync", "write_draft fsync"))

    box.tasks("- {name: conf, file: {path: conf, content: old}}").converge()
    box.edit("old", "new")
    reason = failure(disturbed(box.apply, lambda it: writes(it) and it.effect.startswith("put>"), "full").result)
    assert reason == f"{box.path / 'conf'}: No space left on device; make room on the host's disk"
    assert (box.read("conf"), list(box.path.glob(".conf*"))) == ("old", [])
    box.destroy()
    at_each_point(scenario(tmp_path, "change"), writes, most=2, blow="full")


def test_what_a_login_prints_is_neither_an_answer_nor_a_cause(box):
    logging_in_through(box.tasks("- {name: f, file: {path: f}}"), NOISE)
    assert box.converge() == ["app.f"]
    logging_in_through(box.tasks("- {name: c, command: {run: [sh, -c, 'kill -9 $PPID']}}"), NOISE)
    assert failure(box.apply()).endswith("'kill -9 $PPID'); check the host, then run this again")


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("echo 'Please login as the user \"ubuntu\"'; exit 142", 'cannot connect: Please login as the user "ubuntu"'),
        ("printf 'Choose a shell: '; exec sleep 3", "no answer for 1 s while connecting: Choose a shell"),
        ("exec timeout 3 yes", "timed out"),
    ],
)
def test_a_login_that_never_starts_the_helper_is_quoted(box, script, words):
    logging_in_through(box.tasks("- {name: f, file: {path: f}}"), script)
    assert words in failure(box.plan(patience=1))


def test_a_connection_that_ended_while_a_person_read_the_plan_is_made_again(box):
    def confirm(plan):
        os.kill(helper := int(box.read("helper")), signal.SIGKILL)
        return os.waitid(os.P_PID, helper, os.WEXITED | os.WNOWAIT)

    box.tasks("- {name: c, command: {run: [touch, f], unless: [sh, -c, 'echo $PPID > helper; test -e f']}}")
    assert box.converge(confirm=confirm) == ["app.c"]


def test_a_login_that_sshd_drops_is_tried_again(box, monkeypatch):
    """The real ssh meets a fake sshd that is past its MaxStartups, twice. Then a shell stands in for both."""

    class Crowded(socketserver.BaseRequestHandler):
        def handle(self):
            self.request.sendall(b"Exceeded MaxStartups\r\n")

    script = f"""
        #!/bin/sh
        echo >> {box.path}/tries
        test $(wc -l < {box.path}/tries) -gt 2 || exec {shutil.which("ssh")} -F none "$@"
        for last; do :; done; exec sh -c "$last"
    """
    box.write(script, "bin/ssh").tasks(f"- {{name: f, file: {{path: {box.path}/f}}}}")
    (box.path / "bin/ssh").chmod(0o755)
    monkeypatch.setenv("PATH", f"{box.path}/bin:{os.environ['PATH']}")
    with socketserver.TCPServer(("127.0.0.1", 0), Crowded) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        access = f"address: 127.0.0.1, python: {sys.executable}, ssh: {{port: {server.server_address[1]}}}"
        box.edit("connection: local", access)
        assert (box.converge(), box.read("tries")) == (["app.f"], "\n" * 3)
        server.shutdown()
    box.destroy()


def test_a_slow_link_is_not_taken_for_silence(box):
    """The whole batch is taken off our hands at once, as by ssh, and then needs longer to arrive than the patience."""
    throttle = """
        import os, time
        while chunk := os.read(0, 1 << 20):
            while len(chunk) < 600_000 and b"xxxxxxxx" in chunk and not chunk.endswith(b"\\n"):
                chunk += os.read(0, 1 << 20)
            for at in range(0, len(chunk), 40_000):
                os.write(1, chunk[at : at + 40_000])
                time.sleep(0.35 * (b"xxxxxxxx" in chunk))
    """
    box.write(throttle, "throttle.py").tasks(f"- {{name: f, file: {{path: f, content: {'x' * 400_000}}}}}")
    logging_in_through(box, f'{sys.executable} -IS {box.path}/throttle.py | {sys.executable} "$@"; exit')
    assert box.converge(patience=3) == ["app.f"]


@pytest.mark.parametrize("presses", [1, 2, 20])
def test_ctrl_c_ends_the_run_at_once_and_the_step_in_hand_is_finished(box, presses):
    box.tasks(GATED % 60)
    with subprocess.Popen(
        box.command("apply", "--yes"),
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as run:
        until((box.path / "begun").exists)
        for _ in range(presses):
            # As a terminal does, to the whole group.
            os.killpg(run.pid, signal.SIGINT)
            time.sleep(0.03)
        said = run.communicate(timeout=30)[1]
    box.write("", "open")
    assert (run.returncode, "Traceback" in said, "FAILED" in said) == (130, False, False), said
    assert said.endswith("Interrupted. Run the command again to finish.\n")
    assert presses > 1 or "here: app.slow: run is left to finish on the host" in said
    until((box.path / "ends").exists)
    assert (box.converge(), box.read("ends")) == (["app.later"], "0\n")
