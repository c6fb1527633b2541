"""Servers."""

from collections.abc import Iterator, Mapping
from typing import Any

from moorage.base.errors import refusal
from moorage.base.values import Secret
from moorage.cloud.core.amended import Amended
from moorage.cloud.core.records import Raw, Record, several
from moorage.cloud.errors import Failed, Forbidden, NotFound, NotOffered
from moorage.cloud.server_record import Server
from moorage.cloud.shade import meta as variables
from moorage.cloud.shade.addresses import Addresses
from moorage.cloud.shade.layer import OPTIONAL, given, only, ref, refs
from moorage.cloud.shade.results import Munch

_KNOWN_SECONDS = 60
_PORT_KEYS = ("port-id", "port")
_NETWORK_KEYS = ("net-id", "net-name")
_ADDRESS_KEYS = ("fixed_ip", "v4-fixed-ip", "v6-fixed-ip")


def _interfaces(nics: Any, network: Any) -> Raw:
    """The library's `networks` and `ports`, from shade's `nics` or else its `network`."""
    networks = []
    ports = []
    for nic in several(nics):
        only(nic, " ".join((*_PORT_KEYS, *_NETWORK_KEYS, *_ADDRESS_KEYS)))
        port, named, address = (
            next(filter(None, map(nic.get, keys)), None) for keys in (_PORT_KEYS, _NETWORK_KEYS, _ADDRESS_KEYS)
        )
        if port:
            ports.append(port)
        else:
            networks.append(given(network=named, ip=address))
    return {"networks": networks or refs(network), "ports": ports}


class Servers(Addresses):
    def _result(self, record: Record, raw: Raw) -> Munch:
        result = super()._result(record, raw)
        if isinstance(record, Server):
            # Newer microversions give a server's flavor by its name alone.
            ids = (each.id for each in self._known(self.cloud.flavors) if each.name == record.flavor)
            result.flavor.id = (raw.get("flavor") or {}).get("id") or next(ids, None)
            if result.image and not result.image.name:
                names = (each.name for each in self._known(self.cloud.images) if each.id == record.image_id)
                result.image.name = next(names, "")
        return result

    def _known(self, collection: Any) -> list[Any]:
        """A recent list. Where that is not to be had, it is not asked for again for each server."""

        def fetch() -> list[Any]:
            try:
                return list(collection._all())
            except (NotOffered, Forbidden):
                return []

        with self.cloud._transport.bounded():
            known: list[Any] = collection._cache.get("shade", collection._age(_KNOWN_SECONDS), fetch)
        return known

    def iter_servers(self, *values: Any, **options: Any) -> Iterator[Munch]:
        yield from self.list_servers(*values, **options)

    def create_server(
        self, name: str, image: Any = None, flavor: Any = None, auto_ip: bool = True, ips: Any = None,
        ip_pool: str | None = None, root_volume: Any = None, terminate_volume: bool = False, wait: bool = False,
        timeout: float = 180, reuse_ips: bool = False, network: Any = None, boot_from_volume: bool = False,
        volume_size: int | str = 50, boot_volume: Any = None, volumes: Any = None, nat_destination: Any = None,
        group: Any = None, *, nics: Any = None, meta: Any = None, userdata: Any = None, key_name: str | None = None,
        config_drive: bool | None = None, availability_zone: str | None = None, security_groups: Any = None,
        scheduler_hints: Raw | None = None, block_device_mapping_v2: list[Raw] | None = None,
        admin_pass: str | None = None, disk_config: str | None = None,
    ) -> Munch:  # fmt: skip
        """As in shade, an address is added only with `wait`, and `auto_ip` adds none where a cloud has none to give."""
        boot_volume = boot_volume or root_volume
        if len(addresses := refs(ips) or []) > 1:
            raise refusal("a server takes one of `ips`", "add the others with add_ips_to_server")
        if boot_volume and terminate_volume:
            raise TypeError("a volume that was there before its server never goes with it; leave out terminate_volume")
        wants_address = wait and (addresses[0] if addresses else bool(ip_pool or (auto_ip and self._can_float())))
        inside = given(adminPass=admin_pass and Secret(admin_pass), block_device_mapping_v2=block_device_mapping_v2)
        inside |= {"OS-DCF:diskConfig": disk_config} if disk_config else {}
        beside = {"os:scheduler_hints": scheduler_hints} if scheduler_hints else {}
        servers = Amended(self.cloud.servers, inside, beside, optional=OPTIONAL)
        server = servers.collection.create(
            name, wait=wait, timeout=timeout, image=None if boot_volume else ref(image), flavor=ref(flavor),
            metadata=meta, user_data=userdata.read() if hasattr(userdata, "read") else userdata, keypair=key_name,
            config_drive=config_drive, zone=availability_zone, server_group=ref(group),
            security_groups=refs(security_groups), volumes=refs(volumes),
            boot_volume=ref(boot_volume) or (volume_size if boot_from_volume else None),
            keep_boot_volume=boot_from_volume and not terminate_volume,
            public_ip=False if nat_destination else wants_address, ip_pool=ip_pool, reuse_ip=reuse_ips,
            **_interfaces(nics, network),
        )  # fmt: skip
        if nat_destination and wants_address:
            with self.cloud.servers._undoing(server):
                result = self.add_ips_to_server(
                    server, True, ips, ip_pool, wait, timeout, reuse_ips, None, nat_destination
                )
        else:
            result = self._shown(self.cloud.servers, server)
        return Munch(result, adminPass=servers.reply.get("adminPass"))

    def wait_for_server(
        self, server: Any, auto_ip: bool = True, ips: Any = None, ip_pool: str | None = None, reuse: bool = False,
        timeout: float = 180, nat_destination: Any = None,
    ) -> Munch:  # fmt: skip
        self.cloud.servers.wait(ref(server), timeout=timeout)
        return self.add_ips_to_server(server, auto_ip, ips, ip_pool, True, timeout, reuse, None, nat_destination)

    def get_active_server(
        self, server: Any, auto_ip: bool = True, ips: Any = None, ip_pool: str | None = None, reuse: bool = False,
        wait: bool = False, timeout: float = 180, nat_destination: Any = None,
    ) -> Munch | None:  # fmt: skip
        """None while the server that is given is not active."""
        if server["status"] == "ERROR":
            reason = (server.get("fault") or {}).get("message", "no reason is given")
            raise Failed(f"cloud {self.name}: server '{server['name']}' is in state ERROR: {reason}")
        if server["status"] != "ACTIVE":
            return None
        return self.add_ips_to_server(server, auto_ip, ips, ip_pool, wait, timeout, reuse, None, nat_destination)

    def update_server(self, name_or_id: Any, detailed: bool = False, bare: bool = False, **changes: Any) -> Munch:
        return self._update(self.cloud.servers, name_or_id, only(changes, "name description"))

    def rebuild_server(
        self, server_id: Any, image_id: Any, admin_pass: None = None, detailed: bool = False, bare: bool = False,
        wait: bool = False, timeout: float = 180,
    ) -> Munch:  # fmt: skip
        if admin_pass:
            raise TypeError("rebuild_server does not take 'admin_pass'")
        servers = self.cloud.servers
        return self._shown(servers, servers.rebuild(ref(server_id), ref(image_id), timeout=timeout))

    def delete_server(
        self, name_or_id: Any, wait: bool = False, timeout: float = 180, delete_ips: bool = True,
        delete_ip_retry: int = 1,
    ) -> bool:  # fmt: skip
        """The address that was made for it goes with it, unless `delete_ips` is false. No other ever does."""
        if not delete_ips and (server := self.cloud.servers.find(ref(name_or_id))):
            for address in server.addresses:
                if address.floating:
                    self.cloud.floating_ips.detach(address.ip)
        return self._delete(self.cloud.servers, name_or_id, wait, timeout)

    def get_server_console(self, server: Any, length: int | None = None) -> str:
        return self.cloud.servers.console_log(ref(server), lines=length)

    def set_server_metadata(self, name_or_id: Any, metadata: Mapping[str, str]) -> None:
        self.cloud.servers.update(ref(name_or_id), wait=False, metadata=metadata)

    def delete_server_metadata(self, name_or_id: Any, metadata_keys: list[str]) -> None:
        servers = self.cloud.servers
        server = servers._owned(ref(name_or_id))
        servers.update(server, wait=False, metadata=dict.fromkeys(metadata_keys))
        for key in metadata_keys:
            if key not in server.metadata:
                raise NotFound(f"{servers._about(server)} has no metadata '{key}'")

    def list_server_security_groups(self, server: Any) -> list[Munch]:
        path = f"{self.cloud.servers._api.item(ref(server))}/os-security-groups"
        found = self._read("compute", path).security_groups
        return [group for each in found if (group := self._find(self.cloud.security_groups, each))]

    def add_server_security_groups(self, server: Any, security_groups: Any) -> bool:
        return self._regroup(server, security_groups, "addSecurityGroup")

    def remove_server_security_groups(self, server: Any, security_groups: Any) -> bool:
        return self._regroup(server, security_groups, "removeSecurityGroup")

    def _regroup(self, server: Any, security_groups: Any, action: str) -> bool:
        """False if the server or a group is absent, or the server is not in a group that it is to leave."""
        servers = self.cloud.servers
        record = servers.find(ref(server))
        groups = [self.cloud.security_groups.find(each) for each in refs(security_groups) or ()]
        if record is None or not all(groups):
            return False
        joining = action == "addSecurityGroup"
        changing = [group for group in groups if group and (group.name in record.security_groups) != joining]
        for group in changing:
            self._write("compute", "POST", f"{servers._item(record)}/action", json={action: {"name": group.id}})
        return joining or len(changing) == len(groups)

    def get_server_id(self, name_or_id: Any) -> str | None:
        return getattr(self.get_server(name_or_id), "id", None)

    def get_server_private_ip(self, server: Any) -> str | None:
        return variables.get_server_private_ip(server)

    def get_server_public_ip(self, server: Any) -> str | None:
        return variables.get_server_external_ipv4(self, server)

    def get_openstack_vars(self, server: Any) -> Munch:
        return variables.get_hostvars_from_server(self, server)

    def get_server_meta(self, server: Any) -> Raw:
        found = self.get_openstack_vars(server)
        return {"server_vars": found, "groups": variables.get_groups_from_server(self, server, found)}
