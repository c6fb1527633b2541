DOCUMENTATION = r"""
module: address_scope_info
short_description: List address scopes
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.info]
"""

EXAMPLES = r"""
- moorage.moorage.address_scope_info: {cloud: mycloud}
"""

RETURN = r"""
address_scopes: {description: The records., type: list, elements: dict, returned: always}
"""


from ..module_utils.cloud import Info


class AddressScopeInfoModule(Info):
    collection = "address_scopes"


if __name__ == "__main__":
    AddressScopeInfoModule.main(DOCUMENTATION)
