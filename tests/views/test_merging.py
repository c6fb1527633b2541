"""`merge: deep`."""

import pytest

SITE = """
hosts: {a: {labels: [eu]}, b: }
components:
  c:
    placement: {host_pattern: "*"}
    settings:
      o: {merge: deep, default: {tls: {port: 443, cert: a.pem}, names: [x], note: null}}
      whole: {default: {}}
values:
  - set: {c.o: {log: {level: info}}}
"""


@pytest.fixture
def deep(box):
    box.write(SITE).commit()
    return box


@pytest.mark.parametrize(
    ("value", "clash"),
    [
        ("{tls: 'off'}", "at 'tls', this value is text and that of site.yaml:6 is a mapping"),
        ("{tls: }", "at 'tls', this value is empty and that of site.yaml:6 is a mapping"),
        ("{log: [a]}", "at 'log', this value is a list and that of site.yaml:9 is a mapping"),
        ("{names: y}", "at 'names', this value is text and that of site.yaml:6 is a list"),
        ("{tls: {port: {n: 1}}}", "at 'tls.port', this value is a mapping and that of site.yaml:6 is an integer"),
        ("'off'", "this value is text and that of site.yaml:9 is a mapping"),
    ],
)
def test_a_clash_of_shapes_names_both_places(deep, value, clash):
    (fault,) = deep.write(f"values: [{{label: eu, set: {{c.o: {value}}}}}]", "more.yaml").faults()
    assert fault.startswith(f"more.yaml:1: c.o: {clash}, which cannot be merged; give both the same shape")


def test_a_clash_in_a_secret_shows_no_key(box):
    box.write("components: {c: {settings: {o: {secret: true, merge: deep, default: {hunter2: {}}}}}}").commit()
    (fault,) = box.faults("set", {"c.o": {"hunter2": 1}})
    assert "cannot be merged" in fault and "hunter2" not in fault


def test_anything_replaces_null(deep):
    deep.set({"c.o": {"note": {"by": "me"}}})
    assert deep.get("c.o.note", host="a") == {"by": "me"}


def test_two_sets_of_different_keys_both_hold_until_unset(deep):
    before = deep.get("c.o", host="a")
    deep.run("set", "c.o={tls: {port: 8443}}")
    deep.run("set", "c.o={tls: {cert: b.pem}}")
    assert deep.get("c.o.tls", host="a") == {"port": 8443, "cert": "b.pem"}
    deep.unset("c.o")
    assert deep.get("c.o", host="a") == before


def test_a_set_that_clashes_with_an_earlier_one_says_how_to_go_on(deep):
    deep.set({"c.o": {"new": {"a": 1}}}, label="eu")
    (fault,) = deep.faults("set", {"c.o": {"new": 2}}, label="eu")
    assert fault.endswith("new: <delete>, or start anew with `moorage unset c.o --label eu`")


def test_a_key_is_taken_out_and_can_come_back(deep):
    deep.run("set", "c.o={tls: {cert: <delete>}, log: <delete>}")
    deep.run("set", "c.o={names: <delete>, new: {never: <delete>}}")
    assert deep.get("c.o", host="a") == {"tls": {"port": 443}, "note": None, "new": {}}
    deep.set({"c.o": {"log": "quiet"}}, host="b")
    assert deep.get("c.o.log", host="b") == "quiet"


def test_an_exported_deletion_means_the_same_in_a_file(deep):
    deep.set({"c.o": {"tls": "<delete>"}}, host="a")
    wanted = deep.render()
    deep.write(deep.run("export").stdout, "more.yaml").unset("c.o", host="a")
    assert deep.render() == wanted and "tls" not in wanted["hosts"]["a"]["c"]["o"]


def test_a_deletion_needs_a_deep_merge(deep):
    assert "only under 'merge: deep'" in deep.faults("set", {"c.whole": {"a": "<delete>"}})[0]
