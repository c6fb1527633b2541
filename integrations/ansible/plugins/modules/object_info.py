DOCUMENTATION = r"""
module: object_info
short_description: List the objects of a container
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.info]
options:
  container: {description: The container., type: str, required: true}
  name: {description: A key or a pattern., type: str}
  prefix: {description: What its key starts with., type: str}
"""

EXAMPLES = r"""
- moorage.moorage.object_info: {container: backups, prefix: db/}
"""

RETURN = r"""
objects: {description: The records., type: list, elements: dict, returned: always}
"""


from ..module_utils.cloud import Data, Info


class ObjectInfoModule(Info):
    collection = "objects"

    def fields(self, options: Data) -> Data:
        if self.name:
            options["name"] = self.object_name(options["container"])
        return super().fields(options)


if __name__ == "__main__":
    ObjectInfoModule.main(DOCUMENTATION)
