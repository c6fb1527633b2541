DOCUMENTATION = r"""
module: object
short_description: Store, change or delete an object
description:
  - The content is sent only if its checksum differs. A large one is sent in segments.
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.state]
options:
  container: {description: Its container., type: str, required: true}
  name: {description: Its key., type: str, required: true}
  filename: {description: "The file that it holds, where the task runs.", type: path}
  data: {description: The text that it holds., type: str}
  content_type: {description: Its media type., type: str}
  metadata: {description: "Its metadata. Other keys stay, and a null removes one.", type: dict}
  segment_size: {description: The bytes in each segment., type: int}
"""

EXAMPLES = r"""
- moorage.moorage.object: {container: backups, name: db.tar, filename: /srv/db.tar}
"""

RETURN = r"""
object: {description: Its record., type: dict, returned: unless it is absent}
"""


from ..module_utils.cloud import Data, Resource


class ObjectModule(Resource):
    collection = "objects"
    returns = "object"
    renamed = {"filename": "file"}
    hidden = "data"
    exclusive = ("filename data",)

    def fields(self, options: Data) -> Data:
        options["name"] = self.object_name(options.pop("container"))
        return super().fields(options)


if __name__ == "__main__":
    ObjectModule.main(DOCUMENTATION)
