"""A setting that becomes secret is masked in the revisions before that."""

import pytest

SITE = """
hosts: {a: , b: }
components:
  c:
    placement: {host_pattern: "*"}
    settings:
      pw: {default: hunter1}
      id: {generate: uuid}
      dsn: {link: "pg://{{ self.pw }}"}
      port: {default: 80}
    translators: {all: "moorage.translators:Variables"}
  d: {settings: {dsns: {link: "{{ members('c') | map(attribute='dsn') | list }}"}}}
values: [{host: b, set: {c.pw: hunter2}}]
"""
MIGRATION = '    version: "2"\n    migrations: [{from: "1", rename: {pw: key}}]\n'


@pytest.fixture
def exposed(box):
    box.write(SITE).commit()
    box.set({"c.pw": "hunter3", "c.port": 81}, host="a")
    return box


def make_secret(box):
    box.edit("pw: {", "pw: {secret: true, ")
    return box.commit()


def all_that_a_reader_sees(box):
    seen = [box.diff(0, 1), box.diff(1, 2), box.diff(2)]
    for at in (1, 2):
        seen += [box.get("c", host=host, at=at) for host in "ab"]
        seen += [box.get("c.all", host="a", at=at), box.explain("d.dsns", at=at), box.inventory(at=at)]
        seen += [box.export(at=at), box.revert(at, dry_run=True)]
    return str(seen)


def test_it_is_masked_with_all_that_was_made_from_it(exposed):
    assert "hunter" in all_that_a_reader_sees(exposed)
    assert "hunter" not in str(make_secret(exposed))
    assert "hunter" not in all_that_a_reader_sees(exposed)
    assert any("c.pw becomes secret" in notice and "rotate it" in notice for notice in exposed.notices)
    assert exposed.get("c.dsn", host="a", at=2, reveal=True) == "pg://hunter3"
    assert exposed.get("c.port", host="a", at=2) == 81


def test_a_generated_value_is_masked_and_the_advice_names_the_command(exposed):
    exposed.edit("id: {", "id: {secret: true, ")
    exposed.commit()
    assert exposed.get("c.id", host="a", at=1) == "<secret>"
    assert "`moorage rotate c.id`" in exposed.notices[-1]


def test_it_stays_masked_after_the_setting_has_gone(exposed):
    make_secret(exposed)
    exposed.write("hosts: {a: , b: }").commit()
    assert "hunter" not in all_that_a_reader_sees(exposed)


def test_it_is_masked_under_an_earlier_name(exposed):
    exposed.write(SITE.replace("pw", "key").replace("    settings:\n", MIGRATION + "    settings:\n")).commit()
    exposed.edit("key: {default", "key: {secret: true, default")
    exposed.commit()
    assert exposed.get("c.pw", host="a", at=1) == "<secret>"


def test_a_value_that_has_moved_behind_a_link_to_a_secret_is_masked(box):
    box.write("components: {c: {settings: {pw: {default: hunter1}}}}").commit()
    box.write('components: {c: {settings: {pw: {link: "{{ c.real }}"}, real: {generate: password}}}}').commit()
    assert "hunter" not in str(box.explain("c.pw", at=1))


def test_a_revert_keeps_it_secret(exposed):
    make_secret(exposed)
    exposed.revert(1)
    assert exposed.get("c.dsn", host="a") == "<secret>"
    assert exposed.get("c.dsn", host="a", reveal=True) == "pg://hunter1"


def test_an_earlier_revision_is_planned_and_applied_without_showing_it(box):
    tasks = """
    - {name: t, command: {run: [cat], stdin: "{{ app.pw }}"}}
    - {name: f, file: {path: out, content: "{{ app.pw }} {{ app.o }}", mode: "0600"}}
    """
    box.tasks(tasks, "{pw: {default: hunter1}, o: {output: {task: t}}}").converge()
    applied = box.history()[0]["revision"]
    box.edit("default: hunter1", "secret: true, default: other-word")
    box.converge()
    assert box.get("app.o", at=applied) == "<secret>"
    assert "hunter" not in str([box.plan(revision=applied), box.apply(revision=applied)])
    assert box.read("out") == "hunter1 hunter1"
