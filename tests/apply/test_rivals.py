"""Two runs at once, and a run that wakes after another has taken over."""

import os
import signal
import subprocess
import sys
from contextlib import ExitStack, suppress

import pytest

from moorage.store.leases import Busy
from tests.support import until

SLEEPER = """
import signal, sys
from moorage import MoorageError
from moorage.hosts import calls
from moorage.reconcile.progress import Progress
from moorage.site import Site, running
from moorage.store.store import Store

stores, applying = [], Store.applying
Store.applying = lambda store, *args: stores.append(store) or applying(store, *args, term=0.5)
if sys.argv[2] == "without a fence":
    running.Claim = lambda store, fence, accept: calls.Claim(store, 0, accept)

class Sleeper(Progress):
    def began(self, step):
        # Stopped in the middle of renewing its lease, it would hold up every other writer.
        with stores[0].driver._lock:
            signal.raise_signal(signal.SIGSTOP)

    def ended(self, entry):
        print(entry.state, entry.reason)

try:
    Site(sys.argv[1]).apply(progress=Sleeper())
except MoorageError as error:
    print(error)
"""


def overtaken(box, successors, how):
    """A run stops with its step journalled and about to be sent, and wakes once another has finished."""
    box.tasks("- {name: f, file: {path: out, content: '{{ app.word }}'}}", "{word: {default: first}}").converge()
    box.set({"app.word": "stale"})
    with ExitStack() as stack:
        command = [sys.executable, "-c", SLEEPER, box.path, how]
        sleeper = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        stack.callback(sleeper.kill)
        os.waitid(os.P_PID, sleeper.pid, os.WSTOPPED)
        box.set({"app.word": successors})

        def take_over():
            with suppress(Busy):
                return box.apply()

        assert until(take_over)["failed"] == 0
        sleeper.send_signal(signal.SIGCONT)
        return sleeper.communicate(timeout=60)[0]


@pytest.mark.parametrize("successors", ["second", "first"], ids=["that changed the host", "that had nothing to do"])
def test_a_run_that_wakes_cannot_undo_a_successor(box, successors):
    said = overtaken(box, successors, "as it is")
    assert "failed a later run has taken this host over" in said
    assert "another run took over the site" in said
    assert box.read("out") == successors
    assert box.converge() == []


def test_without_the_fence_it_would(box):
    overtaken(box, "second", "without a fence")
    assert box.read("out") == "stale"


def test_a_second_apply_is_turned_away_and_the_step_runs_once(box):
    box.tasks("- {name: t, command: {run: [sh, -c, 'echo ran >> log; until test -e go; do sleep 0.05; done']}}")
    with subprocess.Popen(box.command("apply", "--yes"), stdout=subprocess.DEVNULL) as first:
        try:
            until((box.path / "log").exists, 60)
            assert f"(process {first.pid}) is applying this site" in box.run("apply", "--yes", status=3).stderr
        finally:
            (box.path / "go").touch()
    assert (first.returncode, box.converge(), box.read("log")) == (0, [], "ran\n")


def test_of_applies_that_start_a_site_together_one_does_the_work(box):
    settings = "{password: {generate: password}}"
    box.tasks("- {name: t, command: {run: [sh, -c, 'cat >> log'], stdin: '{{ app.password }}'}}", settings)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    for run in [subprocess.Popen(box.command("apply", "--yes"), **pipes) for _ in range(3)]:
        said = run.communicate(timeout=100)[0]
        assert run.returncode == 0 or (run.returncode == 3 and "is applying this site" in said), said
    assert (box.read("log"), len(box.history())) == (box.get("app.password", reveal=True), 1)
