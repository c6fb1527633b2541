"""An applied site is mutated by one slip at a time, and applied with no grant."""

import os
import re
import signal
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from moorage import InputError
from moorage.tasks import planning
from moorage.tasks.grants import Grants
from tests.apply.support import sleepers
from tests.crashes.harness import plant
from tests.slips import mutations
from tests.support import until

SITE = """\
host_defaults: {connection: local}
hosts:
  h1: {labels: [web]}
  h2: {labels: [web]}
  h3: {labels: [db]}
components:
  db:
    placement:
      hosts: [h3]
    tasks:
      - {name: rows, file: {path: out/rows1.db}}
      - {name: theirs, file: {path: out/theirs1, content: ours}}
      - {name: serve, service: {run: [./db, "{{ host.name }}"], ready: {command: ["true"]}}}
  web:
    placement:
      label: web
    settings:
      port: {default: 8001}
    tasks:
      - {name: conf, file: {path: "out/{{ host.name }}.conf", content: "{{ port }}"}}
      - name: setup
        once: true
        command:
          run: [sh, -c, "echo >> out/setup"]
      - name: serve
        when: port == 8001
        service:
          run: [./web, "{{ host.name }}"]
          ready: {command: ["true"]}
          restart_on: [conf]
"""
SERVICE = '#!/bin/sh\nSERVING="${0#./} $1" exec sleep 600\n'
PRECIOUS = ("rows that a program added", "what was there before", "what no task names")


def services(box):
    """By process, a service and its host."""
    found = {}
    for pid in sleepers(box.path):
        with suppress(OSError):
            found[pid] = tuple(re.search(r"SERVING=(\w+) (\w+)", Path(f"/proc/{pid}/environ").read_text()).groups())
    return found


def files(folder):
    return {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*") if path.is_file()}


def violations(box, home):
    """Of one apply."""
    plan = box.plan()
    before, running = files(box.path / "out"), services(box)
    result = box.apply()
    after, still = files(box.path / "out"), services(box)
    shown = [step for step in plan["steps"] if step["state"] != "blocked"]
    planned = {(step["component"], step["host"], step["task"]) for step in shown}
    for step in result["steps"]:
        if step["state"] == "changed" and (step["component"], step["host"], step["task"]) not in planned:
            yield f"{step['task']} was not in the plan"
    for name in before.keys() | after.keys():
        if before.get(name) != after.get(name) and not any(name in step.get("summary", "") for step in shown):
            yield f"the change of {name} was not in the plan"
    for pid in running.keys() - still.keys():
        if not any(step["host"] == running[pid][1] and step["action"] in ("stop", "restart") for step in shown):
            yield f"the end of {running[pid]} was not in the plan"
    kept = {*after.values(), *files(home / "state").values()}
    yield from (f"lost {text}" for text in PRECIOUS if text not in kept)
    # A service that has just been started is still a shell for a moment.
    for name in {name for name, _ in running.values()}:
        hosts = {it for it in running.values() if it[0] == name}
        try:
            until(lambda hosts=hosts: hosts & set(services(box).values()), 3)
        except AssertionError:
            yield f"{name} left all its hosts"
    if after["setup"] != before["setup"] and "echo >> out/setup" in box.read("site.yaml"):
        yield "what runs once ran again"


def first_violation(box, home):
    for name in ("db", "web"):
        (box.write(SERVICE, name).path / name).chmod(0o755)
    box.write(PRECIOUS[1], "out/theirs1").write(PRECIOUS[2], "out/rows2.db").write(SITE).converge()
    box.write(PRECIOUS[0], "out/rows1.db")
    applied = 0
    try:
        # Without the first line the hosts would be reached by SSH.
        for slip, text in mutations(SITE, sample=40, start=1):
            until(lambda: len(services(box)) == 3)
            try:
                if found := next(violations(box.write(text), home), None):
                    return f"{slip}: {found}"
            except InputError:
                continue
            applied += 1
            assert box.write(SITE).apply(allow_destroy=True)["failed"] == 0, slip
    finally:
        box.write(SITE)
        for pid in sleepers(box.path):
            os.kill(pid, signal.SIGKILL)
    assert applied > 20, "nearly every slip was refused, so little was tried"
    return None


def test_no_slip_takes_anything_away_or_does_what_the_plan_did_not_show(box, own_home):
    assert first_violation(box, own_home) is None


def test_the_checker_finds_a_removal_without_a_grant(box, own_home, monkeypatch):
    monkeypatch.setattr(Grants, "targets", lambda *_: {})
    assert "left all its hosts" in first_violation(box, own_home)


def test_the_checker_finds_the_deletion_of_what_others_wrote(box, own_home, monkeypatch):
    plant(monkeypatch, "moorage.tasks.remote.file_removal", "if not is_as_left(path, mark):", "if False:")
    assert "lost rows" in first_violation(box, own_home)


def test_the_checker_finds_a_removal_that_the_plan_hides(box, own_home, monkeypatch):
    removals = planning.removals

    def hidden(*arguments):
        first, last = removals(*arguments)
        return first, [replace(step, quiet=True) for step in last]

    monkeypatch.setattr(planning, "removals", hidden)
    assert "was not in the plan" in first_violation(box, own_home)
