"""Slips that would otherwise give a wrong value without a word."""

import pyrage
import pytest

from moorage.base.age import encrypt_value

TOKEN = encrypt_value("pw", [str(pyrage.x25519.Identity.generate().to_public())])
LABELLED = "hosts: {a: {labels: [paris]}, b: {labels: [europe]}}\n"


def settings(box, text, more=""):
    return box.write(f"components: {{p: {{settings: {text}}}}}\n{more}")


def dialect(box, text, content):
    return box.tasks(f'- {{name: t, file: {{path: out, content: "{content}"}}}}', text, "dialect: ansible")


@pytest.mark.parametrize("value", [f'"pg://a:{TOKEN}@db"', f'[{{a: "x {TOKEN}"}}]', f'{{"{TOKEN}": 1}}'])
def test_an_encrypted_value_inside_a_text_is_refused(box, value):
    [fault] = settings(box, f"{{s: {{default: {value}}}}}").faults()
    assert fault.startswith("site.yaml:1: an encrypted value cannot")
    assert "link to that" in fault
    settings(box, '{s: {default: "image:YWdl"}}').commit()
    assert "only in the site's files" in box.run("set", f"p.s={value}", status=2).stderr


def test_a_setting_that_the_library_lacks_is_refused_unless_it_is_described(box):
    text = 'components: {c: {use: "moorage:memcached", placement: {hosts: [a]}, settings: {megabyte: {default: 2}}}}'
    [fault] = box.write(LABELLED + text).faults()
    assert "has no setting 'megabyte'; did you mean 'megabytes'?" in fault
    box.edit("default: 2", "default: 2, description: Ours")
    assert box.render()["hosts"]["a"]["c"]["megabyte"] == 2


def test_a_setting_may_be_added_to_a_plain_file(box):
    box.write("settings: {port: {default: 1}}", "parts/p.yaml")
    box.write("components: {p: {use: parts/p.yaml, settings: {ports: {default: 2}, other: {default: 3}}}}").commit()
    assert (box.get("p.ports"), box.get("p.other")) == (2, 3)
    assert ["did you mean 'port'?" in notice for notice in box.notices] == [True]


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ("implies: [eurpe]", "did you mean 'europe'?"),
        ("host_order: [aa]", "there is no such host"),
        ("label_order: [europe]", "does not imply it"),
    ],
)
def test_a_wrong_name_under_labels_is_refused(box, keys, said):
    [fault] = box.write(f"{LABELLED}labels: {{paris: {{{keys}}}}}").faults()
    assert said in fault


def test_a_link_follows_the_order_of_the_files(box):
    hosts = "hosts:\n  a: {labels: [x]}\n  b: {labels: [x]}\n"
    settings(box, '{s: {link: "{{ site.groups.x }}"}}', hosts).commit()
    assert box.get("p.s") == ["a", "b"]
    box.edit("  a: {labels: [x]}\n  b:", "  b: {labels: [x]}\n  a:")
    box.commit()
    assert box.get("p.s") == ["b", "a"]


@pytest.mark.parametrize(
    ("keys", "value"),
    [
        ("merge: append, default: [http, mail]", "[{<delete>: mial}]"),
        ("merge: append, default_link: [http, \"{{ 'mail' }}\"]", "[{<delete>: mial}]"),
        ("merge: deep, default: {a: {mail: 1}}", "{a: {mial: <delete>}}"),
    ],
)
def test_a_misspelt_deletion_is_refused(box, keys, value):
    [fault] = settings(box, f"{{s: {{{keys}}}}}", f"values: [{{set: {{p.s: {value}}}}}]").faults()
    assert "'mial' to delete; did you mean 'mail'?" in fault


def test_a_deletion_may_find_its_item_on_only_some_hosts(box):
    component = '{placement: {host_pattern: "*"}, settings: {s: {merge: append, default_link: ["web{{ host.name }}"]}}}'
    box.write(f"{LABELLED}components: {{p: {component}}}\nvalues: [{{set: {{p.s: [{{<delete>: weba}}]}}}}]")
    assert [views["p"]["s"] for views in box.render()["hosts"].values()] == [[], ["webb"]]


def test_jinja_in_a_value_of_the_dialect_must_say_what_it_means(box):
    dialect(box, '{dir: {default: "{{ base }}/x"}}', "{{ dir }}")
    [fault] = box.faults("plan")
    assert "'default_link'" in fault
    assert "'literal: true'" in fault
    box.edit("{default:", "{literal: true, default:")
    box.converge()
    assert box.read("out") == "{{ base }}/x"
    dialect(box, "{dir: {}}", "{{ dir }}").write('values: [{set: {app.dir: "{{ base }}"}}]', "more.yaml")
    assert "holds Jinja" in box.faults("plan")[0]
    dialect(box, "{}", "{{ dir }}").write('components: {vars: {settings: {dir: {default: "{{ b }}"}}}}', "more.yaml")
    assert "vars.dir holds Jinja" in box.faults("plan")[0]


def test_keys_in_digits_must_say_what_they_mean(box):
    dialect(box, "{errs: {default: {404: gone}}}", "{{ errs[404] | default('none') }}")
    assert "'integer_keys: true'" in box.faults()[0]
    box.edit("{default:", "{integer_keys: true, default:")
    box.converge()
    assert box.read("out") == "gone"


@pytest.mark.parametrize(("keys", "expected"), [("", "here"), (", address: 127.0.0.1", "127.0.0.1")])
def test_a_local_hosts_ansible_host(box, keys, expected):
    dialect(box, "{}", "{{ ansible_host }}").edit("connection: local", f"connection: local{keys}")
    box.converge()
    assert box.read("out") == expected


def test_a_value_that_hides_a_secret_is_reported_as_it_is_stored(box):
    settings(box, '{pw: {generate: password}, s: {type: string, default_link: "{{ self.pw }}"}}').commit()
    assert "<secret> -> " in (printed := box.run("set", "p.s=plain").stdout)
    assert "plain" in printed
    assert box.get("p.s") == "plain"
