DOCUMENTATION = r"""
module: port_info
short_description: List ports
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.info]
options:
  name: {description: "A name, an id or a pattern.", type: str, aliases: [port]}
"""

EXAMPLES = r"""
- moorage.moorage.port_info: {filters: {device_id: "{{ web.server.id }}"}}
"""

RETURN = r"""
ports: {description: The records., type: list, elements: dict, returned: always}
"""


from ..module_utils.cloud import Info


class PortInfoModule(Info):
    collection = "ports"


if __name__ == "__main__":
    PortInfoModule.main(DOCUMENTATION)
