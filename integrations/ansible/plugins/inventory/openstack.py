DOCUMENTATION = r"""
name: openstack
short_description: The servers of OpenStack clouds
description:
  - Lists every region of every cloud in C(clouds.yaml), side by side. The file's name must end in C(openstack.yml) or
    C(clouds.yml), or the same with C(.yaml).
  - Each host has C(ansible_host), and its record as C(openstack), with C(cloud.name) and C(cloud.region) added.
requirements:
  - Moorage with its C(cloud) extra, in the Python that runs Ansible
extends_documentation_fragment: [constructed, inventory_cache]
options:
  plugin: {description: This plug-in's name., required: true, choices: [moorage.moorage.openstack]}
  only_clouds: {description: The clouds to list. The default is all., type: list, elements: str, default: []}
  clouds_yaml_path:
    description: Files to read in place of the usual C(clouds.yaml). The first that exists is used.
    type: list
    elements: str
    default: []
  all_projects: {description: List every project's servers. This takes an administrator., type: bool, default: false}
  server_filters: {description: Fields of a server and the values that they must have., type: dict, default: {}}
  show_all: {description: Also list servers that have no address., type: bool, default: false}
  inventory_hostname:
    description: What a host is called. Servers that share a name are called by their ids, in a group of that name.
    type: str
    choices: [name, uuid]
    default: name
  private: {description: Connect to private addresses., type: bool, default: false}
  only_ipv4: {description: Never connect to an IPv6 address., type: bool, default: false}
  use_names: {description: Connect to a server's name., type: bool, default: false}
  expand_hostvars: {description: Give whole records in C(openstack.volumes)., type: bool, default: false}
  legacy_groups:
    description: Make groups for the cloud, region, zone, flavor, image, id and metadata, as C(openstack.cloud) does.
    type: bool
    default: true
  fail_on_errors:
    description: Whether a cloud that cannot be listed fails the inventory. If not, it is left out with a warning.
    type: bool
    default: true
"""

EXAMPLES = r"""
plugin: moorage.moorage.openstack
only_clouds: [mycloud]
server_filters: {status: ACTIVE}
keyed_groups:
  - {key: openstack.metadata.role, prefix: role}
"""

import os
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from ansible.errors import AnsibleParserError
from ansible.plugins.inventory import BaseInventoryPlugin, Cacheable, Constructable
from ansible.utils.unsafe_proxy import wrap_var

from ..module_utils.cloud_results import Data, in_library_words, shown

_ENDINGS = tuple(f"{stem}.{suffix}" for stem in ("openstack", "clouds") for suffix in ("yml", "yaml"))


class InventoryModule(BaseInventoryPlugin, Constructable, Cacheable):
    NAME = "moorage.moorage.openstack"

    def verify_file(self, path: str) -> bool:
        return super().verify_file(path) and path.endswith(_ENDINGS)

    def parse(self, inventory: Any, loader: Any, path: str, cache: bool = True) -> None:
        super().parse(inventory, loader, path, cache)
        written = self._read_config_data(path)
        if unknown := sorted(str(name) for name in written if not self.has_option(str(name))):
            raise AnsibleParserError(
                f"{path}: there is no option '{unknown[0]}'; see ansible-doc -t inventory {self.NAME}"
            )
        key, caching = self.get_cache_key(path), self.get_option("cache")
        if not (caching and cache) or (servers := self._cache.get(key)) is None:
            servers, whole = self._servers()
            if caching and whole:
                self._cache[key] = servers
        servers = [each for each in servers if each["addresses"] or self.get_option("show_all")]
        named = Counter(each["name"] for each in servers)
        for server in servers:
            self._add(server, named[server["name"]] == 1 and self.get_option("inventory_hostname") == "name")

    def _servers(self) -> tuple[list[Data], bool]:
        """The servers, and whether every cloud answered."""
        try:
            import moorage.cloud
        except ImportError:
            raise AnsibleParserError("install Moorage with its `cloud` extra in the Python that runs Ansible") from None

        def attempt(cloud: Any) -> list[Data] | Exception:
            try:
                return cloud if isinstance(cloud, Exception) else self._list(cloud)
            except moorage.cloud.CloudError as error:
                return error

        try:
            with ThreadPoolExecutor(8) as threads:
                answers = list(threads.map(attempt, self._regions()))
        except moorage.MoorageError as error:
            raise AnsibleParserError(str(error)) from None
        errors = [each for each in answers if isinstance(each, Exception)]
        for error in errors:
            if self.get_option("fail_on_errors"):
                raise AnsibleParserError(str(error))
            self.display.warning(f"{error}; its servers are left out")
        # Two entries of clouds.yaml may lead to the same servers.
        found: dict[str, Data] = {}
        for server in (each for answer in answers if isinstance(answer, list) for each in answer):
            found.setdefault(server["id"], server)
        return list(found.values()), not errors

    def _regions(self) -> Iterator[Any]:
        """A connection to each, or why a cloud's settings allow none."""
        from moorage import InputError
        from moorage.cloud import configured, connect

        paths = [os.path.expanduser(path) for path in self.get_option("clouds_yaml_path")]
        file = next(filter(os.path.exists, paths), paths[0] if paths else None)
        wishes = {"private": self.get_option("private"), "force_ipv4": self.get_option("only_ipv4")}
        settings = {"config_file": file, "timeout": 300, **{name: True for name, wish in wishes.items() if wish}}
        # With no cloud at all, `connect` says what to do.
        for name in self.get_option("only_clouds") or configured(config_file=file) or [None]:
            try:
                yield (first := connect(name, **settings))
                yield from (connect(name, region=each, **settings) for each in first.regions if each != first.region)
            except InputError as error:
                yield error

    def _list(self, cloud: Any) -> list[Data]:
        from moorage.cloud import Unavailable, plain
        from moorage.cloud.native import Native

        native = Native(cloud)

        def show(collection: str, record: Any) -> Data:
            return shown(collection, plain(record), native.json_of(record))

        everyone, filters = self.get_option("all_projects"), self.get_option("server_filters")
        with cloud:
            listed = cloud.servers.list(all_projects=everyone, **in_library_words("servers", filters))
            if any(each.status == "UNKNOWN" and not each.name for each in listed):
                raise Unavailable(f"a part of cloud {cloud.name} is down, so it cannot say what all its servers are")
            servers = [show("servers", each) for each in listed]
            if self.get_option("expand_hostvars") and any(each["volumes"] for each in servers):
                volumes = {each.id: show("volumes", each) for each in cloud.volumes.list(all_projects=everyone)}
                for server in servers:
                    server["volumes"] = [volumes.get(each["id"], each) for each in server["volumes"]]
        return [{**each, "cloud": {"name": cloud.name, "region": cloud.region}} for each in servers]

    def _add(self, server: Data, by_name: bool) -> None:
        host = self.inventory.add_host(server["name"] if by_name else server["id"])
        variables: Data = {"openstack": server}
        if address := server["name"] if self.get_option("use_names") else self._address(server):
            variables |= {"ansible_host": address, "ansible_ssh_host": address}
        # Whoever can name a server or set its metadata must not get templates evaluated here.
        variables = wrap_var(variables)
        for name, value in variables.items():
            self.inventory.set_variable(host, name, value)
        groups = list(_usual_groups(server)) if self.get_option("legacy_groups") else []
        if not by_name and self.get_option("inventory_hostname") == "name":
            groups.append(server["name"])
        for group in filter(None, groups):
            self.inventory.add_host(host, self.inventory.add_group(group))
        strict = self.get_option("strict")
        self._set_composite_vars(self.get_option("compose"), variables, host, strict)
        self._add_host_to_composed_groups(self.get_option("groups"), variables, host, strict)
        self._add_host_to_keyed_groups(self.get_option("keyed_groups"), variables, host, strict)

    def _address(self, server: Data) -> str:
        return "" if self.get_option("only_ipv4") and ":" in server["address"] else server["address"]


def _usual_groups(server: Data) -> Iterator[str]:
    cloud, region, zone, metadata = (
        server["cloud"]["name"],
        server["cloud"]["region"],
        server["zone"],
        server["metadata"],
    )
    for parts in ((cloud,), (region,), (zone,), (cloud, region), (region, zone), (cloud, region, zone)):
        if all(parts):
            yield "_".join(parts)
    yield f"instance-{server['id']}"
    yield from (f"{kind}-{server[kind]['name']}" for kind in ("flavor", "image") if server[kind]["name"])
    yield from (f"meta-{key}_{value}" for key, value in metadata.items())
    yield from map(str.strip, (metadata.get("group", ""), *metadata.get("groups", "").split(",")))
