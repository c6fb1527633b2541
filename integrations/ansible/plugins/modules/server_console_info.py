DOCUMENTATION = r"""
module: server_console_info
short_description: Read what a server has written to its console
description:
  - Read what a server has written to its console.
extends_documentation_fragment: [moorage.moorage.cloud]
options:
  name: {description: Its name or id., type: str, required: true, aliases: [server]}
  lines: {description: "Only so many, from the end.", type: int}
"""

EXAMPLES = r"""
- moorage.moorage.server_console_info: {name: web1, lines: 50}
"""

RETURN = r"""
log: {description: The text., type: str, returned: success}
"""


from ..module_utils.cloud import Info


class ServerConsoleInfoModule(Info):
    collection = "servers"
    returns = "log"

    def read(self) -> str:
        return self.items.console_log(self.name, lines=self.options.get("lines"))


if __name__ == "__main__":
    ServerConsoleInfoModule.main(DOCUMENTATION)
