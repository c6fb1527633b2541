"""The list of collections. Each becomes an attribute of `Cloud`, and a group of commands of `moorage cloud`."""

from typing import NamedTuple


class Registered(NamedTuple):
    """Where a collection is defined. Nothing is imported here, since the collections need the extra `cloud`."""

    module: str
    """Its module, below `moorage.cloud`."""
    collection: str
    """The name of its class."""
    exports: str
    """The classes of that module that `moorage.cloud` exports, as words: the record, and any parts of it."""


REGISTRY = {
    "servers": Registered("compute.servers", "Servers", exports="Server"),
    "flavors": Registered("compute.flavors", "Flavors", exports="Flavor"),
    "flavor_access": Registered("compute.flavor_access", "FlavorAccesses", exports="FlavorAccess"),
    "aggregates": Registered("compute.aggregates", "Aggregates", exports="Aggregate"),
    "keypairs": Registered("compute.keypairs", "KeyPairs", exports="KeyPair"),
    "server_groups": Registered("compute.server_groups", "ServerGroups", exports="ServerGroup"),
    "zones": Registered("compute.zones", "Zones", exports="Zone"),
    "quotas": Registered("account.quotas", "Quotas", exports="Quota"),
    "limits": Registered("account.quotas", "Limits", exports="Limit"),
    "images": Registered("storage.images", "Images", exports="Image"),
    "image_members": Registered("storage.image_members", "ImageMembers", exports="ImageMember"),
    "volumes": Registered("storage.volumes", "Volumes", exports="Volume Attachment"),
    "volume_types": Registered("storage.volumes", "VolumeTypes", exports="VolumeType"),
    "volume_type_access": Registered("storage.type_access", "VolumeTypeAccesses", exports="VolumeTypeAccess"),
    "volume_snapshots": Registered("storage.snapshots", "Snapshots", exports="Snapshot"),
    "volume_backups": Registered("storage.volumes", "Backups", exports="Backup"),
    "networks": Registered("network.networks", "Networks", exports="Network"),
    "subnets": Registered("network.networks", "Subnets", exports="Subnet AddressRange Route"),
    "ports": Registered("network.networks", "Ports", exports="Port FixedIP"),
    "routers": Registered("network.routers", "Routers", exports="Router"),
    "floating_ips": Registered("network.floating_ips", "FloatingIPs", exports="FloatingIP"),
    "security_groups": Registered("network.security", "SecurityGroups", exports="SecurityGroup"),
    "security_group_rules": Registered("network.security", "Rules", exports="Rule"),
    "port_forwardings": Registered("network.port_forwardings", "PortForwardings", exports="PortForwarding"),
    "address_scopes": Registered("network.subnet_pools", "AddressScopes", exports="AddressScope"),
    "subnet_pools": Registered("network.subnet_pools", "SubnetPools", exports="SubnetPool"),
    "network_segments": Registered("network.segments", "NetworkSegments", exports="NetworkSegment"),
    "trunks": Registered("network.trunks", "Trunks", exports="Trunk Subport"),
    "qos_policies": Registered("network.qos", "QoSPolicies", exports="QoSPolicy"),
    "qos_rules": Registered("network.qos", "QoSRules", exports="QoSRule"),
    "rbac_policies": Registered("network.rbac", "RBACPolicies", exports="RBACPolicy"),
    "containers": Registered("storage.containers", "Containers", exports="Container"),
    "objects": Registered("storage.objects", "Objects", exports="StoredObject"),
    "domains": Registered("account.identity", "Domains", exports="Domain"),
    "projects": Registered("account.identity", "Projects", exports="Project"),
    "users": Registered("account.identity", "Users", exports="User"),
    "groups": Registered("account.identity", "Groups", exports="Group"),
    "roles": Registered("account.identity", "Roles", exports="Role"),
    "grants": Registered("account.identity", "Grants", exports="Grant"),
    "services": Registered("account.identity", "Services", exports="Service"),
    "endpoints": Registered("account.identity", "Endpoints", exports="Endpoint"),
    "application_credentials": Registered(
        "account.identity", "ApplicationCredentials", exports="ApplicationCredential"
    ),
    "stacks": Registered("extras.stacks", "Stacks", exports="Stack"),
    "nodes": Registered("extras.nodes", "Nodes", exports="Node"),
    "node_ports": Registered("extras.node_ports", "NodePorts", exports="NodePort"),
    "shares": Registered("extras.shares", "Shares", exports="Share"),
    "dns_zones": Registered("extras.dns", "Zones", exports="DNSZone"),
    "dns_records": Registered("extras.dns", "RecordSets", exports="RecordSet"),
    "load_balancers": Registered("extras.balancers", "LoadBalancers", exports="LoadBalancer"),
    "listeners": Registered("extras.balancers", "Listeners", exports="Listener"),
    "pools": Registered("extras.balancers", "Pools", exports="Pool Member"),
    "health_monitors": Registered("extras.balancers", "HealthMonitors", exports="HealthMonitor"),
    "databases": Registered("extras.databases", "Databases", exports="Database"),
    "clusters": Registered("extras.clusters", "Clusters", exports="Cluster"),
    "cluster_templates": Registered("extras.clusters", "ClusterTemplates", exports="ClusterTemplate"),
}
