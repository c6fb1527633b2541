DOCUMENTATION = r"""
module: application_credential_info
short_description: List the user's application credentials
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.info]
"""

EXAMPLES = r"""
- moorage.moorage.application_credential_info: {cloud: mycloud}
"""

RETURN = r"""
application_credentials: {description: The records., type: list, elements: dict, returned: always}
"""


from ..module_utils.cloud import Info


class ApplicationCredentialInfoModule(Info):
    collection = "application_credentials"


if __name__ == "__main__":
    ApplicationCredentialInfoModule.main(DOCUMENTATION)
