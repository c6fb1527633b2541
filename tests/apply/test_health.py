"""What `status` says of users' services, and the exit statuses that it gives a monitor."""

from tests.apply.support import HOSTS

WEB = """
components:
  web:
    placement: {label: web}
    tasks:
      - name: serve
        service: {run: [sleep, "600"], ready: {command: [test, -e, "{{ host.name }}"], timeout: 1}}
"""


def test_the_exit_status_tells_the_health_only_to_a_monitor(box):
    assert box.write(HOSTS + WEB).run("status", "--monitor", status=3).stdout.startswith("MOORAGE UNKNOWN - nothing")
    box.write("", "a").write("", "b").converge()
    assert box.run("status", "--monitor").stdout == "MOORAGE OK - revision 1\n"

    (box.path / "a").unlink()
    down = "web SERVICE_DOWN: serve is down on a: it is not ready: its check ends with status 1"
    assert box.run("status", "--monitor", status=1).stdout == f"MOORAGE WARNING - {down}\nwarning: {down}\n"
    assert box.status(hosts="b").health == "ok"

    (box.path / "b").unlink()
    assert box.json("status", "--monitor", status=2)["checks"][0]["hosts"] == ["a", "b"]
    assert "Health: critical\n" in box.run("status").stdout

    box.edit('"600"', '"601"')
    box.commit()
    assert [(it.level, it.code) for it in box.status().checks] == [("warning", "NEEDS_RESTART")]
