DOCUMENTATION = r"""
module: share
short_description: Make, grow or delete a shared file system
description:
  - Only the options that are given are compared and changed.
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.state]
options:
  name: {description: Its name or id., type: str, required: true}
  description: {description: Its description., type: str}
  protocol: {description: "How it is mounted, such as C(nfs). Needed to make one.", type: str}
  size: {description: "Its size in GiB. Needed to make one, and it never shrinks.", type: int}
  share_type: {description: Its type. It cannot change., type: str}
  availability_zone: {description: Its zone. It cannot change., type: str}
  share_network_id: {description: Its share network. It cannot change., type: str}
  metadata: {description: "Its metadata. Other keys stay, and a null removes one.", type: dict}
"""

EXAMPLES = r"""
- moorage.moorage.share: {name: home, protocol: nfs, size: 100}
"""

RETURN = r"""
share: {description: Its record., type: dict, returned: unless it is absent}
"""


from ..module_utils.cloud import Resource


class ShareModule(Resource):
    collection = "shares"
    returns = "share"


if __name__ == "__main__":
    ShareModule.main(DOCUMENTATION)
