DOCUMENTATION = r"""
module: object_container
short_description: Make, change or delete a container of objects
description:
  - Only the options that are given are compared and changed.
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.state]
options:
  name: {description: Its name., type: str, required: true, aliases: [container]}
  metadata: {description: "Its metadata. Other keys stay, and a null removes one.", type: dict}
  delete_metadata_keys: {description: Keys to remove., type: list, elements: str, aliases: [keys]}
  public: {description: Whether anyone may read and list it. Its other readers stay., type: bool}
  read_ACL: {description: Another way to make it public., type: str, choices: [".r:*,.rlistings"]}
  delete_with_all_objects: {description: "When deleting it, first delete its objects.", type: bool, default: false}
notes:
  - Of C(openstack.cloud)'s options it refuses C(write_ACL).
"""

EXAMPLES = r"""
- moorage.moorage.object_container: {name: backups}
"""

RETURN = r"""
container: {description: Its record., type: dict, returned: unless it is absent}
"""

from typing import Any

from ..module_utils.cloud import Data, Resource, Result


class ObjectContainerModule(Resource):
    collection = "containers"
    returns = "container"
    exclusive = ("public read_ACL",)

    def fields(self, options: Data) -> Data:
        del options["delete_with_all_objects"]
        options["metadata"] = {**options.get("metadata", {}), **dict.fromkeys(options.pop("delete_metadata_keys", []))}
        if options.pop("read_ACL", None):
            options["public"] = True
        return options

    def delete(self, record: Any) -> list[Result]:
        if self.options["delete_with_all_objects"]:
            self.items.empty(record, dry_run=self.check)
        return super().delete(record)


if __name__ == "__main__":
    ObjectContainerModule.main(DOCUMENTATION)
