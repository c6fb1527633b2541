"""The public classes that `moorage.cloud` imports late."""

# ruff: noqa: F401
# mypy: implicit-reexport

from moorage.cloud.account.identity import (
    ApplicationCredential,
    Domain,
    Endpoint,
    Grant,
    Group,
    Project,
    Role,
    Service,
    User,
)
from moorage.cloud.account.quotas import Limit, Quota
from moorage.cloud.cloud import Cloud
from moorage.cloud.compute.server_records import Server
from moorage.cloud.compute.supplies import Flavor, KeyPair, ServerGroup, Zone
from moorage.cloud.extras.balancers import Listener, LoadBalancer, Member, Pool
from moorage.cloud.extras.clusters import Cluster, ClusterTemplate
from moorage.cloud.extras.databases import Database
from moorage.cloud.extras.dns import DNSZone, RecordSet
from moorage.cloud.extras.nodes import Node
from moorage.cloud.extras.shares import Share
from moorage.cloud.extras.stacks import Stack
from moorage.cloud.network.floating_ips import FloatingIP
from moorage.cloud.network.networks import AddressRange, FixedIP, Port, Route, Router, Subnet
from moorage.cloud.network.security import Rule, SecurityGroup
from moorage.cloud.network.topology import Address, Network
from moorage.cloud.storage.images import Image
from moorage.cloud.storage.objects import Container, StoredObject
from moorage.cloud.storage.volumes import Attachment, Backup, Snapshot, Volume, VolumeType
from moorage.cloud.sweep import Orphan
