DOCUMENTATION = r"""
module: image_member_info
short_description: List the projects that images are shared with
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.info]
options:
  image: {description: The image., type: str}
"""

EXAMPLES = r"""
- moorage.moorage.image_member_info: {image: debian-12}
"""

RETURN = r"""
image_members: {description: The records., type: list, elements: dict, returned: always}
"""


from ..module_utils.cloud import Info


class ImageMemberInfoModule(Info):
    collection = "image_members"


if __name__ == "__main__":
    ImageMemberInfoModule.main(DOCUMENTATION)
