DOCUMENTATION = r"""
module: port_forwarding_info
short_description: List port forwardings
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.info]
options:
  floating_ip: {description: Their floating IP., type: str}
"""

EXAMPLES = r"""
- moorage.moorage.port_forwarding_info: {cloud: mycloud}
"""

RETURN = r"""
port_forwardings: {description: The records., type: list, elements: dict, returned: always}
"""


from ..module_utils.cloud import Info


class PortForwardingInfoModule(Info):
    collection = "port_forwardings"


if __name__ == "__main__":
    PortForwardingInfoModule.main(DOCUMENTATION)
