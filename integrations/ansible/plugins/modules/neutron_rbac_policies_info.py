DOCUMENTATION = r"""
module: neutron_rbac_policies_info
short_description: List RBAC policies
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.info]
options:
  policy_id: {description: A policy's id., type: str}
  object_type:
    description: What kind of thing is shared.
    type: str
    choices: [network, qos_policy, security_group, subnetpool, address_scope]
  object_id: {description: Its id., type: str}
  target_project_id: {description: The id of the project that it is shared with., type: str}
  action: {description: How it is shared., type: str, choices: [access_as_shared, access_as_external]}
  project: {description: The project that owns the policy., type: str, aliases: [project_id]}
"""

EXAMPLES = r"""
- moorage.moorage.neutron_rbac_policies_info: {object_type: network}
"""

RETURN = r"""
rbac_policies: {description: The records., type: list, elements: dict, returned: always}
policies: {description: The records., type: list, elements: dict, returned: always}
"""


from ..module_utils.cloud import Info


class NeutronRbacPoliciesInfoModule(Info):
    collection = "rbac_policies"
    returns = "rbac_policies policies"
    renamed = {"policy_id": "id"}


if __name__ == "__main__":
    NeutronRbacPoliciesInfoModule.main(DOCUMENTATION)
