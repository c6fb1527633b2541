DOCUMENTATION = r"""
module: identity_domain_info
short_description: List domains
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.info]
"""

EXAMPLES = r"""
- moorage.moorage.identity_domain_info: {cloud: mycloud}
"""

RETURN = r"""
domains: {description: The records., type: list, elements: dict, returned: always}
"""


from ..module_utils.cloud import Info


class IdentityDomainInfoModule(Info):
    collection = "domains"


if __name__ == "__main__":
    IdentityDomainInfoModule.main(DOCUMENTATION)
