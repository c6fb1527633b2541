"""The console's edit of a mapping changes only the keys that were edited."""

import json

import pytest

from tests.server.support import SITE

SHOWN = {"a": 1, "gone": "x", "inner": {"b": "off", "c": 3, "gone": 4}, "list": [1]}


@pytest.mark.parametrize("merge", ["", "merge: deep, "])
def test_another_persons_keys_stay_and_a_key_can_be_removed(api, merge):
    api.box.write(SITE.replace("salt: {", f"options: {{{merge}default: {json.dumps(SHOWN)}}}\n      salt: {{")).commit()
    path = "/v1/components/db/settings/options"
    was = api.ok("GET", path)["text"]
    api.box.set({"db.options": SHOWN | {"a": 2, "new": True, "inner": SHOWN["inner"] | {"c": 30}}})

    now = "{a: 1, inner: {b: 'on', c: 3}, list: [1, 2]}"
    text = api.ok("POST", f"{path}/edit", "operator", json={"was": was, "now": now})["text"]
    api.ok("POST", "/v1/values", "operator", json={"typed": {"db.options": text}})
    assert api.box.get("db.options") == {"a": 2, "new": True, "inner": {"b": "on", "c": 30}, "list": [1, 2]}
    assert api.ok("POST", f"{path}/edit", "operator", json={"was": was, "now": "{a: "})["text"] == "{a: "
