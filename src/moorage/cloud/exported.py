"""The public classes that `moorage.cloud` imports late."""

# ruff: noqa: F401
# mypy: implicit-reexport

from moorage.cloud.cloud import Cloud
from moorage.cloud.compute import Flavor, KeyPair, ServerGroup, Zone
from moorage.cloud.extras.balancers import Listener, LoadBalancer, Member, Pool
from moorage.cloud.extras.clusters import Cluster, ClusterTemplate
from moorage.cloud.extras.databases import Database
from moorage.cloud.extras.dns import DNSZone, RecordSet
from moorage.cloud.extras.nodes import Node
from moorage.cloud.extras.shares import Share
from moorage.cloud.extras.stacks import Stack
from moorage.cloud.floating_ips import FloatingIP
from moorage.cloud.identity import ApplicationCredential, Domain, Endpoint, Grant, Group, Project, Role, Service, User
from moorage.cloud.images import Image
from moorage.cloud.networks import AddressRange, FixedIP, Port, Route, Router, Subnet
from moorage.cloud.objects import Container, StoredObject
from moorage.cloud.quotas import Limit, Quota
from moorage.cloud.security import Rule, SecurityGroup
from moorage.cloud.server_records import Server
from moorage.cloud.sweep import Orphan
from moorage.cloud.topology import Address, Network
from moorage.cloud.volumes import Attachment, Backup, Snapshot, Volume, VolumeType
