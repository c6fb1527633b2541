"""Texts for which a plan has no room are planned and written as if it held them."""

import json
import tracemalloc

import pytest

from moorage.tasks import deferred
from tests.apply.support import HOSTS, mode

SITE = """
components:
  app:
    placement: {label: web}
    DIALECT
    settings: {n: {default: 1}, key: {generate: {kind: password}}}
    tasks:
    - {name: plain, each: [x, y], file: {path: "{{ host.name }}.{{ item }}", content: "é {{ item }} {{ n }}\\n"}}
    - {name: secret, file: {path: "{{ host.name }}.key", content: "n={{ n }}\\nkey={{ key }}\\n"}}
    - {name: single, once: true, file: {path: single, content: "{{ n }}"}}
"""


@pytest.mark.parametrize("dialect", ["", "dialect: ansible"])
def test_plans_and_files_are_the_same(box, monkeypatch, dialect):
    box.write(HOSTS + SITE.replace("DIALECT", dialect)).commit()
    for n in (1, 2):
        box.set({"app.n": n})
        held = box.plan()
        with monkeypatch.context() as patch:
            patch.setattr(deferred, "ROOM", 0)
            patch.setattr(deferred, "LONG", 0)
            assert box.plan() == held
            box.converge()
        key = box.read("b.key").split()[1].removeprefix("key=")
        assert (box.read("a.y"), box.read("b.key")) == (f"é y {n}\n", f"n={n}\nkey={key}\n")
        assert mode(box.path / "b.key") == 0o600 and key not in json.dumps(held)
        assert box.converge() == []


def test_memory_does_not_grow_with_the_hosts_that_a_template_differs_on(box, monkeypatch):
    monkeypatch.setattr(deferred, "ROOM", 1 << 20)
    tasks = [{"name": f"t{n}", "file": {"path": f"{{{{ host.name }}}}/{n}", "template": "long.j2"}} for n in range(40)]
    box.write(f"{HOSTS}components: {{app: {{placement: {{label: web}}, tasks: {json.dumps(tasks)}}}}}")
    box.write("{{ host.name }}\n{{ 'a' * 500000 }}", "long.j2").commit()
    tracemalloc.start()
    try:
        box.converge()
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert box.read("b/39") == "b\n" + "a" * 500_000
    assert peak < sum(path.stat().st_size for path in box.path.glob("[ab]/*")) / 3
