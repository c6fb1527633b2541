"""What the library's haproxy, keepalived, nginx and chrony decide without hosts."""

import json

import pytest

from moorage import InputError
from tests.certificates import issued
from tests.rendered import Rendered, network_facts

HOSTS = "hosts: {a: {address: 192.0.2.1}, b: {address: 192.0.2.2}, c: {address: 192.0.2.3}}\n"
FACTS = {
    name: network_facts(eth0=[f"192.0.2.{number}/24", f"2001:db8::{number}/64"], eth1=[f"198.51.100.{number}/24"])
    for number, name in enumerate("abc", 1)
}
HAPROXY, KEEPALIVED = "/etc/haproxy/haproxy.cfg", "/etc/keepalived/keepalived.conf"
NGINX, CHRONY = "/etc/nginx/nginx.conf", "/etc/chrony/chrony.conf"
SERVICE = {"port": 80, "servers": ["192.0.2.9"]}
SITE = {"locations": {"/": {"directory": "/srv/www"}}}
LEAST = {
    "haproxy": {"services": {"web": SERVICE}},
    "nginx": {"sites": {"web": SITE}},
    "keepalived": {"addresses": ["192.0.2.100"]},
    "chrony": {},
}
OWN, OTHER = issued("shop.example"), issued("shop.example")


def site(box, name, **values):
    """The values are on line 5."""
    given = json.dumps({f"it.{key}": value for key, value in (LEAST[name] | values).items()})
    component = f"components:\n  it: {{use: 'moorage:{name}', placement: {{host_pattern: '*'}}}}\n"
    return box.write(HOSTS + component + (f"values:\n  - set: {given}\n" if given != "{}" else ""))


def lines(box, name, path, start="", host="a", facts=FACTS, **values):
    found = Rendered(site(box, name, **values), facts).lines(host, path)
    return [line for line in found if line.startswith(start)]


def test_by_default_nothing_is_served_beyond_the_host(box):
    assert lines(box, "haproxy", HAPROXY, "bind") == ["bind 127.0.0.1:80"]
    box.destroy()
    assert lines(box, "nginx", NGINX, "listen") == ["listen 127.0.0.1:80;"]
    assert lines(box, "chrony", CHRONY, ("allow", "pool")) == ["pool 2.debian.pool.ntp.org iburst"]


def test_haproxy_takes_servers_with_and_without_a_port(box):
    servers = ["db1", "db2:1", "2001:db8::1", "[2001:db8::2]:2"]
    service = {"port": 3306, "server_port": 3307, "mode": "tcp", "balance": "failover", "servers": servers}
    assert [line.split()[2:] for line in lines(box, "haproxy", HAPROXY, "server ", services={"db": service})] == [
        ["db1:3307"],
        ["db2:1", "backup"],
        ["[2001:db8::1]:3307", "backup"],
        ["[2001:db8::2]:2", "backup"],
    ]


def test_with_a_certificate_haproxy_has_tls_for_http_and_not_for_tcp(box):
    services = {"web": SERVICE, "db": SERVICE | {"port": 1, "mode": "tcp"}}
    values = {"certificate": OWN.certificate, "private_key": OWN.key, "virtual_addresses": ["192.0.2.100"]}
    assert lines(box, "haproxy", HAPROXY, "bind", services=services, **values) == [
        "bind 192.0.2.100:80 transparent ssl crt /etc/haproxy/haproxy.given.crt",
        "bind 192.0.2.100:1 transparent",
    ]
    assert OWN.key.splitlines()[1].encode() not in box.stored_bytes()


def test_of_haproxys_configuration_only_the_password_is_masked(box):
    rendered = Rendered(site(box, "haproxy", monitor_port=1967, monitor_password="swordfish"))
    assert rendered.lines("a", HAPROXY)[-2:] == ["stats uri /stats", "stats auth admin:swordfish"]
    assert rendered.masked["a"] == {"swordfish"}


def test_nginx_cannot_be_led_out_of_a_directory(box):
    sites = {"web": {"locations": {"/files": {"directory": "/srv/www"}}}}
    assert lines(box, "nginx", NGINX, ("location /f", "alias"), sites=sites) == [
        "location /files/ {",
        'alias "/srv/www/";',
    ]


@pytest.mark.parametrize(
    ("values", "own", "peer", "held"),
    [
        ({}, "192.0.2.1", "192.0.2.3", "192.0.2.100 dev eth0"),
        ({"addresses": ["198.51.100.9/24"]}, "198.51.100.1", "198.51.100.3", "198.51.100.9/24 dev eth1"),
        ({"addresses": ["2001:DB8::9"]}, "2001:db8::1", "2001:db8::3", "2001:DB8::9 dev eth0 preferred_lft 0"),
        ({"vrrp_network": "198.51.100.0/24"}, "198.51.100.1", "198.51.100.3", "192.0.2.100 dev eth0"),
        (
            {"addresses": ["203.0.113.9"], "networks": ["198.51.100.0/24"]},
            *("198.51.100.1", "198.51.100.3", "203.0.113.9 dev eth1"),
        ),
    ],
)
def test_keepalived_finds_the_interface_and_its_peers(box, values, own, peer, held):
    assert {f"unicast_src_ip {own}", peer, held} <= set(lines(box, "keepalived", KEEPALIVED, **values))


def test_keepalived_is_configured_alike_wherever_the_address_is(box):
    holding = FACTS | {"a": network_facts(eth1=["192.0.2.100/24"], eth0=["192.0.2.100/24", "192.0.2.1/24"])}
    assert lines(box, "keepalived", KEEPALIVED, facts=holding) == lines(box, "keepalived", KEEPALIVED)


def test_each_of_several_addresses_prefers_another_host(box):
    rendered = Rendered(site(box, "keepalived", addresses=["192.0.2.100", "192.0.2.101"]), FACTS)
    priorities = [[line[-3:] for line in rendered.lines(host, KEEPALIVED) if "priority" in line] for host in "abc"]
    assert priorities == [["200", "198"], ["199", "200"], ["198", "199"]]


def test_chrony_with_servers_asks_no_pool_and_not_itself(box):
    found = lines(box, "chrony", CHRONY, ("server", "pool"), servers=["192.0.2.1", "192.0.2.2"])
    assert found == ["server 192.0.2.2 iburst"]


@pytest.mark.parametrize(
    ("name", "values", "said"),
    [
        ("haproxy", {"certificate": OWN.certificate, "private_key": OTHER.key}, "does not match its private key"),
        ("haproxy", {"certificate": OWN.certificate, "private_key": OWN.certificate}, "has no private key"),
        ("nginx", {"certificate": OWN.certificate, "private_key": OWN.certificate + OTHER.key}, "does not match its"),
        ("haproxy", {"certificate": "junk", "private_key": "junk"}, "is not a certificate in PEM"),
        ("nginx", {"certificate": OWN.certificate.replace("\n", " "), "private_key": OWN.key}, "folded into one line"),
        ("haproxy", {"certificate": OWN.certificate}, "go together"),
        ("haproxy", {"certificate": OWN.certificate + OWN.key, "private_key": OWN.key}, "holds a private key"),
        ("haproxy", {"services": {"web": SERVICE | {"tls": True}}}, "web has 'tls', and there is no"),
        ("haproxy", {"services": {"web": SERVICE | {"redirect_port": 81}}}, "does not serve HTTPS"),
        ("haproxy", {"services": {"web": SERVICE | {"server_tls": "verify"}}}, "there is no 'server_ca'"),
        ("haproxy", {"services": {"a": SERVICE, "b": SERVICE | {"listen": ["0.0.0.0"]}}}, "b needs port 80"),
        ("haproxy", {"monitor_port": 80}, "web needs port 80 of 127.0.0.1"),
        ("haproxy", {"services": {"web": SERVICE | {"servers": ["a b"]}}}, "does not match"),
        ("haproxy", {"listen": ["192.0.2"]}, "cannot listen on 192.0.2"),
        ("nginx", {"certificate": OWN.certificate, "private_key": OTHER.key}, "does not match its private key"),
        ("nginx", {"sites": {"a": SITE, "b": SITE}}, "b shares port 80"),
        ("nginx", {"sites": {"a": SITE | {"tls": True}}}, "a has 'tls', and there is no"),
        ("nginx", {"sites": {"a": {"locations": {"/": {"directory": "/a", "proxy": []}}}}}, "more than one of"),
        ("nginx", {"listen": ["0.0.0.0", "127.0.0.1"]}, "on one of them too"),
        ("keepalived", {"addresses": ["203.0.113.9"]}, "203.0.113.9 is not in a network of a, which has 192.0.2.1/24"),
        ("keepalived", {"addresses": ["192.0.2.2/24"]}, "192.0.2.2 is a host's own address"),
        ("keepalived", {"addresses": ["192.0.2.300"]}, "are IP addresses"),
        ("keepalived", {"addresses": ["192.0.2.100/33"]}, "are IP addresses"),
        ("keepalived", {"addresses": ["192.0.2.100", "2001:db8::9"]}, "both IPv4 and IPv6"),
        ("keepalived", {"interface": "eth7"}, "a has no interface eth7"),
        ("keepalived", {"vrrp_network": "203.0.113.0/24"}, "a has no address of its own"),
        ("chrony", {"servers": ["a"]}, "a has no source of time"),
        ("chrony", {"allow": ["all"]}, "all is not an IP address or a network"),
    ],
)
def test_a_slip_is_refused_at_its_line(box, name, values, said):
    with pytest.raises(InputError) as caught:
        Rendered(site(box, name, **values), FACTS)
    assert said in str(caught.value)
    assert str(caught.value).startswith("site.yaml:5: ")
    assert "BEGIN" not in str(caught.value)


def test_two_keepaliveds_on_one_host_never_share_a_vrrp_number_or_an_address(box):
    def second(**values):
        given = {f"other.{key}": it for key, it in ({"instance": "b", "addresses": ["192.0.2.102"]} | values).items()}
        component = {"other": {"use": "moorage:keepalived", "placement": {"hosts": ["a"]}}}
        return box.write(json.dumps({"components": component, "values": [{"set": given}]}), "z.yaml")

    site(box, "keepalived", addresses=["192.0.2.100", "192.0.2.101"])
    with pytest.raises(InputError, match=r"z.yaml:1: other and it at site.yaml:3 both claim the VRRP number 52.*id'"):
        second(router_id=52).render()
    with pytest.raises(InputError, match=r"both claim the address 192.0.2.101 "):
        second(router_id=60, addresses=["192.0.2.101/24"]).check()
    assert "virtual_router_id 53" in Rendered(second(router_id=53), FACTS).lines("a", "/etc/keepalived/b.conf")
