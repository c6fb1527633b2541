"""A site of tasks on two local hosts, which is made, changed and destroyed; and all that can be seen of it."""

import itertools
import json
import os
import shutil
import signal
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path

from moorage.store.drivers.urls import open_driver
from moorage.store.store import Store
from tests.crashes.harness import HELPER, Point, disturbed, plant
from tests.support import Sandbox, until

SITE = """
site: {name: crashy}
hosts: {a: {connection: local}, b: {connection: local}}
components:
  app:
    placement: {hosts: [a]}
    settings:
      n: {default: 1}
      password: {generate: password}
      token: {type: string, output: {task: migrate}}
    tasks:
      - {name: conf, file: {path: out/etc/app/conf, content: "{{ app.n }}"}}
      - {name: key, file: {path: out/key, content: "{{ app.password }}"}}
      - {name: data, file: {path: out/data, state: directory}}
      - {name: current, file: {path: out/current, state: link, target: "release-{{ app.n }}"}}
      - {name: old, when: app.n == 1, file: {path: out/gone/file, content: old}}
      - {name: migrate, command: {run: [sh, -c, "echo ran >> runs; cat out/etc/app/conf"], rerun_on: [conf]}}
      - {name: serve, service: {run: [sh, serve, a], ready: {command: [test, -e, up-a]}, restart_on: [conf]}}
  front:
    placement: {hosts: [b]}
    after: [app]
    settings:
      token: {link: "{{ members('app')[0].token }}"}
    tasks:
      - {name: conf, file: {path: front, content: "{{ front.token }}"}}
      - {name: serve, service: {run: [sh, serve, b], ready: {command: [test, -e, up-b]}, restart_on: [app.conf]}}
"""
SERVE = 'export SERVING="$1 with $(cat out/etc/app/conf)"; : > up-$1; exec sleep 600'
ACTS = ("make", "change", "destroy", "abandon")
"""The last is to destroy the site after an attempt to make it, however far that came."""
_ON_PROCESSES = {"start", "end", "kill", "killpg", "step"}
_folders = itertools.count()


def scenario(folder, act):
    @contextmanager
    def anew():
        box = Sandbox(folder / f"site-{next(_folders)}").write(SITE).write(SERVE, "serve")
        # A strict login's umask shows a mode that is set only in a second step.
        umask = os.umask(0o077)
        try:
            if act in ("change", "destroy"):
                box.converge()
                box.set({"app.n": 2})
                (box.path / "runs").unlink()
            yield (
                {"destroy": box.destroy, "abandon": lambda: _abandon(box)}.get(act, box.apply),
                partial(_state, box, act),
            )
        finally:
            os.umask(umask)
            for pid in _processes(box):
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            shutil.rmtree(os.environ["MOORAGE_STATE_DIR"], ignore_errors=True)

    return anew


def repeated_points(folder, act):
    """Points at which the helper would leave exactly the files that it leaves at the one before, in the same step.

    That is all that a dead helper leaves, so such a point would try nothing new. One that is about a process is never
    among them.
    """
    last, log = {}, folder / "repeated"

    def glance(point):
        if point.victim == HELPER:
            (site,) = folder.glob("glanced/*")
            with suppress(FileNotFoundError):
                before = last.pop(point.place, None)
                files = _tree(site / "out"), _tree(Path(os.environ["MOORAGE_STATE_DIR"])), sorted(os.listdir(site))
                last[point.place] = point.step, files
                if before == last[point.place] and _ON_PROCESSES.isdisjoint(point.effect.split()):
                    with log.open("a") as file:
                        print(json.dumps(point), file=file)

    (folder / "glanced").mkdir()
    with scenario(folder / "glanced", act)() as (action, _):
        disturbed(action, glance)
    return {Point(*json.loads(line)) for line in log.read_text().splitlines()}


def _abandon(box):
    if not (box.path / "tried").exists():
        box.write("", "tried").apply()


def _state(box, act, outcome):
    if act == "abandon":
        box.destroy()
    until(lambda: all(map(bool, _processes(box).values())))
    runs = box.read("runs").count("ran") if (box.path / "runs").exists() else 0
    # No one can know whether a command took effect once its helper has died, so it is run again.
    if outcome.struck and (outcome.struck.victim, outcome.struck.step) == (HELPER, "app.migrate") and runs == 2:
        runs = 1
    standing, kept = act in ("make", "change"), _tree(Path(os.environ["MOORAGE_STATE_DIR"]))
    with closing(Store(open_driver(".moorage/store.db", box.path))) as store:
        ledger = {name: dict(table.whole()) for name, table in store.root().ledger.items() if table.whole()}
    password = standing and box.get("app.password", host="a", reveal=True)
    return {
        "files": {name: (mode, text == password or text) for name, (mode, text) in _tree(box.path / "out").items()},
        "front": (box.path / "front").exists() and box.read("front"),
        "services": sorted(_processes(box).values()),
        "runs": standing and runs,
        "on the host": sorted(name for name in kept if name != "." and not name.endswith((".log.1", "/running"))),
        "ledger": {name: sorted(ledger.get(name, ())) for name in ("tasks", "hosts", "grants", "journal")},
        "left to do": standing and box.plan()["steps"],
    }


def _tree(folder):
    def content(path):
        return os.readlink(path) if path.is_symlink() else path.read_text() if path.is_file() else None

    paths = [folder, *folder.rglob("*")] if folder.exists() else []
    return {str(path.relative_to(folder)): (oct(path.lstat().st_mode), content(path)) for path in sorted(paths)}


def _processes(box):
    """Those that work in the site's directory, each with what it serves."""
    found = {}
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if os.readlink(process / "cwd") == str(box.path):
                variables = dict(pair.partition("=")[::2] for pair in (process / "environ").read_text().split("\0"))
                found[int(process.name)] = (process / "comm").read_text() == "sleep\n" and variables.get("SERVING")
    return found


def note_restarts_too_late(monkeypatch):
    files, noted = "moorage.tasks.remote.file_changes", "task_item.note(**written"
    plant(monkeypatch, files, "task_item.changing()\n        # Where there is", "# Where there is")
    plant(monkeypatch, files, noted, f"task_item.changing(); {noted}")
