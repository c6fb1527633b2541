"""Translators, and the process that they run in."""

import subprocess
import sys

import pytest

from tests.support import keys, until
from tests.views.support import is_running

SITE = """
hosts: {a: {address: 192.0.2.1}, b: {address: 192.0.2.2}, c: {address: 192.0.2.3}}
components:
  app:
    placement: {host_pattern: "*"}
    settings: {n: {default: 1}, list: {default: [1]}, pw: {generate: password}}
    translators: {out: "t.py:T"}
"""
HEAD = "import os, re, subprocess\nfrom moorage.translators import *\n"
NOTE_PIDS = "open({!r}, 'w').write(f\"{{os.getpid()}} {{subprocess.Popen(['sleep', '60']).pid}}\")"
COMMAND_WITH_DEADLINE = """
import sys
from moorage.views.translating import processes
from moorage.site import Site
processes.DEADLINE = 3
Site(sys.argv[1]).check()
"""


def with_translator(box, *lines):
    body = "".join(f"        {line}\n" for line in lines)
    return box.write(SITE).write(f"{HEAD}class T(Translator):\n    def translate(self, inputs):\n{body}", "t.py")


def results(box):
    return [box.get("app.out", host=host) for host in "abc"]


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr("moorage.views.translating.processes.DEADLINE", 2)


@pytest.mark.parametrize("endless", [r're.match(r"(\w+\s?)+$", "a" * 50 + "!")', "while True: inputs.own['n']"])
def test_a_translator_is_killed_at_its_deadline_with_what_it_started(box, impatient, endless):
    (fault,) = with_translator(box, NOTE_PIDS.format(str(box.path / "pids")), endless).faults()
    assert "app's translator out: it did not end within 2 s" in fault
    until(lambda: not any(map(is_running, box.read("pids").split())))
    assert with_translator(box, "return 1").check() == []


def test_so_is_a_file_that_never_loads(box, impatient):
    assert "did not end within 2 s" in box.write(SITE).write("while True: pass", "t.py").faults()[0]


def test_a_translator_ends_even_if_moorage_is_killed(box):
    note = f"open({str(box.path / 'pid')!r}, 'w').write(str(os.getpid()))"
    with_translator(box, note, "while True: pass").write("", "pid")
    with subprocess.Popen([sys.executable, "-c", COMMAND_WITH_DEADLINE, box.path]) as moorage:
        pid = until(lambda: box.read("pid"))
        moorage.kill()
    until(lambda: not is_running(pid))


def test_a_translator_that_ends_its_process_is_a_fault(box):
    (fault,) = with_translator(box, "os._exit(7)").faults()
    assert "its process ended with status 7" in fault


def test_what_it_prints_goes_to_standard_error(box):
    ran = with_translator(box, "print('noise')", "return 1").run("render", "--json")
    assert ("noise" in ran.stdout, ran.stderr.count("noise")) == (False, 3)


def test_it_reads_views_hosts_and_members_and_gets_copies(box):
    peers = "[(m['host']['address'], m['n']) for m in inputs.members('self')]"
    with_translator(box, "inputs.own['list'].append(2)", f"return [inputs.host['name'], inputs.own['list'], {peers}]")
    box.commit()
    assert keys(box.set({"app.n": 5}, host="b")) == [("app.n", "b")]
    assert results(box) == [[host, [1], [["192.0.2.1", 1], ["192.0.2.2", 5], ["192.0.2.3", 1]]] for host in "abc"]


def test_a_result_is_secret_only_on_the_hosts_where_a_secret_was_read(box):
    with_translator(box, "return 0 if inputs.host['name'] == 'b' else inputs.own['pw']").commit()
    assert results(box) == ["<secret>", 0, "<secret>"]


def test_a_members_secret_counts_on_every_host(box):
    with_translator(box, "return inputs.members('self')[0]['pw']").commit()
    assert results(box) == ["<secret>"] * 3


def test_a_failure_after_reading_a_secret_keeps_its_line_and_hides_its_text(box):
    (fault,) = with_translator(box, "raise ValueError(inputs.own['pw'])").faults()
    assert "T raised ValueError at t.py:5: (its text is not shown" in fault


def test_a_pending_input_makes_the_result_pending_even_if_it_is_caught(box):
    with_translator(box, "try: return inputs.host['facts']", "except BaseException: return 'wrong'").commit()
    assert results(box) == [{"pending": f"facts of {host}"} for host in "abc"]


@pytest.mark.parametrize(
    ("base", "settings", "message"),
    [
        ("Variables", "{a-b: {default: 1}, a_b: {default: 2}}", "would both become the variable a_b"),
        ("Ini", "{a: {default: [x, null]}}", "holds an empty value"),
    ],
)
def test_a_bundled_translator_refuses_what_it_would_garble(box, base, settings, message):
    box.write(f"components: {{c: {{settings: {settings}, translators: {{t: 'moorage.translators:{base}'}}}}}}")
    assert message in box.faults()[0]
