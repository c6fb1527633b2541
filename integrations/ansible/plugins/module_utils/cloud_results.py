"""A record as a task's result: the library's fields, and the keys under which playbooks already look for them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

Data = dict[str, Any]

_UP = {"is_admin_state_up": "enabled"}
_ENABLED = {"is_enabled": "enabled"}
_SECURED = {**_UP, "is_port_security_enabled": "port_security"}
_SHARED = {"is_shared": "shared"}
_BALANCING = {**_UP, "provisioning_status": "status", "operating_status": "health"}

# For each collection: its record's class, and openstack.cloud's names for that record's fields.
RECORDS: dict[str, tuple[str, dict[str, str]]] = {
    "address_scopes": ("AddressScope", _SHARED),
    "aggregates": ("Aggregate", {"availability_zone": "zone"}),
    "application_credentials": ("ApplicationCredential", {}),
    "cluster_templates": ("ClusterTemplate", {"uuid": "id", "coe": "engine", "is_public": "shared"}),
    "clusters": ("Cluster", {
        "uuid": "id", "cluster_template_id": "template_id", "master_count": "masters", "node_count": "nodes",
        "status_reason": "fault",
    }),
    "containers": ("Container", {"bytes": "size", "bytes_used": "size", "object_count": "count"}),
    "databases": ("Database", {}),
    "dns_records": ("RecordSet", {}),
    "dns_zones": ("DNSZone", {}),
    "domains": ("Domain", _ENABLED),
    "endpoints": ("Endpoint", {**_ENABLED, "region_id": "region"}),
    "flavor_access": ("FlavorAccess", {}),
    "flavors": ("Flavor", {"is_public": "public", "is_disabled": "disabled"}),
    "floating_ips": ("FloatingIP", {
        "floating_ip_address": "address", "fixed_ip_address": "fixed_ip", "description": "name",
        "revision_number": "revision",
    }),
    "grants": ("Grant", {}),
    "groups": ("Group", {}),
    "health_monitors": ("HealthMonitor", {**_BALANCING, "timeout": "reply_timeout"}),
    "image_members": ("ImageMember", {"member_id": "target_project_id"}),
    "images": ("Image", {
        "is_protected": "protected", "checksum": "md5", "owner": "project_id", "owner_id": "project_id",
    }),
    "keypairs": ("KeyPair", {}),
    "limits": ("Limit", {}),
    "listeners": ("Listener", {**_BALANCING, "protocol_port": "port"}),
    "load_balancers": ("LoadBalancer", {
        **_BALANCING, "vip_address": "address", "vip_subnet_id": "subnet_id", "vip_port_id": "port_id",
    }),
    "network_segments": ("NetworkSegment", {}),
    "networks": ("Network", {
        **_SECURED, "is_router_external": "external", "is_shared": "shared", "provider_network_type": "network_type",
        "provider_physical_network": "physical_network", "provider_segmentation_id": "segmentation_id",
    }),
    "node_ports": ("NodePort", {"address": "mac", "is_pxe_enabled": "pxe", "local_link_connection": "local_link"}),
    "nodes": ("Node", {
        "provision_state": "status", "target_provision_state": "task", "power_state": "power",
        "target_power_state": "power_task", "is_maintenance": "maintenance", "last_error": "fault",
        "instance_id": "server_id",
    }),
    "objects": ("StoredObject", {"content_length": "size", "etag": "md5", "last_modified_at": "modified_at"}),
    "pools": ("Pool", {**_BALANCING, "lb_algorithm": "algorithm"}),
    "port_forwardings": ("PortForwarding", {}),
    "ports": ("Port", {
        **_SECURED, "mac_address": "mac", "binding_vnic_type": "vnic_type", "binding_host_id": "binding_host",
        "binding_vif_type": "vif_type",
    }),
    "projects": ("Project", _ENABLED),
    "qos_policies": ("QoSPolicy", {**_SHARED, "is_default": "default"}),
    "qos_rules": ("QoSRule", {}),
    "quotas": ("Quota", {}),
    "rbac_policies": ("RBACPolicy", {}),
    "roles": ("Role", {}),
    "routers": ("Router", _UP),
    "security_group_rules": ("Rule", {
        "ether_type": "ethertype", "port_range_min": "port_min", "port_range_max": "port_max",
        "remote_ip_prefix": "remote_cidr",
    }),
    "security_groups": ("SecurityGroup", {}),
    "server_groups": ("ServerGroup", {"member_ids": "server_ids"}),
    "servers": ("Server", {
        "access_ipv4": "public_ip", "access_ipv6": "public_ipv6", "availability_zone": "zone", "key_name": "keypair",
        "has_config_drive": "config_drive", "task_state": "task", "is_locked": "locked",
        "locked_reason": "lock_reason",
    }),
    "services": ("Service", _ENABLED),
    "shares": ("Share", {"availability_zone": "zone", "share_type": "type"}),
    "stacks": ("Stack", {"status_reason": "fault"}),
    "subnet_pools": ("SubnetPool", {
        **_SHARED, "is_default": "default", "minimum_prefix_length": "min_prefix_length",
        "maximum_prefix_length": "max_prefix_length",
    }),
    "subnets": ("Subnet", {
        "is_dhcp_enabled": "dhcp", "dns_nameservers": "dns_servers", "host_routes": "routes",
        "ipv6_address_mode": "ipv6_mode",
    }),
    "trunks": ("Trunk", {**_UP, "sub_ports": "subports"}),
    "users": ("User", _ENABLED),
    "volume_backups": ("Backup", {"is_incremental": "incremental", "fail_reason": "fault"}),
    "volume_snapshots": ("Snapshot", {}),
    "volume_type_access": ("VolumeTypeAccess", {}),
    "volume_types": ("VolumeType", {"is_public": "public"}),
    "volumes": ("Volume", {
        "availability_zone": "zone", "volume_type": "type", "is_bootable": "bootable", "is_multiattach": "multiattach",
    }),
    "zones": ("Zone", {}),
}  # fmt: skip


def _server(server: Data) -> Data:
    addresses: dict[str, list[Data]] = {}
    for each in server["addresses"]:
        kind = "floating" if each["floating"] else "fixed"
        entry = {"addr": each["ip"], "version": each["version"], "OS-EXT-IPS:type": kind}
        addresses.setdefault(each["network"], []).append({**entry, "OS-EXT-IPS-MAC:mac_addr": each["mac"]})
    sizes = {name: server[name] for name in ("ram", "vcpus", "disk")}
    return {
        "addresses": addresses,
        "flavor": {"name": server["flavor"], "original_name": server["flavor"], **sizes},
        "image": {"id": server["image_id"], "name": server["image"]},
        "security_groups": [{"name": name} for name in server["security_groups"]],
        **{key: [{"id": each} for each in server["volume_ids"]] for key in ("volumes", "attached_volumes")},
    }


def _router(router: Data) -> Data:
    network = router["external_network_id"]
    gateway = {"network_id": network, "external_fixed_ips": router["external_fixed_ips"], "enable_snat": router["snat"]}
    return {"external_gateway_info": network and gateway}


# Keys whose values have another form than the library's.
_RESHAPED: dict[str, Callable[[Data], Data]] = {
    "objects": lambda each: {"name": each["name"].partition("/")[2]},
    "ports": lambda port: {"allowed_address_pairs": [{"ip_address": each} for each in port["allowed_addresses"]]},
    "routers": _router,
    "security_groups": lambda group: {
        "security_group_rules": [shown("security_group_rules", rule) for rule in group["rules"]]
    },
    "servers": _server,
    "stacks": lambda stack: {
        "outputs": [{"output_key": key, "output_value": value} for key, value in stack["outputs"].items()]
    },
}


def shown(collection: str, record: Data) -> Data:
    """`record` is what `moorage.cloud.plain` gives."""
    aliased = {alias: record[field] for alias, field in RECORDS[collection][1].items()}
    return {**record, **aliased, **(_RESHAPED[collection](record) if collection in _RESHAPED else {})}


def in_library_words(collection: str, values: Data) -> Data:
    return {RECORDS[collection][1].get(name, name): value for name, value in values.items()}
