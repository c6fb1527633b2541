"""The class with all of shade's methods, and the functions that make one."""

from typing import Any

from moorage.cloud import configured, connect
from moorage.cloud.shade.clusters import Clusters
from moorage.cloud.shade.compute import Compute
from moorage.cloud.shade.dns import DNS
from moorage.cloud.shade.identity import Identity
from moorage.cloud.shade.images import Images
from moorage.cloud.shade.networks import Networks
from moorage.cloud.shade.nodes import Nodes
from moorage.cloud.shade.objects import Objects
from moorage.cloud.shade.qos import QoS
from moorage.cloud.shade.quotas import Quotas
from moorage.cloud.shade.servers import Servers
from moorage.cloud.shade.session import Session
from moorage.cloud.shade.stacks import Stacks
from moorage.cloud.shade.volumes import Volumes


class OpenStackCloud(
    Session, Servers, Compute, Images, Volumes, Objects, Networks, QoS, Identity, Stacks, DNS, Clusters, Nodes, Quotas
):
    """A cloud with shade's methods. `cloud` is the library underneath."""


def openstack_cloud(
    cloud: str | None = None, region_name: str | None = None, *, config: Any = None, **settings: Any
) -> OpenStackCloud:
    """Connect to a cloud. `settings` are those of `moorage.cloud.connect`, and `config` is os-client-config's."""
    if config is not None:
        return OpenStackCloud(cloud_config=config.get_one_cloud(cloud, region_name=region_name), **settings)
    return OpenStackCloud(cloud, region=region_name, **settings)


def openstack_clouds(config: Any = None, debug: bool = False, cloud: str | None = None, **settings: Any) -> list[Any]:
    """One for each region of each cloud, or of the one that is named."""
    if config is not None:
        found = [each for each in config.get_all_clouds() if cloud in (None, each.name)]
        return [OpenStackCloud(cloud_config=each, **settings) for each in found]
    file = settings.get("config_file")
    names = [cloud] if cloud else configured(config_file=file)
    regions = {name: connect(name, config_file=file).regions or (None,) for name in names}
    return [openstack_cloud(name, region, **settings) for name in names for region in regions[name]]
