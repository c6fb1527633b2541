"""Prints the specs of an ordinary cephadm cluster as `ceph orch ls --export` does. It needs Ceph's own classes."""

import yaml
from ceph.deployment.drive_group import DeviceSelection, DriveGroupSpec
from ceph.deployment.service_spec import IscsiServiceSpec, PlacementSpec, RGWSpec, ServiceSpec

EVERYWHERE = PlacementSpec(host_pattern="*")
COUNTS = {"alertmanager": 1, "grafana": 1, "mgr": 2, "mon": 5, "prometheus": 1}
AGENTS = [kind for kind in ("ceph-exporter", "crash", "node-exporter") if kind in ServiceSpec.KNOWN_SERVICE_TYPES]

specs = [
    *(ServiceSpec(kind, placement=PlacementSpec(count=count)) for kind, count in COUNTS.items()),
    *(ServiceSpec(kind, placement=EVERYWHERE) for kind in AGENTS),
    DriveGroupSpec(service_type="osd", unmanaged=True),
    DriveGroupSpec(service_id="all-available-devices", placement=EVERYWHERE, data_devices=DeviceSelection(all=True)),
    ServiceSpec("mds", service_id="home", placement=PlacementSpec(count=2)),
    ServiceSpec("nfs", service_id="files", placement=PlacementSpec(count=1)),
    IscsiServiceSpec(service_id="disks", pool="rbd", placement=PlacementSpec(count=1)),
    RGWSpec(
        service_id="org.west",
        rgw_realm="org",
        rgw_zone="west",
        rgw_frontend_port=8080,
        networks=["192.0.2.0/24"],
        placement=PlacementSpec(label="ceph", count_per_host=2),
        config={"rgw_enable_usage_log": "true"},
    ),
]
print(yaml.dump_all(sorted(specs, key=lambda spec: spec.service_name()), default_flow_style=False), end="")
