"""Ingress, and TLS for gateways."""

import json

import pytest
from cryptography.hazmat.primitives.serialization import (
    BestAvailableEncryption,
    Encoding,
    PrivateFormat,
    load_pem_private_key,
)

from moorage import InputError
from moorage.base.values import MASK
from tests.ceph.support import ADDRESSES, HOSTS, OSDS, World
from tests.ceph.with_tasks import WithTasks
from tests.certificates import issued
from tests.rendered import Rendered, network_facts

OWN, OTHER = issued("s3.example"), issued("s3.example")
ROUTE = {"default_ipv4": {"gateway": "192.0.2.254"}}
FACTS = {name: network_facts(eth0=[f"{address}/24"]) | ROUTE for name, address in ADDRESSES.items()}
BOTH = {"hosts": ["h1", "h2"]}
RGW = {"rgw_frontend_port": 8080}
NFS = {"port": 12049, "exports": [{"filesystem": "home", "clients": ["192.0.2.0/24"]}]}
INGRESS = {"virtual_ip": "192.0.2.100/24", "frontend_port": 443, "monitor_port": 1967}
HAPROXY = "/etc/haproxy/ceph_ingress_front.cfg"
KEEPALIVED = "/etc/keepalived/ceph_ingress_front.conf"
ISSUED = "/etc/ssl/ceph/rgw.s3.issued.crt"


def document(name, own):
    """As text, with each of its own keys on a line, from the fourth on."""
    kind, _, identifier = name.partition(".")
    keys = "".join(f"{key}: {json.dumps(value)}\n" for key, value in own.items() if value is not None)
    return f"service_type: {kind}\nservice_id: {identifier}\nplacement: {json.dumps(BOTH)}\n{keys}"


def site(box, backend=None, name="rgw.s3", **ingress):
    box.write(HOSTS, "hosts.yaml").write(OSDS, "osds.yaml")
    box.write(document(name, (RGW if name == "rgw.s3" else NFS) | (backend or {})), "backend.yaml")
    return box.write(document("ingress.front", INGRESS | {"backend_service": name} | ingress), "ingress.yaml")


def refusal(box):
    with pytest.raises(InputError) as caught:
        Rendered(box, FACTS)
    assert "BEGIN" not in str(caught.value)
    return str(caught.value)


def is_stored(box, private_key):
    return private_key.splitlines()[1].encode() in box.stored_bytes()


@pytest.fixture
def world(monkeypatch, tmp_path):
    monkeypatch.setattr(WithTasks, "facts_gather", lambda self, name: FACTS[name] | {"clock": {"time": 0}})
    return WithTasks(monkeypatch, tmp_path)


def test_it_balances_over_every_gateway_on_cephadms_ports(box):
    backend = {"placement": None, "ssl": True, "generate_cert": True}
    site(box, backend, ssl_cert=OWN.key + OWN.certificate, ssl_ciphers=["A", "B"], health_check_interval="1m")
    box.edit('["h1", "h2"]}', '["h2", "h3"], "count_per_host": 2}', "backend.yaml")
    rendered = Rendered(box, FACTS)
    lines = rendered.lines("h1", HAPROXY)
    assert [line for line in lines if line.startswith("bind")] == [
        "bind 192.0.2.100:443 transparent ssl crt /etc/haproxy/ceph_ingress_front.given.crt",
        "bind 192.0.2.100:1967 transparent",
        "bind 192.0.2.1:1967",
    ]
    servers = [line.split()[2] for line in lines if line.startswith("server ")]
    assert servers == ["192.0.2.2:8080", "192.0.2.2:8081", "192.0.2.3:8080", "192.0.2.3:8081"]
    assert "ssl-default-bind-ciphers A:B" in lines
    assert any("inter 60s" in line and "ssl verify required" in line for line in lines)
    assert rendered.files["h1", "/etc/haproxy/ceph_ingress_front.given.crt"] == OWN.certificate
    assert rendered.files["h1", "/etc/haproxy/ceph_ingress_front.given.crt.key"] == OWN.key
    assert "PRIVATE" not in rendered.files["h1", "/etc/haproxy/ceph_ingress_front.servers.crt"]
    assert {"virtual_router_id 50", "192.0.2.100/24 dev eth0", "192.0.2.2"} <= set(rendered.lines("h1", KEEPALIVED))
    assert not is_stored(box, OWN.key)
    assert "ca" in box.get("ceph") and not any(name.startswith("_") for name in box.get("ceph"))


def test_a_key_can_be_linked_to_and_is_checked_too(box):
    box.write(f"components: {{tls: {{settings: {{key: {{secret: true, default: {json.dumps(OWN.key)}}}}}}}}}")
    given = {"ssl_cert": OWN.certificate, "ssl_key": "{{ tls.key }}"}
    rendered = Rendered(site(box, {"ssl": True, **given}, **given), FACTS)
    assert rendered.files["h2", "/etc/ssl/ceph/rgw.s3.given.key"] == OWN.key
    assert rendered.files["h2", "/etc/haproxy/ceph_ingress_front.given.crt.key"] == OWN.key
    box.edit(json.dumps(OWN.key), json.dumps(OTHER.key))
    faults = sorted(refusal(box).splitlines())
    assert [fault.partition(": ")[0] for fault in faults] == ["backend.yaml:1", "ingress.yaml:1"]
    assert all("does not match its private key" in fault for fault in faults)


def test_prometheus_asks_each_haproxy_at_its_hosts_own_address(box):
    rendered = Rendered(site(box).write("service_type: prometheus", "metrics.yaml"), FACTS)
    jobs = {job["job_name"]: job for job in rendered.views.view("ceph_prometheus", "h1")["scrape_configs"]}
    balancers = {it["labels"]["instance"]: it["targets"] for it in jobs["haproxy"]["static_configs"]}
    assert balancers == {"h1": ["192.0.2.1:1967"], "h2": ["192.0.2.2:1967"]}


def test_in_front_of_nfs_it_admits_only_the_clients_of_the_exports(box):
    lines = Rendered(site(box, name="nfs.files"), FACTS).lines("h1", HAPROXY)
    assert {"mode tcp", "balance source", "acl admitted src 192.0.2.0/24"} <= set(lines)
    assert "tcp-request connection reject unless admitted" in lines


def test_with_the_proxy_protocol_ganesha_trusts_only_the_hosts_of_the_ingress(box):
    site(box, {"enable_haproxy_protocol": True}, "nfs.files", enable_haproxy_protocol=True)
    assert any("send-proxy-v2" in line and " port 12049 " in line for line in Rendered(box, FACTS).lines("h1", HAPROXY))
    world = World(box.path).running()
    daemon = next(it for it in world.last_snapshot().daemons if it.spec.type == "nfs")
    assert "HAProxy_Hosts = 192.0.2.1, 192.0.2.100, 192.0.2.2;" in str(daemon.service.parts(daemon))


def test_keepalive_only_follows_the_servers_port(box):
    rendered = Rendered(site(box, name="nfs.files", keepalive_only=True, frontend_port=None), FACTS)
    assert "sport 12049" in rendered.files["h1", "/etc/keepalived/ceph_ingress_front.check"]
    assert ("h1", HAPROXY) not in rendered.files


@pytest.mark.parametrize(
    ("backend", "ingress", "start", "said"),
    [
        ({}, {"virtual_ip": "198.51.100.9/24"}, "ingress.yaml:4", "198.51.100.9/24 is not in a network of h1"),
        ({}, {"virtual_ip": "192.0.2.3"}, "ingress.yaml:4", "192.0.2.3 is a host's own address"),
        ({}, {"virtual_ip": "192.0.2.254/24"}, "ingress.yaml:4", "192.0.2.254/24 is the gateway of h1"),
        ({}, {"virtual_ip": "192.0.2.0/24"}, "ingress.yaml:4", "first or last address of its network"),
        ({}, {"virtual_ip": "192.0.2.255"}, "ingress.yaml:4", "first or last address of its network"),
        ({}, {"virtual_ip": "192.0.2"}, "ingress.yaml:4", "must be an IP address"),
        ({}, {"virtual_ip": None}, "ingress.yaml:1", "has no 'virtual_ip'"),
        ({}, {"virtual_ips_list": ["192.0.2.101"]}, "ingress.yaml:8", "has both 'virtual_ip' and"),
        ({}, {"monitor_port": None}, "ingress.yaml:1", "has no 'monitor_port'"),
        ({}, {"monitor_port": 8080}, "ingress.yaml:1", "both listen on port 8080"),
        ({}, {"frontend_port": 8080}, "ingress.yaml:1", "rgw.s3 listens on port 8080 of all addresses"),
        ({}, {"backend_service": "rgw.s4"}, "ingress.yaml:1", "did you mean 'rgw.s3'"),
        ({}, {"ssl_cert": OWN.certificate + OTHER.key}, "ingress.yaml:8", "does not match its private key"),
        ({}, {"ssl_cert": OWN.certificate, "ssl_key": OTHER.key}, "ingress.yaml:8", "does not match its private key"),
        ({}, {"ssl_cert": OWN.certificate}, "ingress.yaml:8", "has no private key"),
        ({}, {"ssl_cert": MASK}, "ingress.yaml:8", "is masked, as in an export"),
        ({}, {"ssl": False, "ssl_cert": OWN.certificate + OWN.key}, "ingress.yaml:8", "both ssl: false and"),
        ({}, {"ssl_key": OWN.key}, "ingress.yaml:8", "has no certificate"),
        ({}, {"ssl_options": ["no-sslv3"]}, "ingress.yaml:8", "needs TLS"),
        ({}, {"ssl": True, "ssl_options": ["a\nb"]}, "ingress.yaml:9", "HAProxy's words"),
        ({}, {"keepalive_only": True}, "ingress.yaml:5", "'frontend_port' needs HAProxy"),
        ({}, {"enable_haproxy_protocol": True}, "ingress.yaml:1", "rgw.s3 does not expect that"),
        ({"ssl": True}, {}, "backend.yaml:5", "has no certificate"),
        ({"generate_cert": True}, {}, "backend.yaml:5", "no effect without TLS"),
        ({"ssl": True, "generate_cert": True, "ssl_cert": OWN.key}, {}, "backend.yaml:6", "has both"),
        (
            {"ssl": True, "rgw_frontend_ssl_certificate": (OTHER.key + OWN.certificate).splitlines()},
            *({}, "backend.yaml:6", "does not match its private key"),
        ),
    ],
)
def test_a_slip_is_refused_at_its_line(box, backend, ingress, start, said):
    faults = refusal(site(box, backend, **ingress)).splitlines()
    assert faults[0].startswith(f"{start}: ")
    assert all(said in fault or "h2" in fault for fault in faults) and said in faults[0]


@pytest.mark.parametrize(
    ("clients", "said"),
    [([["198.51.100.0/24"]], "do not admit h1"), ([["192.0.2.0/24"], ["*"]], "could not tell the different 'clients'")],
)
def test_exports_are_not_opened_or_closed_by_an_ingress(box, clients, said):
    exports = [{"filesystem": "home", "pseudo": f"/{index}", "clients": it} for index, it in enumerate(clients)]
    assert said in refusal(site(box, {"exports": exports}, "nfs.files"))


def test_two_ingresses_share_a_port_and_never_an_address(box):
    second = INGRESS | {"backend_service": "rgw.s3", "virtual_ip": "192.0.2.101", "monitor_port": 1968}
    Rendered(site(box, first_virtual_router_id=60).write(document("ingress.second", second), "second.yaml"), FACTS)
    box.edit(".101", ".100", "second.yaml")
    assert "ingress.second and ingress.front both have 192.0.2.100" in refusal(box)


def test_two_ingresses_on_one_host_never_share_a_vrrp_number(box):
    second = INGRESS | {"backend_service": "rgw.s3", "virtual_ip": "192.0.2.101", "monitor_port": 1968}
    site(box, virtual_ip=None, virtual_ips_list=["192.0.2.98", "192.0.2.99"])
    for number, line in ((None, 1), (51, 8)):
        box.write(document("ingress.second", second | {"first_virtual_router_id": number}), "second.yaml")
        [fault] = refusal(box).splitlines()
        assert (
            fault.startswith(f"second.yaml:{line}: ") and f"both have the VRRP number {number or 50} on h1, h2" in fault
        )
        assert fault.endswith("first_virtual_router_id: 60")
    box.edit('["h1", "h2"]', '["h3"]', "second.yaml")
    assert "virtual_router_id 51" in Rendered(box, FACTS).lines("h3", KEEPALIVED.replace("front", "second"))


def linked(box, user, certificate, key, secret=True):
    """A site in which an ingress, a gateway or the dashboard links to these."""
    settings = {"crt": {"default": certificate, "secret": True}, "key": {"default": key, "secret": secret}}
    given = {"ssl": True, "ssl_cert": "{{ tls.crt }}", "ssl_key": "{{ tls.key }}"}
    ceph = (
        {"dashboard": {"certificate": "{{ tls.crt }}", "private_key": "{{ tls.key }}"}} if user == "dashboard" else {}
    )
    box.write(json.dumps({"ceph": ceph, "components": {"tls": {"settings": settings}}}))
    return site(box, given if user == "rgw" else {}, **given if user == "ingress" else {})


@pytest.mark.parametrize("user", ["ingress", "rgw", "dashboard"])
def test_an_unusable_pair_is_refused_with_its_true_reason(box, user):
    locked = load_pem_private_key(OWN.key.encode(), None).private_bytes
    forms = (PrivateFormat.PKCS8, PrivateFormat.TraditionalOpenSSL)
    for certificate, key, said in [
        (OWN.certificate.replace("\n", " "), OWN.key, "write | after the colon"),
        (OWN.certificate, OWN.key.replace("\n", " "), "write | after the colon"),
        ("/etc/ssl/s3.pem", OWN.key, "not a path"),
        (OWN.certificate, "/etc/ssl/s3.key", "not a path"),
        (OWN.key, OWN.certificate, "are swapped"),
        *(
            (OWN.certificate, locked(Encoding.PEM, it, BestAvailableEncryption(b"x")).decode(), "passphrase")
            for it in forms
        ),
    ]:
        faults = refusal(linked(box, user, certificate, key))
        assert said in faults and "does not match" not in faults
        if user == "ingress":
            assert said in refusal(site(box, ssl_cert=certificate, ssl_key=key))


@pytest.mark.parametrize("user", ["ingress", "rgw", "dashboard"])
def test_a_private_key_comes_only_from_a_secret(box, user):
    faults = refusal(linked(box, user, OWN.certificate, OWN.key, secret=False))
    assert faults.count("comes from a setting that is not secret; give that setting secret: true") == 1


@pytest.mark.parametrize("key", ["monitor_password", "keepalived_password"])
def test_so_does_a_password(box, key):
    box.write("components: {vault: {settings: {word: {default: sesame}}}}")
    assert "password of ingress.front comes from a setting that is not" in refusal(
        site(box, **{key: "{{ vault.word }}"})
    )
    assert "not secret" not in refusal(site(box, **{key: "{{ vault.wrod }}"}))


def test_an_address_outside_the_hosts_networks_stops_the_first_apply_before_any_change(world):
    world.box.write(document("rgw.s3", RGW), "backend.yaml")
    outside = INGRESS | {"virtual_ip": "198.51.100.9", "backend_service": "rgw.s3"}
    world.box.write(document("ingress.front", outside), "ingress.yaml")
    with pytest.raises(InputError, match=r"ingress.yaml:4: .* is not in a network of h1"):
        world.apply()
    assert world.marks == {"h1": {}, "h2": {}, "h3": {}}
    assert not any(host.packages for host in world.hosts.values())


def test_gateways_wait_for_their_certificate_and_restart_in_turn_when_it_is_renewed(tmp_path):
    def gateways():
        return {host: (it.action, str(it.waits or "")) for (host, name), it in world.steps().items() if host in name}

    def certify(fingerprint):
        for host in BOTH["hosts"]:
            world.change(host, certificates={ISSUED: fingerprint})

    world = World(tmp_path, rgw=document("rgw.s3", {"ssl": True, "generate_cert": True})).running()
    hosts = dict(world.hosts)
    world.deployed().hosts = hosts
    frontends = f"beast ssl_port=443 ssl_certificate={ISSUED} ssl_private_key={ISSUED[:-3]}key"
    assert world.cluster.options["client.rgw.s3 rgw_frontends"] == [frontends]
    assert all(action == "create" and "its certificate" in waits for action, waits in gateways().values())
    certify("first")
    assert gateways() == {"h1": ("create", ""), "h2": ("create", "")}
    world.deployed()
    assert gateways() == {}
    certify("second")
    assert gateways()["h1"] == ("restart", "")
    assert "rgw.s3.h1 to come back" in gateways()["h2"][1]


def test_the_orchestrator_lists_no_secret_and_takes_its_own_export_back(world):
    world.box.write("service_type: rgw\nservice_id: s3\nunmanaged: true\nrgw_frontend_port: 8080", "backend.yaml")
    world.apply()
    secrets = {"ssl_cert": OWN.certificate + OWN.key, "monitor_password": "swordfish"}
    spec = INGRESS | secrets | {"backend_service": "rgw.s3"}
    world.orch("apply", [{"service_type": "ingress", "service_id": "front", "placement": BOTH, "spec": spec}])
    daemons = {(it.service_type, it.nodename, it.status) for it in world.orch("describe_service") if it.service}
    assert daemons == {(kind, host, 1) for kind in ("haproxy", "keepalived") for host in BOTH["hosts"]}
    [exported] = [it["document"] for it in world.orch("list_services") if it["service_name"] == "ingress.front"]
    assert exported["spec"] == spec | dict.fromkeys(secrets, MASK)
    assert not is_stored(world.box, OWN.key) and b"swordfish" not in world.box.stored_bytes()

    world.orch("apply", [exported | {"placement": {"hosts": ["h2", "h3"]}}])
    assert world.running("ceph_keepalived_front") == ["h2", "h3"]
    assert world.sent("h3", "ceph_haproxy_front", "private_key")["content"] == OWN.key
    world.orch("apply", [{"service_type": "ingress", "service_id": "front", "spec": {"ssl": False}}])
    assert "ssl crt" not in world.sent("h3", "ceph_haproxy_front", "config")["content"]
    world.orch("remove_service", "ingress.front")
    assert world.marks == {"h1": {}, "h2": {}, "h3": {}}


@pytest.mark.parametrize("kind", ["rgw", "mgr"])
def test_an_export_masks_a_secret_option_and_is_taken_back(world, kind):
    def exported():
        return next(it["document"] for it in world.orch("list_services") if it["service_name"].startswith(kind))

    own = {"service_id": "s3", "unmanaged": True} if kind == "rgw" else {}
    config = {"rgw keystone admin password": "swordfish", "rgw_keystone_token_cache_size": 5}
    world.box.write(json.dumps({"service_type": kind, **own, "spec": {"config": config}}), "backend.yaml")
    world.box.write("ceph: {config: {global: {rgw_sts_key: halibut}}}", "cluster.yaml")
    with world.box.open() as opened:
        opened.commit()
    assert exported()["spec"]["config"] == config | {"rgw keystone admin password": MASK}
    world.orch("apply", [exported() | {"placement": {"hosts": ["h1", "h2"]}}])
    assert b"swordfish" not in world.box.stored_bytes() and b"halibut" not in world.box.stored_bytes()
    assert exported()["placement"] == {"hosts": ["h1", "h2"]}
