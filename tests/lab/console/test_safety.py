"""Logging in, what a reader is shown, text that looks like markup, and a server that goes away."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from moorage.base.host import Host
from moorage.engine.commit import Declared, Edit
from moorage.site.changing import Changer
from moorage.store.intent import OVERRIDES
from tests.lab.console.browser import NARROW
from tests.lab.console.test_changes import apply, propose
from tests.support import EXAMPLES, free_port

MARKUP = "<img/src=x/onerror=alert(1)><b>bold</b>"


def test_a_token_is_exchanged_for_a_cookie_until_it_is_revoked(box, serve, visit):
    box.write("components: {app: {}}").commit()
    served = serve("--no-reconcile")
    console, made = visit(served), box.create_token("operator")
    tab = console.page
    tab.goto(f"{served.url}/#/history")
    tab.get_by_label("Token").fill("not a token")
    tab.keyboard.press("Enter")
    expect(tab.get_by_role("alert")).to_contain_text("The token is unknown")
    console.audit("login")
    console.expected("401")

    console.log_in(made["token"], "#/history")
    expect(tab.get_by_role("heading", level=1)).to_have_text("History")
    (cookie,) = console.context.cookies()
    assert (cookie["httpOnly"], cookie["sameSite"]) == (True, "Lax")
    assert made["token"] not in json.dumps(console.context.storage_state())

    console.button("Log out").click()
    expect(tab.get_by_label("Token")).to_be_visible()
    expect(tab.locator("[role=alert]")).to_be_empty()
    console.log_in(made["token"], "#/history")
    box.revoke_token(made["id"])
    expect(tab.get_by_role("alert")).to_contain_text("its token was revoked")
    console.expected("401")


def test_a_page_of_another_origin_cannot_write_with_the_cookie(box, serve, visit):
    box.write("components: {app: {}}").commit()
    served, other = serve("--no-reconcile"), serve("--no-reconcile")
    console = visit(served, "operator")

    # Another port is the same site, so the browser does send the cookie.
    stranger = console.context.new_page()
    stranger.goto(f"{other.url}/healthz")
    send = "(url) => fetch(url, {method: 'POST', credentials: 'include', mode: 'no-cors'}).then(() => null)"
    stranger.evaluate(send, f"{served.url}/v1/reconciler/pause")

    assert [it["status"] for it in served.events("request") if it["path"].endswith("pause")] == [403]
    assert served.ok("GET", "/v1/reconciler")["paused"] is None


def test_the_demo_serves_the_hello_site_and_leaves_nothing(visit, tmp_path):
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "TMPDIR": str(tmp_path)}
    environment |= {"DISPLAY": "", "WAYLAND_DISPLAY": ""}
    with subprocess.Popen(EXAMPLES / "demo-console", env=environment, stdout=subprocess.PIPE, text=True) as demo:
        try:
            url, token = (demo.stdout.readline().split()[-1] for _ in range(2))
            console = visit(SimpleNamespace(url=url.rstrip("/"))).log_in(token)
            expect(console.page.get_by_text("All is as declared")).to_be_visible()
            console.page.close()
        finally:
            demo.terminate()
        assert demo.wait(100) == 0
    assert not list(tmp_path.glob("tmp.*"))


def test_markup_stays_text(box, serve, visit):
    task = {"name": "say", "command": {"run": ["sh", "-c", 'printf "%s\\033[31m" "$0"; exit 1', "{{ app.motto }}"]}}
    app = {"placement": {"hosts": ["here"]}, "settings": {"motto": {"type": "string", "default": "a"}}, "tasks": [task]}
    box.write(json.dumps({"hosts": {"here": {"connection": "local"}}, "components": {"app": app}})).commit()
    # No file and no request may give such a label, so it is put straight into the store.
    edit = Edit(OVERRIDES, {"host": Declared({"here": Host("127.0.0.1", (MARKUP,), local=True)}, Host)})
    with box.open() as site:
        changer = Changer(site._workspace)
        changer.store(lambda old: changer.prepare(old, edit), MARKUP)
    console = visit(serve("--no-reconcile"), "operator")
    main = console.page.get_by_role("main")

    def shown(where, text=MARKUP):
        expect(where).to_contain_text(text)
        assert where.locator("img, b").count() == 0

    for address in ("#/hosts", "#/hosts/here", "#/history"):
        console.open(address)
        shown(main)
    propose(console, "app.motto", f"{MARKUP}\u202e")
    shown(console.dialog, f"{MARKUP}\\u202e")
    console.button("Commit").click()
    shown(console.card("First stage"))
    apply(console, "failed")
    shown(console.card("Failed").locator("pre"), f"{MARKUP}\\u202e\\x1b[31m")
    console.audit("run-failed")

    refusal = console.page.evaluate(
        "() => { try { document.body.innerHTML = '<b></b>' } catch (it) { return it.name } }"
    )
    assert refusal == "TypeError"
    console.expected("Trusted")


def test_a_lost_connection_is_shown_and_mends_itself(box, serve, visit):
    box.write("components: {app: {settings: {port: {default: 1}}}}").commit()
    address = f"127.0.0.1:{free_port()}"
    served = serve("--no-reconcile", listen=address)
    console = visit(served, "reader", "#/configuration/app")
    row, banner = console.page.get_by_role("row", name="port"), console.page.get_by_text("Connection lost")
    expect(row).to_contain_text("default")

    served.stop()
    expect(banner).to_be_visible()
    expect(row).to_be_visible()
    console.audit("outage")
    console.page.get_by_role("link", name="History").click()
    expect(console.page.get_by_text("This cannot be shown")).to_be_visible()

    box.set({"app.port": 2})
    serve("--no-reconcile", listen=address)
    expect(banner).to_have_count(0)
    expect(console.page.get_by_role("row", name="set app.port")).to_be_visible()
    console.expected("ERR_")


def test_an_empty_site_and_unknown_addresses_say_so(box, serve, visit):
    box.write("hosts: {}")
    console = visit(serve("--no-reconcile"), "admin")
    main = console.page.get_by_role("main")
    for address in ("#/", "#/hosts", "#/services", "#/history", "#/plan"):
        console.open(address)
        expect(main).to_contain_text("Nothing has been committed")
    console.audit("empty")

    box.write("hosts: {here: {connection: local}}").commit()
    for address, words in {
        "#/hosts/hear": "did you mean 'here'",
        "#/nowhere": "no such page",
        "#/%": "no such",
    }.items():
        console.open(address)
        expect(main).to_contain_text(words)
    console.expected("404")


@pytest.mark.slow
def test_the_keyboard_alone_changes_a_value(box, serve, visit):
    box.write("components: {app: {settings: {port: {type: integer, default: 1}}}}").commit()
    console = visit(serve("--no-reconcile"), "operator")
    tab = console.page
    tab.set_viewport_size(NARROW)

    def reach(role, name):
        target = tab.get_by_role(role, name=name, exact=True).last
        expect(target).to_be_enabled()
        for _ in range(30):
            tab.keyboard.press("Tab")
            if target.evaluate("(it) => it === document.activeElement"):
                return
        raise AssertionError(f"Tab does not lead to {name}")

    for role, name in (("button", "Menu"), ("link", "Configuration"), ("link", "app"), ("link", "Edit port")):
        reach(role, name)
        tab.keyboard.press("Enter")
    expect(tab.get_by_role("heading", level=1)).to_be_focused()
    reach("spinbutton", "New value")
    tab.keyboard.type("2\n")
    reach("button", "Commit")
    tab.keyboard.press("Enter")
    expect(tab).to_have_url(re.compile("#/plan/"))
    assert box.get("app.port") == 2
