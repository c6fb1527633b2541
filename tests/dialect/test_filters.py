"""Links have Ansible's filters and tests."""

import json
from pathlib import Path

import pytest

from moorage.views.language.links import compile_link
from moorage.views.language.scope import LinkError, Overrun, Scope, lookup
from tests.certificates import issued
from tests.dialect.ansible_core import rendered_by_ansible

EXPRESSIONS = Path(__file__).with_name("expressions.txt").read_text().splitlines()
VARIABLES = {
    "tree": {"b": 1, "a": [1, None, True, "x"], "é": {"z": 1.5}},
    "numbers": [30, 1, 2, 1, 3],
    "words": ["ab", "b", "Ab", "ac", "b"],
}


class Variables(Scope):
    def read(self, name, attribute):
        return VARIABLES[name] if attribute is None else lookup(VARIABLES[name], attribute)


def value_of(expression):
    return compile_link(f"{{{{ {expression} }}}}").evaluate(Variables())


@pytest.fixture(scope="module")
def ansibles():
    values = rendered_by_ansible([f"{{{{ {each} }}}}" for each in EXPRESSIONS], VARIABLES)
    return dict(zip(EXPRESSIONS, values, strict=True))


@pytest.mark.parametrize("expression", EXPRESSIONS, ids=range(1, len(EXPRESSIONS) + 1))
def test_a_link_gives_what_ansible_gives_or_fails_where_it_fails(expression, ansibles):
    if isinstance(ansibles[expression], dict):
        assert not expression.endswith(("]", "list")), ansibles[expression]
        with pytest.raises(LinkError):
            value_of(expression)
    else:
        assert json.dumps(value_of(expression)) == json.dumps(ansibles[expression])


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("'10.1.2.3/24' | ipaddr('address')", "10.1.2.3"),
        ("'10.1.2.3/255.255.0.0' | ansible.utils.ipaddr", "10.1.2.3/16"),
        ("'10.1.2.0/24' | ipaddr('net') | ipaddr(-2)", "10.1.2.254/24"),
        ("'10.1.2.3/24' | ipaddr('range_usable')", "10.1.2.1-10.1.2.254"),
        ("'web-1' | ipaddr", False),
        ("['web-1', '10.0.0.1', 'FD00:0::1/64'] | ipv6", ["fd00::1/64"]),
        ("['web-1', '10.0.0.1', 'fd00::1'] | ipwrap", ["web-1", "10.0.0.1", "[fd00::1]"]),
        ("['10.0.0.1', '10.1.0.1'] | ipaddr('10.0.0.0/16')", ["10.0.0.1"]),
        ("'10.0.0.0/16' | ipsubnet(20, 1)", "10.0.16.0/20"),
        ("'10.0.0.0/16' | nthhost(257)", "10.0.1.1"),
        ("'10.0.0.255' | ipmath(1)", "10.0.1.0"),
        ("['10.0.0.0/24', '10.0.1.0/24'] | cidr_merge", ["10.0.0.0/23"]),
        ("'1A-2B-3C-4D-5E-0F' | hwaddr('cisco')", "1a2b.3c4d.5e0f"),
        ("'10.0.0.1' is ansible.utils.in_network '10.0.0.0/8'", True),
    ],
)
def test_addresses_are_as_in_the_collection_ansible_utils(expression, expected):
    assert value_of(expression) == expected


@pytest.mark.parametrize(
    "expression",
    [
        "range(30) | permutations",
        "range(100) | combinations(50)",
        "range(1000) | product(repeat=9)",
        "('a' * 100000) | regex_replace('', 'b' * 100000)",
        "'a' | regex_search('((a{999}){999}){999}')",
        "('a' * 60 ~ '!') is match('(a|aa)+$')",
        "'a' | comment(prefix_count=10 ** 10)",
        "[['a' * 1000] * 1000] | map('batch', 1) | list | batch(4000, [['a' * 1000] * 1000]) is search('b')",
        "('a' * 16000000) | union('b' * 16000000)",
        "tree | to_json(indent=10 ** 9)",
    ],
)
def test_a_filter_that_would_run_away_is_stopped(expression, monkeypatch):
    monkeypatch.setattr("moorage.views.ansible_filters.patterns._SECONDS", 0.05)
    with pytest.raises(Overrun):
        value_of(expression)


def test_a_random_choice_needs_a_seed():
    with pytest.raises(LinkError, match="give it a seed"):
        value_of("10 | random")


def test_a_certificate_and_its_private_key_have_one_public_key():
    def public_key(pem):
        return value_of(f"{json.dumps(pem)} | public_key")

    own, other = issued("a"), issued("a")
    assert public_key(own.certificate).startswith("-----BEGIN PUBLIC KEY-----")
    assert public_key(own.certificate + own.ca) == public_key(own.key) != public_key(other.key)
    assert public_key(own.key[:100]) == public_key(own.certificate.replace("MII", "")) == ""
