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
    description: One that is made from an image is bootable, and a blank one is not. This must agree.
    type: bool
    aliases: [bootable]
  metadata: {description: "Its metadata. Other keys stay, and a null removes one.", type: dict}
notes:
  - Of C(openstack.cloud)'s options it refuses C(is_multiattach), C(scheduler_hints).
"""

EXAMPLES = r"""
- moorage.moorage.volume: {name: data, size: 100}
"""

RETURN = r"""
volume: {description: Its record., type: dict, returned: unless it is absent}
"""


from ..module_utils.cloud import Data, Refused, Resource


class VolumeModule(Resource):
    collection = "volumes"
    returns = "volume"
    renamed = {"volume": "source_volume"}

    def fields(self, options: Data) -> Data:
        bootable = options.pop("is_bootable", None)
        if bootable is not None and (bootable != ("image" in options) or options.keys() & {"snapshot", "volume"}):
            raise Refused("is_bootable", "it follows from what the volume is made of; leave it out")
        return super().fields(options)


if __name__ == "__main__":
    VolumeModule.main(DOCUMENTATION)
