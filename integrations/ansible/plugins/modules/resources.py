DOCUMENTATION = r"""
module: resources
short_description: List resources of a type
description:
  - Returns those that match, or all.
extends_documentation_fragment: [moorage.moorage.cloud]
options:
  service: {description: "The service, such as C(network) or C(block_storage).", type: str, required: true}
  type: {description: "The type, such as C(port). An unknown one fails with a list of them.", type: str, required: true}
  parameters: {description: Keys of the result and the values that they must have., type: dict}
"""

EXAMPLES = r"""
- moorage.moorage.resources: {service: network, type: port, parameters: {status: DOWN}}
"""

RETURN = r"""
resources: {description: The records., type: list, elements: dict, returned: always}
"""


from typing import Any

from ..module_utils.cloud import Data, Info
from ..module_utils.cloud_types import collection_for


class ResourcesModule(Info):
    returns = "resources"

    def __init__(self, cloud: Any, options: Data, check: bool, wait: bool) -> None:
        self.collection = collection_for(options["service"], options["type"])
        filters = {name: value for name, value in options.get("parameters", {}).items() if name != "details"}
        super().__init__(cloud, {"filters": filters}, check, wait)


if __name__ == "__main__":
    ResourcesModule.main(DOCUMENTATION)
