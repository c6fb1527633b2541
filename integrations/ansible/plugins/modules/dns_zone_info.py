DOCUMENTATION = r"""
module: dns_zone_info
short_description: List DNS zones
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.info]
options:
  description: {description: Its description., type: str}
  email: {description: Who is in charge of it., type: str}
  ttl: {description: The seconds for which its records are cached., type: int}
  type: {description: Its type., type: str, choices: [primary, secondary]}
"""

EXAMPLES = r"""
- moorage.moorage.dns_zone_info: {cloud: mycloud}
"""

RETURN = r"""
zones: {description: The records., type: list, elements: dict, returned: always}
"""


from ..module_utils.cloud import Data, Info


class DnsZoneInfoModule(Info):
    collection = "dns_zones"
    returns = "zones"

    def fields(self, options: Data) -> Data:
        if "type" in options:
            options["type"] = options["type"].upper()
        return super().fields(options)


if __name__ == "__main__":
    DnsZoneInfoModule.main(DOCUMENTATION)
