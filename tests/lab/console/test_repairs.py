"""Replacing a failed disk and giving up a dead host, each from start to end. Ceph is a simulation."""

import re

import pytest
from playwright.sync_api import expect

from moorage.ceph.drives.disk import Disk
from moorage.ceph.state import Unit
from tests.lab.console.sites import TB
from tests.lab.console.test_failures import state_of_host


def pull(world, host, path):
    world.change(host, disks=[disk for disk in world.hosts[host].disks if disk.path != path])


@pytest.mark.slow
def test_a_failed_disk_is_replaced(world, serve, visit):
    with world.open() as now:
        pull(now, "h4", "/dev/sdb")
        now.set_units("h4", lambda unit: Unit(crashed=True, enabled=True), ["osd.6"])
    console = visit(serve(world=world), "operator", "#/hosts/h4")
    steps = console.card("Disk replacement")
    expect(console.row("osd.6")).to_contain_text("its disk is gone")
    expect(console.row("osd.6").get_by_role("button")).to_have_text(["Replace", "Remove"])

    console.ordered("Replace osd.6", "Replace", typed="osd.6")
    expect(steps).to_contain_text(re.compile("osd.6 is not ready.*37 placement groups"))
    expect(console.row("osd.6")).to_contain_text("being replaced")
    with world.open() as now:
        now.holding.remove(6)
    expect(steps).to_contain_text("osd.6 waits for a disk. Pull wwn:naa.h4-sdb")
    expect(state_of_host(console)).to_have_text("waits for a disk")
    console.audit("replacement-waiting")
    assert world.read().cluster.destroyed == {6: "h4"}

    with world.open() as now:
        now.change("h4", disks=[*now.hosts["h4"].disks, Disk("/dev/sdb", "wwn:naa.new", 16 * TB, rotational=True)])
    console.button("Look for the new disk").click()
    expect(console.row("/dev/sdb")).to_contain_text(re.compile("wwn:naa.new.*osd.6"))
    expect(state_of_host(console)).to_have_text("as declared")
    assert world.read().osd("osd.6").up


@pytest.mark.slow
def test_a_disk_that_no_drive_group_takes_is_chosen_for_the_id(world, serve, visit):
    console = visit(serve(world=world), "operator", "#/hosts/h4")
    console.ordered("Replace osd.7", "Replace", typed="osd.7")
    # Its data never moves.
    console.open("#/services")
    console.ordered("Force it: remove osd.7 by force", "Force it", typed="osd.7")
    expect(console.row("osd.bulk")).to_contain_text("7 of 8 daemons")

    console.open("#/hosts/h4")
    console.ordered("Use for osd.7: /dev/nvme1n1", "Make it")
    expect(console.row("/dev/nvme1n1")).to_contain_text("osd.7")
    expect(console.card("Disk replacement")).to_have_count(0)
    assert world.read().osd("osd.7").up


def test_a_dead_host_is_given_up(box, world, serve, visit):
    with world.open() as now:
        now.dead.add("h4")
    console = visit(serve(world=world), "operator", "#/hosts/h4")
    expect(console.card(re.compile("^Host$")).get_by_role("button")).to_have_text(["Give up"])
    console.audit("host-dead")
    console.ordered("Give up h4", "Give up", typed="h4")
    expect(console.page.get_by_text("It is not in the site")).to_be_visible()
    expect(console.request("Give up the host h4")).to_contain_text("done")
    console.audit("host-given-up")
    console.expected("404")

    cluster = world.read().cluster
    assert "h4" not in {*cluster.nodes, *(osd.host for osd in cluster.osds.values())}
    console.open("#/")
    expect(console.page.get_by_text("All is as declared")).to_be_visible()
    console.errors[:] = [error for error in console.errors if "404" not in error]
