"""A review shows all that will change, and a commit says what became of it."""

import re

from playwright.sync_api import expect

from tests.lab.console.test_changes import apply, files, propose

APP = "components: {app: {settings: {motto: {type: string, default: a}, size: {default: 5}}}}"


def test_a_revert_across_a_change_of_tasks_lists_them_and_is_an_admins(box, serve, visit):
    box.tasks("- {name: note, file: {path: note.txt, content: old words}}").commit()
    box.edit("old words", "new words")
    box.commit()
    served = serve("--no-reconcile")
    operator = visit(served, "operator", "#/history")
    expect(operator.row("Revision 1")).to_contain_text("Only an admin may revert to it")
    expect(operator.button("Revert to revision 1")).to_have_count(0)

    admin = visit(served, "admin", "#/history")
    admin.button("Revert to revision 1").click()
    expect(admin.dialog).to_contain_text("It changes 1 declaration.")
    expect(admin.dialog.locator(".diff .tone-bad")).to_have_text([re.compile("content: new words")])
    expect(admin.dialog.locator(".diff .tone-good")).to_have_text([re.compile("content: old words")])
    admin.audit("review-tasks")
    assert "diff" not in served.ok("GET", "/v1/revisions/2/declarations", "reader")["items"][0]


def test_a_commit_whose_answer_is_lost_finds_its_own_revision(box, serve, visit):
    box.write(APP).commit()
    console = visit(serve("--no-reconcile"), "operator")
    propose(console, "app.motto", "mine")
    expect(console.button("Commit")).to_be_enabled()

    def lose_the_answer(route):
        route.fetch()
        route.abort()

    console.page.route("**/v1/values*", lose_the_answer, times=1)
    console.button("Commit").click()
    expect(console.dialog).to_contain_text("It may have taken the request all the same")
    console.button("Commit").click()
    expect(console.page.get_by_text("Your first try went through, as revision 2.")).to_be_visible()
    expect(console.page).to_have_url(re.compile("#/plan"))
    assert [it["message"] for it in box.history()][:-1] == ["set app.motto"]
    console.expected("ERR_FAILED", "409")


def test_a_setting_lists_the_overrides_and_users_of_every_host_and_is_found_by_name(box, serve, visit):
    box.write("""
        hosts: {a: {}, b: {}}
        components:
          app: {placement: {host_pattern: "*"}, settings: {workers: {default: 1}}}
          probe: {placement: {hosts: [b]}, settings: {expected: {link: "{{ app.workers }}"}}}
    """).commit()
    box.set({"app.workers": 8}, host="b")
    console = visit(serve("--no-reconcile"), "operator", "#/configuration")
    console.page.get_by_role("searchbox").fill("worker")
    expect(console.page.get_by_role("rowheader")).to_have_count(1)
    console.page.get_by_role("link", name="app.workers").click()
    expect(console.card("Overrides").get_by_role("row").last).to_contain_text("the host b8")
    expect(console.card("Used by")).to_contain_text("probe.expected")
    console.audit("setting-overrides")


def test_a_plan_names_its_revisions_author_and_a_commit_says_why_nothing_happens(box, serve, visit):
    box.write(APP).commit()
    served = serve("--no-reconcile")
    served.ok("POST", "/v1/values", json={"set": {"app.motto": "theirs"}, "hold": True})
    console = visit(served, "operator", "#/plan")
    expect(console.page.get_by_role("main")).to_contain_text("Of revision 2 by the admin (admin)")

    propose(console, "app.size", "5")
    expect(console.dialog).to_contain_text("there is nothing to commit")
    expect(console.button("Commit")).to_be_disabled()

    console.button("Cancel").click()
    propose(console, "app.size", '"5"')
    expect(console.dialog.get_by_role("row", name="app.size")).to_contain_text('was 5 becomes "5"')
    expect(console.dialog).to_contain_text("Revision 2 is held")
    console.audit("review-under-hold")
    console.dialog.get_by_label("Hold it").uncheck()
    console.button("Commit").click()
    expect(console.page.get_by_text("It is not applied while revision 2 is held.")).to_be_visible()
    assert len(box.history()) == 3


def test_a_plan_that_has_been_applied_cannot_be_again(box, serve, visit):
    files(box, "one").converge()
    (box.path / "one.txt").unlink()
    console = visit(serve("--no-reconcile"), "operator", "#/plan")
    apply(console)
    console.page.go_back()
    expect(console.page.get_by_text("has worked on the hosts since")).to_be_visible()
    expect(console.button("Apply this plan")).to_have_count(0)


def test_a_secret_mapping_is_masked_as_it_is_typed(box, serve, visit):
    box.write("components: {app: {settings: {keys: {type: object, secret: true, default: {a: b}}}}}").commit()
    console = visit(serve("--no-reconcile"), "operator", "#/configuration/app/keys")
    field = console.page.locator("textarea")
    field.fill("{a: open sesame}")
    expect(field).to_have_css("-webkit-text-security", "disc")
    assert console.page.evaluate("sessionStorage.length") == 0
    console.page.get_by_label("Show what I type").check()
    expect(field).to_have_css("-webkit-text-security", "none")
