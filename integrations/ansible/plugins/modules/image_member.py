DOCUMENTATION = r"""
module: image_member
short_description: Share an image with a project, or accept one that is shared
description:
  - The image's other members stay as they are.
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.state]
options:
  image: {description: The image. One that is yet to be accepted is known only by its id., type: str, required: true}
  project: {description: The project that it is shared with., type: str, required: true}
  status:
    description: That project's answer. Only it and an administrator may give one.
    type: str
    choices: [pending, accepted, rejected]
"""

EXAMPLES = r"""
- moorage.moorage.image_member: {image: debian-12, project: shop}
"""

RETURN = r"""
image_member: {description: Its record., type: dict, returned: unless it is absent}
"""


from ..module_utils.cloud import Resource


class ImageMemberModule(Resource):
    collection = "image_members"
    returns = "image_member"
    renamed = {"project": "target_project"}
    key = "image target_project"


if __name__ == "__main__":
    ImageMemberModule.main(DOCUMENTATION)
