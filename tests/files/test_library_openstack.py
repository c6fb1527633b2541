"""What the library's OpenStack decides without hosts."""

import configparser
import json

import pytest
import yaml

from moorage import InputError
from moorage.engine.facts import is_in_step
from moorage.library.openstack import keystone_keys, known_options, ovn_cluster
from tests.certificates import issued
from tests.rendered import Rendered, network_facts

SITE = """
hosts:
  a: {address: 192.0.2.1, labels: [control]}
  b: {address: 192.0.2.2, labels: [compute, big]}
  c: {address: 192.0.2.3, labels: [compute]}
components:
  cloud: {use: "moorage:openstack"}
values:
  - set: {cloud.address: 192.0.2.100}
  - set: {cloud.external_interface: eth1}
"""
CEPH = "service_type: osd\nplacement: {host_pattern: '*'}\ndata_devices: {all: true}\n"
NOVA, COMPUTE = "/etc/nova/nova.conf", "/etc/nova/nova-compute.conf"


def facts(**changes):
    """Those of three fit hosts. `changes` are to b."""
    fit = {
        "system": {"distribution": "debian", "version": "13", "hostname": "x"},
        "memory": {"mib": 16000},
        "processors": {"kvm": True},
        "data_file_system": {"gib": 100},
        "clock": {"in_step": True},
        "default_ipv4": {},
        "default_ipv6": {},
    }
    hosts = {
        name: fit
        | network_facts(eth0=[f"192.0.2.{number}/24"], eth1=[])
        | {"system": fit["system"] | {"hostname": name}}
        for number, name in enumerate("abc", 1)
    }
    return hosts | {"b": hosts["b"] | changes}


@pytest.fixture
def site(box):
    return box.write(SITE).write(CEPH, "ceph.yaml")


def option(rendered, host, path, section, name):
    options = configparser.ConfigParser(strict=False, interpolation=None, default_section="none")
    options.read_string(rendered.files[host, path])
    return options[section].get(name)


def changed(before, after):
    return {key for key in after.files if before.files.get(key) != after.files[key]}


def test_an_option_or_a_password_changes_only_the_files_that_hold_it(site):
    before = Rendered(site, facts())
    site.write(SITE + "  - {label: big, set: {cloud_compute.options: {DEFAULT: {my_ip: x, debug: true, a: [1, b]}}}}")
    with_options = Rendered(site, facts())
    assert changed(before, with_options) == {("b", COMPUTE)}
    assert [option(with_options, "b", COMPUTE, "DEFAULT", it) for it in ("my_ip", "debug", "a")] == ["x", "true", "1,b"]

    site.rotate("cloud_database.passwords.nova")
    with_database = Rendered(site, facts())
    assert changed(with_options, with_database) == {("a", NOVA)}
    site.rotate("cloud.service_passwords.nova")
    assert changed(with_database, Rendered(site, facts())) == {("a", NOVA), ("b", COMPUTE), ("c", COMPUTE)}


def test_no_password_is_stored_in_clear_and_compute_hosts_get_none_of_the_database(site):
    rendered = Rendered(site, facts())
    password = site.get("cloud_database.passwords", reveal=True)["nova"]
    assert (
        option(rendered, "a", NOVA, "database", "connection")
        == f"mysql+pymysql://nova:{password}@192.0.2.100:3306/nova"
    )
    on_compute = "".join(str(text) for (host, _), text in rendered.files.items() if host == "b")
    admin = site.get("cloud.admin_password", reveal=True)
    assert [secret for secret in (password, admin, "PRIVATE KEY") if secret in on_compute] == []
    assert [secret for secret in (password, admin) if secret.encode() in site.stored_bytes()] == []


def test_it_gives_a_clouds_yaml_and_a_certificate_without_its_key(site):
    site.commit()
    cloud = yaml.safe_load(site.get("cloud.clouds_yaml", reveal=True))["clouds"]["cloud"]
    assert (cloud["auth"]["auth_url"], cloud["cacert"]) == ("https://192.0.2.100:5000/v3", "cloud-ca.pem")
    ca = site.get("cloud.ca", reveal=True)
    assert ca.startswith("-----BEGIN CERTIFICATE-----") and "KEY" not in ca


@pytest.mark.parametrize(
    ("changes", "line", "words"),
    [
        ({"memory": {"mib": 900}}, 3, "b has 900 MiB of memory, and needs 1800"),
        ({"data_file_system": {"gib": 8}}, 3, "/var/lib of b has 8 GiB, and needs 15"),
        ({"processors": {"kvm": False}}, 3, "b has no KVM"),
        ({"clock": {"in_step": False}}, 3, "the clock of b differs"),
        ({"system": {"distribution": "debian", "version": "12"}}, 3, "b runs debian 12"),
        (network_facts(eth0=["192.0.2.9/24"], eth1=[]), 3, "192.0.2.2 is on no interface of b"),
        (network_facts(eth0=["192.0.2.2/24"]), 9, "b has no interface eth1"),
        (network_facts(eth1=["192.0.2.2/24"]), 9, "eth1 of b has an address"),
    ],
)
def test_an_unfit_host_is_refused_at_the_sites_own_line(site, changes, line, words):
    with pytest.raises(InputError) as caught:
        Rendered(site, facts(**changes))
    fault = caught.value.faults[0]
    assert (str(fault.at), words in fault.message) == (f"site.yaml:{line}", True), caught.value


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ("[compute]", "[control]", 6, "it is on 2 hosts"),
        ("values:", "resources: {base: {cloud: '{{ cloud.admin }}'}}\nvalues:", 7, "add after: [cloud]"),
        ("[control]", "[compute]", 6, "no host has the label control"),
        ("192.0.2.100", "192.0.2.3", 8, "192.0.2.3 is a host's own address"),
        ("192.0.2.100", "192.0.2.100/24", 8, "with no prefix"),
        ("192.0.2.100", "127.0.0.1", 8, "at which all hosts can reach it"),
        ("192.0.2.3,", "c.example,", 4, "needs an IPv4 address of c"),
        ("192.0.2.3,", "192.0.2.2,", 6, "several compute hosts have the same address"),
        ("[compute]", "[compute], addresses: {managment: 192.0.2.4}", 4, "reads only 'management' and 'tunnel'"),
        ("cloud.external_interface: eth1", "cloud.datapath: netdev", 9, "only through a 'tunnel_interface'"),
        ("cloud.external_interface: eth1", "cloud.ca: /etc/ssl/ca.pem", 9, "give the text of a certificate"),
        ("cloud.external_interface: eth1", "cloud_nova.options: {debug: true}", 9, "put it in its section"),
    ],
)
def test_a_slip_is_refused_by_check(site, old, new, line, words):
    site.edit(old, new)
    faults = site.faults()
    assert any(fault.startswith(f"site.yaml:{line}: ") and words in fault for fault in faults), faults
    assert len(faults) <= 3, faults


def test_a_label_that_nearly_places_something_gets_a_warning(site):
    site.edit("[compute]", "[comptue]")
    (warning,) = site.check()
    assert str(warning).startswith("site.yaml:4: the label 'comptue' of c places no component; did you mean 'compute'")


def test_a_certificate_of_ones_own_must_fit_the_name_and_the_authority(site):
    own, other = issued("*.example.org"), issued("x")

    def write(**values):
        given = {
            "certificate": own.certificate,
            "private_key": own.key,
            "ca": own.ca,
            "name": "api.example.org",
        } | values
        return site.write(f"{SITE}  - set: {json.dumps({f'cloud.{key}': it for key, it in given.items() if it})}")

    assert "is not signed by its 'ca'" in write(ca=other.ca).faults()[0]
    assert "is not for api.example.com" in write(name="api.example.com").faults()[0]
    assert "its 'ca' is not that of" in write(certificate="", private_key="").faults()[0]
    files = Rendered(write(), facts()).files
    assert (files["a", "/etc/haproxy/haproxy.given.crt"], files["b", "/etc/nova/nova-compute.ca.crt"]) == own[::2]


def test_a_clock_is_in_step_if_it_showed_a_time_between_the_question_and_the_answer():
    assert [is_in_step(shown, 100, 160) for shown in (90, 96, 130, 164, 170)] == [False, True, True, True, False]


def test_a_key_is_staged_and_then_promoted_and_the_old_one_outlives_its_tokens():
    keys = {0: "old", 1: "old"}
    assert [keystone_keys.number_for(verb, "old", keys) for verb in ("stage", "promote")] == [None, None]
    assert [keystone_keys.number_for(verb, "new", keys) for verb in ("stage", "promote")] == [0, 2]
    assert keystone_keys.number_for("promote", "first", {0: "first"}) == 1
    day = 24 * 3600
    assert keystone_keys.retired({0: 0, 1: 0, 2: 5 * day, 3: 8 * day}, now=9 * day) == [1]


def test_an_option_that_openstack_would_ignore_is_named(site):
    options = {"DEFAULT": {"degub": 1, "host": "x", "virt_type": "kvm"}, "libvrit": {"a": 1}, "neutron": {"timeout": 1}}
    site.write(f"{SITE}  - set: {json.dumps({'cloud_compute.options': options})}")
    sample = "[DEFAULT]\n# Whether to say more\n#debug = false\n[libvirt]\n#virt_type = kvm\n#timeout = <None>\n"
    assert list(known_options.faults(Rendered(site, facts()).files["b", COMPUTE], sample)) == [
        "[DEFAULT] has no option degub; did you mean debug?",
        "[DEFAULT] has no option virt_type; it is in [libvirt]",
        "there is no section [libvrit]; did you mean libvirt?",
    ]


def test_ovn_drops_only_the_members_that_have_gone():
    status = "Address: ssl:10.0.0.1:6643\nServers:\n"
    status += "    1a2b (1a2b at ssl:10.0.0.1:6643) (self)\n    3c4d (3c4d at ssl:10.0.0.11:6643) last msg 9 ms ago\n"
    assert ovn_cluster.departed(status, ("10.0.0.1", "10.0.0.2")) == ["ssl:10.0.0.11:6643"]
