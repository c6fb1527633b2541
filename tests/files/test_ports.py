"""Components that say where they listen: two cannot share a port, and loopback is out of other hosts' reach."""

import re

import pytest

from tests.files.test_library_data import HOSTS
from tests.files.test_library_messages import PAGE

NGINX = "one.sites: {shop: {locations: {/: {directory: /srv}}}}"
HAPROXY = "two.services: {shop: {port: 80, servers: [x]}}"


def pair(box, one, two, values, hosts="a"):
    """The components are on lines 3 and 4, and the values on line 5."""
    first = f"  one: {{use: 'moorage:{one}', placement: {{hosts: [a]}}}}\n"
    second = f"  two: {{use: 'moorage:{two}', placement: {{hosts: [{hosts}]}}}}\n"
    return box.write(f"{HOSTS}components:\n{first}{second}values: [set: {{{values}}}]\n")


def warnings(box):
    said = box.run("check")
    return [line for line in (said.stdout + said.stderr).splitlines() if line.startswith("Warning")]


@pytest.mark.parametrize(
    ("one", "two", "values", "hosts"),
    [
        ("nginx", "haproxy", f"{NGINX}, {HAPROXY}", "a"),
        ("nginx", "memcached", f"{NGINX}, two.port: 80, two.listen: localhost", "a"),
        ("prometheus", "node-exporter", "two.port: 9090, two.listen: 0.0.0.0", "a"),
        ("prometheus", "postgresql", "two.port: 9090, one.listen: '::', two.listen: '0::1'", "a"),
        ("prometheus", "mariadb", "two.port: 9090", "a"),
        ("rabbitmq", "alertmanager", "one.plugins: [management], two.port: 15672", "a"),
    ],
)
def test_two_components_cannot_take_one_port(box, one, two, values, hosts):
    [fault] = pair(box, one, two, values, hosts).faults()
    assert re.match(r"site.yaml:5: two would listen on \S+, and so would one on \S+ at site.yaml:3 \(on a\)", fault)


def test_the_ports_of_a_cluster_count(box):
    [fault] = pair(box, "node-exporter", "mariadb", "one.port: 4567", "a, b, c").faults()
    assert fault.startswith("site.yaml:4: two would listen on 192.0.2.1:4567")


@pytest.mark.parametrize(("listen", "hosts"), [("192.0.2.1", "a"), ("::", "a"), ("127.0.0.1", "b")])
def test_a_port_is_free_on_another_address_or_host(box, listen, hosts):
    pair(box, "nginx", "haproxy", f"{NGINX}, {HAPROXY}, two.listen: ['{listen}']", hosts).commit()
    assert box.get("two.sockets").strip().endswith(":80")


def test_a_later_value_cannot_move_a_component_onto_a_port(box):
    pair(box, "nginx", "memcached", NGINX).commit()
    [fault] = box.faults("set", {"two.port": 80})
    assert "two would listen on 127.0.0.1:80" in fault


@pytest.mark.parametrize(("listens", "said"), [("'0.0.0.0:11211'", "own would listen"), ("[80]", "not ADDRESS:PORT")])
def test_a_component_of_the_site_can_say_where_it_listens(box, listens, said):
    box.write(f"components: {{own: {{placement: {{hosts: [a]}}, listens: {listens}}}}}", "z.yaml")
    [fault] = pair(box, "nginx", "memcached", NGINX).faults()
    assert fault.startswith("z.yaml:1: ")
    assert said in fault


@pytest.mark.parametrize(
    ("host", "link", "values", "warned"),
    [
        ("b", "{{ members('one')[0].endpoint }}", "", True),
        ("b", "{{ members('one') | map(attribute='address') | first }}", "", True),
        ("b", "{{ members('one')[0].host.address }}:{{ members('one')[0].port }}", "", True),
        ("a", "{{ members('one')[0].endpoint }}", "", False),
        ("b", "{{ members('one')[0].endpoint }}", "one.listen: 0.0.0.0", False),
        ("b", "{{ members('one')[0].host.address }}", "", False),
        ("b", "{{ members('one')[0].port }} {{ members('two')[0].endpoint }}", "", False),
        ("b", "{{ members('one')[0].endpoint }}", "app.to: elsewhere", False),
    ],
)
def test_a_link_to_the_loopback_of_another_host_gets_a_warning(box, host, link, values, warned):
    pair(box, "postgresql", "node-exporter", f"two.port: 9100, {values}")
    settings = f'{{to: {{default_link: "{link}"}}}}'
    box.write(f"components: {{app: {{placement: {{hosts: [{host}]}}, settings: {settings}}}}}", "app.yaml")
    expected = (
        "Warning: app.yaml:1: app.to takes the address of one, which listens on 127.0.0.1:5432 of a, "
        "out of the reach of b; link one.listen to host.address"
    )
    assert warnings(box) == ([expected] if warned else [])


@pytest.mark.parametrize(("dropped", "reader"), [("web.listen", "balancer.services"), ("db.listen", "app.dsn")])
def test_the_web_tier_needs_each_listen(box, dropped, reader):
    files = re.findall(r"```yaml\n# (\S+)\n(.*?)```", PAGE.read_text(), re.DOTALL)
    for name, text in files:
        box.write(text, name)
    assert warnings(box) == []
    for name, text in files:
        box.write(re.sub(rf" *{dropped}: .*\n", "", text), name)
    [warning] = warnings(box)
    assert f"{reader} takes the address" in warning
    assert warning.endswith(f"link {dropped} to host.address")
