DOCUMENTATION = r"""
module: volume_snapshot
short_description: Take, change or delete a snapshot of a volume
description:
  - Only the options that are given are compared and changed.
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.state]
options:
  name: {description: Its name or id., type: str, required: true, aliases: [display_name]}
  description: {description: Its description., type: str, aliases: [display_description]}
  volume: {description: The volume. Needed to take one., type: str}
  force: {description: Take it even if the volume is in use., type: bool, default: false}
  metadata: {description: "Its metadata. Other keys stay, and a null removes one.", type: dict}
"""

EXAMPLES = r"""
- moorage.moorage.volume_snapshot: {name: data-monday, volume: data, force: true}
"""

RETURN = r"""
volume_snapshot: {description: Its record., type: dict, returned: unless it is absent}
snapshot: {description: Its record., type: dict, returned: unless it is absent}
"""


from ..module_utils.cloud import VolumeCopy


class VolumeSnapshotModule(VolumeCopy):
    collection = "volume_snapshots"
    returns = "volume_snapshot snapshot"


if __name__ == "__main__":
    VolumeSnapshotModule.main(DOCUMENTATION)
