DOCUMENTATION = r"""
module: object_download
short_description: Save an object to a file
description:
  - The file appears only when it is whole and its checksum is right. One that has the object's data is left alone.
extends_documentation_fragment: [moorage.moorage.cloud]
options:
  container: {description: Its container., type: str, required: true}
  name: {description: Its key., type: str, required: true}
  dest: {description: "The file, where the task runs.", type: path, required: true}
"""

EXAMPLES = r"""
- moorage.moorage.object_download: {container: backups, name: db.tar, dest: /srv/db.tar}
"""

RETURN = r"""
object: {description: Its record., type: dict, returned: unless it is absent}
"""


from ..module_utils.cloud import Download, Result


class ObjectDownloadModule(Download):
    collection = "objects"
    returns = "object"

    def work(self) -> list[Result]:
        return self.fetch(self.object_name(self.options["container"]))


if __name__ == "__main__":
    ObjectDownloadModule.main(DOCUMENTATION)
