DOCUMENTATION = r"""
module: recordset
short_description: Make, change or delete a set of DNS records
description:
  - Only the options that are given are compared and changed.
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.state]
options:
  zone: {description: Its zone., type: str, required: true}
  name: {description: "An absolute name, one inside the zone, or C(@).", type: str, required: true}
  recordset_type: {description: "Its type, such as C(a). Needed unless only one of its name is to go.", type: str}
  records: {description: All of its records. Needed to make one., type: list, elements: str}
  description: {description: Its description., type: str}
  ttl: {description: The seconds for which it is cached., type: int}
"""

EXAMPLES = r"""
- moorage.moorage.recordset: {zone: example.org, name: www, recordset_type: a, records: [192.0.2.80]}
"""

RETURN = r"""
recordset: {description: Its record., type: dict, returned: unless it is absent}
"""


from typing import Any

from ..module_utils.cloud import Refused, Resource


class RecordsetModule(Resource):
    collection = "dns_records"
    returns = "recordset"
    renamed = {"recordset_type": "type"}
    key = "name zone type"

    def find(self) -> Any:
        if "recordset_type" in self.options:
            return super().find()
        zone = self.cloud.dns_zones.get(self.options["zone"])
        types = {each.type for each in self.items.list(zone=zone)}
        found = [record for each in sorted(types) if (record := self.items.match(self.name, zone=zone, type=each))]
        if len(found) > 1:
            held = ", ".join(record.type for record in found)
            raise Refused("name", f"it has records of the types {held}; give recordset_type")
        return next(iter(found), None)


if __name__ == "__main__":
    RecordsetModule.main(DOCUMENTATION)
