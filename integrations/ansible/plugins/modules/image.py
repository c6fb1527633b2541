DOCUMENTATION = r"""
module: image
short_description: Upload, change or delete an image
description:
  - A file with other data replaces an image that bears our mark. For any other image that is an error.
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.state]
options:
  name: {description: Its name or id., type: str, required: true}
  filename: {description: "The file, where the task runs. Needed to make one.", type: path}
  disk_format:
    description: The format in which the cloud is to hold it. The file's own is read from its bytes, and converted if
      need be.
    type: str
  container_format: {description: The default is C(bare)., type: str}
  min_disk: {description: The GiB of disk that it needs., type: int}
  min_ram: {description: The MiB of memory that it needs., type: int}
  visibility: {description: Who may use it., type: str, choices: [public, private, shared, community]}
  is_public: {description: "True means the visibility C(public), and false C(private).", type: bool}
  is_protected: {description: Whether deleting it is forbidden., type: bool, aliases: [protected]}
  tags: {description: All of its tags., type: list, elements: str}
  properties: {description: "Its properties. Other keys stay, and a null removes one.", type: dict}
  use_import: {description: "Upload it by glance's import, or never so. The default is whatever works.", type: bool}
notes:
  - Of C(openstack.cloud)'s options it refuses C(checksum), C(id), C(import_method), C(kernel), C(owner),
    C(owner_domain), C(ramdisk), C(uri), C(volume).
"""

EXAMPLES = r"""
- moorage.moorage.image: {name: debian-12, filename: debian-12-generic-amd64.qcow2, properties: {os_distro: debian}}
"""

RETURN = r"""
image: {description: Its record., type: dict, returned: unless it is absent}
"""


from typing import Any

from ..module_utils.cloud import Data, Resource


class ImageModule(Resource):
    collection = "images"
    returns = "image"
    renamed = {"filename": "file"}
    exclusive = ("visibility is_public",)

    def find(self) -> Any:
        return self.own_image()

    def fields(self, options: Data) -> Data:
        if "is_public" in options:
            options["visibility"] = "public" if options.pop("is_public") else "private"
        if "use_import" in options:
            options["method"] = "import" if options.pop("use_import") else "put"
        return super().fields(options)


if __name__ == "__main__":
    ImageModule.main(DOCUMENTATION)
