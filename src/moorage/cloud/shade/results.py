"""A result as shade gives it: the service's own JSON, the record's fields, and shade's names for both. No I/O."""

from collections.abc import Callable, Mapping
from typing import Any

from moorage.cloud import marks
from moorage.cloud.core.records import Raw, Record, plain

# By the record's class, shade's names for a field of the record or a key of the service's.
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
        "has_config_drive": "config_drive",
        "created": "created_at",
        "updated": "updated_at",
        "task_state": "OS-EXT-STS:task_state",
        "vm_state": "OS-EXT-STS:vm_state",
        "power_state": "OS-EXT-STS:power_state",
        "terminated_at": "OS-SRV-USG:terminated_at",
        "disk_config": "OS-DCF:diskConfig",
        "adminPass": "adminPass",
    },
    "Flavor": {"is_public": "public", "is_disabled": "disabled"},
    "Image": {
        "checksum": "md5",
        "metadata": "properties",
        "is_protected": "protected",
        "owner": "project_id",
        "minDisk": "min_disk",
        "minRam": "min_ram",
        "created": "created_at",
        "updated": "updated_at",
    },
    "FloatingIP": {
        "floating_ip_address": "address",
        "fixed_ip_address": "fixed_ip",
        "description": "name",
        "port": "port_id",
        "router": "router_id",
    },
    "Network": {"router:external": "external", "subnets": "subnet_ids", "admin_state_up": "enabled"},
    "Volume": {
        "is_bootable": "bootable",
        "is_encrypted": "encrypted",
        "can_multiattach": "multiattach",
        "display_name": "name",
        "display_description": "description",
        "host": "os-vol-host-attr:host",
    },
    "VolumeType": {"is_public": "public"},
    "Project": {"is_enabled": "enabled"},
    "Service": {"service_type": "type"},
    "User": {"username": "name"},
    "Stack": {"owner": "stack_owner", "status_reason": "fault", "deleted_at": "deletion_time"},
    "ClusterTemplate": {
        "is_public": "public",
        "is_registry_enabled": "registry_enabled",
        "is_tls_disabled": "tls_disabled",
    },
}
# The record's fields for which the service has the same name, and another form.
_AS_SENT = {
    "Aggregate": ("id", "metadata"),
    "Volume": ("attachments",),
    "Stack": ("outputs",),
}
# Nova shows an administrator the user data, which often holds passwords.
_LEFT_OUT = ("links", "OS-EXT-SRV-ATTR:user_data")


class Munch(dict[str, Any]):
    """A dictionary whose keys are also attributes."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None

    def __setattr__(self, name: str, value: Any) -> None:
        self[name] = value

    def copy(self) -> "Munch":
        return Munch(self)

    def toDict(self) -> Any:
        return plain(self)


class Headers(Munch):
    """Swift's headers. They are stored in lower case, and found in any."""

    def __missing__(self, name: str) -> Any:
        if name not in self:
            raise KeyError(name)
        return self[name.lower()]

    def __contains__(self, name: object) -> bool:
        return super().__contains__(str(name).lower())

    def get(self, name: str, default: Any = None) -> Any:
        return super().get(name.lower(), default)


def munched(value: Any) -> Any:
    if isinstance(value, Mapping):
        return Munch({key: munched(item) for key, item in value.items()})
    return [munched(item) for item in value] if isinstance(value, list | tuple) else value


def shown(record: Record, raw: Raw, home: Mapping[str, Any]) -> Munch:
    """`raw` is the JSON from which the record was read. `home` is the login's own location."""
    kind = type(record).__name__
    sent = {key: value for key, value in raw.items() if not key.startswith((marks.PRIVATE_PREFIX, *_LEFT_OUT))}
    fields = {"properties": {}, **sent, **plain(record)}
    fields |= {key: sent[key] for key in _AS_SENT.get(kind, ()) if key in sent}
    fields |= {theirs: fields.get(ours) for theirs, ours in _ALIASES.get(kind, {}).items()}
    if "project_id" in fields:
        fields["tenant_id"] = fields["project_id"]
    fields["location"] = location(home, fields.get("project_id"), fields.get("zone"))
    if kind in _RESHAPED:
        fields |= _RESHAPED[kind](fields)
    result: Munch = munched(fields)
    return result


def location(home: Mapping[str, Any], project_id: str | None = None, zone: str | None = None) -> Raw:
    """Of another project, only the id is known."""
    own = home["project"]
    project = own if project_id in (None, own["id"]) else {**dict.fromkeys(own), "id": project_id}
    return {**home, "zone": zone or None, "project": project}


def _server(server: Raw) -> Raw:
    addresses: dict[str, list[Raw]] = {}
    for each in server["addresses"]:
        kind = "floating" if each["floating"] else "fixed"
        extensions = {"OS-EXT-IPS:type": kind, "OS-EXT-IPS-MAC:mac_addr": each["mac"]}
        addresses.setdefault(each["network"], []).append({"addr": each["ip"], "version": each["version"], **extensions})
    sizes = {name: server[name] for name in ("ram", "vcpus", "disk")}
    return {
        "addresses": addresses,
        "networks": {},
        "flavor": {"id": None, "name": server["flavor"], "original_name": server["flavor"], **sizes},
        "image": {"id": server["image_id"], "name": server["image"]} if server["image_id"] else "",
        "fault": {"message": server["fault"]} if server["fault"] else None,
        "security_groups": [{"name": name} for name in server["security_groups"]],
        "volumes": [{"id": identifier} for identifier in server["volume_ids"]],
        "cloud": server["location"]["cloud"],
        "region": server["location"]["region_name"],
    }


def _image(image: Raw) -> Raw:
    return {"is_public": image["visibility"] == "public", "locations": image.get("locations", [])}


def _floating_ip(address: Raw) -> Raw:
    return {"attached": bool(address["fixed_ip"]), "network": address.get("floating_network_id", address["pool"])}


def _rule(rule: Raw) -> Raw:
    return {
        "protocol": rule["protocol"] or None,
        "port_range_min": rule["port_min"],
        "port_range_max": rule["port_max"],
        "remote_ip_prefix": rule.get("remote_ip_prefix") or rule["remote_cidr"] or None,
        "remote_group_id": rule["remote_group_id"] or None,
    }


def _security_group(group: Raw) -> Raw:
    sent = {rule["id"]: rule for rule in group.get("security_group_rules", ())}
    rules = [{**sent.get(rule["id"], {}), **rule} for rule in group["rules"]]
    return {"security_group_rules": [rule | _rule(rule) for rule in rules]}


def _stack(stack: Raw) -> Raw:
    action, _, status = stack["status"].partition("_")
    return {
        "action": action,
        "status": status,
        "identifier": f"{stack['name']}/{stack['id']}",
        "is_rollback_enabled": not stack.get("disable_rollback", True),
    }


_RESHAPED: Mapping[str, Callable[[Raw], Raw]] = {
    "Server": _server,
    "Flavor": lambda flavor: {"swap": int(flavor.get("swap") or 0)},
    "Image": _image,
    "FloatingIP": _floating_ip,
    "Rule": _rule,
    "SecurityGroup": _security_group,
    "Stack": _stack,
}
