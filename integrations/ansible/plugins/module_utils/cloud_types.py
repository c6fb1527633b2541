"""The services and types that the modules `resource` and `resources` take, as openstacksdk names them."""

from __future__ import annotations

from .cloud import Refused

_COLLECTIONS = {
    "baremetal": {"node": "nodes", "port": "node_ports"},
    "block_storage": {
        "backup": "volume_backups", "snapshot": "volume_snapshots", "type": "volume_types", "volume": "volumes",
    },
    "compute": {name: f"{name}s" for name in ("aggregate", "flavor", "keypair", "server", "server_group")},
    "dns": {"zone": "dns_zones"},
    "identity": {name: f"{name}s" for name in ("domain", "endpoint", "group", "project", "role", "service", "user")},
    "image": {"image": "images"},
    "load_balancer": {name: f"{name}s" for name in ("health_monitor", "listener", "load_balancer", "pool")},
    "network": {
        **{name: f"{name}s" for name in ("address_scope", "network", "port", "router", "security_group")},
        **{name: f"{name}s" for name in ("security_group_rule", "subnet", "subnet_pool", "trunk")},
        "ip": "floating_ips", "qos_policy": "qos_policies", "rbac_policy": "rbac_policies",
        "segment": "network_segments",
    },
}  # fmt: skip


def collection_for(service: str, kind: str) -> str:
    if service not in _COLLECTIONS:
        raise Refused("service", f"give one of {', '.join(_COLLECTIONS)}")
    if kind not in _COLLECTIONS[service]:
        raise Refused("type", f"give one of {', '.join(sorted(_COLLECTIONS[service]))}")
    return _COLLECTIONS[service][kind]
