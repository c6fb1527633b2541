"""What groups and hosts need in a cloud besides their servers, as the resources that a site could declare."""

from collections.abc import Collection, Iterator
from typing import Any

from msgspec.structs import replace

from moorage.base.errors import Position
from moorage.machines.model import OF_MACHINES, OF_SECURITY_GROUP, Group, Network, Place, Rule
from moorage.machines.snapshot import MachinesSnapshot
from moorage.machines.state import OWN_GROUP, Account
from moorage.resources.model import Resource, address_of

_AMONG_OURSELVES = tuple(Rule(protocol, (), OWN_GROUP) for protocol in ("icmp", "tcp", "udp"))
OF_A_NETWORK = ("networks", "subnets", "routers")
"""Each is on the one before it."""


def _resource(at: Position, collection: str, name: str, /, **fields: Any) -> Resource:
    return Resource(at, collection, name, {"name": name, **fields})


def of_site(snapshot: MachinesSnapshot, cloud: str, network: Network | None) -> Iterator[Resource]:
    account = snapshot.accounts[cloud]
    state = snapshot.cloud_states[cloud]
    places = snapshot.places[cloud].values()
    at = next(iter(places)).lines["cloud"]
    yield _resource(at, "keypairs", account.name, public_key=account.public_key)
    if state.secures:
        yield _resource(at, "security_groups", account.name, rules=_rule_fields(_AMONG_OURSELVES, account.name))
    if not network:
        return
    at = next((it.lines["network"] for it in places if isinstance(it.network, Network)), at)
    yield _resource(at, "networks", account.name)
    yield _resource(
        at, "subnets", account.name, network=account.name, cidr=network.cidr, dns_servers=list(network.dns_servers)
    )
    if state.routes:
        # Subnets that others have plugged into the router stay.
        router = state.prerequisite("routers", account.name)
        subnet = state.prerequisite("subnets", account.name)
        others = [it for it in (router.users if router else ()) if not subnet or it != subnet.id]
        yield _resource(at, "routers", account.name, external_network=True, subnets=[account.name, *others])


def with_admitted(snapshot: MachinesSnapshot, groups: Collection[str]) -> list[str]:
    """The groups, and all that their rules name. A rule needs the security group that it admits."""
    found = sorted(groups)
    for name in found:
        found += [it for it in snapshot.groups[name].admitted if it in snapshot.groups and it not in found]
    return found


def of_group(snapshot: MachinesSnapshot, cloud: str, name: str) -> Iterator[Resource]:
    account = snapshot.accounts[cloud]
    group = snapshot.groups[name]
    place = snapshot.places[cloud][name]
    if snapshot.cloud_states[cloud].secures:
        own = account.security_group(name)
        # The rules stay as they are while they may name a group that `resources:` is yet to make.
        is_early = group.admitted_security_groups and snapshot.awaited[name]
        rules = {} if is_early else {"rules": _rule_fields(rules_of(snapshot, cloud, name), own)}
        yield _resource(group.rules_at or group.at, "security_groups", own, **rules)
    if place.server_group:
        at = place.lines["server_group"]
        yield _resource(at, "server_groups", account.server_group(name, place), policy=place.server_group)


def rules_of(snapshot: MachinesSnapshot, cloud: str, name: str) -> tuple[Rule, ...]:
    """The rules of a group's security group, as a look reports them. The empty name is the whole site's."""
    if not name:
        return _AMONG_OURSELVES
    account = snapshot.accounts[cloud]
    group = snapshot.groups[name]
    rules = set(_AMONG_OURSELVES if group.isolated else ())
    for rule in group.rules:
        if rule.remote.startswith(OF_MACHINES):
            # A group with no machines has no security group, and there is nobody to admit.
            if (other := rule.remote.removeprefix(OF_MACHINES)) in snapshot.groups:
                rules.add(replace(rule, remote=OF_SECURITY_GROUP + account.security_group(other)))
        else:
            rules.add(rule)
    return tuple(sorted(rules))


def _rule_fields(rules: Collection[Rule], own: str) -> list[dict[str, Any]]:
    def remote(rule: Rule) -> dict[str, str]:
        if rule.remote == OWN_GROUP:
            return {"remote_group": own}
        if rule.remote.startswith(OF_SECURITY_GROUP):
            return {"remote_group": rule.remote.removeprefix(OF_SECURITY_GROUP)}
        return {"remote_cidr": rule.remote or "0.0.0.0/0"}

    return [
        {"protocol": rule.protocol, **remote(rule), **dict(zip(("port_min", "port_max"), rule.ports, strict=False))}
        for rule in rules
    ]


def of_host(account: Account, host: str, place: Place) -> Iterator[Resource]:
    """What outlives a host's server."""
    for key, volume in place.lasting_volumes.items():
        given = {name: it for name, it in (("type", volume.type), ("zone", volume.zone)) if it}
        name = account.lasting_volume(host, key)
        yield _resource(place.lines["lasting_volumes"], "volumes", name, size=volume.size, **given)
    if place.lasting_ip:
        yield _resource(place.lines["lasting_ip"], "floating_ips", account.lasting_ip(host))


def declared(snapshot: MachinesSnapshot, cloud: str) -> set[str]:
    """The addresses of all that the files could call for in a cloud, whether or not a server needs it now."""
    account = snapshot.accounts[cloud]
    found: set[str] = set()
    for name, place in snapshot.places.get(cloud, {}).items():
        group = snapshot.groups[name]
        found |= before_a_server(account, group, place)
        found |= {it.address for host in group.hosts for it in of_host(account, host, place)}
    return found


def before_a_server(account: Account, group: Group, place: Place) -> set[str]:
    """The addresses of what any server of a group may stand on."""
    found = {address_of(it, account.name) for it in ("keypairs", "security_groups", *OF_A_NETWORK)}
    found.add(address_of("security_groups", account.security_group(group.name)))
    if place.server_group:
        found.add(address_of("server_groups", account.server_group(group.name, place)))
    return found
