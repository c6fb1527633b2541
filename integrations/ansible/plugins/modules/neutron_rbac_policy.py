DOCUMENTATION = r"""
module: neutron_rbac_policy
short_description: Share a network or the like with a project, or stop doing so
description:
  - A policy is known by its options, and cannot be changed.
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.state]
options:
  id: {description: A policy that exists. The other options must agree with it., type: str, aliases: [policy_id]}
  object_type:
    description: What kind of thing is shared.
    type: str
    choices: [network, qos_policy, security_group, subnetpool, address_scope]
  object_id: {description: Its name or id., type: str}
  target_project_id: {description: The project that it is shared with., type: str}
  target_all_project: {description: Share it with every project. This takes an administrator., type: bool}
  action: {description: The default is C(access_as_shared)., type: str, choices: [access_as_shared, access_as_external]}
  project_id: {description: "The project that owns the policy, for an administrator.", type: str}
"""

EXAMPLES = r"""
- moorage.moorage.neutron_rbac_policy: {object_type: network, object_id: web, target_project_id: shop}
"""

RETURN = r"""
rbac_policy: {description: Its record., type: dict, returned: unless it is absent}
policy: {description: Its record., type: dict, returned: unless it is absent}
"""

from typing import Any

from ..module_utils.cloud import Data, Refused, Resource, Result


class NeutronRbacPolicyModule(Resource):
    collection = "rbac_policies"
    returns = "rbac_policy policy"
    renamed = {"target_project_id": "target_project", "project_id": "project"}

    def fields(self, options: Data) -> Data:
        options.pop("id", None)
        if options.pop("target_all_project", False) and options.setdefault("target_project_id", "*") != "*":
            raise Refused("target_all_project", "target_project_id is given too; keep one")
        if ("object_type" in options) != ("object_id" in options):
            raise Refused("object_id", "give it together with object_type")
        if kind := options.pop("object_type", None):
            options[kind.replace("subnetpool", "subnet_pool")] = options.pop("object_id")
        return super().fields(options)

    def find(self) -> Any:
        if "id" not in self.options:
            return self.items.match(**self.wanted())
        if policy := self.items.find(self.options["id"]):
            self._check_agrees(policy)
        return policy

    def ensure(self, fields: Data) -> list[Result]:
        if "id" not in self.options:
            return super().ensure(fields)
        self._check_agrees(policy := self.items.get(self.options["id"]))
        return [Result("unchanged", policy)]

    def _check_agrees(self, policy: Any) -> None:
        if policy not in self.items.list(all_projects=True, **self.wanted()):
            raise Refused("id", "that policy does not have the other options; delete it, and make another")


if __name__ == "__main__":
    NeutronRbacPolicyModule.main(DOCUMENTATION)
