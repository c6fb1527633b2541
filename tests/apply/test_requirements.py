"""The `require` task."""

from tests.apply.support import HOSTS

SITE = """
components:
  app:
    placement: {host_pattern: "*"}
    settings: {lock: {type: string}}
    tasks:
      - {name: conf, file: {path: "{{ host.name }}.conf", content: x}}
      - name: free
        require:
          run: [sh, -c, 'test ! -e "$0" || { echo "the lock is taken"; exit 1; }', "FOLDER/{{ lock }}.{{ host.name }}"]
          about: lock
          cure: choose another
values:
  - set: {app.lock: first}
"""


def test_one_host_that_fails_it_refuses_the_run_at_the_value_before_any_change(box):
    text = HOSTS + SITE.replace("FOLDER", str(box.path))
    box.write(text).write("", "first.b")
    line = text.splitlines().index("  - set: {app.lock: first}") + 1
    for command in ("plan", "apply"):
        assert box.faults(command) == [f"site.yaml:{line}: app on b: the lock is taken; choose another"]
    assert not list(box.path.glob("*.conf"))

    (box.path / "first.b").unlink()
    box.converge()
    assert len(list(box.path.glob("*.conf"))) == 3
    assert box.converge() == []
