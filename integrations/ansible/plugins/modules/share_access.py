DOCUMENTATION = r"""
module: share_access
short_description: Let a client use a shared file system, or shut it out
description:
  - Let a client use a shared file system, or shut it out.
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.state]
options:
  share: {description: The share., type: str, required: true}
  client: {description: "A network, or a name of another C(type).", type: str, required: true}
  type: {description: "What the client is, such as C(ip), C(cephx) or C(user).", type: str, default: ip}
  read_only: {description: Whether it may only read., type: bool, default: false}
"""

EXAMPLES = r"""
- moorage.moorage.share_access: {share: home, client: 10.1.0.0/24}
"""

RETURN = r"""
share: {description: Its record., type: dict, returned: unless it is absent}
"""

from typing import Any

from ..module_utils.cloud import Data, Link, Result


class ShareAccessModule(Link):
    collection = "shares"
    returns = "share"
    always_waits = True

    def fields(self, options: Data) -> Data:
        return options

    def tie(self, share: str, client: str, **how: Any) -> Result:
        return self.items.allow(share, client, dry_run=self.check, **how)

    def untie(self, share: str, client: str, **how: Any) -> Result:
        return self.items.deny(share, client, dry_run=self.check)


if __name__ == "__main__":
    ShareAccessModule.main(DOCUMENTATION)
