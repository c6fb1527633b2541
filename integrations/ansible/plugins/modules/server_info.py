DOCUMENTATION = r"""
module: server_info
short_description: List servers
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.info]
options:
  name: {description: "A name, an id or a pattern.", type: str, aliases: [server]}
  detailed: {description: Either value gives whole records., type: bool}
"""

EXAMPLES = r"""
- moorage.moorage.server_info: {name: "web*", filters: {status: ACTIVE}}
"""

RETURN = r"""
servers: {description: The records., type: list, elements: dict, returned: always}
"""


from ..module_utils.cloud import Info


class ServerInfoModule(Info):
    collection = "servers"


if __name__ == "__main__":
    ServerInfoModule.main(DOCUMENTATION)
