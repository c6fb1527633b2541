"""QoS policies and their rules."""

import builtins
from collections.abc import Mapping
from typing import Any

from moorage.base.errors import listing, refusal
from moorage.cloud.core.collection import Collection, Diff, without
from moorage.cloud.core.records import Change, Raw, Record, Resource
from moorage.cloud.core.resource_api import Fields, ResourceApi, one_of, segment
from moorage.cloud.network.common import neutron

_DSCP = "dscp_marking"
# The values that each type of rule takes. It needs the first.
_VALUES = {
    "bandwidth_limit": ("max_kbps", "max_burst_kbps"),
    "minimum_bandwidth": ("min_kbps",),
    "packet_rate_limit": ("max_kpps", "max_burst_kpps"),
    "minimum_packet_rate": ("min_kpps",),
    _DSCP: ("dscp_mark",),
}
_EVERY_VALUE = [name for names in _VALUES.values() for name in names]


class QoSRule(Record, frozen=True, kw_only=True):
    """Rates are in thousands of bits or of packets a second. `direction` is as a server sees it."""

    qos_policy_id: str = ""
    type: str = ""
    direction: str = ""
    max_kbps: int | None = None
    max_burst_kbps: int | None = None
    min_kbps: int | None = None
    max_kpps: int | None = None
    max_burst_kpps: int | None = None
    min_kpps: int | None = None
    dscp_mark: int | None = None


class QoSPolicy(Resource, frozen=True, kw_only=True):
    """A project's `default` one is given to its new networks."""

    description: str = ""
    shared: bool = False
    default: bool = False
    rules: tuple[QoSRule, ...] = ()
    tags: tuple[str, ...] = ()


class QoSPolicies(Collection[QoSPolicy]):
    """Deleting one deletes its rules."""

    _declared = neutron(
        QoSPolicy,
        "QoS policy",
        "policy",
        path="/qos/policies",
        many="policies",
        wire={"default": "is_default"},
        derived={"rules": lambda raw: sorted(raw.get("rules") or (), key=lambda rule: rule["id"])},
        editable="name description shared default",
        affects="qos_rules",
        holds="nothing",
    )

    def _apply(self, record: QoSPolicy, diff: Diff) -> None:
        super()._apply(record, without(diff, "tags"))
        if change := diff.get("tags"):
            # Below the policy's own path, neutron drops the body.
            self._send("PUT", f"/policies/{segment(record.id)}/tags", json={"tags": sorted(set(change.new))})

    def _deleted_with(self, record: QoSPolicy) -> Diff:
        rules = tuple(sorted(f"{rule.type} {rule.direction}".strip() for rule in record.rules))
        return {"rules": Change(rules, ())} if rules else {}


class QoSRules(Collection[QoSRule]):
    """A rule has no name: `ensure` knows it by its policy, type and direction, which is `egress` unless given."""

    _declared = ResourceApi(
        QoSRule, "QoS rule", "network", "/qos/policies", "", "rules",
        refs={"qos_policy": "qos_policies"},
        canonical={"type": one_of(*_VALUES), "direction": one_of("", "egress", "ingress", "any")},
        fixed="qos_policy_id type direction",
        editable=" ".join(_EVERY_VALUE),
        required="qos_policy_id type",
        key="qos_policy_id type direction",
        queries="qos_policy_id",
        affects="qos_policies",
        holds="nothing",
    )  # fmt: skip

    def _pages(self, query: Mapping[str, Any], path: str = "", many: str = "") -> builtins.list[Raw]:
        """The rules that their policies show. Their own lists are one for each policy and type."""
        policies = self._cloud._of(QoSPolicies)
        named = query.get("qos_policy_id")
        raws = policies._pages({"id": named} if named else {})
        with self._parsing():
            seen = {policy.id for policy in policies._visible(policies._records(raws))}
            return [rule for raw in raws if named or raw["id"] in seen for rule in raw.get("rules", ())]

    def _raw(self, identifier: str) -> Raw | None:
        rules = (rule for raw in self._cloud._of(QoSPolicies)._pages({}) for rule in raw.get("rules", ()))
        return next((rule for rule in rules if rule.get("id") == identifier), None)

    def _wanted(self, name: str | None, fields: Mapping[str, Any]) -> Fields:
        wanted = super()._wanted(name, fields)
        if wanted.get("type") in (None, _DSCP):
            return wanted
        return wanted | {"direction": wanted.get("direction") or "egress"}

    def _key(self, wanted: Fields) -> Fields:
        key = super()._key(wanted)
        _check_fit(key["type"], wanted)
        return key

    def _complete(self, wanted: Fields) -> Fields:
        wanted = super()._complete(wanted)
        _check_fit(wanted["type"], wanted)
        self._api.check_complete(wanted, _VALUES[wanted["type"]][0])
        return wanted

    def _diff(self, record: QoSRule, wanted: Fields) -> Diff:
        _check_fit(wanted.get("type", record.type), wanted)
        return super()._diff(record, wanted)

    def _submit(self, wanted: Fields, mark: str) -> QoSRule:
        known = {name: wanted[name] for name in ("qos_policy_id", "type")}
        one = f"{wanted['type']}_rule"
        body = {name: value for name, value in without(wanted, *known).items() if value != ""}
        reply = self._send("POST", self._path_of(wanted["qos_policy_id"], wanted["type"]), json={one: body})
        with self._parsing():
            return self._api.read(reply.json()[one], **known)

    def _apply(self, record: QoSRule, diff: Diff) -> None:
        body = {name: change.new for name, change in diff.items()}
        # Without it neutron compares a limit with the minimum of the other direction too.
        if record.direction:
            body["direction"] = record.direction
        self._send("PUT", self._item(record), json={f"{record.type}_rule": body})

    def _path_of(self, policy_id: str, rule_type: str) -> str:
        return f"{self._api.item(policy_id)}/{rule_type}_rules"

    def _item(self, record: QoSRule) -> str:
        return f"{self._path_of(record.qos_policy_id, record.type)}/{segment(record.id)}"


def _check_fit(rule_type: str, wanted: Fields) -> None:
    own = _VALUES.get(rule_type, ())
    foreign = [name for name in _EVERY_VALUE if name in wanted and name not in own]
    if rule_type == _DSCP and wanted.get("direction"):
        foreign.append("direction")
    if foreign:
        raise refusal(f"a QoS rule of type {rule_type} has no {foreign[0]}", f"give only {listing(own)}")
