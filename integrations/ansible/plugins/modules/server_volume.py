from __future__ import annotations

DOCUMENTATION = r"""
module: server_volume
short_description: Attach a volume to a server, or detach it
description:
  - Attach a volume to a server, or detach it.
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.state]
options:
  server: {description: The server., type: str, required: true}
  volume: {description: The volume., type: str, required: true}
  device: {description: The device to ask for when it is attached. Some hypervisors choose another., type: str}
"""

EXAMPLES = r"""
- moorage.moorage.server_volume: {server: web1, volume: data}
"""

RETURN = r"""
volume: {description: Its record., type: dict, returned: unless it is absent}
"""


from ..module_utils.cloud import Link, Result


class ServerVolumeModule(Link):
    collection = "volumes"
    returns = "volume"
    always_waits = True

    def tie(self, server: str, volume: str, device: str | None = None) -> Result:
        return self.items.attach(volume, server, device=device, dry_run=self.check)

    def untie(self, server: str, volume: str, device: str | None = None) -> Result:
        return self.items.detach(volume, server, dry_run=self.check)


if __name__ == "__main__":
    ServerVolumeModule.main(DOCUMENTATION)
