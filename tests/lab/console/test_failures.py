"""What the console says while things are half done, and when they fail. Ceph is a simulation; the server is real."""

import re

from playwright.sync_api import expect

from tests.support import until


def fail(world, step, output):
    with world.open() as now:
        now.failing[step] = output


def mend(console, world):
    with world.open() as now:
        now.failing.clear()
    console.button("Try again now").first.click()


def state_of_host(console):
    return console.card(re.compile("^Host$")).get_by_role("definition").first


def test_a_maintenance_that_is_half_begun_says_so_and_can_be_ended(world, serve, visit):
    served = serve(world=world)
    console = visit(served, "operator", "#/hosts/h4")
    served.ok("POST", "/v1/reconciler/pause")
    console.ordered("Begin maintenance of h4", "Begin maintenance")
    expect(state_of_host(console)).to_have_text("entering maintenance")
    expect(console.request("Begin maintenance")).to_contain_text("waiting for: Resume, on the overview")

    fail(world, "host_control", "Failed to stop ceph-osd@6.service")
    served.ok("POST", "/v1/reconciler/resume")
    expect(console.card("Failures").locator("pre").first).to_have_text("Failed to stop ceph-osd@6.service")
    expect(state_of_host(console)).to_contain_text("entering maintenance")
    expect(state_of_host(console)).not_to_contain_text("drifted")
    console.audit("maintenance-failing")
    assert world.read().cluster.noout == ["h4"]

    console.ordered("End maintenance of h4", "End maintenance")
    expect(state_of_host(console)).to_have_text("as declared")
    expect(console.request("Begin maintenance")).to_contain_text("superseded")
    expect(console.card("Failures")).to_have_count(0)
    assert world.read().cluster.noout == []


def test_a_host_that_cannot_be_seen_keeps_its_osds_in_their_drive_group(box, world, serve, visit):
    # With a second drive group on the host, only the monitors can tell whose its OSDs are.
    other = "service_type: osd\nservice_id: other\nplacement: {hosts: [h4]}\ndata_devices: {model: none}\n"
    box.write(other, "other.yaml").commit()
    with world.open() as now:
        now.unreachable.add("h4")
    console = visit(serve("--no-reconcile", world=world), "operator", "#/services")
    expect(console.row("osd.bulk")).to_contain_text("6 of 8 daemons, 2 unknown")
    expect(console.row("osd")).to_have_count(0)

    console.open("#/hosts/h4")
    expect(console.row("osd.6")).to_contain_text("unknownCeph says that it is up")
    expect(console.card(re.compile("^Host$")).get_by_role("button")).to_have_count(0)
    console.audit("host-unreachable")

    with world.open() as now:
        now.unreachable, now.dead = set(), {"h3"}
    console.open("#/services/ceph/osd.bulk")
    console.look_again()
    expect(console.row("osd.4")).to_contain_text("Ceph says that it is down")
    expect(console.card("Ceph service").get_by_role("definition").first).to_have_text("6 of 8 daemons")


def test_a_host_drained_with_erase_shows_blank_disks_that_are_held(world, serve, visit):
    console = visit(serve(world=world), "operator", "#/hosts/h4")
    console.ordered("Drain h4", "Drain", typed="h4", tick="Erase its")
    expect(state_of_host(console)).to_have_text("draining")
    expect(console.row("osd.6")).to_contain_text(re.compile("being removed.*37 placement groups"))
    console.audit("host-draining")

    with world.open() as now:
        now.holding -= {6, 7}
    expect(state_of_host(console)).to_have_text("drained")
    for path in ("/dev/sdb", "/dev/sdc"):
        expect(console.row(path)).to_contain_text("It is held until Release")
        expect(console.row(path).get_by_role("button")).to_have_text(["Release"])
        assert not world.read().disk("h4", path).unusable
    expect(console.card("Disks")).not_to_contain_text("osd.")
    console.audit("host-drained")


def test_a_drained_hosts_disk_is_erased_and_a_failure_of_that_is_shown(world, serve, visit):
    with world.open() as now:
        now.holding -= {6, 7}
    console = visit(serve(world=world), "operator", "#/hosts/h4")
    console.ordered("Drain h4", "Drain", typed="h4")
    expect(state_of_host(console)).to_have_text("drained")
    expect(console.row("/dev/sda")).to_contain_text("wwn:naa.h4-sda")
    expect(console.row("/dev/sda").get_by_role("button")).to_have_count(0)

    fail(world, "zap_zap", "dd: Input/output error")
    console.ordered("Erase h4:/dev/sdb", "Erase", typed="h4:/dev/sdb")
    expect(console.card("Failures")).to_contain_text(re.compile("Input/output error.*It is not tried again"))
    expect(console.row("/dev/sdb")).to_contain_text("not erased")
    console.audit("erase-failed")
    console.open("#/")
    expect(console.card("Failures")).to_contain_text("Erase h4:/dev/sdb")

    with world.open() as now:
        now.failing.clear()
    console.open("#/hosts/h4")
    console.ordered("Erase h4:/dev/sdb", "Erase", typed="h4:/dev/sdb")
    expect(console.request("Erase h4:/dev/sdb")).to_contain_text("done")
    expect(console.card("Failures")).to_have_count(0)
    console.ordered("Release h4:/dev/sdb", "Release")
    expect(console.row("/dev/sdb")).to_contain_text("free")
    assert not world.read().disk("h4", "/dev/sdb").unusable


def test_a_stop_is_no_drift_and_a_start_that_fails_ends_well_on_a_retry(world, serve, visit):
    console = visit(serve(world=world), "operator", "#/hosts/h4")
    console.ordered("Stop osd.6", "Stop")
    expect(console.row("osd.6")).to_contain_text("stopped on request")
    expect(state_of_host(console)).to_have_text("has a daemon stopped on request")

    fail(world, "osds_start", "bluestore: unable to read the label")
    console.open("#/services/ceph/osd.bulk")
    console.ordered("Start osd.6", "Start")
    expect(console.card("Failures")).to_contain_text(re.compile("Start osd.6 on h4.*unable to read the label"))
    expect(console.row("osd.6")).to_contain_text("failed")
    console.audit("start-failing")

    mend(console, world)
    expect(console.request("Start osd.6 on h4")).to_contain_text("done")
    expect(console.request("Stop osd.6 on h4")).to_contain_text("done")
    assert world.read().osd("osd.6").up


def test_each_request_of_an_upgrade_ends_as_it_truly_did(world, serve, visit):
    fail(world, "versions_upgrade", "E: Unable to fetch ceph-base")
    console = visit(serve(world=world), "operator", "#/services")
    console.ordered("Upgrade Ceph", "Upgrade")
    expect(console.card("Failures")).to_contain_text(re.compile("Upgrade to 18.2.7 on h.*Unable to fetch ceph-base"))
    expect(console.card("Upgrade to 18.2.7")).to_contain_text("failing")
    console.audit("upgrade-failing")

    console.ordered("Stop the upgrade", "Stop")
    expect(console.request("Stop the upgrade")).to_contain_text("done")
    expect(console.request("Upgrade to 18.2.7")).to_contain_text("superseded")

    console.ordered("Upgrade Ceph", "Upgrade")
    expect(console.request("Upgrade to 18.2.7")).to_contain_text("failing")
    console.ordered("Pause the upgrade", "Pause")
    expect(console.request("Upgrade to 18.2.7")).to_contain_text("the upgrade is paused")
    with world.open() as now:
        now.failing.clear()
    console.ordered("Resume the upgrade", "Resume")
    for title in ("Upgrade to 18.2.7", "Pause the upgrade", "Resume the upgrade"):
        expect(console.request(title).locator(".badge")).to_have_text("done")
    expect(console.card("Failures")).to_have_count(0)
    assert set(world.read().running().values()) == {"18.2.7"}


def test_a_task_that_fails_is_named_with_its_output_and_retries_bury_nothing(box, serve, visit):
    run = "[sh, -c, 'test -e mended && touch made || { echo no such table >&2; exit 3; }']"
    box.tasks(f"- {{name: migrate, command: {{run: {run}, creates: made}}}}").commit()
    served = serve()
    console = visit(served, "operator")
    expect(console.card("Failures")).to_contain_text("app.migrate on here")
    expect(console.card("Failures").locator("pre")).to_contain_text("no such table")
    expect(console.page.locator(".tile").first).to_contain_text("Failing")
    expect(console.card("Ready to be done")).not_to_contain_text("app.migrate")
    console.audit("overview-failing")
    console.open("#/services/tasks/app")
    expect(console.row("migrate")).to_contain_text("failed")

    until(lambda: served.ok("GET", "/v1/runs")["items"][0].get("retries", 0) >= 2, 60)
    console.open("#/runs?q=failed")
    expect(console.page.get_by_role("rowheader")).to_have_count(2)
    assert served.ok("GET", "/v1/runs")["total"] == 2

    console.open("#/")
    (box.path / "mended").touch()
    served.ok("POST", "/v1/reconciler/resume")
    expect(console.page.get_by_text("All is as declared")).to_be_visible()
    expect(console.card("Failures")).to_have_count(0)


def test_a_service_whose_restart_is_held_up_by_a_failure_still_runs(box, serve, visit):
    tasks = """
        - {name: migrate, command: {run: [test, "{{ release }}", =, good]}}
        - {name: serve, service: {run: [sleep, "600"], env: {RELEASE: "{{ release }}"}}}
    """
    box.tasks(tasks, "{release: {default: good}}").converge()
    box.set({"app.release": "bad"})
    console = visit(serve(), "operator")
    expect(console.card("Failures")).to_contain_text("app.migrate on here")
    expect(console.card("Ready to be done")).not_to_contain_text("app.serve")
    expect(console.card("Held up")).to_contain_text("migrate failed")
    console.open("#/services")
    expect(console.row("app")).to_contain_text("1 of 1")


def test_a_refusal_that_can_be_forced_offers_that_under_a_typed_name(world, serve, visit):
    with world.open() as now:
        now.needed.add(6)
    console = visit(serve(world=world), "operator", "#/hosts/h4")
    console.order("Stop osd.6", "Stop")
    expect(console.dialog).to_contain_text(re.compile("would become inactive; stop fewer daemons, or force it"))
    expect(console.button("Force it")).to_be_visible()
    console.audit("refused-forcible")
    console.button("Force it").click()
    expect(console.dialog).to_have_count(1)
    expect(console.button("Force it")).to_be_disabled()
    assert world.read().osd("osd.6").up

    console.dialog.get_by_label("to confirm").fill("osd.6")
    console.button("Force it").click()
    expect(console.row("osd.6")).to_contain_text("stopped on request")
    assert not world.read().osd("osd.6").up
    console.expected("422")
