DOCUMENTATION = r"""
module: keypair_info
short_description: List the user's key pairs
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.info]
notes:
  - Of C(openstack.cloud)'s options it refuses C(limit), C(marker), C(user_id).
"""

EXAMPLES = r"""
- moorage.moorage.keypair_info: {cloud: mycloud}
"""

RETURN = r"""
keypairs: {description: The records., type: list, elements: dict, returned: always}
"""


from ..module_utils.cloud import Info


class KeypairInfoModule(Info):
    collection = "keypairs"


if __name__ == "__main__":
    KeypairInfoModule.main(DOCUMENTATION)
