"""A private key is a secret however it reaches a setting, though the setting does not say so."""

import json

import pytest

BODY = "MC4CAQAwBQYDK2VwBCIEIHarbour"
KEY = f"-----BEGIN PRIVATE KEY-----\n{BODY}\n-----END PRIVATE KEY-----\n"
QUOTED = json.dumps(KEY)
TASKS = """
- {name: print, command: {run: [cat, key.pem]}}
- {name: copy, file: {path: copy.pem, content: "{{ self.copy }}"}}
"""
ROUTES = {
    "default": (f"default: {QUOTED}", ""),
    "part of a default": (f"default: {{sites: [{{key: {QUOTED}}}]}}", ""),
    "value": ("default: none", f"values: [{{set: {{app.key: {QUOTED}}}}}]"),
    "merged value": ("default: {a: 1}, merge: deep", f"values: [{{set: {{app.key: {{b: {QUOTED}}}}}}}]"),
    "link among the values": (
        "default: none",
        f"values: [{{link: {{app.key: {json.dumps(KEY + '{{ host.name }}')}}}}}]",
    ),
    "source": ("from: {file: key.pem}", ""),
    "output": ("output: {task: print}", ""),
}


def site(box, setting, values=""):
    box.write(KEY, "key.pem").tasks(TASKS, f'{{key: {{{setting}}}, copy: {{link: "{{{{ self.key | tojson }}}}"}}}}')
    return box.write(f"{box.read('site.yaml')}\n{values}")


def assert_hidden(box, *results):
    assert BODY not in json.dumps([*results, box.get("app"), box.export(), box.history(), box.explain("app.key")])
    assert BODY.encode() not in box.stored_bytes()
    assert BODY in box.read("copy.pem") and BODY in str(box.get("app.key", reveal=True))
    assert (box.path / "copy.pem").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("route", ROUTES)
def test_from_the_files(box, route):
    site(box, *ROUTES[route])
    assert_hidden(box, box.plan(), box.apply())


def test_from_set(box):
    site(box, "type: string, default: none").commit()
    assert_hidden(box, box.set({"app.key": KEY}), box.apply())


@pytest.mark.parametrize("route", ROUTES)
def test_one_that_is_no_secret_is_shown(box, route):
    setting, values = ROUTES[route]
    site(box, f"{setting}, secret: false", values).converge()
    assert BODY in str(box.get("app.key"))
