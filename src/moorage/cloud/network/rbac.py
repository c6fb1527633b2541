"""Neutron's RBAC policies, each of which shares one resource with a project."""

from collections.abc import Callable, Mapping
from typing import Any

from moorage.base.errors import listing, refusal
from moorage.cloud.core.collection import Collection, without
from moorage.cloud.core.records import Raw, Record
from moorage.cloud.core.resource_api import Fields, ResourceApi, id_field, one_of

EVERYONE = "*"
_SHARED = "access_as_shared"
_EXTERNAL = "access_as_external"
# What can be shared, with its collection.
_OBJECTS = {
    "network": "networks",
    "qos_policy": "qos_policies",
    "security_group": "security_groups",
    "subnet_pool": "subnet_pools",
    "address_scope": "address_scopes",
}
# Neutron's `object_type` for each field.
_TYPES = {id_field(ref): ref for ref in _OBJECTS} | {"subnet_pool_id": "subnetpool"}
_KEY = f"{' '.join(_TYPES)} target_project_id action"


class RBACPolicy(Record, frozen=True, kw_only=True):
    """`object_id` is also in the field for its `object_type`, such as `network_id`."""

    object_type: str = ""
    object_id: str = ""
    network_id: str | None = None
    qos_policy_id: str | None = None
    security_group_id: str | None = None
    subnet_pool_id: str | None = None
    address_scope_id: str | None = None
    target_project_id: str = ""
    action: str = ""
    project_id: str | None = None


def _id_if(object_type: str) -> Callable[[Raw], Any]:
    return lambda raw: raw.get("object_id") if raw.get("object_type") == object_type else None


class RBACPolicies(Collection[RBACPolicy]):
    """A policy has no name: `ensure` knows it by its fields. `target_project="*"` stands for every project."""

    _declared = ResourceApi(
        RBACPolicy, "RBAC policy", "network", "/rbac-policies", "rbac_policy", "rbac_policies",
        wire={"target_project_id": "target_tenant"},
        derived={field: _id_if(object_type) for field, object_type in _TYPES.items()},
        refs={**_OBJECTS, "target_project": "projects", "project": "projects"},
        canonical={"action": one_of(_SHARED, _EXTERNAL)},
        fixed=f"project_id {_KEY}",
        required="target_project_id",
        key=_KEY,
        queries="project_id object_id",
        affects=f"subnets {' '.join(_OBJECTS.values())}",
        holds="service",
        quotas={"network.rbac_policy": ""},
    )  # fmt: skip

    def _refer(self, ref: str, value: Any) -> Record:
        return Record(id=EVERYONE) if (ref, value) == ("target_project", EVERYONE) else super()._refer(ref, value)

    def _query(self, wanted: Fields) -> Raw:
        object_ids = [wanted[field] for field in _TYPES if wanted.get(field)]
        return super()._query({"object_id": object_ids, **wanted})

    def _wanted(self, name: str | None, fields: Mapping[str, Any]) -> Fields:
        wanted = super()._wanted(name, fields)
        return {"action": _SHARED, **wanted} if wanted.keys() & _TYPES.keys() else wanted

    def _key(self, wanted: Fields) -> Fields:
        return super()._key(self._complete(wanted))

    def _existing(self, key: Fields) -> RBACPolicy | None:
        # An administrator's policy and the owner's mean the same, and neutron refuses the second.
        return next(iter(self._matching(key, True)), None)

    def _complete(self, wanted: Fields) -> Fields:
        if sum(bool(wanted.get(field)) for field in _TYPES) != 1:
            raise refusal("an RBAC policy shares one resource", f"give one of {listing(_OBJECTS)}")
        if wanted["action"] == _EXTERNAL and not wanted.get("network_id"):
            raise refusal(f"only a network can have the action {_EXTERNAL}", "leave the action out")
        return super()._complete(wanted)

    def _body(self, wanted: Fields, mark: str) -> Raw:
        (field,) = filter(wanted.get, _TYPES)
        return super()._body(
            without(wanted, *_TYPES) | {"object_type": _TYPES[field], "object_id": wanted[field]}, mark
        )
