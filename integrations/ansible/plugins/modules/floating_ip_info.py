DOCUMENTATION = r"""
module: floating_ip_info
short_description: List floating IPs
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.info]
options:
  description: {description: The name that it was given., type: str}
  floating_ip_address: {description: Its address., type: str}
  fixed_ip_address: {description: The address that it points at., type: str}
  floating_network: {description: The external network that it comes from., type: str}
  port: {description: The port that it points at., type: str}
  project: {description: The project that owns it., type: str, aliases: [project_id]}
  status: {description: Whether it carries traffic., type: str, choices: [active, down]}
  router: {description: The router that carries it., type: str}
"""

EXAMPLES = r"""
- moorage.moorage.floating_ip_info: {status: down}
"""

RETURN = r"""
floating_ips: {description: The records., type: list, elements: dict, returned: always}
"""


from ..module_utils.cloud import Data, Info


class FloatingIpInfoModule(Info):
    collection = "floating_ips"

    def fields(self, options: Data) -> Data:
        if "floating_network" in options:
            options["pool"] = self.cloud.networks.get(options.pop("floating_network")).name
        if "port" in options:
            options["port_id"] = self.cloud.ports.get(options.pop("port")).id
        if "router" in options:
            options["router_id"] = self.cloud.routers.get(options.pop("router")).id
        if "project" in options:
            options["project_id"] = self.project_id(options.pop("project"))
        if "status" in options:
            options["status"] = options["status"].upper()
        return super().fields(options)


if __name__ == "__main__":
    FloatingIpInfoModule.main(DOCUMENTATION)
