DOCUMENTATION = r"""
module: recordset_info
short_description: List sets of DNS records
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.info]
options:
  zone: {description: Its zone., type: str}
"""

EXAMPLES = r"""
- moorage.moorage.recordset_info: {cloud: mycloud}
"""

RETURN = r"""
recordsets: {description: The records., type: list, elements: dict, returned: always}
"""


from ..module_utils.cloud import Info


class RecordsetInfoModule(Info):
    collection = "dns_records"
    returns = "recordsets"


if __name__ == "__main__":
    RecordsetInfoModule.main(DOCUMENTATION)
