"""The monitoring specs, the manager's modules and the dashboard, as they are read and planned."""

import json
from datetime import datetime

import pytest
import yaml
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from moorage.base.errors import InputError
from moorage.base.values import revealed
from moorage.ceph.observing import packages_of
from moorage.ceph.state import ModulesState
from moorage.orchestrator.local import SiteOrchestrator
from moorage.server import admin_only
from moorage.site.workspace import Workspace
from moorage.views.stored import Views
from tests.ceph.support import World
from tests.ceph.with_tasks import WithTasks

SPECS = """service_type: prometheus
placement: {hosts: [h3]}
spec: {retention_time: 30d, retention_size: 0B}
---
service_type: alertmanager
placement: {hosts: [h1, h2]}
spec: {user_data: {default_webhook_urls: ["https://chat.test/a"]}}
---
service_type: node-exporter
"""
OFFERED = ["iostat", "prometheus", "stats"]


def view(world, component, host):
    return Views.of(world.revision).view(component, host)


def targets(world):
    jobs = view(world, "ceph_prometheus", "h3")["scrape_configs"]
    return {it["job_name"]: {at["labels"]["instance"]: at["targets"][0] for at in it["static_configs"]} for it in jobs}


def test_the_targets_follow_the_managers_the_exporters_and_their_ports(tmp_path):
    world = World(tmp_path, specs=SPECS)
    assert targets(world)["ceph"] == {"h1": "192.0.2.1:9283", "h2": "192.0.2.2:9283"}
    prometheus = view(world, "ceph_prometheus", "h3")
    assert prometheus["alertmanagers"] == ["192.0.2.1:9093", "192.0.2.2:9093"]
    assert prometheus["external_labels"] == {"cluster": world.wanted.known("fsid")}
    assert (prometheus["port"], prometheus["retention_time"], "retention_size" in prometheus) == (9095, "30d", False)
    world.declare(
        mgr="service_type: mgr\nplacement: {hosts: [h3]}\nconfig: {mgr/prometheus/server_port: 9284}",
        values="values: [{host: h2, set: {ceph_node_exporter.port: 9101}}]",
    )
    nodes = {"h1": "192.0.2.1:9100", "h2": "192.0.2.2:9101", "h3": "192.0.2.3:9100"}
    assert targets(world) == {"ceph": {"h3": "192.0.2.3:9284"}, "node": nodes}


def test_with_networks_they_are_reached_there_and_bound_there_only_on_request(tmp_path):
    hosts = "hosts: {h1: {address: 192.0.2.1, addresses: {back: 10.0.0.1}, labels: [ceph]}}"
    specs = [
        {"service_type": "alertmanager", "networks": ["10.0.0.0/8"], "spec": {"secure": True, "port": 9193}},
        {"service_type": "prometheus", "networks": ["10.0.0.0/8"], "spec": {"only_bind_port_on_networks": True}},
    ]
    world = World(tmp_path, hosts=hosts, specs=yaml.safe_dump_all(specs))
    prometheus, alertmanager = view(world, "ceph_prometheus", "h1"), view(world, "ceph_alertmanager", "h1")
    assert (prometheus["listen"], prometheus["alertmanagers"]) == ("10.0.0.1", ["10.0.0.1:9193"])
    assert (alertmanager["listen"], alertmanager["cluster_address"]) == ("0.0.0.0", "10.0.0.1")


def test_the_dashboard_and_the_monitoring_are_pointed_at_each_other(tmp_path):
    pki = "components: {pki: {settings: {ca: {generate: authority}}}}"
    ceph = "ceph: {dashboard: {port: 9443, authority: '{{ pki.ca }}', subject_alt_name: [ceph.test]}}"
    world = World(tmp_path, specs=SPECS, ceph=ceph, pki=pki)
    dashboard = view(world, "ceph_dashboard", "h1")
    assert dashboard["subject_alt_name"] == ["ceph.test", "h1", "192.0.2.1", "h2", "192.0.2.2"]
    assert revealed(dashboard["authority"]) == revealed(view(world, "pki", "")["ca"])
    assert x509.load_pem_x509_certificate(revealed(dashboard["ca_certificate"]).encode())
    assert "PRIVATE" not in revealed(dashboard["ca_certificate"])
    assert dashboard["prometheus_url"] == "http://192.0.2.3:9095"
    assert dashboard["alertmanager_url"] == "http://192.0.2.1:9093"
    hooks = view(world, "ceph_alertmanager", "h2")["receivers"]["default"]["webhook_configs"]
    receivers = [f"https://192.0.2.{n}:9443/api/prometheus_receiver" for n in (1, 2)]
    assert [hook["url"] for hook in hooks] == ["https://chat.test/a", *receivers]
    assert ["ceph-mgr-dashboard" in packages_of(world.wanted, host) for host in ("h1", "h3")] == [True, False]


def test_the_dashboards_password_can_be_linked_to_and_rotated(monkeypatch, tmp_path):
    box = WithTasks(monkeypatch, tmp_path).box
    link = "{{ members('ceph_dashboard')[0].password }}"
    box.write(json.dumps({"ceph": {"dashboard": {}}, "components": {"bot": {"settings": {"login": {"link": link}}}}}))
    box.commit()
    old = box.get("ceph_dashboard.password", reveal=True)
    box.rotate("ceph_dashboard.password")
    assert old != box.get("ceph_dashboard.password", reveal=True) == box.get("bot.login", reveal=True)
    assert box.get("ceph_dashboard.authority", reveal=True) == box.get("ceph.authority", reveal=True)
    assert old.encode() not in box.stored_bytes()


def test_specs_from_the_orchestrator_reach_each_others_files(monkeypatch, tmp_path):
    world = WithTasks(monkeypatch, tmp_path)
    world.apply()
    world.orch("apply", [{"service_type": "prometheus"}, {"service_type": "node-exporter"}])

    def jobs():
        config = yaml.safe_load(world.sent("h1", "ceph_prometheus", "config")["content"])
        return [job["job_name"] for job in config["scrape_configs"]]

    assert jobs() == ["prometheus", "ceph", "node"]
    world.orch("remove_service", "node-exporter")
    assert jobs() == ["prometheus", "ceph"]
    world.orch("remove_service", "prometheus")
    assert world.marks == {"h1": {}, "h2": {}, "h3": {}}


def test_an_operator_who_is_no_admin_may_apply_them(monkeypatch, tmp_path):
    world = WithTasks(monkeypatch, tmp_path)
    world.box.write("ceph: {dashboard: {}}").commit()
    monkeypatch.setattr(Workspace, "vet", lambda _, old, new: admin_only.check(old, new, None))
    with world.box.open() as site:
        orchestrator = SiteOrchestrator(site, parallel=1)
        orchestrator.wait([write := orchestrator.apply(list(yaml.safe_load_all(SPECS)))])
    assert write.is_persistent, write.exception


def pair(key):
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "ceph.test")])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, datetime(2020, 1, 1), datetime(2050, 1, 1))
    private = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    return builder.sign(key, hashes.SHA256()).public_bytes(Encoding.PEM).decode(), private.decode()


def test_a_given_certificate_must_be_of_its_key_and_of_rsa(tmp_path):
    def declare(certificate, key):
        pki = {"settings": {"crt": {"default": certificate}, "key": {"default": key, "secret": True}}}
        dashboard = {"certificate": "{{ pki.crt }}", "private_key": "{{ pki.key }}"}
        return World(tmp_path, ceph=json.dumps({"ceph": {"dashboard": dashboard}, "components": {"pki": pki}}))

    good, curved = pair(rsa.generate_private_key(65537, 2048)), pair(ec.generate_private_key(ec.SECP521R1()))
    assert view(declare(*good), "ceph_dashboard", "h1")["certificate"] == good[0]
    with pytest.raises(InputError, match=r"ceph.yaml:1: .*is not that of its 'private_key'"):
        declare(good[0], curved[1])
    with pytest.raises(InputError, match="only a certificate with an RSA key"):
        declare(*curved)


def modules(world, *enabled, **more):
    world.see(modules=ModulesState(list(enabled), OFFERED, **more))
    return {name: step for (_, name), step in world.steps().items() if "module" in name or "mgr/" in name}


def test_only_a_module_that_we_turned_on_is_turned_off_and_only_under_a_grant(tmp_path):
    world = World(tmp_path).running()
    world.declare(ceph="ceph: {mgr_modules: [iostat, stats]}", specs="service_type: prometheus")
    steps = modules(world, "iostat", counters_optional=True)
    assert steps["modules"].call.args["names"] == ["prometheus", "stats"]
    assert steps["option mgr mgr/prometheus/exclude_perf_counters"].summary == "false"
    assert modules(world, *OFFERED) == {}
    world.declare(ceph="ceph: {}", specs="")
    [(name, step)] = modules(world, *OFFERED).items()
    assert (name, step.action, step.destroys.name) == ("module stats", "disable", "module/stats")


def test_a_module_that_cannot_run_is_blocked_and_the_others_go_ahead(tmp_path):
    world = World(tmp_path).running()
    world.declare(ceph="ceph:\n  mgr_modules: [iostats, stats, prometheus]")
    steps = modules(world, broken={"stats": "No module named 'x'"})
    assert "ceph.yaml:2: not every manager has a module 'iostats'; did you mean 'iostat'" in str(
        steps["module iostats"].blocked
    )
    assert "No module named 'x'" in str(steps["module stats"].blocked)
    assert steps["modules"].call.args["names"] == ["prometheus"]


def test_the_dashboard_and_its_options_wait_for_its_package(tmp_path):
    world = World(tmp_path).running()
    world.declare(ceph="ceph: {dashboard: {}, config: {mgr: {mgr/dashboard/url_prefix: ceph}}}")
    world.change("h2", missing=["ceph-mgr-dashboard"])
    waits = {name: step.waits.what for name, step in modules(world).items()}
    assert waits == {"modules": "the packages of h2", "option mgr mgr/dashboard/url_prefix": "the module dashboard"}
    world.change("h2", missing=[])
    assert modules(world)["modules"].unhindered


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("ceph:\n  mgr_modules: [cephadm]", "2: the module cephadm is a backend"),
        ("ceph:\n  dashboard:\n    password: hunter2hunter2", "3: 'password' in 'dashboard' of 'ceph' must be a link"),
        ("ceph:\n  dashboard: {tls: false, subject_alt_name: [a]}", "2: 'subject_alt_name' has no use without TLS"),
        ("ceph:\n  dashboard: {certificate: '{{ ceph.conf }}'}", "2: .*only one of 'certificate' and 'private_key'"),
        ("ceph:\n  dashboard: {}\n  config: {mgr: {mgr/dashboard/ssl: false}}", "3: 'dashboard' decides mgr/dashb"),
        ("service_type: prometheus\nspec: {retention_time: 1 year}", "2: 'retention_time' in the prometheus document"),
        ("service_type: prometheus\nspec: {targets: ['a:1']}", "2: 'targets' is not supported"),
        ("ceph:\n  dashboard: {port: 9100}\n---\nservice_type: node-exporter", "2: dashboard and node-exporter both"),
        ("service_type: alertmanager\nspec: {port: 9094}", "2: Alertmanagers talk to each other"),
        ("service_type: prometheus\nspec: {port: 9283}", "1: prometheus and mgr both listen on port 9283"),
        ("service_type: node-exporter\nspec: {port: 3300}", "1: node-exporter and mon both listen on port 3300"),
        ("service_type: alertmanager\nuser_data: {webhook_urls: ['http://a/{{ ceph.conf }}']}", "2: 'webhook_urls'"),
    ],
)
def test_faults(tmp_path, text, fault):
    with pytest.raises(InputError, match=f"ceph.yaml:{fault}") as caught:
        World(tmp_path, ceph=text)
    assert "hunter2" not in str(caught.value)
    assert "the default does not fit" not in str(caught.value)
