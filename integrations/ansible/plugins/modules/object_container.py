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
  read_ACL: {description: "All who may read it, in swift's form, or an empty text for none.", type: str}
  write_ACL: {description: The same for writing., type: str}
  delete_with_all_objects: {description: "When deleting it, first delete its objects.", type: bool, default: false}
"""

EXAMPLES = r"""
- moorage.moorage.object_container: {name: backups}
"""

RETURN = r"""
container: {description: Its record., type: dict, returned: unless it is absent}
"""

from typing import Any

from ..module_utils.cloud import Data, Resource, Result, creation


class ObjectContainerModule(Resource):
    collection = "containers"
    returns = "container"
    editable = "read_ACL write_ACL"
    exclusive = ("public read_ACL",)

    def fields(self, options: Data) -> Data:
        del options["delete_with_all_objects"]
        options["metadata"] = {**options.get("metadata", {}), **dict.fromkeys(options.pop("delete_metadata_keys", []))}
        return options

    def ensure(self, fields: Data) -> list[Result]:
        # Swift keeps no spaces around the entries.
        given = self.further().editable
        lists = {key: ",".join(filter(None, map(str.strip, acl.split(",")))) for key, acl in given.items()}
        result = self.items.ensure(dry_run=self.check, **fields)
        if result.resource is None:
            return [result, creation(None, {key: acl for key, acl in lists.items() if acl})]
        return [result, *self.set_keys(result.resource, lists)]

    def update(self, record: Any, changes: Data) -> Any:
        headers = {(key if acl else key.replace("x-", "x-remove-", 1)): acl or "x" for key, acl in changes.items()}
        self.native.send(self.items, "POST", self.native.path(self.items, record), headers=headers, repeatable=True)
        return self.items.get(record)

    def delete(self, record: Any) -> list[Result]:
        if self.options["delete_with_all_objects"]:
            self.items.empty(record, dry_run=self.check)
        return super().delete(record)


if __name__ == "__main__":
    ObjectContainerModule.main(DOCUMENTATION)
