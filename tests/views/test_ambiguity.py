"""Values with two plausible meanings."""

import pytest


def with_setting(box, setting, more=""):
    return box.write(f"components: {{c: {{settings: {{dir: {{default: /srv}}, o: {setting}}}}}}}\n{more}")


@pytest.mark.parametrize(
    ("setting", "more", "line"),
    [
        ("{default: {tls: off}}", "", 1),
        ("{default: Yes}", "", 1),
        ("{type: array, default: [NO]}", "", 1),
        ("{type: [string, boolean], default: on}", "", 1),
        ("{patternProperties: {a: {type: string}}, default: {tls: off}}", "", 1),
        ("{link: {tls: off}}", "", 1),
        ("{enum: [yes, no], default: 'no'}", "", 1),
        ("{default: {}}", "values: [{set: {c.o: {tls: off}}}]", 2),
        ("{default: true}", "values: [{set: {c.o: off}}]", 2),
    ],
)
def test_a_switch_that_no_schema_types_is_refused(box, setting, more, line):
    (fault,) = with_setting(box, setting, more).faults()
    assert fault.startswith(f"site.yaml:{line}: ")
    assert "could be a boolean or text; write true or false, or quote it" in fault


@pytest.mark.parametrize("number", ["0644", "1.10"])
def test_a_number_that_would_lose_a_zero_is_refused(box, number):
    (fault,) = with_setting(box, f"{{default: {{v: {number}}}}}").faults()
    assert "at 'v', an unquoted value such as 0644 or 1.10 could be a number or text" in fault


@pytest.mark.parametrize(
    ("setting", "value"),
    [
        ("{default: {tls: 'off', on: false}}", {"tls": "off", "on": False}),
        ("{properties: {tls: {type: boolean}}, default: {tls: off}}", {"tls": False}),
        ("{type: string, default: off}", "off"),
        ("{enum: [on, off, auto], default: off}", "off"),
        ("{default: [0, 10, 1.0, 0.50]}", [0, 10, 1.0, 0.5]),
        ("{type: number, default: 1.10}", 1.1),
    ],
)
def test_quotes_or_a_type_settle_it(box, setting, value):
    assert with_setting(box, setting).render()["site"]["c"]["o"] == value


@pytest.mark.parametrize("setting", ["{default: 1}", "{type: [string, boolean], default: true}"])
def test_a_switch_on_the_command_line(box, setting):
    with_setting(box, setting).commit()
    assert "could be a boolean or text" in box.run("set", "c.o=off", status=2).stderr
    box.run("set", 'c.o="off"')
    assert box.get("c.o") == "off"


@pytest.mark.parametrize(
    "value", ['"{{ c.dir }}/etc"', '{a: ["{{ dir }}"]}', '"{% if host.name %}a{% endif %}"', '"{{ 1 + self.dir }}"']
)
def test_a_value_that_looks_like_a_link_is_warned_of(box, value):
    (warning,) = with_setting(box, "{}", f"values: [{{set: {{c.o: {value}}}}}]").check()
    assert warning.startswith("site.yaml:2: this value of c.o looks like a link, but is used as it is written")


def test_so_is_an_override(box):
    with_setting(box, "{default: a}").commit()
    box.set({"c.o": "{{ c.dir }}"})
    assert "looks like a link" in box.notices[0]


def test_another_programs_template_is_not(box):
    assert with_setting(box, "{}", 'values: [{set: {c.o: "{{ $labels.instance }} {{ .Values.dir }}"}}]').check() == []


def test_the_mask_of_a_secret_is_not_taken_for_one(shop):
    assert "only the mask" in shop.faults("set", {"db.password": shop.get("db.password")})[0]
