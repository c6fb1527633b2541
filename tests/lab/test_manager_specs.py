"""A service that `ceph orch ls --export` shows and that is applied again, with Ceph's own classes and no host."""

import json

import pytest
import yaml

from tests.ceph.manager import loaded
from tests.lab.conftest import RELEASE, SYSTEM

WHOLE = """
- {service_type: mon, placement: {hosts: ["h1:192.0.2.1", h2]}, config: {mon_data_avail_warn: 5}}
- {service_type: crash}
- {service_type: rgw, service_id: a, spec: {rgw_frontend_port: 8080, rgw_realm: r, rgw_zone: z, rgw_zonegroup: g}}
- {service_type: rgw, service_id: a, spec: {rgw_realm: r}}
- {service_type: nfs, service_id: a, spec: {port: 2050, exports: [{filesystem: a, clients: ["*"]}]}}
- {service_type: iscsi, service_id: a, spec: {pool: p, images: {a: 1G}, initiators: ["*"]}}
- service_type: osd
  service_id: a
  placement: {host_pattern: "*"}
  spec: {data_devices: {rotational: 0}, db_devices: {model: x}, encrypted: true, method: lvm}
- service_type: osd
  service_id: a
  placement: {label: x}
  unmanaged: true
  spec: {data_devices: {paths: [/dev/a, {path: /dev/b, crush_device_class: q}]}}
"""


@pytest.fixture(scope="module")
def specs():
    with loaded(SYSTEM) as package:
        yield package.specs


def shown(specs, document):
    name = ".".join(filter(None, (document["service_type"], document.get("service_id"))))
    row = {"service_name": name, "document": document, "hosts": ["h1"], "unmanaged": "unmanaged" in document}
    return specs.spec_of(row)


def again(specs, document):
    return json.loads(json.dumps(specs.keeping(specs.document_of(shown(specs, document)), document)))


@pytest.mark.parametrize("document", yaml.safe_load(WHOLE))
def test_nothing_is_lost_or_added(specs, document):
    assert again(specs, document) == document


def test_a_count_from_the_command_line_is_a_number(specs):
    assert again(specs, {"service_type": "mgr", "placement": {"count": "2"}})["placement"] == {"count": 2}


def test_a_regular_expression_is_shown_as_its_hosts_where_ceph_has_none(specs):
    placement = {"host_pattern": {"pattern": "h.*", "pattern_type": "regex"}}
    expected = {"hosts": ["h1"]} if RELEASE == 16 else placement
    assert again(specs, {"service_type": "mgr", "placement": placement})["placement"] == expected


def test_a_filter_is_never_widened(specs):
    devices = {"rotational": 1, "actuators": 2}
    document = {"service_type": "osd", "service_id": "a", "placement": {"label": "x"}, "data_devices": devices}
    assert "data_devices" not in shown(specs, document).to_json()["spec"]
    if RELEASE > 16:
        given = specs.ServiceSpec.from_json(document)
        assert specs.document_of(given)["spec"]["data_devices"] == devices


def test_what_ceph_cannot_read_leaves_its_checks_on(specs):
    shown(specs, {"service_type": "osd", "service_id": "a", "data_devices": {"id_model": "x*"}})
    with pytest.raises(Exception, match="no zone"):
        specs.ServiceSpec.from_json({"service_type": "rgw", "service_id": "a", "spec": {"rgw_realm": "r"}})
