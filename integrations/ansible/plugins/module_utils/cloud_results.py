"""A record as a task's result: openstack.cloud's keys with the service's values, and the library's other fields."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from .cloud_keys import keys_of

Data = dict[str, Any]

_UP = {"is_admin_state_up": "enabled"}
_ENABLED = {"is_enabled": "enabled"}
_SECURED = {**_UP, "is_port_security_enabled": "port_security"}
_SHARED = {"is_shared": "shared"}
_BALANCING = {**_UP, "provisioning_status": "status", "operating_status": "health"}

# For each collection, openstack.cloud's names for its record's fields.
_ALIASES: dict[str, dict[str, str]] = {
    "address_scopes": _SHARED,
    "aggregates": {"availability_zone": "zone"},
    "cluster_templates": {"uuid": "id", "coe": "engine", "is_public": "shared"},
    "clusters": {
        "uuid": "id", "cluster_template_id": "template_id", "master_count": "masters", "node_count": "nodes",
        "status_reason": "fault",
    },
    "containers": {"bytes": "size", "bytes_used": "size", "object_count": "count"},
    "domains": _ENABLED,
    "endpoints": {**_ENABLED, "region_id": "region"},
    "flavors": {"is_public": "public", "is_disabled": "disabled"},
    "floating_ips": {
        "floating_ip_address": "address", "fixed_ip_address": "fixed_ip", "description": "name",
        "revision_number": "revision",
    },
    "health_monitors": {**_BALANCING, "timeout": "reply_timeout"},
    "identity_providers": _ENABLED,
    "image_members": {"member_id": "target_project_id"},
    "images": {
        "is_protected": "protected", "checksum": "md5", "owner": "project_id", "owner_id": "project_id",
    },
    "listeners": {**_BALANCING, "protocol_port": "port"},
    "load_balancers": {
        **_BALANCING, "vip_address": "address", "vip_subnet_id": "subnet_id", "vip_port_id": "port_id",
    },
    "networks": {
        **_SECURED, "is_router_external": "external", "is_shared": "shared", "provider_network_type": "network_type",
        "provider_physical_network": "physical_network", "provider_segmentation_id": "segmentation_id",
    },
    "node_ports": {"address": "mac", "is_pxe_enabled": "pxe", "local_link_connection": "local_link"},
    "nodes": {
        "provision_state": "status", "target_provision_state": "task", "power_state": "power",
        "target_power_state": "power_task", "is_maintenance": "maintenance", "last_error": "fault",
        "instance_id": "server_id",
    },
    "objects": {"content_length": "size", "etag": "md5", "last_modified_at": "modified_at"},
    "pools": {**_BALANCING, "lb_algorithm": "algorithm"},
    "ports": {
        **_SECURED, "mac_address": "mac", "binding_vnic_type": "vnic_type", "binding_host_id": "binding_host",
        "binding_vif_type": "vif_type",
    },
    "projects": _ENABLED,
    "qos_policies": {**_SHARED, "is_default": "default"},
    "routers": _UP,
    "security_group_rules": {
        "ether_type": "ethertype", "port_range_min": "port_min", "port_range_max": "port_max",
        "remote_ip_prefix": "remote_cidr",
    },
    "server_groups": {"member_ids": "server_ids"},
    "servers": {
        "access_ipv4": "public_ip", "access_ipv6": "public_ipv6", "availability_zone": "zone", "key_name": "keypair",
        "has_config_drive": "config_drive", "task_state": "task", "is_locked": "locked",
        "locked_reason": "lock_reason",
    },
    "services": _ENABLED,
    "share_types": {"is_public": "public"},
    "shares": {"availability_zone": "zone", "share_type": "type"},
    "stacks": {"status_reason": "fault"},
    "subnet_pools": {
        **_SHARED, "is_default": "default", "minimum_prefix_length": "min_prefix_length",
        "maximum_prefix_length": "max_prefix_length",
    },
    "subnets": {
        "is_dhcp_enabled": "dhcp", "dns_nameservers": "dns_servers", "host_routes": "routes",
        "ipv6_address_mode": "ipv6_mode",
    },
    "trunks": {**_UP, "sub_ports": "subports"},
    "users": _ENABLED,
    "volume_backups": {"is_incremental": "incremental", "fail_reason": "fault"},
    "volume_types": {"is_public": "public"},
    "volumes": {
        "availability_zone": "zone", "volume_type": "type", "is_bootable": "bootable", "is_multiattach": "multiattach",
    },
}  # fmt: skip

# Keys for which the record's value counts. It is newer, or has no mark of ours in it, or its secrets are masked.
_FROM_THE_RECORD = {
    "application_credentials": ("secret",),
    "containers": ("metadata",),
    "images": ("properties",),
    "keypairs": ("private_key",),
    "nodes": ("driver_info", "instance_info"),
    "objects": ("metadata",),
    "servers": ("access_ipv4", "access_ipv6", "is_locked", "metadata"),
    "stacks": ("parameters",),
    "volume_snapshots": ("metadata",),
    "volumes": ("metadata",),
}
# Services send these as text.
_NUMBERS = {
    "bytes", "bytes_used", "content_length", "count", "object_count", "swap", "default_prefix_length",
    "maximum_prefix_length", "minimum_prefix_length", "hw_cpu_cores", "hw_cpu_sockets", "hw_cpu_threads",
    "hw_serial_port_count", "hw_video_ram", "os_shutdown_timeout",
}  # fmt: skip


def _server(server: Data, sent: Data) -> Data:
    addresses: dict[str, list[Data]] = {}
    for each in server["addresses"]:
        kind = "floating" if each["floating"] else "fixed"
        entry = {"addr": each["ip"], "version": each["version"], "OS-EXT-IPS:type": kind}
        addresses.setdefault(each["network"], []).append({**entry, "OS-EXT-IPS-MAC:mac_addr": each["mac"]})
    named = {"id": server["flavor"], "name": server["flavor"], "original_name": server["flavor"]}
    flavor = {**named, **{name: server[name] for name in ("ram", "vcpus", "disk")}, **(sent.get("flavor") or {})}
    volumes = sent.get("os-extended-volumes:volumes_attached") or []
    return {
        "addresses": addresses,
        "flavor": dict.fromkeys(keys_of("flavors")) | flavor,
        "image": {"id": server["image_id"] or None, "name": server["image"] or None},
        "security_groups": [{"name": name} for name in server["security_groups"]],
        "volumes": volumes,
        "attached_volumes": volumes,
        # Nova shows it to an administrator, and it often holds passwords.
        "user_data": None,
    }


def _security_group(group: Data, sent: Data) -> Data:
    rules = {rule["id"]: rule for rule in sent.get("security_group_rules", ())}
    pairs = [(rule, rules.get(rule["id"], {})) for rule in group["rules"]]
    return {"security_group_rules": [raw | shown("security_group_rules", rule, raw) for rule, raw in pairs]}


def _stack(stack: Data, sent: Data) -> Data:
    heats_own = {key: value for key, value in (sent.get("parameters") or {}).items() if key.startswith("OS::")}
    return {"parameters": stack["parameters"] | heats_own, "outputs": sent.get("outputs", [])}


# Keys whose values have another form than either the library's or the service's.
_RESHAPED: dict[str, Callable[[Data, Data], Data]] = {
    "floating_ips": lambda address, sent: {"name": address["address"]},
    "keypairs": lambda key, sent: {"type": sent.get("type", "ssh")},
    "objects": lambda each, sent: dict.fromkeys(("id", "name"), each["name"].partition("/")[2]),
    "security_groups": _security_group,
    "server_groups": lambda group, sent: {"policies": [group["policy"]]},
    "servers": _server,
    "stacks": _stack,
}


def shown(collection: str, record: Data, sent: Data) -> Data:
    """`record` is what `moorage.cloud.plain` gives, and `sent` the JSON that it was read from."""
    result = {**record, **{alias: record[field] for alias, field in _ALIASES.get(collection, {}).items()}}
    result["id"] = sent.get("id", record.get("id"))
    from_the_record = _FROM_THE_RECORD.get(collection, ())
    for key, wire in keys_of(collection).items():
        if key in from_the_record:
            continue
        if wire not in sent:
            result[key] = _unsent(key, result)
        elif key != "description" or not (sent[wire] and record.get("mark")):
            result[key] = _typed(key, sent[wire])
    return result | _RESHAPED[collection](record, sent) if collection in _RESHAPED else result


def _unsent(key: str, known: Data) -> Any:
    """The value of a key that the service left out: what the library has worked out, if anything."""
    value = known.get("project_id" if key == "tenant_id" else key)
    if key == "tags":
        return value or []
    return None if value == "" else value


def _typed(key: str, value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if key.startswith(("is_", "has_")):
        return value.lower() == "true"
    if key in _NUMBERS and (value.isdecimal() or not value):
        return int(value or 0)
    return value


def in_library_words(collection: str, values: Data) -> Data:
    return {_ALIASES.get(collection, {}).get(name, name): value for name, value in values.items()}


def in_service_words(collection: str, values: Data) -> Data:
    return {keys_of(collection).get(name, name): value for name, value in values.items()}


def in_result_words(collection: str, values: Data) -> Data:
    """For filters, which may use the service's names too."""
    keys = keys_of(collection)
    by_wire = {wire: key for key, wire in [("project_id", "tenant_id"), *keys.items()] if wire not in (*keys, "id")}
    return {by_wire.get(name, name): value for name, value in values.items()}


def agrees(stored: Any, wanted: Any) -> bool:
    """Whether a service's value is the one wanted. A mapping may have further keys, and a list any order."""
    if isinstance(wanted, Mapping):
        stored = stored or {}
        return isinstance(stored, Mapping) and all(agrees(stored.get(key), value) for key, value in wanted.items())
    if isinstance(wanted, (list, tuple)):
        stored = stored or []
        if not isinstance(stored, (list, tuple)) or len(stored) != len(wanted):
            return False
        pairs = [[agrees(held, each) for held in stored] for each in wanted]
        return all(map(any, pairs)) and all(map(any, zip(*pairs, strict=True)))
    if stored is None or stored == "":
        return not wanted
    if isinstance(stored, bool) or isinstance(wanted, bool):
        return str(stored).lower() == str(wanted).lower()
    return stored == wanted or str(stored) == str(wanted)
