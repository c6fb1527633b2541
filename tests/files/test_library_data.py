"""What the library's databases, its queue and its Ceph client decide without hosts."""

import runpy

import pytest

from moorage.loader.modules.library import library_folder

HOSTS = "hosts: {a: {address: 192.0.2.1}, b: {address: 192.0.2.2}, c: {address: 192.0.2.3}}\n"
FSID = "3f8e1c52-7a41-4b6e-9d0c-5a2b8e6f1c34"


def site(box, name, values="", count=1):
    component = f"components:\n  it: {{use: 'moorage:{name}', placement: {{count: {count}}}}}\n"
    return box.write(f"{HOSTS}{component}values:\n  - set: {{{values}}}\n")


@pytest.mark.parametrize("name", ["postgresql", "mariadb", "rabbitmq"])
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
        ("mariadb", "it.users: {'a`@`%': {}}", "does not match"),
        ("mariadb", "it.users: {Root: {}}", '"Root" is not allowed'),
        ("mariadb", "it.databases: {mysql: {}}", '"mysql" is not allowed'),
        ("mariadb", "it.databases: {shop: {collation: 'x; DROP DATABASE y'}}", "does not match"),
        ("mariadb", "it.users: {ann: {grants: {shop: all}}}", "a grant is on 'shop', which is not one of"),
        ("mariadb", "it.options: {bind_address: '*'}", '"bind_address" is not allowed'),
        ("rabbitmq", "it.users: {guest: {}}", '"guest" is not allowed'),
        ("rabbitmq", "it.vhosts: {shop: {owner: ann}}", "the owner 'ann' is not one of its 'users'"),
        ("rabbitmq", "it.options: {default_user: ann}", '"default_user" is not allowed'),
        ("rabbitmq", "it.listen: localhost", "'localhost' is none"),
        ("ceph-client", f"it.fsid: {FSID}", "and no 'monitors'"),
        ("ceph-client", f"it.fsid: {FSID}, it.monitors: [a], it.clients: {{b: {{}}}}", "clients (b) have a key"),
        ("ceph-client", f"it.fsid: {FSID}, it.monitors: [a], it.clients: {{b: {{mode: 0644}}}}", "0644"),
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


@pytest.mark.parametrize("name", ["mariadb", "rabbitmq"])
def test_a_cluster_has_an_odd_number_of_hosts_with_the_same_users(box, name):
    [fault] = site(box, name, count=2).faults()
    assert fault.startswith("site.yaml:3: it: it is on 2 hosts")
    site(box, name, count=3).commit()
    box.write("values: [{host: b, set: {it.users: {ann: {}}}}]", "more.yaml")
    assert all("have different 'users'" in fault for fault in box.faults())


def test_the_ceph_client_needs_a_cluster(box):
    [fault] = site(box, "ceph-client").faults()
    assert fault.startswith("site.yaml:3: it: the site has no Ceph cluster")


def test_the_ceph_client_gets_only_the_keys_that_it_names(box):
    site(box, "ceph-client", "it.clients: {app: {}}")
    clients = "ceph: {clients: {app: {caps: {mon: allow r}}, other: {caps: {mon: allow r}}}}"
    box.write(f"{clients}\n---\nservice_type: mon\nplacement: {{count: 1}}", "ceph.yaml").commit()
    assert box.get("it.known_keys", reveal=True) == {"app": box.get("ceph.clients", reveal=True)["app"]["key"]}


GALERA = runpy.run_path(str(library_folder("mariadb") / "galera.py"))
RABBITMQ = runpy.run_path(str(library_folder("rabbitmq") / "rabbitmq_tool.py"))


def member(text):
    """From "NAME STATE [HISTORY [SEQNO]]". One with a history has data."""
    name, state, *position = text.split()
    history, seqno = [*position, *["", "-1"][len(position) :]]
    return GALERA["Member"](name, state, ["a", "b", "c"], history, int(seqno), bool(history))


@pytest.mark.parametrize(
    ("me", "others", "action"),
    [
        ("a waiting", ["b waiting", "c waiting"], "bootstrap"),
        ("b waiting", ["a waiting", "c waiting"], "wait"),
        ("a waiting", ["b waiting own", "c waiting"], "wait"),
        ("b waiting own", ["a waiting", "c waiting"], "bootstrap"),
        ("a waiting x 7", ["b waiting x 8", "c waiting x 7"], "wait"),
        ("b waiting x 8", ["a waiting x 7", "c waiting x 8"], "bootstrap"),
        ("c waiting x 8", ["a waiting x 7", "b waiting x 8"], "wait"),
        ("a waiting x 9", ["b waiting x 7"], "wait"),
        ("a waiting x 9", ["b waiting x 7", "c busy x"], "wait"),
        ("a waiting x 9", ["b waiting x 7", "c idle x"], "wake"),
        ("a waiting x 9", ["b primary x"], "join"),
        ("a waiting", ["b primary x"], "join"),
        ("a waiting own", ["b primary x"], "refuse"),
        ("a waiting x 9", ["b idle own", "c waiting x 9"], "refuse"),
    ],
)
def test_how_a_galera_member_starts(me, others, action):
    assert GALERA["decide"](member(me), list(map(member, others))).action == action


def test_a_galera_member_with_another_list_of_members_does_not_count():
    stale = member("c waiting x 1")._replace(members=["a", "c", "d"])
    assert GALERA["decide"](member("a waiting x 9"), [member("b waiting x 1"), stale]).action == "wait"


def test_rabbitmq_joins_the_node_that_has_data_and_erases_none():
    choose_seed = RABBITMQ["choose_seed"]
    apart = {name: {name} for name in "abc"}
    assert choose_seed(apart, set()) == "a"
    assert choose_seed(apart, {"c"}) == "c"
    assert choose_seed(apart | {"b": {"b", "c"}, "c": {"b", "c"}}, set()) == "b"
    with pytest.raises(SystemExit, match="a and c have unrelated data"):
        choose_seed(apart, {"a", "c"})


@pytest.mark.parametrize(
    ("grant", "lines"),
    [
        ("write", []),
        ({"write": ".*", "read": ".*"}, []),
        ("all", ["+ access to shop for ann"]),
        ("read", ["- write '.*' on shop for ann"]),
        ({"write": "^a", "read": ".*"}, ["- write '.*' on shop for ann"]),
    ],
)
def test_narrowing_access_to_a_virtual_host_is_marked_as_taking_away(grant, lines):
    held = {"shop": {"configure": "", "write": ".*", "read": ".*"}}
    assert [change.line for change in RABBITMQ["grant_changes"]("ann", {"shop": grant}, held)] == lines
