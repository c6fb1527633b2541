"""What the library's databases, its queue and its Ceph client decide without hosts."""

import pytest

HOSTS = "hosts: {a: {address: 192.0.2.1}, b: {address: 192.0.2.2}, c: {address: 192.0.2.3}}\n"


def site(box, name, values="", count=1):
    component = f"components:\n  it: {{use: 'moorage:{name}', placement: {{count: {count}}}}}\n"
    return box.write(f"{HOSTS}{component}values:\n  - set: {{{values}}}\n")


@pytest.mark.parametrize("name", ["postgresql"])
def test_with_no_values_it_is_only_on_loopback(box, name):
    site(box, name).commit()
    assert box.get("it.endpoint").startswith("127.0.0.1:")


@pytest.mark.parametrize(
    ("name", "values", "said"),
    [
        ("postgresql", "it.users: {'a; DROP ROLE b': {}}", "does not match"),
        ("postgresql", "it.users: {postgres: {}}", '"postgres" is not allowed'),
        ("postgresql", "it.databases: {shop: {owner: ann}}", "the owner 'ann' is not one of its 'users'"),
        ("postgresql", "it.users: {ann: {grants: {shop: read}}}", "a grant is on 'shop', which is not one of"),
        ("postgresql", "it.passwords: {ann: swordfish}", "for a name that is not one of its 'users'"),
        ("postgresql", "it.clients: ['all trust']", "'all trust' is no address or network"),
        ("postgresql", "it.options: {listen_addresses: '*'}", "listen_addresses"),
        ("postgresql", 'it.options: {work_mem: "1MB\\nport = 1"}', "does not match"),
    ],
)
def test_a_slip_is_refused_at_its_line(box, name, values, said):
    [fault] = site(box, name, values).faults()
    assert said in fault
    assert fault.startswith("site.yaml:5: ")


def test_postgresql_is_on_several_hosts_only_if_they_are_meant_to_be_independent(box):
    [fault] = site(box, "postgresql", count=2).faults()
    assert fault.startswith("site.yaml:3: it: it is on 2 hosts, whose servers would not share their data")
    site(box, "postgresql", "it.independent: true", count=2).commit()
