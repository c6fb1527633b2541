DOCUMENTATION = r"""
module: volume
short_description: Make, grow or delete a volume
description:
  - A volume never shrinks, and one that is attached is not deleted.
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.state]
options:
  name: {description: Its name or id., type: str, required: true, aliases: [display_name]}
  description: {description: Its description., type: str, aliases: [display_description]}
  size: {description: Its size in GiB. The default is that of its source., type: int}
  volume_type: {description: Its type. It cannot change., type: str}
  availability_zone: {description: Its zone. It cannot change., type: str}
  image: {description: The image that it is made from., type: str}
  snapshot: {description: The snapshot that it is made from., type: str, aliases: [snapshot_id]}
  volume: {description: The volume that it is a copy of., type: str}
  is_bootable:
    description: Whether a server may boot from it. The default follows from what it is made of.
    type: bool
    aliases: [bootable]
  metadata: {description: "Its metadata. Other keys stay, and a null removes one.", type: dict}
  is_multiattach: {description: Whether several servers may have it. Newer clouds take this from its type., type: bool}
  scheduler_hints: {description: Where it is placed when it is made., type: dict}
"""

EXAMPLES = r"""
- moorage.moorage.volume: {name: data, size: 100}
"""

RETURN = r"""
volume: {description: Its record., type: dict, returned: unless it is absent}
"""


from ..module_utils.cloud import Change, Data, Further, Resource, Result


class VolumeModule(Resource):
    collection = "volumes"
    returns = "volume"
    fixed = "is_multiattach"
    renamed = {"volume": "source_volume"}

    def further(self) -> Further:
        further = super().further()
        if hints := self.options.get("scheduler_hints"):
            further.beside["OS-SCH-HNT:scheduler_hints"] = hints
        return further

    def ensure(self, fields: Data) -> list[Result]:
        fields.pop("scheduler_hints", None)
        bootable = fields.pop("bootable", None)
        (result,) = super().ensure(fields)
        volume = result.resource
        if volume is None or bootable in (None, volume.bootable):
            return [result]
        diff = {} if result.action == "created" else {"bootable": Change(volume.bootable, bootable)}
        if not self.check:
            # Cinder sets the flag when it has finished making the volume.
            volume = self.items.wait(volume)
            action = {"bootable": bootable}
            self.native.act(self.items, volume, "os-set_bootable", action, lambda now: now.bootable == bootable)
            volume = self.items.get(volume)
        return [result, Result("updated", volume, diff)]


if __name__ == "__main__":
    VolumeModule.main(DOCUMENTATION)
