"""The servers of all clouds."""

from typing import Any

from moorage.base.errors import MoorageError
from moorage.cloud.shade.choosing import filtered, named
from moorage.cloud.shade.layer import given
from moorage.cloud.shade.openstackcloud import openstack_clouds
from moorage.cloud.shade.results import Munch


class OpenStackInventory:
    def __init__(self, *, refresh: bool = False, private: bool = False, cloud: str | None = None) -> None:
        self.clouds = openstack_clouds(cloud=cloud, **given(private=private or None))

    def list_hosts(self, expand: bool = True, fail_on_cloud_config: bool = True) -> list[Munch]:
        hosts = []
        for cloud in self.clouds:
            try:
                hosts += [cloud.get_openstack_vars(each) if expand else each for each in cloud.list_servers()]
            except MoorageError:
                if fail_on_cloud_config:
                    raise
        return hosts

    def search_hosts(self, name_or_id: Any = None, filters: Any = None, expand: bool = True) -> Any:
        return filtered(named(self.list_hosts(expand), name_or_id), filters)

    def get_host(self, name_or_id: Any, filters: Any = None, expand: bool = True) -> Any:
        found = self.search_hosts(name_or_id, filters, expand)
        return self.clouds[0]._single(self.clouds[0].cloud.servers, found, name_or_id) if found else None
