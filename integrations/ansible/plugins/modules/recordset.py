DOCUMENTATION = r"""
module: recordset
short_description: Make, change or delete a set of DNS records
description:
  - Only the options that are given are compared and changed.
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.state]
options:
  zone: {description: Its zone., type: str, required: true}
  name: {description: "An absolute name, one inside the zone, or C(@).", type: str, required: true}
  recordset_type: {description: "Its type, such as C(a) or C(mx).", type: str, required: true}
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


from ..module_utils.cloud import Resource


class RecordsetModule(Resource):
    collection = "dns_records"
    returns = "recordset"
    renamed = {"recordset_type": "type"}
    key = "name zone type"


if __name__ == "__main__":
    RecordsetModule.main(DOCUMENTATION)
