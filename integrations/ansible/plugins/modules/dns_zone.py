DOCUMENTATION = r"""
module: dns_zone
short_description: Make, change or delete a DNS zone
description:
  - Only the options that are given are compared and changed.
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.state]
options:
  name: {description: Its name or id. The dot at the end is optional., type: str, required: true}
  description: {description: Its description., type: str}
  email: {description: Who is in charge of it. Needed to make a primary one., type: str}
  ttl: {description: The seconds for which its records are cached., type: int}
  type: {description: It cannot change., type: str, choices: [primary, secondary], aliases: [zone_type]}
  masters: {description: The servers that a secondary one is copied from., type: list, elements: str}
"""

EXAMPLES = r"""
- moorage.moorage.dns_zone: {name: example.org, email: hostmaster@example.org}
"""

RETURN = r"""
zone: {description: Its record., type: dict, returned: unless it is absent}
"""


from ..module_utils.cloud import Further, Resource


class DnsZoneModule(Resource):
    collection = "dns_zones"
    returns = "zone"
    editable = "masters"
    fixed = "type"

    def further(self) -> Further:
        further = super().further()
        if kind := self.options.get("type"):
            further.fixed["type"] = kind.upper()
        if kind == "secondary":
            further.optional = ("email",)
        return further


if __name__ == "__main__":
    DnsZoneModule.main(DOCUMENTATION)
