DOCUMENTATION = r"""
module: router_interface
short_description: Plug a router into a subnet, or unplug it
description:
  - The router's other interfaces stay as they are.
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.state]
options:
  router: {description: The router., type: str, required: true}
  subnet: {description: The subnet., type: str}
  port: {description: "A port, in place of a subnet. Unplugging it deletes it.", type: str}
"""

EXAMPLES = r"""
- moorage.moorage.router_interface: {router: shared, subnet: web}
"""

RETURN = r"""
router: {description: Its record., type: dict, returned: unless it is absent}
"""


from ..module_utils.cloud import Data, Link, Refused, Result


class RouterInterfaceModule(Link):
    collection = "routers"
    returns = "router"

    def fields(self, options: Data) -> Data:
        if ("subnet" in options) == ("port" in options):
            raise Refused("subnet", "give either it or port")
        return options

    def tie(self, router: str, subnet: str = "", port: str = "") -> Result:
        verb = self.items.add_port if port else self.items.add_interface
        return verb(router, port or subnet, dry_run=self.check)

    def untie(self, router: str, subnet: str = "", port: str = "") -> Result:
        verb = self.items.remove_port if port else self.items.remove_interface
        return verb(router, port or subnet, dry_run=self.check)


if __name__ == "__main__":
    RouterInterfaceModule.main(DOCUMENTATION)
