"""What a change of a security group's rules shuts out, or throws open. Either needs a grant."""

import hashlib
from collections.abc import Collection, Mapping
from ipaddress import ip_network

from msgspec.structs import replace

from moorage.base.errors import listing
from moorage.engine.protocol import Step, Target
from moorage.machines.model import OF_SECURITY_GROUP, Rule
from moorage.machines.state import Resource

_ANYONE = ("", "::/0")


def lost(old: Collection[Rule], new: Collection[Rule]) -> list[Rule]:
    return [rule for rule in old if not any(_covers(other, rule) for other in new)]


def opened(old: Collection[Rule], new: Collection[Rule]) -> list[Rule]:
    """The rules that let anyone in where only some networks were."""
    limited = [rule for rule in old if rule.remote not in _ANYONE]
    wide = (rule for rule in lost(new, old) if rule.remote in _ANYONE)
    return [rule for rule in wide if any(_has_ports(rule, it) or _has_ports(it, rule) for it in limited)]


def by_name(rules: Collection[Rule], names: Mapping[str, str]) -> list[Rule]:
    """The rules, with its name for each security group that they give by id."""
    spelt = {OF_SECURITY_GROUP + identifier: OF_SECURITY_GROUP + name for identifier, name in names.items()}
    return [replace(rule, remote=spelt.get(rule.remote, rule.remote)) for rule in rules]


def guarded(update: Step, group: str, found: Resource, rules: Collection[Rule]) -> Step:
    """The step that gives a security group these rules, with the grant that it needs."""
    shut = lost(found.rules, rules)
    wide = opened(found.rules, rules)
    notes = [described(rules)]
    if shut:
        notes.append(f"it no longer admits {described(shut)}")
    if wide:
        notes.append(f"it had {described(found.rules)}")
    grant = target(group, f"security group {found.id}", (shut, wide)) if shut or wide else None
    return replace(update, summary="; ".join(notes), destroys=grant)


def target(group: str, resource: str, change: object) -> Target:
    digest = hashlib.sha256(repr(change).encode()).hexdigest()[:16]
    return Target(f"firewall/{group}" if group else "firewall", f"change {digest} of {resource}")


def described(rules: Collection[Rule]) -> str:
    allowed: dict[str, list[str]] = {}
    for rule in rules:
        ports = "-".join(map(str, dict.fromkeys(rule.ports)))
        remote = "anywhere" if rule.remote in _ANYONE else rule.remote
        allowed.setdefault(f"{rule.protocol or 'everything'} {ports}".strip(), []).append(remote)
    return "; ".join(f"{what} from {listing(dict.fromkeys(remotes))}" for what, remotes in allowed.items())


def _covers(wide: Rule, narrow: Rule) -> bool:
    return _has_ports(wide, narrow) and _has_remote(wide.remote, narrow.remote)


def _has_ports(wide: Rule, narrow: Rule) -> bool:
    if wide.protocol != narrow.protocol:
        return False
    if not wide.ports or not narrow.ports:
        return not wide.ports
    return wide.ports[0] <= narrow.ports[0] and narrow.ports[-1] <= wide.ports[-1]


def _has_remote(wide: str, narrow: str) -> bool:
    try:
        outer = ip_network(wide or "0.0.0.0/0")
        inner = ip_network(narrow or "0.0.0.0/0")
    except ValueError:
        # One of them is a security group.
        return wide == narrow
    return inner.network_address in outer and inner.prefixlen >= outer.prefixlen
