DOCUMENTATION = r"""
module: server_metadata
short_description: Set or remove keys of a server's metadata
description:
  - Set or remove keys of a server's metadata.
extends_documentation_fragment: [moorage.moorage.cloud]
options:
  name: {description: Its name or id., type: str, required: true, aliases: [server]}
  metadata: {description: The keys. Others stay., type: dict, required: true, aliases: [meta]}
  state: {description: Whether the keys are set or removed., type: str, default: present, choices: [present, absent]}
"""

EXAMPLES = r"""
- moorage.moorage.server_metadata: {name: web1, metadata: {role: front}}
"""

RETURN = r"""
server: {description: Its record., type: dict, returned: unless it is absent}
"""


from ..module_utils.cloud import Result, Task


class ServerMetadataModule(Task):
    collection = "servers"
    returns = "server"

    def work(self) -> list[Result]:
        metadata = dict.fromkeys(self.options["metadata"]) if self.absent else self.options["metadata"]
        return [self.items.ensure(self.items.get(self.name).id, metadata=metadata, wait=self.wait, dry_run=self.check)]


if __name__ == "__main__":
    ServerMetadataModule.main(DOCUMENTATION)
