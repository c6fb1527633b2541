"""Ceph's own `ceph orch`, against a real server. tests/slow/test_ceph_orch.py has the other commands."""

from tests.ceph import behind
from tests.ceph.live import LiveSite


def test_ceph_orch_drives_a_server_also_after_a_manager_fails_over(lab, tmp_path):
    lab.fresh("--disks", "1")
    ceph = behind.Behind(site := LiveSite(lab, tmp_path))
    behind.declare(site)
    site.apply()

    behind.declare(site, ceph.key)
    steps = [(step["task"], step["action"]) for step in site.apply()["steps"]]
    assert (sorted(steps[2:4]), steps[4:]) == ([("mgr.h1", "restart"), ("mgr.h2", "restart")], [("ceph orch", "set")])

    with ceph.serving():
        behind.check_listings(ceph)
        ceph.fail_over()
        behind.check_listings(ceph)
        behind.check_apply(ceph, "h2")
        behind.check_restart(ceph)
