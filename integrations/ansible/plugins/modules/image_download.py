DOCUMENTATION = r"""
module: image_download
short_description: Save an image to a file
description:
  - The file appears only when it is whole and its checksum is right. One that has the image's data is left alone.
extends_documentation_fragment: [moorage.moorage.cloud]
options:
  name: {description: Its name or id., type: str, required: true}
  dest: {description: "The file, where the task runs.", type: path, required: true}
"""

EXAMPLES = r"""
- moorage.moorage.image_download: {name: debian-12, dest: /srv/debian-12.qcow2}
"""

RETURN = r"""
image: {description: Its record., type: dict, returned: unless it is absent}
"""


from ..module_utils.cloud import Download, Result


class ImageDownloadModule(Download):
    collection = "images"
    returns = "image"

    def work(self) -> list[Result]:
        return self.fetch(self.name)


if __name__ == "__main__":
    ImageDownloadModule.main(DOCUMENTATION)
