"""shade's flat names and dict-like results, for a program that is moving over from shade or openstacksdk."""

import fnmatch
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from moorage.base.errors import refusal, suggest
from moorage.base.values import revealed
from moorage.cloud import Cloud, connect
from moorage.cloud.cloud import COLLECTIONS
from moorage.cloud.core.records import Record, plain
from moorage.cloud.errors import Ambiguous, NotFound
from moorage.cloud.network.floating_ips import FloatingIP
from moorage.cloud.server_record import Server
from moorage.cloud.storage.image_record import Image
from moorage.cloud.sweep import Sweep

# shade's names for our fields.
_ALIASES = {
    "Server": {
        "public_v4": "public_ip",
        "public_v6": "public_ipv6",
        "private_v4": "private_ip",
        "interface_ip": "address",
        "accessIPv4": "public_ip",
        "accessIPv6": "public_ipv6",
        "az": "zone",
        "key_name": "keypair",
        "task_state": "task",
        "has_config_drive": "config_drive",
        "created": "created_at",
        "updated": "updated_at",
    },
    "Flavor": {"is_public": "public", "is_disabled": "disabled"},
    "Image": {"checksum": "md5", "metadata": "properties", "is_protected": "protected", "owner": "project_id"},
    "FloatingIP": {
        "floating_ip_address": "address",
        "fixed_ip_address": "fixed_ip",
        "port": "port_id",
        "network": "pool",
    },
    "Network": {"router:external": "external", "subnets": "subnet_ids", "admin_state_up": "enabled"},
    "Port": {"mac_address": "mac", "security_groups": "security_group_ids", "admin_state_up": "enabled"},
    "Volume": {"volume_type": "type", "is_bootable": "bootable", "availability_zone": "zone"},
}
# Where shade's noun is not our collection's name.
_COLLECTIONS = {"zone": "dns_zones"}
# What shade's lists take by position, where that is not `filters` alone.
_POSITIONS = {"server": ("detailed", "all_projects", "bare", "filters"), "flavor": ("get_extra",)}
# Arguments of shade's `create_image` that we lack, and that must not become properties.
_NOT_FOR_IMAGES = (
    "container", "volume", "disable_vendor_agent", "validate_checksum", "data", "stores", "all_stores",
    "all_stores_must_succeed", "import_method",
)  # fmt: skip
_VISIBILITY = {True: "public", False: "private"}
_LIMITS = {
    "max_total_cores": "maxTotalCores",
    "max_total_instances": "maxTotalInstances",
    "max_total_ram_size": "maxTotalRAMSize",
    "total_cores_used": "totalCoresUsed",
    "total_instances_used": "totalInstancesUsed",
    "total_ram_used": "totalRAMUsed",
}


class Munch(dict[str, Any]):
    """A dictionary whose keys are also attributes."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None


def _munched(value: Any) -> Any:
    if isinstance(value, dict):
        return Munch({key: _munched(item) for key, item in value.items()})
    return [_munched(item) for item in value] if isinstance(value, list) else value


def _server_fields(server: Server) -> dict[str, Any]:
    addresses: dict[str, list[Any]] = {}
    for each in server.addresses:
        kind = {"OS-EXT-IPS:type": "floating" if each.floating else "fixed", "OS-EXT-IPS-MAC:mac_addr": each.mac}
        addresses.setdefault(each.network, []).append({"addr": each.ip, "version": each.version, **kind})
    sizes = {"ram": server.ram, "vcpus": server.vcpus, "disk": server.disk}
    return {
        "addresses": addresses,
        "flavor": {"name": server.flavor, "original_name": server.flavor, **sizes},
        "image": {"id": server.image_id or None, "name": server.image},
        "fault": {"message": server.fault} if server.fault else None,
        "security_groups": [{"name": name} for name in server.security_groups],
        "volumes": [{"id": identifier} for identifier in server.volume_ids],
    }


def _ref(thing: Any) -> Any:
    return thing["id"] if isinstance(thing, Mapping) else thing


def _refs(things: Any) -> list[Any] | None:
    if not things:
        return None
    listed = things if isinstance(things, list | tuple) else [things]
    return [_ref(each) for each in listed]


def _fits(found: Any, filters: Any) -> bool:
    if isinstance(filters, Mapping):
        return isinstance(found, Mapping) and all(_fits(found.get(key), value) for key, value in filters.items())
    return bool(found == filters)


def _check_filters(filters: Any, blank: Mapping[str, Any]) -> None:
    """Refuse a filter on a field that results lack, since it would match nothing."""
    if not isinstance(filters, Mapping):
        raise TypeError(f"filters must be a dictionary, not {filters!r}")
    for key, value in filters.items():
        if key not in blank:
            raise TypeError(f"results have no '{key}' to filter by; {suggest(str(key), blank)}")
        if blank[key] and isinstance(blank[key], Mapping):
            _check_filters(value, blank[key])


def _check_flags(**flags: Any) -> None:
    for name, value in flags.items():
        if value not in (True, False, None):
            raise TypeError(f"'{name}' must be True or False, not {value!r}")


def _is_pattern(name: Any) -> bool:
    return isinstance(name, str) and any(sign in name for sign in "*?[")


def _named(found: list[Any], name_or_id: Any) -> list[Any]:
    def fits(name: str) -> bool:
        return name == name_or_id or fnmatch.fnmatchcase(name, str(name_or_id))

    return [each for each in found if name_or_id in (None, each.id) or fits(each.name)]


class OpenStackCloud:
    """A cloud with shade's methods.

    `cloud` is the library underneath. An argument that is not listed here is a TypeError, never passed over.
    """

    def __init__(self, cloud: Cloud) -> None:
        self.cloud = cloud
        self.name = cloud.name
        self.region_name = cloud.region

    def __getattr__(self, name: str) -> Callable[..., Any]:
        verb, _, noun = name.partition("_")
        noun = noun.removesuffix("s") if verb in ("list", "search") else noun.removesuffix("_by_id")
        plural = _COLLECTIONS.get(noun, f"{noun}s")
        if verb not in ("list", "search", "get", "delete") or plural not in COLLECTIONS:
            raise AttributeError(f"moorage.cloud.shade has no '{name}'; see docs/reference/cloud-api.md")
        collection = getattr(self.cloud, plural)
        if verb == "list" and noun in _POSITIONS:
            return partial(self._list_by_position, collection, _POSITIONS[noun])
        if verb == "get" and name.endswith("_by_id"):
            return partial(self._get_exactly, collection)
        return partial(getattr(self, f"_{verb}"), collection)

    def _shown(self, record: Record | None) -> Any:
        if record is None:
            return None
        fields = plain(record)
        fields |= {theirs: fields[ours] for theirs, ours in _ALIASES.get(type(record).__name__, {}).items()}
        fields["location"] = {"cloud": self.name, "region_name": self.region_name, "zone": fields.get("zone")}
        if isinstance(record, Server):
            fields |= {**_server_fields(record), "cloud": self.name, "region": self.region_name}
        elif isinstance(record, FloatingIP):
            fields["attached"] = bool(record.fixed_ip)
        elif isinstance(record, Image):
            fields["is_public"] = record.visibility == "public"
        return _munched(fields)

    # `detailed`, `bare` and `get_extra` chose between cost and content, which is no longer a choice.

    def _list(
        self,
        collection: Any,
        filters: Any = None,
        *,
        all_projects: bool = False,
        detailed: bool = False,
        bare: bool = False,
        get_extra: bool = False,
    ) -> list[Any]:
        _check_flags(all_projects=all_projects, detailed=detailed, bare=bare, get_extra=get_extra)
        fits = self._filter(collection, filters)
        return [*filter(fits, map(self._shown, collection.list(all_projects=all_projects)))]

    def _list_by_position(self, collection: Any, names: tuple[str, ...], /, *values: Any, **options: Any) -> list[Any]:
        if len(values) > len(names):
            raise TypeError(f"this list takes only {', '.join(names)} by position")
        return self._list(collection, **dict(zip(names, values, strict=False)), **options)

    def _filter(self, collection: Any, filters: Any) -> Callable[[Any], bool]:
        if isinstance(filters, str):
            raise TypeError("filters cannot be text, such as a JMESPath expression; give a dictionary")
        if filters is not None:
            _check_filters(filters, self._shown(collection._declared.record()))
        return lambda found: _fits(found, filters or {})

    def _search(self, collection: Any, name_or_id: str | None = None, filters: Any = None, **options: Any) -> list[Any]:
        return _named(self._list(collection, filters, **options), name_or_id)

    def _get_exactly(
        self,
        collection: Any,
        name_or_id: Any,
        filters: Any = None,
        *,
        detailed: bool = False,
        bare: bool = False,
        get_extra: bool = False,
    ) -> Any:
        fits = self._filter(collection, filters)
        found = self._shown(collection.find(_ref(name_or_id)))
        return found if fits(found) else None

    def _get(self, collection: Any, name_or_id: Any, filters: Any = None, **options: Any) -> Any:
        try:
            found = self._get_exactly(collection, name_or_id, filters, **options)
            if found or not _is_pattern(name_or_id) or collection is self.cloud.objects:
                return found
        except Ambiguous:
            if not filters:
                raise
        if len(matches := self._search(collection, name_or_id, filters)) > 1:
            error = Ambiguous(f"cloud {self.name} has more than one {collection._api.noun} like '{name_or_id}'")
            error.ids = tuple(sorted(each.id for each in matches))
            raise error
        return matches[0] if matches else None

    def _delete(self, collection: Any, name_or_id: Any, wait: bool = False, timeout: float | None = None) -> bool:
        _check_flags(wait=wait)
        if collection.delete(_ref(name_or_id), wait=wait, timeout=timeout).changed:
            return True
        if _is_pattern(name_or_id) and self._search(collection, name_or_id):
            raise TypeError(f"nothing is deleted by a pattern such as '{name_or_id}'; give a name or an id")
        return False

    def list_objects(self, container: str, full_listing: bool = True, prefix: str | None = None) -> list[Any]:
        """As in shade, each one's `name` is its key."""
        found = map(self._shown, self.cloud.objects.list(container=container, prefix=prefix or ""))
        return [Munch(each, name=each.name.partition("/")[2], bytes=each.size) for each in found]

    def search_objects(self, container: str, name: str | None = None, filters: Any = None) -> list[Any]:
        return _named([*filter(self._filter(self.cloud.objects, filters), self.list_objects(container))], name)

    def delete_object(self, container: Any, name: str, *, wait: bool = False, timeout: float | None = None) -> bool:
        if not isinstance(name, str) or not name:
            raise TypeError(f"delete_object takes a container and an object's name in it, not {name!r}")
        return self.cloud.objects.delete(f"{_ref(container)}/{name}", wait=wait, timeout=timeout).changed

    def has_service(self, service_key: str) -> bool:
        return self.cloud.offers(service_key)

    def list_availability_zone_names(self, unavailable: bool = False) -> list[str]:
        return [zone.name for zone in self.cloud.zones.list() if zone.available or unavailable]

    def get_compute_limits(self) -> Munch:
        limits = {limit.name: limit.value for limit in self.cloud.limits.list(service="compute")}
        return Munch({ours: limits.get(f"compute.{theirs}") for ours, theirs in _LIMITS.items()})

    def get_flavor_by_ram(self, ram: int, include: str | None = None) -> Any:
        for flavor in sorted(self.cloud.flavors.list(), key=lambda flavor: (flavor.ram, flavor.vcpus, flavor.disk)):
            if flavor.ram >= ram and (include or "") in flavor.name:
                return self._shown(flavor)
        raise NotFound(
            f"cloud {self.name} has no flavor with {ram} MiB" + (f" and '{include}' in its name" if include else "")
        )

    def create_server(
        self, name: str, image: Any = None, flavor: Any = None, *, auto_ip: bool = True, ips: Any = None,
        ip_pool: str | None = None, reuse_ips: bool = False, wait: bool = False, timeout: float = 180,
        network: Any = None, nics: Any = None, boot_from_volume: bool = False, volume_size: int | str = 50,
        boot_volume: Any = None, terminate_volume: bool = False, volumes: Any = None, group: Any = None,
        meta: Any = None, userdata: Any = None, key_name: str | None = None, config_drive: bool | None = None,
        availability_zone: str | None = None, security_groups: Any = None,
    ) -> Any:  # fmt: skip
        """As in shade, an address is added only with `wait`, and `auto_ip` adds none where a cloud has none to give."""
        if len(addresses := _refs(ips) or []) > 1:
            raise refusal("a server takes one of `ips`", "add the others with add_ips_to_server")
        if boot_volume and terminate_volume:
            raise TypeError("a volume that was there before its server never goes with it; leave out terminate_volume")
        nics = nics or []
        networks = [
            {"network": nic["net-id"], **({"ip": nic["fixed_ip"]} if "fixed_ip" in nic else {})}
            for nic in nics
            if "port-id" not in nic
        ]
        wants_address = wait and (addresses[0] if addresses else bool(ip_pool or (auto_ip and self._can_float())))
        server = self.cloud.servers.create(
            name, wait=wait, timeout=timeout, image=_ref(image), flavor=_ref(flavor), metadata=meta, user_data=userdata,
            keypair=key_name, config_drive=config_drive, zone=availability_zone, server_group=_ref(group),
            security_groups=_refs(security_groups), networks=networks or _refs(network),
            ports=[nic["port-id"] for nic in nics if "port-id" in nic], volumes=_refs(volumes),
            boot_volume=_ref(boot_volume) or (volume_size if boot_from_volume else None),
            keep_boot_volume=boot_from_volume and not terminate_volume,
            public_ip=wants_address, ip_pool=ip_pool, reuse_ip=reuse_ips,
        )  # fmt: skip
        return self._shown(server)

    def _can_float(self) -> bool:
        private = self.cloud.networks._topology().prefer_private
        return not private and self.cloud.floating_ips._source != "none" and bool(self.cloud.floating_ips.pools())

    def wait_for_server(
        self, server: Any, auto_ip: bool = True, ip_pool: str | None = None, reuse: bool = False, timeout: float = 180
    ) -> Any:
        self.cloud.servers.wait(_ref(server), timeout=timeout)
        return self.add_ips_to_server(server, auto_ip=auto_ip, ip_pool=ip_pool, reuse=reuse, timeout=timeout)

    def add_ips_to_server(
        self,
        server: Any,
        auto_ip: bool = True,
        ips: Any = None,
        ip_pool: str | None = None,
        wait: bool = True,
        timeout: float = 60,
        reuse: bool = False,
    ) -> Any:
        for address in _refs(ips) or ():
            self.cloud.floating_ips.attach(address, _ref(server))
        if ips or not (ip_pool or (auto_ip and self._can_float())):
            return self._shown(self.cloud.servers.get(_ref(server)))
        return self._shown(
            self.cloud.servers.update(_ref(server), timeout=timeout, public_ip=True, ip_pool=ip_pool, reuse_ip=reuse)
        )

    def add_auto_ip(self, server: Any, wait: bool = True, timeout: float = 60, reuse: bool = False) -> str:
        return str(self.add_ips_to_server(server, timeout=timeout, reuse=reuse).interface_ip)

    def delete_server(self, name_or_id: Any, wait: bool = False, timeout: float = 180, delete_ips: bool = True) -> bool:
        """The address that was made for it goes with it, unless `delete_ips` is false. No other ever does."""
        if not delete_ips and (server := self.cloud.servers.find(_ref(name_or_id))):
            self.cloud.servers._check_unlocked(server)
            for address in server.addresses:
                if address.floating:
                    self.cloud.floating_ips.detach(address.ip)
        return self._delete(self.cloud.servers, name_or_id, wait, timeout)

    def get_server_console(self, server: Any, length: int | None = None) -> str:
        return self.cloud.servers.console_log(_ref(server), lines=length)

    def set_server_metadata(self, name_or_id: Any, metadata: Mapping[str, str]) -> None:
        self.cloud.servers.update(_ref(name_or_id), wait=False, metadata=metadata)

    def delete_server_metadata(self, name_or_id: Any, metadata_keys: list[str]) -> None:
        self.cloud.servers.update(_ref(name_or_id), wait=False, metadata=dict.fromkeys(metadata_keys))

    def create_image(
        self, name: str, filename: Any, *, disk_format: str | None = None, container_format: str | None = None,
        meta: Any = None, wait: bool = False, timeout: float = 3600, allow_duplicates: bool = False,
        use_import: bool = False, md5: str | None = None, sha256: str | None = None, **properties: Any,
    ) -> Any:  # fmt: skip
        """The digests are computed from the file, so `md5` and `sha256` are not needed."""
        for key in sorted(properties.keys() & set(_NOT_FOR_IMAGES)):
            raise TypeError(f"create_image does not take '{key}'")
        nested = properties.pop("properties", None) or {}
        properties = {**properties, **nested, **(meta or {})}
        _check_flags(is_public=(public := properties.pop("is_public", None)))
        if public is not None and (properties.setdefault("visibility", _VISIBILITY[public]) == "public") != public:
            raise TypeError("'is_public' and 'visibility' disagree")
        if "is_protected" in properties:
            properties["protected"] = properties.pop("is_protected")
        fields = {key: properties.pop(key, None) for key in ("min_disk", "min_ram", "visibility", "tags", "protected")}
        fields |= {"disk_format": disk_format, "container_format": container_format, "properties": properties}
        fields |= {"file": filename, "method": "import" if use_import else None, "wait": wait, "timeout": timeout}
        images = self.cloud.images
        return self._shown(
            images.create(name, **fields) if allow_duplicates else images.ensure(name, **fields).resource
        )

    def create_image_snapshot(self, name: str, server: Any, wait: bool = False, timeout: float = 3600) -> Any:
        return self._shown(self.cloud.servers.snapshot(_ref(server), name, wait=wait, timeout=timeout))

    def create_floating_ip(
        self, network: Any = None, server: Any = None, *, port: Any = None, wait: bool = False, timeout: float = 60
    ) -> Any:
        return self._shown(
            self.cloud.floating_ips.create(pool=_ref(network), server=_ref(server), port=_ref(port), timeout=timeout)
        )

    def available_floating_ip(self, network: Any = None) -> Any:
        return self._shown(self.cloud.floating_ips.create(pool=_ref(network), reuse=True))

    def detach_ip_from_server(self, server_id: str, floating_ip_id: str) -> bool:
        address = self.cloud.floating_ips.find(floating_ip_id)
        return bool(address and address.server_id == server_id and self.cloud.floating_ips.detach(address).changed)

    def delete_unattached_floating_ips(self, grace: float = 600) -> int:
        """Unlike shade's, this releases only the addresses that bear our mark."""
        with self.cloud._transport.bounded():
            return len(Sweep(self.cloud, grace).run(dry_run=False, only=self.cloud.floating_ips))

    def create_keypair(self, name: str, public_key: str | None = None) -> Any:
        made = self.cloud.keypairs.create(name, public_key=public_key)
        return Munch(self._shown(made), private_key=revealed(made.private_key))

    def create_volume(
        self,
        size: int,
        wait: bool = True,
        timeout: float | None = None,
        *,
        name: str | None = None,
        image: Any = None,
        volume_type: str | None = None,
        description: str | None = None,
    ) -> Any:
        fields = {"size": size, "image": _ref(image), "type": volume_type, "description": description}
        return self._shown(self.cloud.volumes.create(name, wait=wait, timeout=timeout, **fields))

    def attach_volume(self, server: Any, volume: Any, wait: bool = True, timeout: float | None = None) -> Any:
        attached = self._shown(self.cloud.volumes.attach(_ref(volume), _ref(server), timeout=timeout).resource)
        return attached.attachments[-1]

    def detach_volume(self, server: Any, volume: Any, wait: bool = True, timeout: float | None = None) -> None:
        self.cloud.volumes.detach(_ref(volume), _ref(server), timeout=timeout)


def openstack_cloud(cloud: str | None = None, region_name: str | None = None, **settings: Any) -> OpenStackCloud:
    """Connect to a cloud. `settings` are those of `moorage.cloud.connect`."""
    return OpenStackCloud(connect(cloud, region=region_name, **settings))
