"""A service that `ceph orch ls --export` shows and that is applied again, with Ceph's own classes and no host."""

import importlib.util
import json
import sys

import pytest
import yaml

from tests.lab.apt import run, update
from tests.readers.support import INTEGRATIONS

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
def again(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ceph")
    update()
    run("apt-get", "download", "python3-ceph-common", cwd=folder)
    run("dpkg-deb", "--extract", next(folder.glob("*.deb")), folder)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder / "usr/lib/python3/dist-packages")
        found = importlib.util.spec_from_file_location("specs", INTEGRATIONS / "ceph-mgr/moorage/specs.py")
        found.loader.exec_module(specs := importlib.util.module_from_spec(found))

        def again(document):
            name = ".".join(filter(None, (document["service_type"], document.get("service_id"))))
            row = {"service_name": name, "document": document, "hosts": ["h1"], "unmanaged": "unmanaged" in document}
            return json.loads(json.dumps(specs.keeping(specs.document_of(specs.spec_of(row)), document)))

        yield again
    for name in [name for name in sys.modules if name.partition(".")[0] == "ceph"]:
        del sys.modules[name]


@pytest.mark.parametrize("document", yaml.safe_load(WHOLE))
def test_nothing_is_lost_or_added(again, document):
    assert again(document) == document


@pytest.mark.parametrize(
    ("placement", "shown"),
    [
        ({"count": "2"}, {"count": 2}),
        ({"host_pattern": {"pattern": "h.*", "pattern_type": "regex"}}, {"hosts": ["h1"]}),
    ],
)
def test_placements_that_ceph_writes_otherwise(again, placement, shown):
    assert again({"service_type": "mgr", "placement": placement})["placement"] == shown
