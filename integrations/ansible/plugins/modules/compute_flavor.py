DOCUMENTATION = r"""
module: compute_flavor
short_description: Make, change or delete a flavor
description:
  - Its sizes cannot change. Other sizes are an error, and the flavor stays.
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.state]
options:
  name: {description: Its name or id., type: str, required: true}
  description: {description: Its description., type: str}
  ram: {description: Memory in MiB., type: int}
  vcpus: {description: Processors., type: int}
  disk: {description: The root disk in GiB., type: int}
  ephemeral: {description: The second disk in GiB., type: int}
  is_public: {description: Whether every project may use it., type: bool}
  extra_specs: {description: All of its properties., type: dict}
  id: {description: "Its id. With C(auto), nova chooses one.", type: str, aliases: [flavorid]}
  swap: {description: Its swap disk in MiB., type: int}
  rxtx_factor: {description: Its share of the network's bandwidth., type: float}
"""

EXAMPLES = r"""
- moorage.moorage.compute_flavor: {name: small, ram: 2048, vcpus: 1, disk: 20}
"""

RETURN = r"""
flavor: {description: Its record., type: dict, returned: unless it is absent}
"""


from ..module_utils.cloud import Further, WithSpecs


class ComputeFlavorModule(WithSpecs):
    collection = "flavors"
    returns = "flavor"
    fixed = "id swap rxtx_factor"

    def further(self) -> Further:
        further = super().further()
        if further.fixed.get("id") == "auto":
            del further.fixed["id"]
        return further


if __name__ == "__main__":
    ComputeFlavorModule.main(DOCUMENTATION)
