"""A link can read any secret, so only an admin may write one, and what it reads is guarded as what it feeds."""

import json

import pytest

from moorage import Forbidden, InputError

LINK = {"link": {"app.x": "{{ base.word }}"}}


def commit(api, setting, *values, run=("true",)):
    app = {"placement": {"hosts": ["far"]}, "settings": {"x": setting}}
    app["tasks"] = [{"name": "t", "command": {"run": run}}]
    base = {"settings": {"word": {"default": "plain"}, "key": {"secret": True, "default": "hunter2"}}}
    site = {"hosts": {"far": {}}, "components": {"app": app, "base": base}, "values": values}
    return api.box.write(json.dumps(site)).commit()["revision"]


def test_an_operator_may_hide_a_link_but_not_bring_one_back(api):
    linked = commit(api, {"default": "a"}, LINK)
    operator = api.client("operator")
    operator.set({"app.x": "{{ base.key }}"})
    assert api.box.get("app.x") == "{{ base.key }}"
    operator.unset("app.x")
    unlinked = commit(api, {"default": "a"})
    with pytest.raises(Forbidden, match=r"would give app\.x a link, which only an admin may write"):
        operator.revert(linked)
    api.client().revert(linked)
    assert operator.revert(unlinked)["changes"]


@pytest.mark.parametrize("written", [({"default": "a"}, LINK), ({"default_link": "{{ base.word }}"},)])
def test_text_that_reaches_a_script_through_such_a_link_is_an_admins(api, written):
    commit(api, *written, run=["sh", "-c", "echo {{ x }}"])
    with pytest.raises(Forbidden, match=r"base\.word goes into 'run'"):
        api.client("operator").set({"base.word": "other"})
    with pytest.raises(Forbidden, match=r"base\.word goes into 'run'"):
        api.client("owner:base").register({"settings": {"word": {"default_link": "{{ 'other' }}"}, "key": {}}})


def test_an_owners_default_link_reads_no_secret_that_it_was_not_allowed(api):
    commit(api, {"default": "a"})
    for link in ("{{ base.key }}", "{{ base.key is defined }}"):
        with pytest.raises(InputError, match=r"base\.key is a secret, which the owner of own may not link to"):
            api.client("owner:own").register({"settings": {"x": {"default_link": link, "optional": True}}})


def test_only_an_admin_changes_what_a_label_implies(api):
    plain = commit(api, {"default": "a"})
    api.box.write("labels: {a: {implies: b}}", "labels.yaml").commit()
    with pytest.raises(Forbidden, match="declaration of the label 'a'"):
        api.client("operator").revert(plain)


def test_the_console_shows_a_setting_without_a_value_and_edits_a_joined_list_in_place(api):
    path = "/v1/components/app/settings/x"
    commit(api, {"optional": True, "merge": "append"})
    shown = api.ok("GET", path)
    assert (shown["text"], shown["explanation"]["has_value"]) == (None, False)
    commit(api, {"optional": True, "merge": "append"}, {"link": {"app.x": ["{{ base.word }}", "b"]}})
    edit = {"was": api.ok("GET", path)["text"], "now": "[plain, c]"}
    text = api.ok("POST", f"{path}/edit", "operator", json=edit)["text"]
    api.ok("POST", "/v1/values", "operator", json={"typed": {"app.x": text}})
    assert api.box.get("app.x") == ["plain", "c"]
