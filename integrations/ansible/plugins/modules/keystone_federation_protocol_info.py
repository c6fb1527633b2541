DOCUMENTATION = r"""
module: keystone_federation_protocol_info
short_description: List an identity provider's protocols
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.info]
options:
  name: {description: An id or a pattern., type: str, aliases: [id]}
  idp: {description: The identity provider., type: str, required: true, aliases: [idp_id, idp_name]}
"""

EXAMPLES = r"""
- moorage.moorage.keystone_federation_protocol_info: {idp: campus}
"""

RETURN = r"""
protocols: {description: The records., type: list, elements: dict, returned: always}
"""


from typing import Any

from ..module_utils.cloud import Data, Info


class KeystoneFederationProtocolInfoModule(Info):
    collection = "protocols"

    def records(self, filters: Data) -> list[Any]:
        self.items = self.items.of(self.native.collection("identity_providers").get(filters.pop("idp")))
        return super().records(filters)


if __name__ == "__main__":
    KeystoneFederationProtocolInfoModule.main(DOCUMENTATION)
