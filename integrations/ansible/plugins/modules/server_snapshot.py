DOCUMENTATION = r"""
module: server_snapshot
short_description: Make an image of a server's disk
description:
  - Nothing is done if the project has an image of that name. The C(image) module deletes one.
extends_documentation_fragment: [moorage.moorage.cloud]
options:
  server: {description: The server., type: str, required: true}
  name: {description: The image's name., type: str, required: true}
"""

EXAMPLES = r"""
- moorage.moorage.server_snapshot: {server: web1, name: web1-before-upgrade}
"""

RETURN = r"""
image: {description: Its record., type: dict, returned: unless it is absent}
"""


from ..module_utils.cloud import Result, Task, creation


class ServerSnapshotModule(Task):
    collection = "images"
    returns = "image"

    def work(self) -> list[Result]:
        if image := self.own_image():
            image = self.items.wait(image) if self.wait and not self.check else image
            return [Result("unchanged", image)]
        server = self.cloud.servers.get(self.options["server"])
        made = None if self.check else self.cloud.servers.snapshot(server, self.name, wait=self.wait)
        return [creation(made, self.options)]


if __name__ == "__main__":
    ServerSnapshotModule.main(DOCUMENTATION)
