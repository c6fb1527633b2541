"""Ceph's pages, and every page on a small site and a large one. The cluster is a simulation; the server is real."""

import os
import re

import pytest
from playwright.sync_api import expect

from tests.lab.console.browser import LOOKS, WIDE
from tests.lab.console.sites import simulate
from tests.lab.console.test_failures import fail

pytestmark = pytest.mark.slow

SMALL = {"hosts": 7, "storage": 4, "osds_per_host": 4}
LARGE = {"hosts": 10_000, "storage": 180, "osds_per_host": 24}
PAGES = {
    "overview": "#/",
    "hosts": "#/hosts",
    "host": "#/hosts/h1",
    "drive-groups": "#/drive-groups",
    "drive-group": "#/drive-groups/osd.bulk",
    "services": "#/services",
    "service": "#/services/ceph/osd.bulk",
    "configuration": "#/configuration",
    "component": "#/configuration/app",
    "setting": "#/configuration/db/port",
    "history": "#/history",
    "revision": "#/history/1",
    "plan": "#/plan",
    "runs": "#/runs",
    "ceph": "#/pages/ceph",
}
JUDGED = [LOOKS[0], LOOKS[-1]]
LARGEST_ANSWER = 100_000


@pytest.mark.parametrize("size", ["small", "large"])
def test_every_page_is_accessible_fits_and_fetches_little(box, serve, visit, size):
    world = simulate(box, **{"small": SMALL, "large": LARGE}[size])
    console = visit(serve("--no-reconcile", world=world), "operator")
    for name, address in PAGES.items():
        console.open(address)
        for width, theme in LOOKS if os.environ.get("MOORAGE_SCREENSHOTS") else JUDGED:
            console.look(width, theme)
            judged = size == "small" and (width, theme) in JUDGED
            (console.audit if judged else console.picture)(f"{size}-{name}-{width}-{theme}")
    if size == "large":
        find_among_many(console)
    sizes = {it.url: int(it.response().headers.get("content-length", 0)) for it in list(console.answers)}
    assert 1000 < max(sizes.values()) < LARGEST_ANSWER, max(sizes, key=sizes.get)


def test_every_page_of_a_site_with_nothing_in_it(box, serve, visit):
    box.write("hosts: {}").commit()
    console = visit(serve("--no-reconcile"), "operator")
    for name in ("overview", "hosts", "drive-groups", "services", "configuration", "runs", "plan", "ceph"):
        console.open(PAGES[name])
        expect(console.page.locator("main .empty").first).to_be_visible()
        console.audit(f"empty-{name}")
    console.expected("404")


def test_every_page_while_a_host_is_dead_and_steps_fail(box, serve, visit):
    world = simulate(box, **SMALL)
    broken = "components:\n  schema:\n    placement: {hosts: [here]}\n    tasks:\n"
    box.write(broken + "      - {name: migrate, command: {run: [ls, /no/such/table], creates: made}}", "schema.yaml")
    box.commit()
    fail(world, "host_control", "Job for ceph-osd@0.service canceled")
    served = serve(world=world)
    console = visit(served, "operator", "#/hosts/h1")
    console.ordered("Stop osd.0", "Stop")
    console.ordered("Replace osd.1", "Replace", typed="osd.1")
    with world.open() as now:
        now.dead.add("h3")
    console.open("#/")
    console.look_again()
    expect(console.page.locator(".tile").first).to_contain_text("1 host cannot be reached")
    expect(console.card("Failures")).to_contain_text(re.compile("Stop osd.0.*schema.migrate"))
    expect(console.card("Held up")).not_to_contain_text("stopped on request")
    console.open("#/services")
    expect(console.card("Wanted and running")).to_contain_text("An upgrade has to wait for h3 to answer")
    expect(console.button("Upgrade Ceph")).to_have_count(0)
    served.ok("POST", "/v1/reconciler/pause")
    run = served.ok("GET", "/v1/status/failures")["items"][0]["run"]
    more = {"dead-host": "#/hosts/h3", "component-service": "#/services/tasks/schema", "run": f"#/runs/{run}"}
    for name, address in (PAGES | more).items():
        console.open(address)
        console.audit(f"failing-{name}")


def find_among_many(console):
    tab = console.page
    tab.set_viewport_size(WIDE)
    console.open("#/")
    expect(console.card("Ceph")).to_contain_text(re.compile("4,320 of 4,320 up.*61.4 PiB"))
    console.open("#/hosts")
    console.button("Next page").click()
    expect(tab.get_by_text("26\N{EN DASH}50 of 10,000")).to_be_visible()
    expect(console.button("Next page")).to_be_focused()
    tab.get_by_role("searchbox").fill("h9876")
    expect(tab.get_by_role("rowheader")).to_have_text([re.compile("^h9876")])
    tab.reload()
    expect(tab.get_by_role("rowheader")).to_have_text([re.compile("^h9876")])

    console.open("#/services/ceph/osd.bulk?q=osd.4319")
    expect(tab.get_by_role("row", name="osd.4319")).to_contain_text("h180")

    console.open("#/configuration/db/port")
    tab.get_by_label("New value").fill("6432")
    console.button("Review the change").click()
    expect(console.dialog).to_contain_text("It changes 10,003 settings and reaches 10,000 hosts.")
    console.picture("large-review")


def test_a_drive_group_is_previewed_as_it_is_edited_and_then_saved(box, serve, visit):
    served = serve("--no-reconcile", world=simulate(box, **SMALL))
    console = visit(served, "operator", "#/hosts/h1")
    tab, preview = console.page, console.card("What it would take")
    expect(tab.get_by_role("row", name="/dev/sdz")).to_contain_text("It holds xfs")
    expect(tab.get_by_role("row", name="/dev/sdb")).to_contain_text("osd.0")

    console.open("#/drive-groups/new")
    tab.get_by_label("Name", exact=True).fill("fast")
    tab.get_by_label("Label").fill("storage")
    expect(preview).to_contain_text("It would make 8 OSDs")
    tab.get_by_label("Most on a host").fill("1")
    expect(preview).to_contain_text("It would make 4 OSDs")
    expect(preview).to_contain_text("the limit of 1 is reached")
    console.audit("drive-group-new")

    yaml = tab.get_by_label("As YAML")
    written = yaml.input_value()
    yaml.fill(written.replace("limit", "limits"))
    expect(preview).to_contain_text("did you mean 'limit'")
    expect(console.button("Save")).to_be_disabled()
    yaml.fill(written.replace("storage", "compute"))
    expect(preview).to_contain_text("The disks of 2 hosts are not known")
    expect(tab.get_by_label("Label")).to_have_value("compute")
    yaml.fill(written)
    expect(preview).to_contain_text("It would make 4 OSDs")
    assert len(box.history()) == 1

    console.button("Save").click()
    console.button("Save").click()
    expect(tab.get_by_role("row", name="osd.fast")).to_be_visible()
    console.open("#/plan")
    expect(console.card("First stage").get_by_text("osd on /dev/nvme0n1")).to_have_count(4)

    console.open("#/drive-groups/osd.fast")
    other = visit(served, "operator", "#/drive-groups")
    other.button("Remove osd.fast").click()
    other.button("Remove").click()
    expect(other.page.get_by_role("rowheader")).to_have_text(["osd.bulk"])
    console.button("Save").click()
    console.button("Save").click()
    expect(console.dialog).to_contain_text("osd.fast has been removed since you opened it")


def test_a_disk_is_not_erased_once_its_path_means_another(box, serve, visit):
    served = serve("--no-reconcile", world=simulate(box, **SMALL))
    console = visit(served, "operator")

    def as_before_a_reboot(route):
        route.fulfill(response=(answer := route.fetch()), body=answer.text().replace("h1-sdz", "h1-gone"))

    def erase(host):
        console.open(f"#/hosts/{host}")
        console.button(f"Erase {host}:/dev/sdz").click()
        console.dialog.get_by_label("to confirm").fill(f"{host}:/dev/sdz")
        console.button("Erase").click()

    console.page.route("**/v1/status/hosts/h1", as_before_a_reboot)
    erase("h1")
    expect(console.dialog).to_contain_text("/dev/sdz of h1 is no longer wwn:naa.h1-gone")
    console.page.unroute_all(behavior="wait")
    assert [it["status"] for it in served.events("request") if "zap" in it["path"]] == [422]
    assert not served.ok("GET", "/v1/requests")["items"]
    erase("h2")
    expect(console.request("Erase h2:/dev/sdz")).to_contain_text("under way")
    console.expected("422")


def test_daemons_are_acted_on_and_long_operations_show_their_progress(box, serve, visit):
    world = simulate(box, **SMALL)
    # Otherwise the upgrade could be over before the page has shown it.
    fail(world, "versions_upgrade", "E: Could not get lock")
    console = visit(serve(world=world), "operator", "#/services/ceph/osd.bulk")
    tab = console.page
    for label, state, count in (("Stop", "stopped on request", 15), ("Start", "running", 16)):
        console.button(f"{label} osd.1").click()
        console.button(label).click()
        expect(tab.get_by_role("row", name="osd.1 h1")).to_contain_text(state)
        expect(console.card("Ceph service")).to_contain_text(f"{count} of 16 daemons")

    console.button("Remove osd.2").click()
    console.dialog.get_by_label("to confirm").fill("osd.")
    expect(console.button("Remove")).to_be_disabled()
    console.audit("removal")
    console.dialog.get_by_label("to confirm").fill("osd.2")
    console.button("Remove").click()
    expect(console.dialog).to_have_count(0)

    console.open("#/services")
    expect(console.card("Removals")).to_contain_text(re.compile("osd.2.*draining.*37 placement groups"))
    console.button("Upgrade Ceph").click()
    expect(console.dialog).to_contain_text("18.2.7")
    console.button("Upgrade").click()
    expect(console.card("Upgrade to 18.2.7")).to_contain_text("0 of 21 daemons")
    console.audit("services-busy")


def test_a_reader_sees_no_secret_and_no_button_that_would_be_refused(box, serve, visit):
    world = simulate(box, **SMALL)
    box.set({"db.port": 6432})
    served = serve("--no-reconcile", world=world)
    plan = served.ok("POST", "/v1/runs", json={"kind": "plan"})["id"]
    console, buttons = visit(served, "reader"), set()
    more = ["#/configuration/db/password", "#/configuration/app/dsn", "#/configuration/ceph", f"#/plan/{plan}"]
    for address in (*PAGES.values(), *more):
        console.open(address)
        found = console.page.locator("main :is(button, .button):visible")
        buttons.update(found.evaluate_all("(all) => all.map((it) => it.ariaLabel ?? it.textContent)"))
    assert buttons - {"Previous page", "Next page"} == {"Look again", "Look at its disks", "Try a drive group"}

    console.open("#/hosts/h2")
    for name in ("Look again", "Look at its disks"):
        with console.page.expect_response(lambda it: it.request.method == "POST") as answer:
            console.button(name).click()
        assert answer.value.ok
    console.open("#/configuration/app")
    expect(console.page.get_by_role("row", name="dsn")).to_contain_text("secret")
    sent = "".join(it.response().text() for it in list(console.answers) if re.search("/v1/(?!session|whoami)", it.url))
    assert "dsn = <secret>" in sent
    assert box.get("db.password", reveal=True) not in sent
    assert box.get("ceph.clients.shop.key", reveal=True) not in sent
