"""The pages that kinds give, and the search."""

import re
import time
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding
from playwright.sync_api import expect

from moorage.reboots.model import KIND, REQUEST, Choice, RebootRequest, Turn, stored, turn_entries

pytestmark = pytest.mark.slow


def test_cephs_health_capacity_and_pools(world, serve, visit):
    console = visit(serve("--no-reconcile", world=world), "reader")
    console.page.get_by_role("navigation").get_by_role("link", name="Ceph").click()
    expect(console.card("Summary")).to_contain_text(re.compile("HEALTH_OK.*116.4 TiB.*8.19 TiB.*7%"))
    expect(console.row("data")).to_contain_text(re.compile("3 copies.*2.73 TiB.*8.19 TiB.*25%.*750,000"))
    console.audit("ceph")

    with world.open() as now:
        now.dead.add("h4")
        now.see(pgs={"active+clean": 5, "active+undersized+degraded": 2, "down": 1})
    console.look_again()
    expect(console.row("OSD_DOWN")).to_contain_text("2 osds down")
    expect(console.row("UNSEEN").get_by_role("link")).to_have_text("h4")
    console.audit("ceph-degraded")

    with world.open() as now:
        now.dead |= {"h2", "h3"}
    console.look_again()
    expect(console.card("Summary")).to_contain_text(re.compile("no answer.*Capacity and poolsunknown"))
    expect(console.row("NO_QUORUM")).to_contain_text("critical")
    expect(console.card("Pools")).to_have_count(0)
    console.audit("ceph-silent")


def certificate_for(name, days):
    key, now = Ed25519PrivateKey.generate(), datetime.now(UTC)
    subject = x509.Name.from_rfc4514_string(f"CN={name}")
    builder = x509.CertificateBuilder(subject, subject, key.public_key(), 1, now - timedelta(90), now + timedelta(days))
    return builder.sign(key, None).public_bytes(Encoding.PEM).decode()


def test_certificates_are_listed_by_their_expiry(box, serve, visit):
    issuing = "authority: '{{ app.ca }}', path: web.crt, privatekey_path: web.key, subject_alt_name: [www.example.org]"
    tasks = [f"{{name: tls, certificate: {{{issuing}}}}}"]
    for name, days in (("old", -2.5), ("soon", 9.5)):
        text = certificate_for(name, days).replace("\n", "\\n")
        tasks.append(f'{{name: {name}, file: {{path: {name}.crt, content: "{text}"}}}}')
    box.tasks("".join(f"- {task}\n" for task in tasks), "{ca: {type: string, generate: authority}}").converge()
    console = visit(serve("--no-reconcile"), "reader", "#/pages/certificates")
    names = ["CN=old", "CN=soon", "www.example.org", re.compile("authority")]
    expect(console.page.get_by_role("rowheader")).to_have_text(names)
    expect(console.row("CN=old")).to_contain_text("expired2 d ago")
    expect(console.row("CN=soon")).to_contain_text("expires soonin 9 d")
    expect(console.row("www.example.org")).to_contain_text(re.compile("validin (89|90) d.*By an apply, in (59|60) d"))
    expect(console.page.get_by_role("link", name="Certificates")).to_contain_text("2")
    console.audit("certificates")


def test_a_rolling_reboot_is_followed_host_by_host_and_stopped(box, serve, visit):
    box.write("hosts: {a: {connection: local}, b: {connection: local}, c: {connection: local}}").commit()
    console = visit(serve("--no-reconcile"), "operator", "#/pages/reboot")
    expect(console.page.get_by_role("main")).to_contain_text("nothing to show")
    console.expected("404")

    # The test stands in for `moorage reboot`: it holds the lease, and writes what that would.
    request = RebootRequest(Choice(), "ann", time.time(), driver="the reboot by ann")
    turns = {"a": Turn(stage="done", batch=1), "b": Turn(stage="draining", batch=2), "c": Turn(batch=3)}
    with box.open() as site:
        store = site._workspace.store
        with store.applying(request.driver):
            store.record({KIND: {REQUEST: stored(request), **turn_entries(turns)}})
            expect(console.card("Summary")).to_contain_text(re.compile("running.*1 of 3 done"))
            expect(console.row("b")).to_contain_text("draining")
            console.ordered("Pause the reboot", "Pause")
            expect(console.card("Summary")).to_contain_text("pausing")
            store.record({KIND: turn_entries({"b": Turn(stage="failed", batch=2, note="it did not come back")})})
        store.record({KIND: {REQUEST: stored(RebootRequest(Choice(), "ann", request.began))}})
    expect(console.card("Summary")).to_contain_text("failed")
    expect(console.row("b")).to_contain_text("it did not come back")
    console.audit("reboot-failed")

    console.ordered("Stop the reboot", "Stop")
    expect(console.card("Summary")).to_contain_text("stopped")
    expect(console.card("Summary").get_by_role("button")).to_have_count(0)
    console.errors[:] = [error for error in console.errors if "404" not in error]


def test_one_search_finds_everything_by_keyboard(world, serve, visit):
    served = serve("--no-reconcile", world=world)
    run = served.ok("POST", "/v1/runs", json={"kind": "status", "hosts": ["here"]})["id"]
    console = visit(served, "reader")
    console.settle()
    keyboard = console.page.keyboard
    for words, title in (("h3", "h3"), ("workers", "app.workers"), ("bulk", "osd.bulk"), ("naa.h2-sdc", "h2")):
        keyboard.press("/")
        keyboard.type(f"{words}\n")
        expect(console.page.get_by_role("heading", level=1)).to_have_text(title)
        expect(console.dialog).to_have_count(0)

    keyboard.press("Control+k")
    keyboard.type("port")
    keyboard.press("ArrowDown")
    expect(console.dialog.get_by_role("link", name="db.port", exact=False).first).to_be_focused()
    console.audit("search")
    keyboard.press("Escape")
    expect(console.dialog).to_have_count(0)

    console.button("Search").click()
    keyboard.type("nonesuch")
    expect(console.dialog).to_contain_text("Nothing matches")
    console.dialog.get_by_role("searchbox").fill("status done")
    console.dialog.get_by_role("link").click()
    expect(console.page.get_by_role("heading", level=1)).to_have_text(f"Run {run}")
