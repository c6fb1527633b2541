"""The pure functions that hide the differences between clouds."""

import gzip
import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lab.cloudlab.fakes import server
from moorage import InputError
from moorage.cloud import Forbidden, QuotaExceeded, errors, marks
from moorage.cloud.compute.flavors import Flavor, smallest
from moorage.cloud.compute.server_reading import read
from moorage.cloud.core import transfer
from moorage.cloud.network.security import canonical
from moorage.cloud.network.topology import Network, Topology
from moorage.cloud.settings import config, services
from moorage.cloud.storage import disk_formats, segments


def addressed(settings, floating=(), **addresses):
    networks = [Network(id="e", name="ext", external=True), Network(id="i", name="int")]
    topology = Topology.of(networks, config.load(None, None, {"auth_url": "x", **settings}, {}))
    entries = {name: [{"addr": ip, "version": 6 if ":" in ip else 4} for ip in ips] for name, ips in addresses.items()}
    return read(server(1, addresses=entries, metadata={"a": "b"}), topology, floating, {})


@pytest.mark.parametrize(
    ("settings", "addresses", "expected"),
    [
        ({}, {"int": ["10.0.0.1"]}, ("", "", "10.0.0.1", "10.0.0.1")),
        (
            {},
            {"int": ["10.0.0.1"], "floating": [("192.0.2.1", "10.0.0.1")]},
            ("192.0.2.1", "", "10.0.0.1", "192.0.2.1"),
        ),
        ({}, {"int": ["10.0.0.1"], "ext": ["10.9.9.9"]}, ("10.9.9.9", "", "10.0.0.1", "10.9.9.9")),
        ({}, {"int": ["fd00::1", "100.64.0.1"]}, ("", "", "100.64.0.1", "100.64.0.1")),
        ({}, {"int": ["10.0.0.1"], "ext": ["2001:db8::1"]}, ("", "2001:db8::1", "10.0.0.1", "2001:db8::1")),
        (
            {"force_ipv4": True},
            {"int": ["10.0.0.1"], "ext": ["2001:db8::1"]},
            ("", "2001:db8::1", "10.0.0.1", "10.0.0.1"),
        ),
        ({"private": True}, {"int": ["10.0.0.1"], "ext": ["192.0.2.1"]}, ("192.0.2.1", "", "10.0.0.1", "10.0.0.1")),
        ({"networks": [{"name": "e"}]}, {"ext": ["192.0.2.1"]}, ("", "", "192.0.2.1", "192.0.2.1")),
        ({"external_network": "int"}, {"int": ["10.0.0.1"]}, ("10.0.0.1", "", "", "10.0.0.1")),
        (
            {"networks": [{"name": "b", "nat_destination": True}, {"name": "c", "default_interface": True}]},
            {"a": ["10.0.0.1"], "b": ["10.0.1.1"], "c": ["10.0.2.1"]},
            ("", "", "10.0.1.1", "10.0.2.1"),
        ),
    ],
)
def test_which_address_is_which(settings, addresses, expected):
    found = addressed(settings, **addresses)
    assert (found.public_ip, found.public_ipv6, found.private_ip, found.address) == expected


def test_a_record_is_a_value():
    record = addressed({}, int=["10.0.0.1"])
    with pytest.raises(AttributeError):
        record.name = "other"
    with pytest.raises(TypeError):
        record.metadata["a"] = "c"
    assert {record} == {pickle.loads(pickle.dumps(record))}


def test_the_smallest_flavor():
    sizes = {"a": (512, 1, 5), "b": (1024, 4, 0), "c": (1024, 2, 10), "off": (600, 2, 50)}
    flavors = [Flavor(name=n, ram=r, vcpus=v, disk=d, disabled=n == "off") for n, (r, v, d) in sizes.items()]
    chosen = [smallest(flavors, least) for least in ({"ram": 1}, {"ram": 513}, {"disk": 50}, {"vcpus": 5})]
    assert [flavor and flavor.name for flavor in chosen] == ["a", "c", "b", None]


ports = st.none() | st.sampled_from([-1, 0, 1, 22, 65535])


@given(
    st.fixed_dictionaries(
        {
            "protocol": st.sampled_from([None, "any", "TCP", 6, "udp", "icmp", 58, "icmpv6", 99]),
            "port_min": ports,
            "port_max": ports,
            "remote_cidr": st.sampled_from([None, "0.0.0.0/0", "::/0", "10.1.2.3", "10.1.2.3/8", "FD00::1"]),
        }
    )
)
def test_a_canonical_rule_stays_as_it_is(rule):
    assert canonical(canonical(rule)) == canonical(rule)


@given(st.text())
def test_a_mark_leaves_any_description_as_it_was(description):
    mark = marks.new("owner")
    assert marks.from_description(marks.into_description(description, mark)) == (description, mark)


@given(st.integers(1, 10**12), st.none() | st.integers(1, 10**10))
def test_segments_fit_the_cloud(size, asked):
    limits = segments.Limits(largest=10**9, most_segments=1000, least_segment=1000)
    piece = segments.segment_size(size, asked, limits)
    assert 1000 <= piece <= 10**9 and -(-size // piece) <= 1000


@pytest.mark.parametrize(
    ("found", "preferred", "accepted", "chosen"),
    [
        ("qcow2", "", [], "qcow2"),
        ("raw", "", ["qcow2", "raw"], "raw"),
        ("qcow2", "", ["vhd", "raw"], "raw"),
        ("qcow2", "vhd", ["qcow2", "vhd"], "vhd"),
        ("iso", "qcow2", ["iso", "qcow2"], "iso"),
        ("iso", "", ["qcow2", "raw"], "raw"),
    ],
)
def test_the_format_to_upload_in(found, preferred, accepted, chosen):
    assert disk_formats.choose(found, preferred, accepted) == chosen


@pytest.mark.parametrize(
    ("data", "kind"),
    [
        (b"QFI\xfb" + bytes(99), "qcow2"),
        (bytes(1024) + b"conectix" + bytes(504), "vhd"),
        (b"x", "raw"),
        (bytes(0x8001) + b"CD001", "iso"),
    ],
    ids=range(4),
)
def test_the_format_is_read_from_the_bytes(data, kind):
    with transfer.opened(data) as source:
        assert disk_formats.detect(source) == kind


@pytest.mark.parametrize(
    ("data", "message"), [(b"", "is empty"), (gzip.compress(b"disk", mtime=0), "packed with gzip; unpack it")]
)
def test_what_is_no_disk_image(data, message):
    with transfer.opened(data) as source, pytest.raises(InputError, match=message):
        disk_formats.detect(source)


@pytest.mark.parametrize(
    ("service", "listed", "url"),
    [
        ("compute", "https://h/compute/v2.1/p/", "https://h/compute/v2.1/p"),
        ("network", "https://h:9696/", "https://h:9696/v2.0"),
        ("block-storage", "https://h/volume/v2/p", "https://h/volume/v3/p"),
        ("identity", "https://h/identity/v2.0", "https://h/identity/v3"),
        ("image", "https://v1.example", "https://v1.example/v2"),
    ],
)
def test_a_catalog_entry_of_any_form(service, listed, url):
    assert services.api_url(services.describe(service), listed, "p") == url


@pytest.mark.parametrize(
    ("status", "body", "kind"),
    [
        (403, b'{"forbidden": {"message": "Quota exceeded for cores: Requested 1"}}', QuotaExceeded),
        (409, b'{"NeutronError": {"type": "OverQuota", "message": "Quota exceeded for resources"}}', QuotaExceeded),
        (413, b'{"overLimit": {"message": "Requested volume exceeds allowed gigabytes quota."}}', QuotaExceeded),
        (403, b'{"forbidden": {"message": "Policy does not allow os-quota-sets:update"}}', Forbidden),
    ],
)
def test_quota_is_told_from_policy(status, body, kind):
    assert errors.classify(status, errors.explanation(body)) is kind
