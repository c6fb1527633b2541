"""Changing a site on this machine from the console, in a real browser."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.support import HERE, free_port, page


def hello(box):
    box.run("init", "--example", "hello")
    box.write(f"values: [{{set: {{web.port: {free_port()}}}}}]", "port.yaml").converge()


def propose(console, key, value):
    console.open(f"#/configuration/{key.replace('.', '/')}")
    console.page.get_by_role("textbox", name="New value").fill(value)
    console.button("Review the change").click()


def apply(console, outcome="done"):
    console.button("Apply this plan").click()
    expect(console.card("Apply").get_by_role("status")).to_have_text(outcome)


def test_a_value_is_changed_reviewed_applied_and_reverted(box, serve, visit):
    hello(box)
    console, before = visit(serve(), "operator"), box.history()[0]["revision"]
    tab, url = console.page, box.get("web.url")
    expect(tab.get_by_text("All is as declared")).to_be_visible()

    propose(console, "greeting.audience", "harbour")
    expect(console.dialog).to_contain_text("It changes 3 settings and reaches 1 host.")
    expect(console.dialog.get_by_role("row", name="web.text")).to_contain_text(re.compile("here.*world!.*harbour!"))
    console.audit("review")
    assert box.get("greeting.audience") == "world"
    console.button("Commit").click()

    expect(console.card("First stage")).to_contain_text("Hello, harbour!")
    console.audit("plan-diff")
    assert page(url).strip() == "Hello, world!", "the reconciler leaves a held revision alone"
    apply(console)
    expect(console.card("Done")).to_contain_text("web.serve")
    console.audit("run-done")
    assert page(url).strip() == "Hello, harbour!"

    tab.get_by_role("link", name="History").click()
    expect(tab.get_by_role("row", name="set greeting.audience")).to_contain_text("the operator (operator)")
    console.button(f"Revert to revision {before}").click()
    expect(console.dialog.get_by_role("row", name="greeting.audience")).to_contain_text(re.compile("harbour.*world"))
    console.button("Revert").click()
    apply(console)
    assert page(url).strip() == "Hello, world!"


def test_an_edit_on_a_stale_revision_is_refused_with_what_changed(box, serve, visit):
    box.write("components: {app: {settings: {motto: {type: string, default: a}, port: {default: 1}}}}").commit()
    console = visit(serve("--no-reconcile"), "operator", "#/configuration/app/motto")
    console.page.get_by_role("textbox", name="New value").fill("mine")
    box.set({"app.motto": "theirs"})
    expect(console.card("Value")).to_contain_text("theirs")

    console.button("Review the change").click()
    expect(console.card("What changed meanwhile")).to_contain_text(re.compile("app.motto.*theirs"))
    expect(console.button("Commit")).to_be_disabled()
    console.audit("stale")

    # Another writer may also come between the review and the commit.
    console.button("Review it again").click()
    expect(console.dialog.get_by_role("row", name="app.motto")).to_contain_text(re.compile("theirs.*mine"))
    box.set({"app.port": 2})
    console.button("Commit").click()
    expect(console.card("What changed meanwhile")).to_contain_text("app.port")
    assert box.get("app.motto") == "theirs"
    console.expected("409")


@pytest.mark.parametrize("merge", ["", "merge: deep, "])
def test_an_edit_of_a_mapping_changes_only_its_own_keys(box, serve, visit, merge):
    options = {f"key{number}": f"a value that is long, number {number}" for number in range(7)}
    box.write(f"components: {{app: {{settings: {{options: {{{merge}default: {json.dumps(options)}}}}}}}}}").commit()
    console = visit(serve("--no-reconcile"), "operator", "#/configuration/app/options")
    mine = {key: value for key, value in options.items() if key != "key5"} | {"key6": "mine"}
    console.page.get_by_role("textbox", name="New value").fill(json.dumps(mine))
    box.set({"app.options": options | {"key0": "theirs"}})
    expect(console.card("Value")).to_contain_text("theirs")

    console.button("Review the change").click()
    console.button("Review it again").click()
    expect(console.dialog.locator(".diff .tone-good")).to_have_text(['+key6: "mine"'])
    expect(console.dialog.locator(".diff .tone-bad")).to_contain_text(["-key5", "-key6"])
    console.audit("review-diff")
    console.button("Commit").click()
    expect(console.page.get_by_text("Applying it ends the hold.")).to_be_visible()
    assert box.get("app.options") == mine | {"key0": "theirs"}
    console.expected("409")


def test_forms_come_from_the_schemas(box, serve, visit):
    settings = """
        serial: {type: integer, default: 9007199254740993, minimum: 1}
        level: {enum: [debug, info], default: info}
        pool: {type: object, default: {size: 3}, properties: {size: {type: integer}, mode: {type: string}}}
        peers: {type: array, default: [a], maxItems: 2}
        key: {type: string, secret: true, generate: password}"""
    hosts = "hosts: {a: {labels: [eu]}, b: {}}\n"
    box.write(f"{hosts}components:\n  app:\n    placement: {{host_pattern: '*'}}\n    settings:{settings}").commit()
    console = visit(serve("--no-reconcile"), "operator")
    field = console.page.get_by_label

    def edit(name, enter):
        console.open(f"#/configuration/app/{name}")
        enter()
        console.button("Review the change").click()
        field("Hold it").uncheck()
        console.button("Commit").click()
        expect(console.card("Settings that changed")).to_contain_text(f"app.{name}")
        return [box.get(f"app.{name}", host=host, reveal=True) for host in "ab"]

    def for_a_label():
        field("New value").select_option("debug")
        field("For", exact=True).select_option("label")
        field("Label", exact=True).fill("eu")

    assert edit("serial", lambda: field("New value").fill("9007199254740995")) == [9007199254740995] * 2
    expect(console.card("Settings that changed")).to_contain_text(re.compile("9007199254740993.*9007199254740995"))
    assert edit("level", for_a_label) == ["debug", "info"]
    assert edit("pool", lambda: field("mode").fill("0644")) == [{"size": 3, "mode": "0644"}] * 2
    assert edit("key", lambda: console.page.locator("[type=password]").fill("open sesame")) == ["open sesame"] * 2
    assert "sesame" not in console.page.content()

    propose(console, "app.peers", "[a, b, c]")
    expect(console.dialog.get_by_role("alert")).to_contain_text("more than 2 items")
    expect(console.button("Commit")).to_be_disabled()
    console.expected("422")

    console.open("#/configuration/app/level?host=a")
    console.button("Take back the override for the label eu").click()
    console.button("Commit").click()
    expect(console.page.get_by_text("Applying it ends the hold.")).to_be_visible()
    assert box.get("app.level", host="a") == "info"


def files(box, *names):
    component = "  {0}: {{placement: {{hosts: [here]}}, tasks: [{{name: f, file: {{path: {0}.txt, content: x}}}}]}}\n"
    return box.write(f"{HERE}components:\n{''.join(map(component.format, names))}")


def test_only_the_target_whose_name_is_typed_is_destroyed(box, serve, visit):
    files(box, "kept", "old", "older").converge()
    files(box, "kept").commit()
    console = visit(serve("--no-reconcile"), "operator", "#/plan")
    destructive = console.card("Destructive")

    destructive.get_by_label("Type older to").fill("old")
    expect(console.page.get_by_text("Nothing is granted")).to_be_visible()
    destructive.get_by_label("Type old to").fill("old")
    expect(console.page.get_by_text("It destroys old.")).to_be_visible()
    console.audit("plan-destructive")
    apply(console, "unfinished")

    expect(console.card("Destructive, and not done")).to_contain_text("older.f")
    assert sorted(file.stem for file in box.path.glob("*.txt")) == ["kept", "older"]


def test_what_is_approved_is_that_plan_and_no_later_one(box, serve, visit):
    files(box, "one").converge()
    files(box, "one", "two").commit()
    console = visit(serve("--no-reconcile"), "operator", "#/plan")
    expect(console.card("First stage")).to_contain_text("two.txt")
    reviewed = console.page.url

    (box.path / "one.txt").write_text("changed by hand")
    apply(console, "refused")
    expect(console.page.get_by_text("no longer the one that was approved")).to_be_visible()
    assert not (box.path / "two.txt").exists()

    console.page.goto(reviewed)
    expect(console.button("Apply this plan")).to_be_visible()
    files(box, "one", "two", "three").commit()
    expect(console.page.get_by_text("This plan is out of date")).to_be_visible()
    expect(console.button("Apply this plan")).to_have_count(0)


def test_a_run_is_followed_live_through_a_pending_value(box, serve, visit):
    wait = "while [ ! -e go ]; do sleep 0.1; done; echo 42"
    tasks = f"""
        - {{name: ask, command: {{run: [sh, -c, "{wait}"], timeout: 100}}}}
        - {{name: note, file: {{path: answer.txt, content: "{{{{ app.answer }}}}"}}}}
    """
    box.tasks(tasks, "{answer: {type: string, output: {task: ask}}}").commit()
    console = visit(serve("--no-reconcile"), "operator", "#/configuration/app")
    expect(console.page.get_by_role("row", name="answer")).to_contain_text("pending")
    console.open("#/plan")
    expect(console.card("Later stages")).to_contain_text(re.compile("app.note.*waits for.*ask"))

    apply(console, "running")
    expect(console.card("Running")).to_contain_text("app.ask")
    console.audit("run-live")
    (box.path / "go").touch()
    expect(console.card("Apply")).to_contain_text("2 of 2 done")
    assert box.read("answer.txt") == "42"
