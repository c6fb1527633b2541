import pytest

SITE = """
hosts: {a: {}, b: {}}
components:
  ftp:
    placement: {host_pattern: "*"}
    settings:
      users: {type: array, default: [ann, bob]}
      passwords: {type: object, merge: deep, generate: {kind: password, each: "{{ self.users }}"}}
  client:
    settings:
      password: {link: "{{ members('ftp')[0].passwords.ann }}"}
"""


def passwords(box, host="a"):
    return box.get("ftp.passwords", host=host, reveal=True)


def changed(report):
    return {f"{change['component']}.{change['setting']}" for change in report["changes"]}


def test_each_name_has_a_secret_of_its_own_on_all_hosts(box):
    box.write(SITE).commit()
    made = passwords(box)
    assert list(made) == ["ann", "bob"] and made["ann"] != made["bob"]
    assert passwords(box, "b") == made
    assert box.get("client.password") == "<secret>"
    assert made["ann"].encode() not in box.stored_bytes()


def test_a_name_keeps_its_value_while_others_come_and_while_it_is_away(box):
    box.write(SITE).commit()
    before = passwords(box)
    box.set({"ftp.users": ["cy", "ann"]})
    assert list(passwords(box)) == ["cy", "ann"]
    assert passwords(box)["ann"] == before["ann"]
    box.unset("ftp.users")
    assert passwords(box) == before


def test_hosts_with_different_names_agree_on_those_that_they_share(box):
    box.write(f"{SITE}values: [{{host: b, set: {{ftp.users: [bob, cy]}}}}]").commit()
    assert list(passwords(box, "b")) == ["bob", "cy"]
    assert passwords(box, "b")["bob"] == passwords(box, "a")["bob"]


def test_each_host_may_have_its_own(box):
    box.write(SITE.replace("kind: password", "scope: host")).commit()
    before = passwords(box, "a"), passwords(box, "b")
    assert before[0]["bob"] != before[1]["bob"]
    box.rotate("ftp.passwords.bob", host="b")
    assert passwords(box, "a") == before[0]
    assert passwords(box, "b")["bob"] != before[1]["bob"]


def test_rotating_one_name_reaches_only_what_links_to_it(box):
    box.write(SITE).commit()
    before = passwords(box)
    assert changed(box.rotate("ftp.passwords.bob")) == {"ftp.passwords"}
    assert passwords(box)["ann"] == before["ann"]
    assert passwords(box)["bob"] != before["bob"]
    assert changed(box.rotate("ftp.passwords")) == {"ftp.passwords", "client.password"}
    assert "did you mean 'bob'" in box.faults("rotate", "ftp.passwords.bobb")[0]


def test_a_given_value_leaves_the_others_generated(box):
    box.write(SITE).commit()
    before = passwords(box)
    box.set({"ftp.passwords": {"ann": "swordfish"}})
    assert passwords(box) == before | {"ann": "swordfish"}
    assert "no view holds a generated ftp.passwords.ann" in box.faults("rotate", "ftp.passwords.ann")[0]


@pytest.mark.parametrize(
    ("each", "said"),
    [
        ("users", "a list of names, or a link"),
        ('"{{ self.user }}"', "did you mean 'users'"),
        ('"{{ [1] }}"', "must give a mapping, or a list of texts"),
    ],
)
def test_what_gives_no_names_is_refused(box, each, said):
    assert said in box.write(SITE.replace('"{{ self.users }}"', each)).faults()[0]
