# `make surface` writes this file from registry.py. Do not edit it.
# ruff: noqa: I001
# fmt: off

import moorage.cloud.account.identity as _account_identity
import moorage.cloud.account.quotas as _account_quotas
import moorage.cloud.cloud as _cloud
import moorage.cloud.compute.aggregates as _compute_aggregates
import moorage.cloud.compute.flavor_access as _compute_flavor_access
import moorage.cloud.compute.flavors as _compute_flavors
import moorage.cloud.compute.keypairs as _compute_keypairs
import moorage.cloud.compute.server_groups as _compute_server_groups
import moorage.cloud.compute.servers as _compute_servers
import moorage.cloud.compute.zones as _compute_zones
import moorage.cloud.extras.balancers as _extras_balancers
import moorage.cloud.extras.clusters as _extras_clusters
import moorage.cloud.extras.databases as _extras_databases
import moorage.cloud.extras.dns as _extras_dns
import moorage.cloud.extras.node_ports as _extras_node_ports
import moorage.cloud.extras.nodes as _extras_nodes
import moorage.cloud.extras.shares as _extras_shares
import moorage.cloud.extras.stacks as _extras_stacks
import moorage.cloud.network.floating_ips as _network_floating_ips
import moorage.cloud.network.networks as _network_networks
import moorage.cloud.network.port_forwardings as _network_port_forwardings
import moorage.cloud.network.qos as _network_qos
import moorage.cloud.network.rbac as _network_rbac
import moorage.cloud.network.routers as _network_routers
import moorage.cloud.network.security as _network_security
import moorage.cloud.network.segments as _network_segments
import moorage.cloud.network.subnet_pools as _network_subnet_pools
import moorage.cloud.network.trunks as _network_trunks
import moorage.cloud.storage.containers as _storage_containers
import moorage.cloud.storage.image_members as _storage_image_members
import moorage.cloud.storage.images as _storage_images
import moorage.cloud.storage.objects as _storage_objects
import moorage.cloud.storage.snapshots as _storage_snapshots
import moorage.cloud.storage.type_access as _storage_type_access
import moorage.cloud.storage.volumes as _storage_volumes
from moorage.cloud.server_record import Address as Address
from moorage.cloud.network.networks import AddressRange as AddressRange
from moorage.cloud.network.subnet_pools import AddressScope as AddressScope
from moorage.cloud.compute.aggregates import Aggregate as Aggregate
from moorage.cloud.errors import Ambiguous as Ambiguous
from moorage.cloud.account.identity import ApplicationCredential as ApplicationCredential
from moorage.cloud.storage.volumes import Attachment as Attachment
from moorage.cloud.storage.volumes import Backup as Backup
from moorage.cloud.core.records import Change as Change
from moorage.cloud.errors import CloudError as CloudError
from moorage.cloud.errors import CloudWarning as CloudWarning
from moorage.cloud.extras.clusters import Cluster as Cluster
from moorage.cloud.extras.clusters import ClusterTemplate as ClusterTemplate
from moorage.cloud.errors import Conflict as Conflict
from moorage.cloud.storage.swift import Container as Container
from moorage.cloud.extras.dns import DNSZone as DNSZone
from moorage.cloud.extras.databases import Database as Database
from moorage.cloud.account.identity import Domain as Domain
from moorage.cloud.account.identity import Endpoint as Endpoint
from moorage.cloud.events import Exchange as Exchange
from moorage.cloud.errors import Failed as Failed
from moorage.cloud.network.networks import FixedIP as FixedIP
from moorage.cloud.compute.flavors import Flavor as Flavor
from moorage.cloud.compute.flavor_access import FlavorAccess as FlavorAccess
from moorage.cloud.network.floating_ips import FloatingIP as FloatingIP
from moorage.cloud.errors import Forbidden as Forbidden
from moorage.cloud.account.identity import Grant as Grant
from moorage.cloud.account.identity import Group as Group
from moorage.cloud.extras.balancers import HealthMonitor as HealthMonitor
from moorage.cloud.storage.image_record import Image as Image
from moorage.cloud.storage.image_members import ImageMember as ImageMember
from moorage.cloud.compute.keypairs import KeyPair as KeyPair
from moorage.cloud.account.quotas import Limit as Limit
from moorage.cloud.extras.balancers import Listener as Listener
from moorage.cloud.extras.balancers import LoadBalancer as LoadBalancer
from moorage.cloud.errors import LoginFailed as LoginFailed
from moorage.cloud.extras.balancers import Member as Member
from moorage.cloud.network.topology import Network as Network
from moorage.cloud.network.segments import NetworkSegment as NetworkSegment
from moorage.cloud.extras.nodes import Node as Node
from moorage.cloud.extras.node_ports import NodePort as NodePort
from moorage.cloud.errors import NotFound as NotFound
from moorage.cloud.errors import NotOffered as NotOffered
from moorage.cloud.sweep import Orphan as Orphan
from moorage.cloud.extras.balancers import Pool as Pool
from moorage.cloud.network.networks import Port as Port
from moorage.cloud.network.port_forwardings import PortForwarding as PortForwarding
from moorage.cloud.events import Progress as Progress
from moorage.cloud.account.identity import Project as Project
from moorage.cloud.network.qos import QoSPolicy as QoSPolicy
from moorage.cloud.network.qos import QoSRule as QoSRule
from moorage.cloud.account.quotas import Quota as Quota
from moorage.cloud.errors import QuotaExceeded as QuotaExceeded
from moorage.cloud.network.rbac import RBACPolicy as RBACPolicy
from moorage.cloud.core.records import Record as Record
from moorage.cloud.extras.dns import RecordSet as RecordSet
from moorage.cloud.errors import Rejected as Rejected
from moorage.cloud.core.records import Result as Result
from moorage.cloud.account.identity import Role as Role
from moorage.cloud.network.networks import Route as Route
from moorage.cloud.network.networks import Router as Router
from moorage.cloud.network.security import Rule as Rule
from moorage.cloud.network.security import SecurityGroup as SecurityGroup
from moorage.cloud.server_record import Server as Server
from moorage.cloud.compute.server_groups import ServerGroup as ServerGroup
from moorage.cloud.account.identity import Service as Service
from moorage.cloud.settings.config import Setting as Setting
from moorage.cloud.extras.shares import Share as Share
from moorage.cloud.storage.snapshots import Snapshot as Snapshot
from moorage.cloud.extras.stacks import Stack as Stack
from moorage.cloud.storage.swift import StoredObject as StoredObject
from moorage.cloud.network.networks import Subnet as Subnet
from moorage.cloud.network.subnet_pools import SubnetPool as SubnetPool
from moorage.cloud.network.trunks import Subport as Subport
from moorage.cloud.errors import TimedOut as TimedOut
from moorage.cloud.network.trunks import Trunk as Trunk
from moorage.cloud.errors import Unavailable as Unavailable
from moorage.cloud.account.identity import User as User
from moorage.cloud.storage.volumes import Volume as Volume
from moorage.cloud.storage.volumes import VolumeType as VolumeType
from moorage.cloud.storage.type_access import VolumeTypeAccess as VolumeTypeAccess
from moorage.cloud.compute.zones import Zone as Zone
from moorage.cloud.core.records import plain as plain

class Cloud(_cloud.Cloud):
    servers: _compute_servers.Servers
    flavors: _compute_flavors.Flavors
    flavor_access: _compute_flavor_access.FlavorAccesses
    aggregates: _compute_aggregates.Aggregates
    keypairs: _compute_keypairs.KeyPairs
    server_groups: _compute_server_groups.ServerGroups
    zones: _compute_zones.Zones
    quotas: _account_quotas.Quotas
    limits: _account_quotas.Limits
    images: _storage_images.Images
    image_members: _storage_image_members.ImageMembers
    volumes: _storage_volumes.Volumes
    volume_types: _storage_volumes.VolumeTypes
    volume_type_access: _storage_type_access.VolumeTypeAccesses
    volume_snapshots: _storage_snapshots.Snapshots
    volume_backups: _storage_volumes.Backups
    networks: _network_networks.Networks
    subnets: _network_networks.Subnets
    ports: _network_networks.Ports
    routers: _network_routers.Routers
    floating_ips: _network_floating_ips.FloatingIPs
    security_groups: _network_security.SecurityGroups
    security_group_rules: _network_security.Rules
    port_forwardings: _network_port_forwardings.PortForwardings
    address_scopes: _network_subnet_pools.AddressScopes
    subnet_pools: _network_subnet_pools.SubnetPools
    network_segments: _network_segments.NetworkSegments
    trunks: _network_trunks.Trunks
    qos_policies: _network_qos.QoSPolicies
    qos_rules: _network_qos.QoSRules
    rbac_policies: _network_rbac.RBACPolicies
    containers: _storage_containers.Containers
    objects: _storage_objects.Objects
    domains: _account_identity.Domains
    projects: _account_identity.Projects
    users: _account_identity.Users
    groups: _account_identity.Groups
    roles: _account_identity.Roles
    grants: _account_identity.Grants
    services: _account_identity.Services
    endpoints: _account_identity.Endpoints
    application_credentials: _account_identity.ApplicationCredentials
    stacks: _extras_stacks.Stacks
    nodes: _extras_nodes.Nodes
    node_ports: _extras_node_ports.NodePorts
    shares: _extras_shares.Shares
    dns_zones: _extras_dns.Zones
    dns_records: _extras_dns.RecordSets
    load_balancers: _extras_balancers.LoadBalancers
    listeners: _extras_balancers.Listeners
    pools: _extras_balancers.Pools
    health_monitors: _extras_balancers.HealthMonitors
    databases: _extras_databases.Databases
    clusters: _extras_clusters.Clusters
    cluster_templates: _extras_clusters.ClusterTemplates
