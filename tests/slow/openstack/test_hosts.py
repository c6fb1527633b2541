"""A cloud's hosts come, go, reboot and lose power, under a client and a guest."""

import pytest

from tests.ceph.live import eventually

pytestmark = pytest.mark.slow


def test_a_compute_host_is_added_and_leaves_after_its_guest(cloud):
    boot = cloud.guest_page()
    with cloud.calling() as faults:
        cloud.edit("[spare]", "[compute]")
        assert {step["host"] for step in cloud.apply()["steps"]} == {"h4"}
        move = {"os-migrateLive": {"host": "h4", "block_migration": False, "disk_over_commit": False}}
        cloud.act_on_guest(move)
        eventually(lambda: cloud.guests_host() == "h4", 180)
        cloud.edit("[compute]", "[spare]")
        cloud.apply()
    assert cloud.compute_hosts() == {"h2": "enabled", "h3": "enabled"}
    assert cloud.guests_host() != "h4"
    assert (cloud.guest_page(), faults) == (boot, [])


def test_a_guest_moves_before_its_host_reboots(cloud):
    boot, host = cloud.guest_page(), cloud.guests_host()
    with cloud.calling():
        cloud.run("reboot", "--yes", "--host", host)
    assert cloud.guests_host() != host
    assert cloud.compute_hosts() == {"h2": "enabled", "h3": "enabled"}
    assert cloud.guest_page() == boot


def test_it_works_without_the_control_host_that_took_the_databases_writes(cloud, lab):
    boot = cloud.guest_page()
    with cloud.calling():
        lab.control("cut", "h1")
        eventually(lambda: cloud.ceph("osd stat", "h2")["num_up_osds"] == 2, 120)
    cloud.boot_another()
    assert cloud.guest_page() == boot
    lab.control("boot", "h1")
    cloud.wait_until_back()


def test_it_comes_back_by_itself_after_all_hosts_lose_power(cloud, lab):
    boot = cloud.guest_page()
    lab.control("cut", "h1", "h2", "h3")
    lab.control("boot", "h1", "h2", "h3")
    cloud.wait_until_back()
    assert cloud.guest_page() != boot
    cloud.boot_another()
    assert cloud.apply()["changed"] == 0
