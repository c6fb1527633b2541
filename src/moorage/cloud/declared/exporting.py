"""What a project holds, as the fields that would declare it."""

import contextlib
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from moorage.base.errors import listing
from moorage.cloud import marks
from moorage.cloud.cloud import Cloud
from moorage.cloud.core.collection import Collection, without
from moorage.cloud.core.records import Record
from moorage.cloud.core.resource_api import Fields
from moorage.cloud.declared.comparing import Comparison
from moorage.cloud.declared.data import Verdict, Wish
from moorage.cloud.declared.listings import Listings
from moorage.cloud.declared.shapes import declarable, shape_of
from moorage.cloud.errors import Ambiguous, Forbidden, NotFound, NotOffered
from moorage.cloud.extras.dns import Zones
from moorage.cloud.network.floating_ips import FloatingIP
from moorage.cloud.network.networks import Port, Ports, Router
from moorage.cloud.network.rbac import EVERYONE, RBACPolicy
from moorage.cloud.network.security import Rule, SecurityGroup
from moorage.cloud.network.trunks import Trunk
from moorage.cloud.server_record import Server
from moorage.cloud.storage.volumes import Volumes

_NO_PROJECTS = (
    "flavors",
    "flavor_access",
    "aggregates",
    "volume_types",
    "volume_type_access",
    "network_segments",
    "nodes",
    "node_ports",
)
"""Like keystone's resources, these are the whole cloud's."""
_CONTENT = ("objects", "stacks")
"""These are declared by their content, which is in files."""


class Exported(NamedTuple):
    collections: dict[str, dict[str, Fields]]
    """By collection and key. They name each other by key, and all else by name where that is unambiguous."""
    notes: list[str]
    """What was left out, and why."""


class _Entry(NamedTuple):
    collection: str
    record: Record
    fields: Fields
    """With the name, and with ids for what it names. One of a kind that has no names is called after its kind."""

    @property
    def declared(self) -> Fields:
        return self.fields if shape_of(self.collection).has_name else without(self.fields, "name")


class Export:
    """`is_wanted` is given each resource's mark."""

    def __init__(self, cloud: Cloud, is_wanted: Callable[[str], bool]) -> None:
        self._cloud = Listings(cloud)
        self._is_wanted = is_wanted
        self._notes: list[str] = []

    def exported(self) -> Exported:
        entries = self._proven(_of_the_project([entry for name in declarable() for entry in self._entries(name)]))
        keys = _keys(entries)
        taken = {(collection, key) for (collection, _), key in keys.items()}
        taken |= {(entry.collection, entry.record.name) for entry in entries}

        def called(field: str, collection: str, identifier: str) -> str:
            return keys.get((collection, identifier)) or self._name_of(collection, identifier, taken)

        collections: dict[str, dict[str, Fields]] = {}
        for entry in sorted(entries, key=lambda it: keys[it.collection, it.record.id]):
            key = keys[entry.collection, entry.record.id]
            fields = shape_of(entry.collection).resolved(entry.declared, called)
            collections.setdefault(entry.collection, {})[key] = (
                without(fields, "name") if fields.get("name") == key else fields
            )
        return Exported({name: collections[name] for name in declarable() if name in collections}, self._notes)

    def _entries(self, name: str) -> Iterator[_Entry]:
        shape = shape_of(name)
        if shape.api.service == "identity" or shape.api.listed_in or shape.is_setting or name in _NO_PROJECTS:
            return
        found = [_Entry(name, it, fields) for it in self._own(name) if (fields := self._fields(name, it)) is not None]
        counts = Counter(_identity(entry) for entry in found)
        for entry in found:
            if not entry.fields["name"]:
                self._notes.append(f"left out: {shape.noun} {entry.record.id}, which has no name")
            elif counts[_identity(entry)] > 1:
                self._notes.append(f"left out: {_called(entry)} ({entry.record.id}), since another has that name")
            else:
                yield entry

    def _own(self, name: str) -> list[Any]:
        collection: Collection[Any] = getattr(self._cloud, name)
        if name == "objects" or not self._cloud.offers(collection._declared.service):
            return []
        try:
            records = [it for it in collection.list() if collection._is_own(it)]
        except NotOffered:
            return []
        except Forbidden as error:
            self._notes.append(f"left out: all {name.replace('_', ' ')}: {error}")
            return []
        if name in _CONTENT and records:
            self._notes.append(f"left out: the {name} {listing(it.name for it in records)}, which need their files")
            return []
        whole = map(collection._by_id, (it.id for it in records)) if collection._declared.brief_list else records
        return [
            it for it in whole if it and self._is_wanted(mark := getattr(it, "mark", "")) and not marks.is_part(mark)
        ]

    def _fields(self, name: str, record: Any) -> Fields | None:
        """It is None for what a cloud makes by itself, along with something else."""
        if isinstance(record, Port) and not _is_made_by_hand(record):
            return None
        if name == "dns_records" and _is_the_zones_own(record, self._cloud._of(Zones).get(record.zone_id)):
            return None
        if isinstance(record, RBACPolicy) and record.target_project_id == EVERYONE:
            # It stands for a resource's own `shared` or `external`.
            return None
        shape = shape_of(name)
        blank = shape.api.record()
        unsaid = {"project_id", *shape.api.inputs, *shape.api.not_imported.split()}
        given = (it for it in shape.shown if it in shape.api.settable - unsaid)
        differing = (
            it for it in given if getattr(record, it) != getattr(blank, it) or it in shape.api.required.split()
        )
        shown = shape.linkable(record)
        fields = {"name": record.name if shape.has_name else shape.noun.lower().replace(" ", "_")}
        fields |= {shape.spelt(it): _without_ids(shown[it]) for it in differing}
        if isinstance(record, SecurityGroup):
            fields["rules"] = _rules(record)
        elif isinstance(record, FloatingIP):
            fields = self._address(record)
        elif isinstance(record, Router) and record.snat:
            # It is the usual, and a member may not ask for it.
            del fields["snat"]
        elif isinstance(record, Trunk) and record.subports:
            fields["subports"] = [{"port": it.port_id, "segmentation_id": it.segmentation_id} for it in record.subports]
        elif isinstance(record, Server):
            fields |= self._server(record)
        return {field: value for field, value in fields.items() if field == "name" or value not in ("", None)}

    def _address(self, record: FloatingIP) -> Fields:
        port = self._cloud._of(Ports)._by_id(record.port_id) if record.port_id else None
        target = {"port": port.id} if port and _is_made_by_hand(port) and port.name else {"server": record.server_id}
        return {"name": record.name or record.address, "pool": record.pool, "tags": [*record.tags] or None, **target}

    def _server(self, server: Server) -> Fields:
        ports = self._cloud._of(Ports)._matching({"device_id": server.id}) if self._cloud.offers("network") else []
        volumes = [it for it in map(self._cloud._of(Volumes)._by_id, server.volume_ids) if it]
        boot = None if server.image_id else next((it for it in volumes if it.bootable), None)
        fields = {
            "image": server.image_id,
            "boot_volume": boot and boot.id,
            "flavor": server.flavor,
            "keypair": server.keypair,
            "networks": sorted({it.network_id for it in ports if not it.name}),
            "ports": sorted(it.id for it in ports if it.name),
            "security_groups": sorted({group for it in ports for group in it.security_group_ids}),
            "volumes": [it.id for it in volumes if it is not boot],
        }
        return {field: value for field, value in fields.items() if value}

    def _proven(self, entries: list[_Entry]) -> list[_Entry]:
        """The entries, less whatever would keep a plan from being empty."""
        proven = []
        while entries:
            wishes = {str(at): Wish(it.collection, it.declared) for at, it in enumerate(entries)}
            findings = Comparison(self._cloud, wishes, {}).findings().values()
            doubtful = []
            for entry, finding in zip(entries, findings, strict=True):
                if finding.verdict == Verdict.SAME and finding.found and finding.found.id == entry.record.id:
                    proven.append(entry)
                    continue
                cause = finding.cause or "it would not be found as it is"
                spare = entry.declared.keys() - shape_of(entry.collection).key
                if fields := sorted(spare & {finding.field} or spare):
                    self._notes.append(f"left out: the {listing(fields)} of {_called(entry)}: {cause}")
                    doubtful.append(entry._replace(fields=without(entry.fields, *fields)))
                else:
                    self._notes.append(f"left out: {_called(entry)}: {cause}")
            entries = doubtful
        return proven

    def _name_of(self, name: str, identifier: str, taken: set[tuple[str, str]]) -> str:
        """The name of what is not exported, or its id if the name could mean another."""
        collection: Collection[Any] = getattr(self._cloud, name)
        with contextlib.suppress(Ambiguous, NotFound, Forbidden, NotOffered):
            record = collection.get(identifier)
            if record.name and (name, record.name) not in taken and collection.get(record.name).id == record.id:
                return str(record.name)
        return identifier


def _of_the_project(entries: list[_Entry]) -> list[_Entry]:
    """What has no name is part of another resource, as a rule is of a QoS policy. It goes only with that one."""
    ids = {entry.record.id for entry in entries}

    def belongs(entry: _Entry) -> bool:
        shape = shape_of(entry.collection)
        return shape.has_name or any(name in ids for _, _, name in shape.references(entry.fields))

    return list(filter(belongs, entries))


def _keys(entries: list[_Entry]) -> dict[tuple[str, str], str]:
    """By collection and id. A name is its own key, unless another has it too, as DNS records of two types do."""
    keys = {}
    names = {(entry.collection, entry.fields["name"]) for entry in entries}
    used = set()
    for entry in sorted(entries, key=_identity):
        key = name = entry.fields["name"]
        number = 1
        while (entry.collection, key) in used or (key != name and (entry.collection, key) in names):
            number += 1
            key = f"{name}-{number}"
        used.add((entry.collection, key))
        keys[entry.collection, entry.record.id] = key
    return keys


def _identity(entry: _Entry) -> tuple[str, ...]:
    return tuple(str(entry.fields.get(field)) for field in sorted(shape_of(entry.collection).key))


def _called(entry: _Entry) -> str:
    return f"{shape_of(entry.collection).noun} '{entry.fields['name']}'"


def _without_ids(value: Any) -> Any:
    """A port's address, for one, says which subnet it is in."""
    if not isinstance(value, list):
        return value
    return [{k: v for k, v in it.items() if not k.endswith("_id")} if isinstance(it, Mapping) else it for it in value]


def _is_made_by_hand(port: Port) -> bool:
    return not port.device_owner or bool(port.name and port.device_owner.startswith("compute:"))


def _is_the_zones_own(record: Any, zone: Record) -> bool:
    return bool(record.type in ("SOA", "NS") and record.name == zone.name)


def _rules(group: SecurityGroup) -> list[Fields]:
    """The two rules that let everything out are left unsaid, if it has no other egress rule."""
    rules = sorted(map(_rule, group.rules), key=repr)
    outward = [rule for rule in rules if "direction" in rule]
    usual = [
        {"direction": "egress", "protocol": "any"},
        {"direction": "egress", "ethertype": "IPv6", "protocol": "any"},
    ]
    is_usual = sorted(outward, key=repr) == sorted(usual, key=repr)
    return [rule for rule in rules if not (is_usual and rule in outward)]


def _rule(rule: Rule) -> Fields:
    ports: Fields = {"port_min": rule.port_min, "port_max": rule.port_max}
    if rule.port_min == rule.port_max and "icmp" not in rule.protocol:
        ports = {"port": rule.port_min}
    fields = {
        "direction": rule.direction if rule.direction == "egress" else None,
        "ethertype": rule.ethertype if rule.ethertype == "IPv6" and not rule.remote_cidr else None,
        "protocol": rule.protocol or "any",
        **ports,
        "remote_cidr": rule.remote_cidr,
        "remote_group": rule.remote_group_id,
        "description": rule.description,
    }
    return {field: value for field, value in fields.items() if value not in ("", None)}
