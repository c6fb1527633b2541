DOCUMENTATION = r"""
module: dns_zone
short_description: Make, change or delete a DNS zone
description:
  - Only the options that are given are compared and changed.
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.state]
options:
  name: {description: Its name or id. The dot at the end is optional., type: str, required: true}
  description: {description: Its description., type: str}
  email: {description: Who is in charge of it. Needed to make one., type: str}
  ttl: {description: The seconds for which its records are cached., type: int}
  type: {description: Only primary zones can be made., type: str, choices: [primary], aliases: [zone_type]}
notes:
  - Of C(openstack.cloud)'s options it refuses C(masters).
"""

EXAMPLES = r"""
- moorage.moorage.dns_zone: {name: example.org, email: hostmaster@example.org}
"""

RETURN = r"""
zone: {description: Its record., type: dict, returned: unless it is absent}
"""


from ..module_utils.cloud import Data, Resource


class DnsZoneModule(Resource):
    collection = "dns_zones"
    returns = "zone"

    def fields(self, options: Data) -> Data:
        options.pop("type", None)
        return options


if __name__ == "__main__":
    DnsZoneModule.main(DOCUMENTATION)
