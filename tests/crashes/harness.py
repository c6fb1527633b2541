"""Killing a run with SIGKILL before and after each of its side effects. The product has no hook for this.

An action, such as `box.apply`, runs in a forked child, in which these are trapped:

- each write to the store, and each HTTP request that is not a read: the controller dies;
- each step on a host, local or over SSH: the controller dies, or the host's helper does;
- within a step, each change of a file, signal, program and command to Ceph's monitors: the helper dies.

A child cannot use its parent's connections, so an action opens the site itself.
"""

import http.client
import json
import multiprocessing
import os
import random
import re
import signal
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from moorage import MoorageError
from moorage.hosts import connection
from moorage.store.store import Store
from tests.crashes import trap

CONTROLLER, HELPER = "controller", "helper"
_LONGEST_CHAIN = 150
_RANDOM = re.compile(r"[0-9a-f]{8}(-?[0-9a-f]{4}){2,}[0-9a-f-]*")


class Point(NamedTuple):
    """The same in every run that has come the same way."""

    victim: str
    when: str
    place: str
    """`store`, `http`, or a host's name."""
    step: str
    effect: str
    nth: int

    def __str__(self):
        return f"the {self.victim}, {self.when} {self.effect} (#{self.nth}) on {self.place} {self.step}".rstrip()


class Outcome(NamedTuple):
    points: list[Point]
    struck: Point | None
    result: Any
    """What the action returned, or the text of its error. None if the controller was killed."""


def disturbed(action, fatal=lambda point: False, blow="kill", timeout=900, halting=False, reads=False):
    """Run an action, and strike at the first point that is `fatal`. The blow `full` is a helper's ENOSPC.

    If `halting`, every helper dies at its next point after that, so that the rest of the run passes no point unstruck.
    With `reads`, there is a point after each login and each HTTP request that only reads, too.
    """
    with tempfile.TemporaryFile("a+") as log:
        striker = _Striker(log, fatal, blow, halting, reads)
        child = multiprocessing.get_context("fork").Process(target=striker.run, args=[action])
        child.start()
        child.join(timeout)
        status = child.exitcode
        child.kill()
        log.seek(0)
        events = [json.loads(line) for line in log]
    struck = next((Point(*it) for kind, it in events if kind == "struck"), None)
    expected = -signal.SIGKILL if struck and struck.victim == CONTROLLER else 0
    assert status == expected, f"the run ended with status {status}, with a blow at {struck}"
    result = next((it for kind, it in events if kind == "result"), None)
    return Outcome([Point(*it) for kind, it in events if kind == "point"], struck, result)


def at_each_point(scenario, wanted=lambda point: True, most=None, blow="kill", reads=False):
    """Strike at one point, run again, and compare the end with an undisturbed run's; and so for every point.

    `scenario()` is a context manager that sets up anew, and gives an action and a function for the state. That takes
    the `Outcome` of the first run. `most` takes a seeded sample. This gives the points that were struck.
    """
    with scenario() as (action, state):
        calm = disturbed(action, reads=reads)
        expected = state(calm)
    points = sorted(filter(wanted, calm.points))
    assert points, "the scenario has no such side effect"
    points = random.Random(1).sample(points, min(most, len(points))) if most else points
    struck = []
    for point in points:
        with scenario() as (action, state):
            outcome = disturbed(action, point.__eq__, blow, reads=reads)
            struck += filter(None, [outcome.struck])
            again = disturbed(action).result
            assert (found := state(outcome)) == expected, f"after a blow at {point}:\n{found}\n{expected}\n{again}"
    # How often something is polled, and which of two hosts is first, differs between runs.
    print(f"struck {len(struck)} of {len(points)} points")
    assert len(struck) >= 0.8 * len(points), f"the runs never came to {set(points) - set(struck)}"
    return struck


def in_a_chain(action, likeness=lambda point: point):
    """Die at the first point that is unlike all those died at so far, and run again, until a run gets through.

    This needs one set-up, where `at_each_point` needs one for each point. A point whose likeness is None is passed.
    This gives the points and the last run's result.
    """
    spent, struck = {None}, []
    while (outcome := disturbed(action, lambda point: likeness(point) not in spent, halting=True)).struck:
        spent.add(likeness(outcome.struck))
        struck.append(outcome.struck)
        print(time.strftime("%X"), outcome.struck, flush=True)
        assert len(struck) < _LONGEST_CHAIN, "the chain has no end: does a side effect have a random name?"
    return struck, outcome.result


def plant(monkeypatch, module, old, new):
    """Put a fault into the source that hosts are sent, to show that a checker finds it."""
    source_of = connection.source_of
    assert old in source_of(module)
    monkeypatch.setattr(connection, "source_of", lambda it: source_of(it).replace(old, new if it == module else old))


class _Striker:
    """All of this happens in the child."""

    def __init__(self, log, fatal, blow, halting, reads):
        self._reads = reads
        self._log, self._fatal, self._blow, self._halting = log, fatal, blow, halting
        self._counts, self._lock, self._struck = Counter(), threading.Lock(), False

    def run(self, action):
        self._trap_store()
        self._trap_http()
        self._trap_hosts()
        try:
            self._note("result", action())
        except MoorageError as error:
            self._note("result", str(error))

    def _note(self, kind, value):
        print(json.dumps([kind, value], default=str), file=self._log, flush=True)

    def _reach(self, victim, when, place, step, effect):
        """Say whether the blow falls here. If it is for the controller, this does not return."""
        key = victim, when, place, step, _RANDOM.sub("ID", effect)
        with self._lock:
            self._counts[key] += 1
            self._note("point", point := Point(*key, self._counts[key]))
            if self._struck or not self._fatal(point):
                return self._struck and self._halting and victim == HELPER
            self._struck = True
            self._note("struck", point)
            if victim == CONTROLLER:
                os.kill(os.getpid(), signal.SIGKILL)
            return True

    def _trap_store(self):
        opening, recording, about = Store.__init__, Store.record, threading.local()

        def trapped(name, plain):
            def write(subject, *args, **kwargs):
                effect = f"{name} {subject}" if name == "swap" else name
                effect += f" in {getattr(about, 'edits', '') or trap.trail(sys._getframe(1), 4)}"
                # A lease is renewed by the clock, so not at the same points in each run.
                if "_keep>" in effect:
                    return plain(subject, *args, **kwargs)
                self._reach(CONTROLLER, "before", "store", "", effect)
                result = plain(subject, *args, **kwargs)
                self._reach(CONTROLLER, "after", "store", "", effect)
                return result

            return write

        def open_store(store, driver, *args, **kwargs):
            for name in ("swap", "put_blobs"):
                setattr(driver, name, trapped(name, getattr(driver, name)))
            opening(store, driver, *args, **kwargs)

        def record(store, edits, *args, **kwargs):
            about.edits = _summary(edits)
            try:
                return recording(store, edits, *args, **kwargs)
            finally:
                about.edits = ""

        Store.__init__, Store.record = open_store, record

    def _trap_http(self):
        begin, end = http.client.HTTPConnection.putrequest, http.client.HTTPConnection.getresponse

        def putrequest(link, method, url, *args, **kwargs):
            path = url.partition("?")[0]
            is_read = method in ("GET", "HEAD") or path.endswith("/auth/tokens")
            link.effect = f"{method} {path}" if self._reads or not is_read else ""
            if not is_read:
                self._reach(CONTROLLER, "before", "http", "", link.effect)
            return begin(link, method, url, *args, **kwargs)

        def getresponse(link):
            response = end(link)
            if link.effect:
                self._reach(CONTROLLER, "after", "http", "", link.effect)
            return response

        http.client.HTTPConnection.putrequest, http.client.HTTPConnection.getresponse = putrequest, getresponse

    def _trap_hosts(self):
        source, reading = connection._bootstrap(), connection.Connection._line
        helper, serve = source.decode().rsplit("\nserve(", 1)
        setting = f"_trap = {{}}\nexec({Path(trap.__file__).read_text()!r}, _trap)\n_trap['set_in'](globals())"

        def line(link, doing, deadline):
            while (text := reading(link, doing, deadline)).startswith(trap.QUESTION.encode()):
                when, effect = json.loads(text[1:])
                where = when, link._names[1], doing.partition(" (")[0].removeprefix("at "), effect
                if effect == "step":
                    self._reach(CONTROLLER, *where)
                link._outgoing.add([f"{self._blow if self._reach(HELPER, *where) else 'go'}\n".encode()])
            return text

        connection._bootstrap = lambda: f"{helper}\n{setting}\nserve({serve}".encode()
        connection.Connection._line = line


def _summary(edits):
    """Tells one write of the ledger from another, even in a later run."""
    parts = []
    for section, entries in sorted(edits.items()):
        for key, entry in sorted(entries.items()):
            parts.append(f"{section}:{key}")
            with suppress(TypeError, KeyError):
                parts[-1] += str([" ".join(step[1:]) for step in entry["steps"]])
    return " ".join(parts)
