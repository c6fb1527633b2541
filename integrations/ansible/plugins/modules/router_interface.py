DOCUMENTATION = r"""
module: router_interface
short_description: Plug a router into a subnet, or unplug it
description:
  - The router's other interfaces stay as they are.
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.state]
options:
  router: {description: The router., type: str, required: true}
  subnet: {description: The subnet., type: str, required: true}
"""

EXAMPLES = r"""
- moorage.moorage.router_interface: {router: shared, subnet: web}
"""

RETURN = r"""
router: {description: Its record., type: dict, returned: unless it is absent}
"""


from ..module_utils.cloud import Link, Result


class RouterInterfaceModule(Link):
    collection = "routers"
    returns = "router"

    def tie(self, router: str, subnet: str) -> Result:
        return self.items.add_interface(router, subnet, dry_run=self.check)

    def untie(self, router: str, subnet: str) -> Result:
        return self.items.remove_interface(router, subnet, dry_run=self.check)


if __name__ == "__main__":
    RouterInterfaceModule.main(DOCUMENTATION)
