"""Security groups and their rules, from neutron or from nova."""

import builtins
import re
from collections.abc import Mapping, Sequence
from typing import Any

from msgspec.structs import asdict, replace

from moorage.base.errors import refusal, suggest
from moorage.cloud.core.collection import Collection, Diff, without
from moorage.cloud.core.records import Change, Raw, Resource, frozen, several, text
from moorage.cloud.core.resource_api import Fields, ResourceApi, cidr, one_of
from moorage.cloud.errors import Conflict, Rejected
from moorage.cloud.network.common import NOVA_PROXY, neutron, source

# Neutron keeps a protocol as it was spelt, and refuses the other spelling as a duplicate.
_PROTOCOLS = {
    "any": "", "-1": "", "0": "", "icmpv6": "ipv6-icmp",
    "1": "icmp", "2": "igmp", "4": "ipip", "6": "tcp", "8": "egp", "17": "udp", "33": "dccp", "41": "ipv6-encap",
    "43": "ipv6-route", "44": "ipv6-frag", "46": "rsvp", "47": "gre", "50": "esp", "51": "ah", "58": "ipv6-icmp",
    "59": "ipv6-nonxt", "60": "ipv6-opts", "89": "ospf", "112": "vrrp", "113": "pgm", "132": "sctp", "136": "udplite",
}  # fmt: skip
_NAMED = {*_PROTOCOLS.values(), "any", "hopopt", "ip"} - {""}
_WITH_PORTS = ("tcp", "udp", "sctp", "dccp", "udplite")
_MEANING = ("direction", "ethertype", "protocol", "port_min", "port_max", "remote_cidr", "remote_group_id")
_FOR_ANY = {
    **dict.fromkeys(("remote_cidr", "remote_group", "remote_group_id"), "remote_cidr 0.0.0.0/0 to admit everyone"),
    **dict.fromkeys(("port", "port_min", "port_max"), "leave it out for every port"),
    "protocol": "any for every protocol",
}


class Rule(Resource, frozen=True, kw_only=True):
    """A security group's rule, in canonical form: "any" is empty or None.

    For ICMP the ports are the type and the code.
    """

    description: str = ""
    security_group_id: str = ""
    direction: str = "ingress"
    ethertype: str = "IPv4"
    protocol: str = ""
    port_min: int | None = None
    port_max: int | None = None
    remote_cidr: str = ""
    remote_group_id: str = ""


class SecurityGroup(Resource, frozen=True, kw_only=True):
    description: str = ""
    rules: tuple[Rule, ...] = ()
    tags: tuple[str, ...] = ()


def canonical(fields: Mapping[str, Any]) -> Fields:
    """What a rule means, in one spelling. Clouds store the same rule in several."""
    remote = cidr(fields["remote_cidr"]) if fields.get("remote_cidr") else ""
    protocol = str(fields.get("protocol") or "").lower()
    protocol = _PROTOCOLS.get(protocol, protocol)
    ethertype = fields.get("ethertype") or ("IPv6" if ":" in remote or protocol.startswith("ipv6-") else "IPv4")
    low, high = (None if fields.get(name) == -1 else fields.get(name) for name in ("port_min", "port_max"))
    if protocol in _WITH_PORTS:
        low, high = high if low is None else low, low if high is None else high
        if low in (0, 1) and high == 65535:
            low = high = None
    return {
        "direction": fields.get("direction") or "ingress",
        "ethertype": ethertype,
        "protocol": "ipv6-icmp" if (protocol, ethertype) == ("icmp", "IPv6") else protocol,
        "port_min": low,
        "port_max": high,
        "remote_cidr": "" if remote.endswith("/0") else remote,
        "remote_group_id": fields.get("remote_group_id") or "",
    }


def _check(rule: Fields) -> None:
    if (protocol := rule["protocol"]) not in {"", *_NAMED, *map(str, range(256))}:
        cure = suggest(protocol, _NAMED, otherwise="give tcp, udp, icmp, any, or a protocol's number")
        raise refusal(f"there is no protocol '{protocol}'", cure)
    ports = [port for port in (rule["port_min"], rule["port_max"]) if port is not None]
    if ports and not rule["protocol"]:
        raise refusal("a rule with a port needs a protocol", "give protocol tcp or udp")
    if rule["protocol"] in _WITH_PORTS and ports and not 1 <= ports[0] <= ports[1] <= 65535:
        raise refusal(f"{ports[0]}-{ports[1]} is not a range of ports", "give numbers from 1 to 65535, the lower first")
    if rule["remote_cidr"] and rule["remote_group_id"]:
        raise refusal("a rule has both remote_cidr and remote_group", "make two rules of it")
    if rule["remote_cidr"] and (":" in rule["remote_cidr"]) != (rule["ethertype"] == "IPv6"):
        raise refusal(f"{rule['remote_cidr']} is not {rule['ethertype']}", "leave ethertype out")


def _check_given(fields: Mapping[str, Any]) -> None:
    """Refuse an empty value, so that an unset variable cannot widen a rule."""
    for name, cure in _FOR_ANY.items():
        if fields.get(name) is not None and not several(fields[name]):
            raise refusal(f"the rule's '{name}' is empty", f"give it a value, or {cure}")
    is_rule = fields.get("security_group") or fields.get("security_group_id")
    inward = str(fields.get("direction")).lower() != "egress"
    if is_rule and inward and all(fields.get(name) is None for name in _FOR_ANY):
        raise refusal("a rule with no protocol and no remote admits everything", "give one, or protocol any to mean it")


def _whole(wanted: Fields) -> Fields:
    """A rule's typed fields, with all that they mean."""
    if "port" in wanted:
        low, high = wanted.pop("port")
        is_icmp = "icmp" in canonical({"protocol": wanted.get("protocol")})["protocol"]
        wanted |= {"port_min": low, "port_max": None if is_icmp else high}
    try:
        wanted |= canonical(wanted)
    except ValueError as error:
        raise refusal("the rule's 'remote_cidr' is not valid", f"give {error}") from None
    _check(wanted)
    return wanted


def _as_given(rule: Rule) -> Fields:
    return {"protocol": "any"} | {name: value for name in _MEANING if (value := getattr(rule, name)) != ""}


def _port_range(value: Any) -> tuple[int, int]:
    if not (match := re.fullmatch(r"(-1|\d+)(?: ?[-:\u2013] ?(\d+))?", text(value).strip())):
        raise ValueError("a port such as 22, or a range such as 8000-8080")
    return int(match[1]), int(match[2] or match[1])


def _meaning(rule: Mapping[str, Any]) -> tuple[Any, ...]:
    return tuple(rule[name] for name in _MEANING)


def _rule_list(value: Any) -> Any:
    if not all(isinstance(rule, Mapping | Rule) for rule in several(value)):
        raise ValueError("a list of mappings, such as {protocol: tcp, port: 22}")
    rules = [_as_given(r) if isinstance(r, Rule) else r for r in several(value)]
    return frozen(rules)


_RULE: dict[str, Any] = {
    "refs": {"security_group": "security_groups", "remote_group": "security_groups"},
    "canonical": {"direction": one_of("ingress", "egress"), "ethertype": one_of("IPv4", "IPv6")},
    "inputs": {"port": _port_range},
    "fixed": f"security_group_id description {' '.join(_MEANING)}",
    "required": "security_group_id",
    "key": f"security_group_id {' '.join(_MEANING)}",
    "affects": "security_groups",
    "holds": "service",
    "listed_in": {"security_group": "rules"},
}


class Rules(Collection[Rule]):
    """A rule has no name: `ensure` knows it by what it means. `port` is one port, or a range such as "80-90"."""

    _declared = neutron(
        Rule,
        "security group rule",
        "security_group_rule",
        wire={"port_min": "port_range_min", "port_max": "port_range_max", "remote_cidr": "remote_ip_prefix"},
        # Left empty, a rule for a group of addresses would read as one for everyone.
        derived={"remote_group_id": lambda raw: raw.get("remote_group_id") or raw.get("remote_address_group_id")},
        queries="security_group_id",
        **_RULE,
    )
    _through_nova = ResourceApi(
        Rule, "security group rule", "compute", "/os-security-group-rules", "security_group_rule", "",
        version=NOVA_PROXY,
        wire={
            "security_group_id": "parent_group_id",
            "protocol": "ip_protocol",
            "port_min": "from_port",
            "port_max": "to_port",
            "remote_cidr": "ip_range.cidr",
        },
        **_RULE,
    )  # fmt: skip

    @property
    def _api(self) -> ResourceApi[Rule]:
        return self._declared if self._cloud._of(SecurityGroups)._api.service == "network" else self._through_nova

    def _wanted(self, name: str | None, fields: Mapping[str, Any]) -> Fields:
        wanted = super()._wanted(name, fields)
        _check_given(fields)
        wanted = _whole(wanted)
        if self._api is self._through_nova and (wanted["direction"] == "egress" or not wanted["protocol"]):
            raise self._transport.not_offered("egress rules, or rules for every protocol: nova has none")
        return wanted

    def _records(self, raws: Sequence[Raw]) -> builtins.list[Rule]:
        with self._parsing():
            return [replace(rule, **canonical(asdict(rule))) for rule in super()._records(raws)]

    def _matching(self, wanted: Fields, all_projects: bool = False) -> builtins.list[Rule]:
        if self._api is self._declared:
            return super()._matching(wanted, all_projects)
        rules = [rule for group in self._cloud._of(SecurityGroups)._matching({}) for rule in group.rules]
        return [rule for rule in rules if not self._api.diff(rule, wanted)]

    def _by_id(self, identifier: str) -> Rule | None:
        if self._api is self._declared:
            return super()._by_id(identifier)
        return next(iter(self._matching({"id": identifier})), None)

    def _diff(self, record: Rule, wanted: Fields) -> Diff:
        """Refuse any difference, even in the description: a rule cannot be edited, and remaking it would cut traffic.

        Nova's rules have no description.
        """
        if self._api is self._through_nova:
            wanted = without(wanted, "description")
        return super()._diff(record, wanted)

    def _submit(self, wanted: Fields, mark: str) -> Rule:
        made = super()._submit(wanted, mark)
        return replace(made, **{name: wanted[name] for name in _MEANING})

    def _body(self, wanted: Fields, mark: str) -> Raw:
        if self._api is self._declared:
            return super()._body({name: value for name, value in wanted.items() if value not in ("", None)}, mark)
        low, high = (1, 65535) if wanted["protocol"] in _WITH_PORTS else (-1, -1)
        anywhere = "::/0" if wanted["ethertype"] == "IPv6" else "0.0.0.0/0"
        group = wanted["remote_group_id"]
        return {
            "parent_group_id": wanted["security_group_id"],
            "ip_protocol": wanted["protocol"].removeprefix("ipv6-"),
            "from_port": low if wanted["port_min"] is None else wanted["port_min"],
            "to_port": high if wanted["port_max"] is None else wanted["port_max"],
            **({"group_id": group} if group else {"cidr": wanted["remote_cidr"] or anywhere}),
        }


def _check_listed(rules: Any) -> None:
    """A group's rules, as far as they can be judged without looking their remote groups up."""
    api = Rules._declared
    for rule in several(rules):
        given = {"remote_group_id" if name == "remote_group" else name: value for name, value in rule.items()}
        typed = api.typed(given, api.settable)
        _check_given({**rule, "security_group": "itself"})
        _whole(typed)


class SecurityGroups(Collection[SecurityGroup]):
    """`rules` are all of its ingress rules, and all of its egress ones if any is listed. They may name the group."""

    _declared = neutron(
        SecurityGroup,
        "security group",
        "security_group",
        derived={"rules": lambda raw: None},
        inputs={"rules": _rule_list},
        editable="name description rules",
        later="rules",
        holds="nothing",
        guarded={"rules": "any"},
        checks={"rules": _check_listed},
        named={"rules.remote_group": "security_groups"},
        quotas={"network.security_group_rule": "rules"},
    )
    _through_nova = ResourceApi(
        SecurityGroup, "security group", "compute", "/os-security-groups", "security_group", "security_groups",
        version=NOVA_PROXY,
        wire={"project_id": "tenant_id"},
        derived=_declared.derived,
        inputs=_declared.inputs,
        editable="name description rules",
        later="rules",
        queries="",
        marked_in="description",
        paged_by_offset=True,
    )  # fmt: skip

    @property
    def _api(self) -> ResourceApi[SecurityGroup]:
        if (offered_by := source(self, "secgroup_source")) == "none":
            raise self._transport.not_offered("security groups")
        return self._declared if offered_by == "neutron" else self._through_nova

    def _records(self, raws: Sequence[Raw]) -> builtins.list[SecurityGroup]:
        rules = self._cloud._of(Rules)
        if self._api is self._through_nova:
            # Nova names a rule's remote group, where neutron gives its id.
            named = any(rule.get("group") for raw in raws for rule in raw["rules"])
            ids = {raw["name"]: raw["id"] for raw in (self._pages({}) if named else ())}
            listed = [[{**r, "remote_group_id": ids.get(r["group"].get("name"))} for r in raw["rules"]] for raw in raws]
        else:
            listed = [raw.get("security_group_rules", []) for raw in raws]
        # Neutron lists them in another order each time.
        ordered = (tuple(sorted(rules._records(own), key=lambda rule: rule.id)) for own in listed)
        return [replace(group, rules=own) for group, own in zip(super()._records(raws), ordered, strict=True)]

    def _submit(self, wanted: Fields, mark: str) -> SecurityGroup:
        body = self._api.wrap(self._body(wanted, mark))
        return self._records([self._unwrap(self._send("POST", self._api.path, json=body))])[0]

    def _complete(self, wanted: Fields) -> Fields:
        wanted = super()._complete(wanted)
        group = SecurityGroup(id="itself", name=wanted["name"], project_id=wanted.get("project_id"))
        self._rules_of(group, wanted.get("rules", ()))
        return wanted

    def _rules_of(self, group: SecurityGroup, listed: Sequence[Mapping[str, Any]]) -> dict[tuple[Any, ...], Fields]:
        rules = {}
        theirs = {} if self._is_own(group) else {"project_id": group.project_id}
        for rule in listed:
            itself = {"remote_group": group} if rule.get("remote_group") == group.name else {}
            wanted = self._cloud._of(Rules)._wanted(None, {**theirs, **rule, **itself, "security_group": group})
            rules[_meaning(wanted)] = wanted
        return rules

    def _diff(self, record: SecurityGroup, wanted: Fields) -> Diff:
        diff = super()._diff(record, wanted)
        if "rules" not in wanted:
            return diff
        listed = self._rules_of(record, wanted["rules"])
        directions = {"ingress", *(rule["direction"] for rule in listed.values())}
        # Several stored rules can have one meaning.
        held = {_meaning(asdict(rule)): rule for rule in record.rules}
        for meaning in held.keys() & listed.keys():
            described = {key: value for key, value in listed[meaning].items() if key == "description"}
            self._cloud._of(Rules)._diff(held[meaning], described)
        extra = tuple(r for r in record.rules if r.direction in directions and _meaning(asdict(r)) not in listed)
        missing = tuple(frozen(rule) for meaning, rule in listed.items() if meaning not in held)
        return {**diff, "rules": Change(extra, missing)} if extra or missing else diff

    def _apply(self, record: SecurityGroup, diff: Diff) -> None:
        rules = self._cloud._of(Rules)
        extra, missing = diff.get("rules", ((), ()))
        # The new rules come first, so that traffic that both sets allow is never cut.
        for wanted in missing:
            try:
                rules._create(dict(wanted), True)
            except (Conflict, Rejected):
                if not rules._matching(rules._key(dict(wanted))):
                    raise
        for rule in extra:
            rules._remove(rule, True)
        if rest := without(diff, "rules"):
            # Nova wants both fields in every update.
            both = {name: Change(None, getattr(record, name)) for name in ("name", "description")}
            super()._apply(record, both | rest if self._api is self._through_nova else rest)
