"""Labels that imply others, and labels that no host has."""

import pytest

from tests.support import keys

SITE = """
labels:
  paris: {implies: france}
  france: {implies: [europe]}
hosts:
  a: {labels: [paris]}
  b: {labels: [france, fast]}
  c: {labels: [europe]}
  d: {}
components:
  app:
    placement: {label: europe}
    settings:
      zone: {default: none}
      path: {merge: append, default: []}
      labels: {link: "{{ host.labels }}"}
values:
  - {label: paris, set: {app.zone: paris, app.path: [paris]}}
  - {label: france, set: {app.zone: france, app.path: [france]}}
  - {label: europe, set: {app.zone: europe, app.path: [europe]}}
"""


@pytest.fixture
def site(box):
    box.write(SITE).commit()
    return box


def zones(box):
    return [box.get("app.zone", host=host) for host in "abc"]


def test_the_more_specific_label_wins(site):
    assert zones(site) == ["paris", "france", "europe"]
    assert site.get("app.path", host="a") == ["europe", "france", "paris"]
    assert [entry.get("scope") for entry in site.explain("app.zone", host="a")["hidden"]] == [
        "label:france",
        "label:europe",
        None,
    ]
    assert site.check() == []


def test_links_inventories_and_overrides_see_implied_labels(site):
    assert site.get("app.labels", host="a") == ["paris", "france", "europe"]
    assert site.inventory()["hosts"]["b"]["host"]["labels"] == ["france", "fast", "europe"]
    site.set({"app.zone": "set"}, label="france")
    assert zones(site) == ["set", "set", "europe"]


def test_a_priority_beats_being_more_specific(site):
    site.edit("{label: europe,", "{label: europe, priority: 1,")
    site.commit()
    assert zones(site) == ["europe"] * 3


def test_unrelated_labels_must_agree_unless_one_that_implies_both_decides(site):
    site.write("values: [{label: fast, set: {app.zone: fast}}]", "more.yaml")
    [line] = site.faults("commit")
    assert "(label:france) and that of more.yaml:1 (label:fast) disagree at equal rank (on b)" in line
    site.write("labels: {both: {implies: [fast, france]}}\nvalues: [{label: both, set: {app.zone: both}}]", "both.yaml")
    site.edit("[france, fast]", "[both]")
    site.commit()
    assert zones(site) == ["paris", "both", "europe"]


def test_a_changed_implication_moves_placements_and_values(site):
    site.edit("paris: {implies: france}", "paris: {}")
    assert set(keys(site.commit())) == {("app.zone", "a"), ("app.path", "a"), ("app.labels", "a")}
    assert "app is not on a" in site.faults("get", "app", host="a")[0]


def test_a_run_can_be_narrowed_to_an_implied_label(box):
    box.tasks("- {name: t, file: {path: f, content: x}}")
    box.edit("connection: local", "connection: local, labels: [paris]")
    box.write("labels: {paris: {implies: europe}}", "labels.yaml")
    assert box.converge(labels=["europe"]) == ["app.t"]


@pytest.mark.parametrize(
    ("labels", "fault"),
    [
        ("{europe: {implies: paris}}", "the label europe implies itself, through france, paris; break the circle"),
        ("{x: {implies: x}}", "the label x implies itself; break the circle"),
        ("{x: {implies: ['a b']}}", "'a b' cannot be a label"),
        ("{x: {imply: y}}", "did you mean 'implies'?"),
        ("{paris: {}}", "the label 'paris' is declared twice"),
    ],
)
def test_faults_in_labels(site, labels, fault):
    assert fault in "\n".join(site.write(f"labels: {labels}", "more.yaml").faults())


def test_a_misspelt_label_under_values_is_refused_unless_it_is_declared(site):
    site.write("values: [{label: frnace, set: {app.zone: x}}]", "more.yaml")
    assert site.faults("commit") == [
        "more.yaml:1: no host has the label 'frnace'; did you mean 'france'? "
        "If not, declare it with labels: {frnace: {}}"
    ]
    assert site.write("labels: {frnace: {}}", "labels.yaml").check() == []
    site.edit("frnace", "tokyo", "more.yaml")
    assert "never takes effect" in str(site.check()[0])
