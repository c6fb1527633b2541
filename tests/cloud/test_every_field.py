"""For each field of each collection, `ensure` with another value changes the resource or refuses.

The fields come from the declarations. A new one gets two values by its type, and fails here until it has a row below
if that is not enough.
"""

import base64
import hashlib
import io
import typing
from collections.abc import Mapping

import pytest

import moorage.cloud
from moorage import InputError
from moorage.base.values import Secret
from moorage.cloud import Rejected
from moorage.cloud.cloud import COLLECTIONS
from moorage.cloud.compute import server_checks
from moorage.cloud.compute.create_request import user_data_digest
from moorage.cloud.core.collection import Collection
from moorage.cloud.core.resource_api import id_field
from moorage.cloud.network.networks import Ports
from tests.cloud.every_service import APIS, WORDS, EveryService, id_of

WRITABLE = [name for name, each in COLLECTIONS.items() if issubclass(each, Collection)]
MARK = "moorage:default:0123456789abcdef"
NO_PROPERTY = {"images.method", "objects.segment_size", "floating_ips.reuse", "servers.reuse_ip"}
"""These say how to go about it, and nothing of the resource."""

IPS, CIDRS = ("10.0.0.1", "10.0.0.2"), ("10.0.1.0/24", "10.0.2.0/24")
VALUES = {
    **dict.fromkeys(("address", "gateway_ip"), IPS),
    **dict.fromkeys(("cidr", "remote_cidr"), CIDRS),
    **dict.fromkeys(("dns_servers", "allowed_addresses"), tuple((it,) for it in IPS)),
    **dict.fromkeys(("password", "secret"), ("secret-one", "secret-two")),
    **dict.fromkeys(("file", "data"), (b"one", b"two")),
    "allocation_pools": [[{"start": it, "end": it}] for it in IPS],
    "routes": [[{"destination": it, "nexthop": IPS[0]}] for it in CIDRS],
    **{name: [[{"ip_address": it}] for it in IPS] for name in ("fixed_ips", "external_fixed_ips")},
    "prefixes": [[it] for it in CIDRS],
    "subports": [[{"port": "one", "segmentation_id": vlan}] for vlan in (1, 2)],
    "action": ("access_as_shared", "access_as_external"),
    "ip_version": (4, 6),
    "prefix_length": (24, 25),
    "internal_ip": IPS,
    **dict.fromkeys(("external_port", "internal_port"), ("1", "2")),
    "node_ports.mac": ("02:00:00:00:00:01", "02:00:00:00:00:02"),
    "image_members.status": ("pending", "accepted"),
    "qos_rules.type": (
        "bandwidth_limit",
        "dscp_marking",
        "minimum_bandwidth",
        "packet_rate_limit",
        "minimum_packet_rate",
    ),
    "routers.ports": [[it] for it in WORDS],
    "snat": (False, True),
    "members": [[{"address": it, "port": 80}] for it in IPS],
    "rules": [[{"protocol": "tcp", "port": port}] for port in (1, 2)],
    "public_key": [f"ssh-ed25519 {it}" for it in WORDS],
    "expires_at": ("2098-01-01T00:00:00Z", "2099-01-01T00:00:00Z"),
    "policy": ("affinity", "anti-affinity"),
    "visibility": ("private", "public"),
    "ipv6_mode": ("slaac", "dhcpv6-stateful"),
    "direction": ("ingress", "egress"),
    "ethertype": ("IPv4", "IPv6"),
    "interface": ("public", "internal"),
    "algorithm": ("ROUND_ROBIN", "SOURCE_IP"),
    "roles": (["reader"], ["member"]),
    "security_group_rules.protocol": ("tcp", "udp"),
    "security_group_rules.port": (1, 2),
    "stacks.template": [{"description": it} for it in WORDS],
    "stacks.files": [{"file": it} for it in WORDS],
    **dict.fromkeys(("volumes.type", "volumes.image", "volumes.snapshot", "volumes.source_volume"), WORDS),
    **dict.fromkeys(("floating_ips.pool", "floating_ips.server", "floating_ips.port"), WORDS),
    **{f"servers.{name}": WORDS for name in ("image", "flavor", "keypair", "user_data", "server_group", "ip_pool")},
    **{f"servers.{name}": [[it] for it in WORDS] for name in ("security_groups", "networks", "ports")},
    **dict.fromkeys(("servers.public_ip", "servers.keep_boot_volume"), (False, True)),
    "servers.boot_volume": (False, 1),
    "servers.volumes": [[{"size": size}] for size in (1, 2)],
}
# The number of the type of QoS rule that has each field, where that is not the first.
RULE_TYPES = {"dscp_mark": 1, "min_kbps": 2, "max_kpps": 3, "max_burst_kpps": 3, "min_kpps": 4}


def add(fake, collection, name, **raw):
    fake.held[collection].append(shown(fake, collection, name, needed(collection, "")) | raw)


def amend(fake, collection, n, **raw):
    fake.held[collection][n] = fake.held[collection][n] | raw


def with_volume(fake, name, size=1, part=True):
    attached = {"status": "in-use", "attachments": [{"server_id": id_of("servers", "subject")}]}
    add(fake, "volumes", name, size=size, metadata={"moorage_mark": f"{MARK}:part" * part}, **attached)
    return {"os-extended-volumes:volumes_attached": [{"id": id_of("volumes", name)}]}


def with_address(fake, n):
    pointing = {"fixed_ip_address": IPS[0], "port_details": {"device_id": id_of("servers", "subject")}}
    amend(fake, "floating_ips", 0, floating_network_id=id_of("networks", WORDS[n]), port_id="p", **pointing)


def with_port(fake, n):
    amend(fake, "ports", n, device_id=id_of("servers", "subject"), network_id=id_of("networks", WORDS[n]))


def user_data(fake, n):
    digest = user_data_digest(Secret(base64.b64encode(WORDS[n].encode()).decode()), MARK)
    return {"metadata": {"moorage_mark": MARK, "moorage_user_data": digest}}


def interface(fake, n):
    owner = {"device_id": id_of("routers", "subject"), "device_owner": "network:router_interface"}
    amend(fake, "ports", 0, fixed_ips=[{"subnet_id": id_of("subnets", WORDS[n])}], **owner)


def plugged(fake, n):
    amend(fake, "ports", 1 - n, device_id="")
    amend(fake, "ports", n, device_id=id_of("routers", "subject"), device_owner="network:router_interface")


def sharing(object_type, collection):
    return lambda fake, n: {"object_type": object_type, "object_id": id_of(collection, WORDS[n])}


def members(fake, n):
    fake.documents["members"] = {"members": [{"address": IPS[n], "protocol_port": 80, "weight": 1}]}
    return {"members": [{"id": "m"}]}


def ports(n):
    return {"protocol": "tcp", "port_range_min": n + 1, "port_range_max": n + 1}


def checksum(n):
    return hashlib.md5(WORDS[n].encode()).hexdigest()


# How a service shows the n-th value, where that is not under the field's own name on the wire.
SHOWN = {
    "servers.image": lambda fake, n: {"image": {"id": id_of("images", WORDS[n])}},
    "servers.flavor": lambda fake, n: {"flavor": {"original_name": WORDS[n]}},
    "servers.keypair": lambda fake, n: {"key_name": WORDS[n]},
    "servers.zone": lambda fake, n: {"OS-EXT-AZ:availability_zone": WORDS[n]},
    "servers.user_data": user_data,
    "servers.server_group": lambda fake, n: amend(fake, "server_groups", n, members=[id_of("servers", "subject")]),
    "servers.security_groups": lambda fake, n: {"security_groups": [{"name": WORDS[n]}]},
    "servers.networks": with_port,
    "servers.ports": with_port,
    "servers.boot_volume": lambda fake, n: with_volume(fake, "subject-boot") if n else {"image": {"id": "i"}},
    "servers.keep_boot_volume": lambda fake, n: with_volume(fake, "subject-boot", part=not n),
    "servers.volumes": lambda fake, n: with_volume(fake, "subject-1", n + 1),
    "servers.public_ip": lambda fake, n: with_address(fake, 0) if n else with_port(fake, 0),
    "servers.ip_pool": with_address,
    "server_groups.policy": lambda fake, n: {"policies": [VALUES["policy"][n]]},
    "images.file": lambda fake, n: {"checksum": checksum(n)},
    "images.properties": lambda fake, n: {"key": WORDS[n]},
    "volumes.image": lambda fake, n: {"volume_image_metadata": {"image_id": id_of("images", WORDS[n])}},
    "volumes.snapshot": lambda fake, n: {"snapshot_id": id_of("volume_snapshots", WORDS[n])},
    "volumes.source_volume": lambda fake, n: {"source_volid": id_of("volumes", WORDS[n])},
    "volume_backups.incremental": lambda fake, n: {"is_incremental": bool(n)},
    "ports.allowed_addresses": lambda fake, n: {"allowed_address_pairs": [{"ip_address": IPS[n]}]},
    "routers.subnet_ids": interface,
    "routers.ports": plugged,
    "subnets.prefix_length": lambda fake, n: {"cidr": f"10.0.1.0/{VALUES['prefix_length'][n]}"},
    "trunks.subports": lambda fake, n: {"sub_ports": [{"port_id": id_of("ports", "one"), "segmentation_id": n + 1}]},
    "rbac_policies.network_id": sharing("network", "networks"),
    "rbac_policies.qos_policy_id": sharing("qos_policy", "qos_policies"),
    "rbac_policies.security_group_id": sharing("security_group", "security_groups"),
    "rbac_policies.subnet_pool_id": sharing("subnetpool", "subnet_pools"),
    "rbac_policies.address_scope_id": sharing("address_scope", "address_scopes"),
    "floating_ips.pool": lambda fake, n: {"floating_network_id": id_of("networks", WORDS[n])},
    "floating_ips.server": lambda fake, n: {"port_details": {"device_id": id_of("servers", WORDS[n])}},
    "floating_ips.port": lambda fake, n: {"port_id": id_of("ports", WORDS[n])},
    "security_groups.rules": lambda fake, n: {"security_group_rules": [{"id": "r", **ports(n)}]},
    "security_group_rules.port": lambda fake, n: ports(n),
    "containers.public": lambda fake, n: {"x-container-read": ".r:*" * n},
    "containers.metadata": lambda fake, n: {"x-container-meta-key": WORDS[n]},
    "objects.file": lambda fake, n: {"etag": checksum(n)},
    "objects.data": lambda fake, n: {"etag": checksum(n)},
    "objects.content_type": lambda fake, n: {"content-type": WORDS[n]},
    "objects.metadata": lambda fake, n: {"x-object-meta-key": WORDS[n]},
    "users.password": lambda fake, n: fake.documents.update(secret=VALUES["secret"][n]),
    "application_credentials.secret": lambda fake, n: fake.documents.update(secret=VALUES["secret"][n]),
    "application_credentials.roles": lambda fake, n: {"roles": [{"name": it} for it in ("reader", "member")[: n + 1]]},
    "stacks.template": lambda fake, n: fake.documents.update(template=VALUES["stacks.template"][n]),
    "stacks.files": lambda fake, n: fake.documents.update(files=VALUES["stacks.files"][n]),
    "shares.type": lambda fake, n: {"share_type_name": WORDS[n]},
    "listeners.load_balancer_id": lambda fake, n: {"loadbalancers": [{"id": id_of("load_balancers", WORDS[n])}]},
    "pools.listener_id": lambda fake, n: {"listeners": [{"id": id_of("listeners", WORDS[n])}]},
    "pools.members": members,
    "health_monitors.pool_id": lambda fake, n: {"pools": [{"id": id_of("pools", WORDS[n])}]},
}
# What else each resource of a collection has, so that it can be used.
USUAL = {
    "servers": {"metadata": {"moorage_mark": MARK}, "addresses": {"lan": [{"addr": IPS[0], "version": 4}]}},
    "networks": {"router:external": True},
    "port_forwardings": {"internal_port": 1},
    "ports": {"device_id": "", "fixed_ips": [{"ip_address": IPS[0]}]},
    **{name: {"domain_id": "default"} for name in ("projects", "users", "groups")},
}


def values(collection, field):
    api = APIS[collection]
    for ref, other in api.refs.items():
        if id_field(ref) == field:
            ids = [id_of(other, word) for word in WORDS]
            return [[it] for it in ids] if ref.endswith("s") else ids
    if listed := VALUES.get(f"{collection}.{field}") or VALUES.get(field):
        return listed
    annotation = typing.get_type_hints(api.record)[field]
    if origin := typing.get_origin(annotation):
        by_origin = {Mapping: [{"key": it} for it in WORDS], tuple: [[it] for it in WORDS]}
        return by_origin.get(origin) or {str: WORDS, int: (1, 2)}[typing.get_args(annotation)[0]]
    return {str: WORDS, int: (1, 2), bool: (False, True)}[annotation]


def needed(collection, field):
    """The fields that go with one, each with the number of its value."""
    names = set(APIS[collection].required.split()) - {"name"}
    if collection == "grants":
        names |= {"group_id" if field == "group_id" else "user_id", "domain_id" if "domain" in field else "project_id"}
    names |= {"protocol"} if collection in ("security_group_rules", "port_forwardings") else set()
    names |= {"external_network_id"} if field in ("snat", "external_fixed_ips") else set()
    if collection == "rbac_policies":
        names |= {"action", field if f"{collection}.{field}" in SHOWN else "network_id"}
    types = {"type": RULE_TYPES[field]} if collection == "qos_rules" and field in RULE_TYPES else {}
    return dict.fromkeys(sorted(names), 0) | types


def shown(fake, collection, name, chosen):
    api, special = APIS[collection], {}
    for field, n in chosen.items():
        if show := SHOWN.get(f"{collection}.{field}"):
            special |= show(fake, n) or {}
    plain = {field: values(collection, field)[n] for field, n in chosen.items() if f"{collection}.{field}" not in SHOWN}
    assert not plain.keys() & api.inputs.keys(), "say in SHOWN how the service shows it"
    named = {"id": id_of(collection, name), "name": name} | ({"status": api.ready.split()[0]} if api.ready else {})
    raw = USUAL.get(collection, {}) | api.write(named | plain) | special
    if collection == "grants":
        raw["scope"] = {key.removesuffix(".id"): {"id": it} for key, it in raw["scope"].items()}
    if collection == "qos_rules":
        raw = {"direction": "egress" * (raw["type"] != "dscp_marking"), **raw}
    if collection in ("dns_zones", "dns_records"):
        raw["name"] = f"{name}."
    return raw | ({"description": name} if collection == "floating_ips" else {})


def holding(fake, collection, chosen):
    fake.documents, fake.heads = {}, {"/box": {}}
    fake.held = {name: [shown(fake, name, word, needed(name, "")) for word in WORDS] for name in WRITABLE}
    for n in (0, 1):
        amend(fake, "ports", n, device_id=id_of("servers", WORDS[n]))
        amend(fake, "floating_ips", n, floating_ip_address=f"203.0.113.{n}")
    if not APIS[collection].path:
        fake.heads["/subject"] = {"content-length": "3"}
        for field, n in chosen.items():
            fake.heads["/subject"] |= SHOWN[f"{collection}.{field}"](fake, n)
        return
    raw = shown(fake, collection, "subject", chosen)
    fake.held[collection] = [raw, *(fake.held[collection] if "name" in APIS[collection].settable else ())]
    if collection == "qos_rules":
        for n in (0, 1):
            amend(fake, "qos_policies", n, rules=[raw] * (raw["qos_policy_id"] == id_of("qos_policies", WORDS[n])))


def outcome(fake, collection, chosen):
    api, fields = APIS[collection], {}
    for field, n in chosen.items():
        value = values(collection, field)[n]
        fields[field] = io.BytesIO(value) if field == "file" else value
    name = {"objects": "box/subject", "dns_records": "subject."}.get(collection, "subject")
    fake.requests.clear()
    fake.client.forget()
    try:
        return getattr(fake.client, collection).ensure(name if "name" in api.settable else None, **fields).action
    except InputError as error:
        assert not fake.writes
        return f"refused: {error}"
    except Rejected:
        assert fake.writes
        return "written"


def violations(fake, collection):
    for field in sorted(APIS[collection].settable - {"name"}):
        for has in (0, 1) if f"{collection}.{field}" not in NO_PROPERTY else ():
            rest = needed(collection, field)
            holding(fake, collection, rest | {field: has})
            if (same := outcome(fake, collection, rest | {field: has})) != "unchanged":
                yield f"{field} with the value that it has is {same}"
            other = outcome(fake, collection, rest | {field: 1 - has})
            if not other.startswith(("written", "refused")):
                yield f"{field} with another value is {other}"


@pytest.fixture
def fake():
    with EveryService() as fake, moorage.cloud.connect(auth=fake.auth, timeout=20) as fake.client:
        yield fake


@pytest.mark.parametrize("collection", WRITABLE)
def test_another_value_is_written_or_refused(fake, collection):
    assert list(violations(fake, collection)) == []


def test_a_field_that_is_not_compared_is_found(fake, monkeypatch):
    monkeypatch.setattr(server_checks, "_interfaces", lambda *_: ())
    assert "networks with another value is unchanged" in violations(fake, "servers")


def test_a_change_that_is_not_sent_is_found(fake, monkeypatch):
    monkeypatch.setattr(Ports, "_apply", lambda *_: None)
    assert "allowed_addresses with another value is updated" in violations(fake, "ports")
