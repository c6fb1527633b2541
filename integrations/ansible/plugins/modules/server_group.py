DOCUMENTATION = r"""
module: server_group
short_description: Make or delete a server group
description:
  - Only the options that are given are compared and changed.
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.state]
options:
  name: {description: Its name or id., type: str, required: true}
  policy:
    description: How its servers are placed. It cannot change.
    type: str
    choices: [affinity, anti-affinity, soft-affinity, soft-anti-affinity]
  rules: {description: "Such as C(max_server_per_host), for C(anti-affinity). They cannot change.", type: dict}
"""

EXAMPLES = r"""
- moorage.moorage.server_group: {name: web, policy: anti-affinity}
"""

RETURN = r"""
server_group: {description: Its record., type: dict, returned: unless it is absent}
"""


from ..module_utils.cloud import Resource


class ServerGroupModule(Resource):
    collection = "server_groups"
    returns = "server_group"
    fixed = "rules"


if __name__ == "__main__":
    ServerGroupModule.main(DOCUMENTATION)
