"""Nothing that was typed is lost, and Save is offered only for what can be saved."""

import re

from playwright.sync_api import expect

from moorage.store.sections import SESSIONS
from moorage.store.tokens import Session


def test_a_drive_groups_draft_outlasts_a_mistake_and_a_reload_and_a_rename_leaves_one_rule(world, serve, visit):
    served = serve("--no-reconcile", world=world)
    console = visit(served, "operator", "#/drive-groups/osd.bulk")
    tab, preview = console.page, console.card("What it would take")
    yaml, name = tab.get_by_label("As YAML"), tab.get_by_label("Name", exact=True)
    expect(yaml).to_have_value(re.compile("10T"))
    mistaken = yaml.input_value().replace("10T", "12T") + "  encrypted: [true\n"
    yaml.fill(mistaken)
    expect(preview).to_contain_text("This is not a drive group yet")
    expect(name).to_be_disabled()

    tab.reload()
    expect(yaml).to_have_value(mistaken)
    expect(tab.get_by_text("locked until the YAML is mended")).to_be_visible()
    console.audit("draft-mistaken")
    yaml.fill(mistaken.replace("  encrypted: [true\n", ""))
    name.fill("large")
    expect(yaml).to_have_value(re.compile("service_id: large.*12T", re.DOTALL))

    console.button("Save").click()
    expect(console.dialog).to_contain_text("It takes the place of osd.bulk")
    console.button("Save").click()
    expect(console.request("Apply osd.large")).to_be_visible()
    assert [group["name"] for group in served.ok("GET", "/v1/drive-groups")["items"]] == ["osd.large"]
    assert tab.evaluate("sessionStorage.length") == 0


def test_a_drive_group_that_would_be_refused_cannot_be_saved(world, serve, visit):
    with world.open() as now:
        now.unreachable.add("h4")
    console = visit(serve("--no-reconcile", world=world), "operator", "#/drive-groups/new")
    tab, preview = console.page, console.card("What it would take")
    for name, hosts, cause in (
        ("", "h1", "It has no name"),
        ("bulk", "h1", "exists already"),
        ("b", "h4", "h4 cannot"),
    ):
        tab.get_by_label("Name", exact=True).fill(name)
        tab.get_by_label("Names").fill(hosts)
        expect(preview).to_contain_text(cause)
        expect(console.button("Save")).to_be_disabled()
    console.audit("drive-group-unsavable")

    tab.get_by_label("Names").fill("h1")
    tab.get_by_label("Size").first.fill("1T")
    expect(preview).to_contain_text("its size, 3.49 TiB,")
    expect(console.button("Save")).to_be_enabled()


def test_a_session_that_expires_says_so_and_keeps_what_was_typed(box, serve, visit):
    box.write("components: {app: {settings: {motto: {type: string, default: a}}}}").commit()
    served = serve("--no-reconcile")
    console = visit(served, "operator", "#/configuration/app/motto")
    field = console.page.get_by_role("textbox", name="New value")
    field.fill("half a thought")

    with box.open() as site:
        store = site._workspace.store
        sessions = store.ledger(SESSIONS, Session).whole()
        store.record({SESSIONS: {key: Session(it.token, 1.0) for key, it in sessions.items()}})
    expect(console.page.get_by_role("alert")).to_contain_text("The session has ended, as its time is up")
    console.audit("login-expired")
    console.log_in(served.token("operator"), "#/configuration/app/motto")
    expect(field).to_have_value("half a thought")

    console.button("Discard it").click()
    expect(field).to_have_value("a")
    console.expected("401")
