"""The library's haproxy, keepalived, nginx and chrony with real clients. The hosts are Debian 12, 13 and 14."""

import http.client
import json
import socket
import ssl
import threading
from base64 import b64encode
from contextlib import closing, contextmanager

import pytest

from tests.certificates import issued, public_part
from tests.support import until

HOSTS = {"h1": "10.213.0.11", "h2": "10.213.0.12", "h3": "10.213.0.13"}
VIRTUAL, SECOND = "10.213.0.100", "10.213.0.101"
GIVEN = issued(SECOND, *HOSTS.values())
TIME = """
components:
  source: {use: "moorage:chrony", placement: {hosts: [h3]}}
  time: {use: "moorage:chrony", placement: {hosts: [h1, h2]}, after: [source]}
values:
  - set: {source.set_clock: false, source.local_stratum: 8, source.allow: [10.213.0.0/24]}
  - set: {time.set_clock: false}
    link: {time.servers: "{{ members('source') | map(attribute='host.address') | list }}"}
  - {host: h1, set: {time.allow: [10.213.0.1]}}
"""
WEB = """
components:
  pki:
    settings: {ca: {generate: authority}}
  page:
    placement: {label: lab}
    tasks:
      - {name: page, file: {path: /srv/www/index.html, content: "{{ host.name }}"}}
  web: {use: "moorage:nginx", placement: {label: lab}, after: [page]}
  lb: {use: "moorage:haproxy", placement: {label: lab}, after: [web]}
  vip: {use: "moorage:keepalived", placement: {label: lab}, after: [lb]}
values:
  - set:
      vip.addresses: [10.213.0.100/24]
      lb.monitor_port: 1967
      web.trusted_proxies: [10.213.0.11, 10.213.0.12, 10.213.0.13, 10.213.0.100]
      web.sites:
        plain:
          port: 8080
          tls: false
          locations:
            /: {directory: /srv/www}
            /client: {options: ['return 200 "$client_scheme $remote_addr";']}
            /away: {redirect: /there}
        secure:
          port: 8443
          redirect_port: 8081
          locations:
            /: {proxy: ["10.213.0.11:1", "10.213.0.12:8080"]}
  - link:
      web.listen: ["{{ host.address }}"]
      web.authority: "{{ pki.ca }}"
      lb.authority: "{{ pki.ca }}"
      lb.virtual_addresses: "{{ vip.bare_addresses }}"
      lb.monitor_listen: ["{{ host.address }}"]
      vip.check: "{{ lb.check }}"
      lb.services:
        web:
          port: 443
          redirect_port: 80
          servers: &servers "{{ members('web') | map(attribute='host.address') | list }}"
          server_port: 8080
          check_path: /
        verified: {port: 444, servers: *servers, server_port: 8443, server_tls: verify}
        one: {port: 3306, mode: tcp, balance: failover, servers: *servers, server_port: 8080, check_seconds: 1}
"""
BESIDE = """
components:
  lb2: {use: "moorage:haproxy", placement: {label: lab}}
  vip2: {use: "moorage:keepalived", placement: {label: lab}, after: [lb2]}
values:
  - set:
      lb2.instance: second
      lb2.certificate: CERTIFICATE
      lb2.private_key: KEY
      lb2.services: {web: {port: 443, servers: ["10.213.0.13:8080"]}}
      vip2.instance: second
      vip2.addresses: [10.213.0.101]
      vip2.router_id: 60
    link: {lb2.virtual_addresses: "{{ vip2.bare_addresses }}", vip2.check: "{{ lb2.check }}"}
"""


def get(address, port, path="/", ca=None, headers=None):
    if ca:
        connection = http.client.HTTPSConnection(
            address, port, timeout=3, context=ssl.create_default_context(cadata=ca)
        )
    else:
        connection = http.client.HTTPConnection(address, port, timeout=3)
    with closing(connection):
        connection.request("GET", path, headers=headers or {})
        response = connection.getresponse()
        return response.status, response.getheader("Location") or response.read().decode()


def body(*arguments, **options):
    """The page, or nothing if there is none."""
    try:
        status, text = get(*arguments, **options)
    except (OSError, http.client.HTTPException):
        return ""
    return text if status == 200 else ""


@contextmanager
def no_request_fails(*arguments, **options):
    answers, done = [], threading.Event()

    def ask():
        while not done.wait(0.05):
            answers.append(body(*arguments, **options))

    (client := threading.Thread(target=ask)).start()
    try:
        yield
    finally:
        done.set()
        client.join()
    assert answers and answers.count("") == 0


def stratum_of(address):
    """By a request of NTP version 4, or None if nothing serves the time there."""
    with socket.socket(type=socket.SOCK_DGRAM) as client:
        client.settimeout(2)
        client.connect((address, 123))
        client.send(b"\x23" + bytes(39) + b"12345678")
        try:
            return client.recv(48)[1]
        except OSError:
            return None


def holders(lab, address, among=HOSTS):
    return [host for host in among if lab.ssh(host, f"ip -oneline address show to {address}").stdout]


def failure(box):
    """The only step that fails, as text."""
    [step] = [step for step in box.apply()["steps"] if step["state"] == "failed"]
    return json.dumps(step)


@pytest.fixture
def site(lab, box):
    lab.fresh(system="bookworm,trixie,forky", ceph=False)
    yield box.write(f"include: [{lab.hosts_file}]")
    units = "-u haproxy -u keepalived -u nginx -u chrony -u 'moorage-*'"
    for host in HOSTS:
        print(lab.ssh(host, f"journalctl --no-pager {units} | grep -v 'GET /' | tail -40", check=False).stdout)


def test_chrony(site, lab):
    site.write(TIME, "time.yaml").converge()
    assert [stratum_of(address) for address in HOSTS.values()] == [9, None, 8]
    assert "10.213.0.13" in lab.ssh("h2", "chronyc -n tracking").stdout
    assert "pool" not in lab.ssh("h2", "journalctl -u chrony; chronyc sources").stdout
    assert site.converge() == []

    site.set({"source.options": ["nonsense"]})
    assert "nonsense" in failure(site)
    assert "nonsense" not in lab.ssh("h3", "cat /etc/chrony/chrony.conf").stdout
    assert stratum_of(HOSTS["h3"]) == 8


def test_a_web_tier_behind_a_virtual_address(site, lab):
    site.write(WEB, "web.yaml").converge()
    ca = public_part(site.get("pki.ca", reveal=True))
    check_haproxy(site, ca)
    check_nginx(lab, ca)
    assert site.converge() == []
    check_second_instances_leave_the_first_alone(site, lab, ca)
    check_changes_cut_no_client_off(site, lab, ca)
    check_bad_changes_fail_on_one_host_and_harm_nothing(site, lab, ca)
    check_the_address_leaves_a_host_whose_haproxy_stops(site, lab, ca)
    check_a_power_cut(site, lab, ca)
    check_nginx_moves_between_all_addresses_and_one(site, lab)
    site.destroy()
    assert holders(lab, VIRTUAL) == holders(lab, SECOND) == []


def check_haproxy(site, ca):
    assert {body(VIRTUAL, 443, ca=ca) for _ in range(6)} == set(HOSTS)
    assert get(VIRTUAL, 80, "/a?b") == (308, f"https://{VIRTUAL}/a?b")
    forged = {"X-Forwarded-For": "10.213.0.99", "X-Forwarded-Proto": "http"}
    assert body(VIRTUAL, 443, "/client", ca, forged) == "https 10.213.0.1"
    assert body(VIRTUAL, 444, ca=ca) == "h2"
    assert {body(VIRTUAL, 3306) for _ in range(4)} == {"h1"}
    login = b64encode(f"admin:{site.get('lb.monitor_password', host='h1', reveal=True)}".encode()).decode()
    for address in HOSTS.values():
        assert "haproxy_backend_status" in body(address, 1967, "/metrics")
        assert get(address, 1967, "/stats")[0] == 401
        assert "verified" in body(address, 1967, "/stats", headers={"Authorization": f"Basic {login}"})


def check_nginx(lab, ca):
    for host, address in HOSTS.items():
        assert body(address, 8443, ca=ca) == "h2"
        assert get(address, 8081, "/a") == (308, f"https://{address}:8443/a")
        assert get(address, 8080, "/away") == (302, "/there")
        assert body(address, 8080, "/client", headers={"X-Forwarded-Proto": "https"}) == "http 10.213.0.1"
        listening = {line.split()[3] for line in lab.ssh(host, "ss -Hltn").stdout.splitlines()}
        assert {it for it in listening if not it.startswith((f"{address}:", VIRTUAL))} <= {"0.0.0.0:22", "[::]:22"}


def check_second_instances_leave_the_first_alone(site, lab, ca):
    beside = BESIDE.replace("CERTIFICATE", json.dumps(GIVEN.certificate)).replace("KEY", json.dumps(GIVEN.key))
    with no_request_fails(VIRTUAL, 443, ca=ca):
        site.write(beside, "beside.yaml").converge()
    assert body(SECOND, 443, ca=GIVEN.ca) == "h3"
    assert holders(lab, VIRTUAL) == holders(lab, SECOND) == ["h1"]


def check_changes_cut_no_client_off(site, lab, ca):
    def processes():
        return [lab.ssh(host, "pgrep -P 1 'haproxy|nginx|keepalived'").stdout for host in HOSTS]

    before = processes()
    site.set({"lb.connections": 500, "lb2.connections": 500, "web.connections": 500, "vip.preempt": True})
    with no_request_fails(VIRTUAL, 443, ca=ca), no_request_fails(SECOND, 443, ca=GIVEN.ca):
        assert {"lb.server", "lb2.instance", "web.server", "vip.server"} <= set(site.converge())
    assert processes() == before
    assert "Maxconn: 500" in lab.ssh("h3", "echo show info | socat - /run/haproxy/second.sock").stdout


def check_bad_changes_fail_on_one_host_and_harm_nothing(site, lab, ca):
    with no_request_fails(VIRTUAL, 443, ca=ca):
        for key in ("lb.options", "web.options"):
            site.set({key: ["nonsense;"]})
            assert "nonsense" in failure(site)
            site.unset(key)
    assert site.converge() == []
    # These pass the programs' own tests, and fail only when they are loaded: sshd has the port.
    for values in ({"lb.monitor_port": 22}, {"web.sites": {"secure": {"redirect_port": 22}}}):
        site.set(values)
        assert "not ready" in failure(site)
        assert body(VIRTUAL, 443, ca=ca) and body(HOSTS["h1"], 8080)
        site.unset(*values)
    site.converge()


def check_the_address_leaves_a_host_whose_haproxy_stops(site, lab, ca):
    lab.ssh("h1", "systemctl stop haproxy")
    until(lambda: holders(lab, VIRTUAL) == ["h2"] and body(VIRTUAL, 443, ca=ca), 20)
    assert holders(lab, SECOND) == ["h1"]
    assert site.converge() == ["lb.server"]
    until(lambda: holders(lab, VIRTUAL) == ["h1"], 20)


def check_a_power_cut(site, lab, ca):
    lab.control("cut", "h1")
    until(lambda: body(VIRTUAL, 3306) == "h2" and body(SECOND, 443, ca=GIVEN.ca), 30)
    until(lambda: {body(VIRTUAL, 443, ca=ca) for _ in range(6)} == {"h2", "h3"}, 30)
    lab.control("boot", "h1")
    until(lambda: holders(lab, VIRTUAL) == ["h1"] and body(VIRTUAL, 3306) == "h1", 30)
    assert holders(lab, SECOND) == ["h2"]
    assert site.converge() == []


def check_nginx_moves_between_all_addresses_and_one(site, lab):
    for listen in ("0.0.0.0", "127.0.0.1"):
        site.set({"web.listen": [listen]}, host="h3")
        site.converge()
        assert lab.ssh("h3", "ss -Hltn sport 8080").stdout.split()[3::5] == [f"{listen}:8080"]
