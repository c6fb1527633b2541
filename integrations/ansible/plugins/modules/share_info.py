DOCUMENTATION = r"""
module: share_info
short_description: List shared file systems
description:
  - Each also has C(export_paths), which are what a client mounts.
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.info]
"""

EXAMPLES = r"""
- moorage.moorage.share_info: {cloud: mycloud}
"""

RETURN = r"""
shares: {description: The records., type: list, elements: dict, returned: always}
"""


from ..module_utils.cloud import Data, Info


class ShareInfoModule(Info):
    collection = "shares"

    def read(self) -> list[Data]:
        return [{**share, "export_paths": self.items.export_paths(share["id"])} for share in super().read()]


if __name__ == "__main__":
    ShareInfoModule.main(DOCUMENTATION)
