DOCUMENTATION = r"""
module: keystone_federation_protocol
short_description: Make, change or delete an identity provider's protocol
description:
  - Only the options that are given are compared and changed.
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.state]
options:
  name: {description: Its id., type: str, required: true, aliases: [id]}
  idp: {description: The identity provider., type: str, required: true, aliases: [idp_id, idp_name]}
  mapping: {description: Its mapping. Needed to make one., type: str, aliases: [mapping_id, mapping_name]}
"""

EXAMPLES = r"""
- moorage.moorage.keystone_federation_protocol: {name: openid, idp: campus, mapping: campus}
"""

RETURN = r"""
protocol: {description: Its record., type: dict, returned: unless it is absent}
"""


from ..module_utils.cloud import Data, Resource, Result


class KeystoneFederationProtocolModule(Resource):
    collection = "protocols"
    returns = "protocol"
    renamed = {"mapping": "mapping_id"}

    def work(self) -> list[Result]:
        providers = self.native.collection("identity_providers")
        if self.absent and not providers.find(self.options["idp"]):
            return []
        self.items = self.items.of(providers.get(self.options["idp"]))
        return super().work()

    def fields(self, options: Data) -> Data:
        del options["idp"]
        return super().fields(options)


if __name__ == "__main__":
    KeystoneFederationProtocolModule.main(DOCUMENTATION)
