DOCUMENTATION = r"""
module: volume_manage
short_description: Make a backend's disk a volume, or have cinder forget one
description:
  - Neither touches the data. A volume of that name that exists is left as it is. This takes an administrator.
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.state]
options:
  name: {description: The volume's name or id., type: str, required: true}
  host: {description: "The backend that has the disk, as C(HOST@BACKEND#POOL). Needed to take one over.", type: str}
  source_name: {description: The disk's name there., type: str}
  source_id: {description: Its id there., type: str}
  description: {description: The volume's description., type: str}
  metadata: {description: Its metadata., type: dict}
  bootable: {description: Whether a server may boot from it., type: bool}
  volume_type: {description: Its type., type: str}
  availability_zone: {description: Its zone., type: str}
"""

EXAMPLES = r"""
- moorage.moorage.volume_manage: {name: data, host: "store1@lvm#lvm", source_name: old-data}
"""

RETURN = r"""
volume: {description: Its record., type: dict, returned: unless it is absent}
"""


from typing import Any

from ..module_utils.cloud import Failed, Refused, Result, Task, creation

_SOURCES = {"source_name": "source-name", "source_id": "source-id"}


def _is_done(volume: Any) -> bool:
    return volume is None or volume.status not in ("unmanaging", "deleting")


class VolumeManageModule(Task):
    collection = "volumes"
    returns = "volume"

    def work(self) -> list[Result]:
        volume = self.native.own(self.items, self.name)
        if self.absent:
            return [self._forget(volume)] if volume else []
        return [Result("unchanged", self._ready(volume)) if volume else self._take_over()]

    def _ready(self, volume: Any) -> Any:
        return self.items.wait(volume) if self.wait and not self.check else volume

    def _take_over(self) -> Result:
        given = {name: value for name, value in self.options.items() if name not in ("state", *_SOURCES)}
        source = {key: self.options[option] for option, key in _SOURCES.items() if option in self.options}
        if not (source and "host" in given):
            raise Refused("state", "taking a disk over needs host, and source_name or source_id")
        body = given | {"ref": source}
        if self.check:
            return creation(None, body)
        # A volume that fails is left, since deleting it could delete the disk.
        reply = self.native.send(self.items, "POST", "/manageable_volumes", json={"volume": body})
        return creation(self._ready(self.items.get(reply.json()["volume"]["id"])), body)

    def _forget(self, volume: Any) -> Result:
        if self.check:
            return Result("deleted", volume)
        self.native.act(self.items, volume, "os-unmanage", None, lambda now: now.status != volume.status)
        if self.wait and (left := self.native.watch(self.items, volume, _is_done, "to be forgotten")):
            raise Failed(f"cinder did not forget volume '{left.name or left.id}', which is {left.status}")
        return Result("deleted", volume)


if __name__ == "__main__":
    VolumeManageModule.main(DOCUMENTATION)
