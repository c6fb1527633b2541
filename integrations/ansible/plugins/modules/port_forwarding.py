DOCUMENTATION = r"""
module: port_forwarding
short_description: Forward a floating IP's port, or stop doing so
description:
  - Only the options that are given are compared and changed.
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.state]
options:
  floating_ip: {description: "Its floating IP's address, name or id.", type: str, required: true}
  external_port: {description: "The port there, or a range such as C(8000-8080).", type: str, required: true}
  protocol: {description: The default is C(tcp)., type: str}
  port: {description: The network port that it leads to. Needed to make one., type: str}
  internal_ip: {description: That port's address. The default is its first., type: str}
  internal_port: {description: The port or range there. The default is C(external_port)., type: str}
  description: {description: Its description., type: str}
"""

EXAMPLES = r"""
- moorage.moorage.port_forwarding: {floating_ip: edge, external_port: "2222", port: web1, internal_port: "22"}
"""

RETURN = r"""
port_forwarding: {description: Its record., type: dict, returned: unless it is absent}
"""


from ..module_utils.cloud import Resource


class PortForwardingModule(Resource):
    collection = "port_forwardings"
    returns = "port_forwarding"
    key = "floating_ip external_port protocol"


if __name__ == "__main__":
    PortForwardingModule.main(DOCUMENTATION)
