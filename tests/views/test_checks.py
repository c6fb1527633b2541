import pytest

SITE = """
hosts: {a: {}, b: {}, c: {}}
components:
  votes:
    placement: {count: 3}
    settings:
      low: {type: integer, default: 1}
      high: {type: integer, default: 2}
      key: {generate: password}
    checks:
      - that: members('self') | length is odd
        message: it has {{ members('self') | length }} hosts
        about: placement
      - {that: self.low < self.high, message: "{{ self.low }} is too high", cure: lower it, about: low}
"""


def test_checks_that_hold_are_not_seen(box):
    assert {change["setting"] for change in box.write(SITE).commit()["changes"]} == {"low", "high", "key"}


def test_a_fault_names_the_placement(box):
    box.write(SITE).commit()
    box.edit("count: 3", "count: 2")
    [fault] = box.faults()
    assert fault.startswith("site.yaml:4: votes: it has 2 hosts")


def test_a_fault_names_the_value_and_its_host(box):
    box.write(SITE).write("values:\n  - {host: b, set: {votes.low: 5}}", "values.yaml")
    assert box.faults() == ["values.yaml:2: votes: 5 is too high (on b); lower it"]


def test_an_override_is_checked_too(box):
    box.write(SITE).commit()
    assert "votes: 1 is too high" in box.faults("set", {"votes.high": 0})[0]


def test_a_message_shows_no_secret(box):
    box.write(SITE + "      - {that: self.key == 'x', message: 'it is {{ self.key }}'}")
    assert "votes: it is {{ self.key }}" in box.faults()[0]


def test_checks_beside_use_are_added(box):
    box.write("settings: {n: {default: 1}}\nchecks: [{that: self.n > 1, message: theirs, about: n}]", "parts/p.yaml")
    box.write("components:\n  app: {use: parts/p.yaml, checks: [{that: self.n > 2, message: ours}]}")
    assert sorted(box.faults()) == ["site.yaml:2: app: ours", "site.yaml:2: app: theirs"]


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("about: low", "about: lwo", "did you mean 'low'"),
        ("that: self.low < self.high", "that: self.lwo < 1", "votes's check 2: votes.lwo does not exist"),
        ("{{ self.low }} is", "{{ self.lwo }} is", "votes.lwo does not exist"),
        ("that: self.low < self.high", "that: '{{ self.low }} < 1'", "gives text"),
    ],
)
def test_a_slip_in_a_check_is_refused(box, old, new, said):
    assert said in box.write(SITE.replace(old, new)).faults()[0]
