"""QoS policies and their rules."""

from functools import partialmethod
from typing import Any

from moorage.cloud.core.resource_api import segment
from moorage.cloud.errors import NotFound
from moorage.cloud.shade.choosing import filtered, named
from moorage.cloud.shade.derived import Derived
from moorage.cloud.shade.layer import only, ref
from moorage.cloud.shade.results import Munch

_OF_A_POLICY = "name description shared default project_id"
# The values that each type of rule takes. It needs the first.
_VALUES = {
    "bandwidth_limit": "max_kbps max_burst_kbps direction",
    "dscp_marking": "dscp_mark",
    "minimum_bandwidth": "min_kbps direction",
}


class QoS(Derived):
    def create_qos_policy(self, **fields: Any) -> Munch:
        return self._create(self.cloud.qos_policies, {}, **only(fields, _OF_A_POLICY))

    def update_qos_policy(self, name_or_id: Any, **changes: Any) -> Munch:
        policies = self.cloud.qos_policies
        return self._shown(policies, policies.update(ref(name_or_id), **only(changes, _OF_A_POLICY)))

    def list_qos_rule_types(self, filters: Any = None) -> Any:
        return filtered(self._read("network", "/qos/rule-types").rule_types, filters)

    def get_qos_rule_type_details(self, rule_type: str, filters: Any = None) -> Any:
        return self._read("network", f"/qos/rule-types/{segment(rule_type)}").rule_type

    def _search_rules(self, kind: str, policy_name_or_id: Any, rule_id: str | None = None, filters: Any = None) -> Any:
        policy = self.cloud.qos_policies.get(ref(policy_name_or_id))
        rules = self._results(self.cloud.qos_rules, {"qos_policy_id": policy.id})
        return filtered(named([rule for rule in rules if rule.type == kind], rule_id), filters)

    def _list_rules(self, kind: str, policy_name_or_id: Any, filters: Any = None) -> Any:
        return self._search_rules(kind, policy_name_or_id, None, filters)

    def _get_rule(self, kind: str, policy_name_or_id: Any, rule_id: str) -> Any:
        for rule in self._list_rules(kind, policy_name_or_id, {"id": rule_id}):
            return rule
        raise NotFound(f"cloud {self.name}: QoS policy '{ref(policy_name_or_id)}' has no {kind} rule {rule_id}")

    def _create_rule(self, kind: str, policy_name_or_id: Any, value: int | None = None, **values: Any) -> Any:
        values = {_VALUES[kind].split()[0]: value, **only(values, _VALUES[kind])}
        made = self.cloud.qos_rules.create(qos_policy=ref(policy_name_or_id), type=kind, **values)
        return self._get_rule(kind, made.qos_policy_id, made.id)

    def _update_rule(self, kind: str, policy_name_or_id: Any, rule_id: str, **changes: Any) -> Any:
        rules = self.cloud.qos_rules
        rule = self._get_rule(kind, policy_name_or_id, rule_id)
        # Without its direction, neutron compares a limit with the minimum of the other direction too.
        body = ({"direction": rule.direction} if rule.direction else {}) | only(changes, _VALUES[kind])
        rules._send("PUT", rules._item(rules.get(rule.id)), json={f"{kind}_rule": body})
        return self._get_rule(kind, rule.qos_policy_id, rule.id)

    def _delete_rule(self, kind: str, policy_name_or_id: Any, rule_id: str) -> bool:
        found = self._list_rules(kind, policy_name_or_id, {"id": rule_id})
        return bool(found) and self.cloud.qos_rules.delete(rule_id).changed


for _kind in _VALUES:
    for _verb in ("search_rules", "list_rules", "get_rule", "create_rule", "update_rule", "delete_rule"):
        setattr(QoS, _verb.replace("_", f"_qos_{_kind}_"), partialmethod(getattr(QoS, f"_{_verb}"), _kind))
