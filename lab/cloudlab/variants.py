"""The ways in which deployers' clouds differ, each of which the lab can switch on."""

from collections.abc import Mapping
from typing import NamedTuple

from .settings import Sections


class Variant(NamedTuple):
    """One with neither settings nor policy is switched through the API: see `contents.switch`."""

    summary: str
    settings: Mapping[str, Sections] = {}
    policy: Mapping[str, Mapping[str, str]] = {}


VARIANTS = {
    "no-neutron": Variant("users cannot see neutron: floating IPs and security groups go through nova"),
    "network-extras": Variant(
        "neutron has trunks, QoS, segments, port forwarding, DNS names and VLANs",
        {
            "neutron": {
                "DEFAULT": {
                    "service_plugins": "router,trunk,qos,segments,port_forwarding",
                    "dns_domain": "lab.example.",
                },
                "ml2": {
                    "type_drivers": "flat,vlan,vxlan,local",
                    "mechanism_drivers": "lab-extras",
                    "extension_drivers": "port_security,qos,dns_domain_ports",
                },
                "ml2_type_vlan": {"network_vlan_ranges": "lab,rack2"},
            }
        },
    ),
    "no-import": Variant("images are uploaded by PUT only", {"glance": {"DEFAULT": {"enabled_import_methods": "[]"}}}),
    "import-only": Variant("members may import images, but not PUT them", policy={"glance": {"upload_image": "!"}}),
    "raw-or-vhd": Variant("glance refuses qcow2", {"glance": {"image_format": {"disk_formats": "raw,vhd"}}}),
    "no-inspection": Variant(
        "glance does not compare an image's bytes with its format",
        {"glance": {"image_format": {"require_image_format_match": False}}},
    ),
    "tasks-api": Variant("members may use glance's tasks API", policy={"glance": {"tasks_api_access": "role:member"}}),
    "small-pages": Variant(
        "every list comes two items at a time",
        {
            "nova": {"api": {"max_limit": 2}},
            "glance": {"DEFAULT": {"api_limit_max": 2, "limit_param_default": 2}},
            "neutron": {"DEFAULT": {"pagination_max_limit": 2}},
            "cinder": {"DEFAULT": {"osapi_max_limit": 2}},
            "swift": {"swift-constraints": {"container_listing_limit": 2, "account_listing_limit": 2}},
        },
    ),
    "volume-flavors": Variant("no flavor has a disk, so servers must boot from volumes"),
    "tight-quotas": Variant("the project may have one server, one volume and one floating IP"),
    "small-objects": Variant(
        "swift takes at most 1 MiB in one object", {"swift": {"swift-constraints": {"max_file_size": 1 << 20}}}
    ),
}
