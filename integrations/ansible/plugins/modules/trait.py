DOCUMENTATION = r"""
module: trait
short_description: Make or delete one of placement's custom traits
description:
  - This takes an administrator.
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.state]
options:
  id: {description: "Its name, which begins with C(CUSTOM_).", type: str, required: true}
"""

EXAMPLES = r"""
- moorage.moorage.trait: {id: CUSTOM_FAST_DISKS}
"""

RETURN = r"""
trait: {description: Its record., type: dict, returned: unless it is absent}
"""


import contextlib
from urllib.parse import quote

from ..module_utils.cloud import Change, NotFound, Result, Task


class TraitModule(Task):
    def work(self) -> list[Result]:
        name = self.options["id"]
        if not self.absent:
            self.extra["trait"] = {"id": name, "name": name}
        exists = False
        with contextlib.suppress(NotFound):
            exists = bool(self._send("GET"))
        if exists != self.absent:
            return []
        if not self.check:
            self._send("DELETE" if exists else "PUT")
        return [Result("updated", None, {name: Change(exists, not exists)})]

    def _send(self, method: str) -> object:
        path = f"/traits/{quote(self.options['id'], safe='')}"
        return self.cloud.request("placement", method, path, microversion="1.6", warn=False)


if __name__ == "__main__":
    TraitModule.main(DOCUMENTATION)
