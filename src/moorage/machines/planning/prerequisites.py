"""What servers need in a cloud: a key pair, security groups, and a network if the project has none."""

from collections.abc import Collection, Iterator
from typing import Any

from msgspec.structs import replace

from moorage.engine.protocol import Step
from moorage.hosts.calls import controller_call
from moorage.machines import acting
from moorage.machines.model import Network, Rule
from moorage.machines.planning import firewalls
from moorage.machines.planning.steps import OfPrerequisite, cloud_step
from moorage.machines.snapshot import MachinesSnapshot
from moorage.machines.state import OWN_GROUP, Resource

_AMONG_OURSELVES = tuple(Rule(protocol, (), OWN_GROUP) for protocol in ("icmp", "tcp", "udp"))
_NOUNS = {"keypairs": "key pair", "security_groups": "security group"}


def noun(kind: str) -> str:
    return _NOUNS.get(kind, kind.removesuffix("s").replace("_ip", " IP"))


def making(
    snapshot: MachinesSnapshot, cloud: str, groups: Collection[str], network: Network | None, spare: bool
) -> Iterator[Step]:
    """The steps that create or update prerequisites, for the groups that have servers in the cloud or are about to."""
    account = snapshot.accounts[cloud]
    state = snapshot.cloud_states[cloud]

    def ensure(kind: str, summary: str, group: str = "", /, **fields: Any) -> Step:
        name = account.security_group(group)
        action = "update" if state.prerequisite(kind, name) else "create"
        make = controller_call(acting.ensure)(account=account, kind=kind, name=name, fields=fields, spare=spare)
        title = f"{noun(kind)} of {group}" if group else noun(kind)
        return cloud_step(cloud, title, action, summary, make, subject=OfPrerequisite(noun(kind)))

    if not state.prerequisite("keypairs", account.name):
        yield ensure("keypairs", "the site's key", public_key=account.public_key)
    wanted: dict[str, tuple[Rule, ...]] = {}
    if state.secures:
        wanted = {"": _AMONG_OURSELVES} | {name: snapshot.groups[name].rules for name in sorted(groups)}
    for group, rules in wanted.items():
        found = state.prerequisite("security_groups", account.security_group(group))
        if not found or found.rules != rules:
            summary = firewalls.described(rules) if group else "the site's machines may reach each other"
            update = ensure("security_groups", summary, group, rules=rules)
            yield _guarded(update, group, found, rules) if found else update
    if not network:
        return
    subnet = state.prerequisite("subnets", account.name)
    router = state.prerequisite("routers", account.name)
    if not state.prerequisite("networks", account.name):
        yield ensure("networks", "for the site's machines")
    if subnet and subnet.cidr != network.cidr:
        cause = f"it is {subnet.cidr}, which cannot change under its servers; write that, or destroy them first"
        yield cloud_step(cloud, "subnet", "update", network.cidr, blocked=cause, subject=OfPrerequisite("subnet"))
    elif not subnet or subnet.dns_servers != network.dns_servers:
        yield ensure("subnets", network.cidr, network=account.name, cidr=network.cidr, dns_servers=network.dns_servers)
    if state.routes and not (router and router.joined):
        yield ensure("routers", "to the external network", external_network=True, subnets=[account.name])


def _guarded(update: Step, group: str, found: Resource, rules: tuple[Rule, ...]) -> Step:
    lost = firewalls.lost(found.rules, rules)
    opened = firewalls.opened(found.rules, rules)
    if not lost and not opened:
        return update
    notes = [update.summary]
    if lost:
        notes.append(f"it no longer admits {firewalls.described(lost)}")
    if opened:
        notes.append(f"it had {firewalls.described(found.rules)}")
    target = firewalls.target(group, f"security group {found.id}", (lost, opened))
    return replace(update, summary="; ".join(notes), destroys=target, lane=update.name)


def removing(snapshot: MachinesSnapshot, cloud: str) -> Iterator[Step]:
    """The steps that delete prerequisites, once no group lists the cloud and nothing of ours uses them."""
    account = snapshot.accounts[cloud]
    state = snapshot.cloud_states[cloud]
    listed = snapshot.places.get(cloud, {})
    kept = {account.security_group(group) for group in ("", *listed)} if listed else set()
    ports = [it for it in state.orphans if it.kind != "volumes"]
    for resource in (resource for resource in state.prerequisites if resource.name not in kept):
        group = resource.name.removeprefix(account.name).removeprefix("-")
        users = [it for it in state.servers if not group or resource.name in it.security_groups or it.status == "BUILD"]
        delete = controller_call(acting.delete)(account=account, kind=resource.kind, identifier=resource.id)
        name = f"{noun(resource.kind)} of {group}" if group else noun(resource.kind)
        waits = "its servers to go" if users or ports else ""
        yield cloud_step(cloud, name, "delete", "", delete, waits=waits, lane=f"removing {group}")
