DOCUMENTATION = r"""
module: volume_backup
short_description: Make, change or delete a backup of a volume
description:
  - Only the options that are given are compared and changed.
extends_documentation_fragment: [moorage.moorage.cloud, moorage.moorage.cloud.state]
options:
  name: {description: Its name or id., type: str, required: true, aliases: [display_name]}
  description: {description: Its description., type: str, aliases: [display_description]}
  volume: {description: The volume. Needed to make one., type: str}
  force: {description: Make it even if the volume is in use., type: bool, default: false}
  is_incremental: {description: Hold only what changed since the last backup., type: bool, aliases: [incremental]}
notes:
  - Of C(openstack.cloud)'s options it refuses C(metadata), C(snapshot).
"""

EXAMPLES = r"""
- moorage.moorage.volume_backup: {name: data-monday, volume: data}
"""

RETURN = r"""
volume_backup: {description: Its record., type: dict, returned: unless it is absent}
backup: {description: Its record., type: dict, returned: unless it is absent}
"""


from ..module_utils.cloud import VolumeCopy


class VolumeBackupModule(VolumeCopy):
    collection = "volume_backups"
    returns = "volume_backup backup"


if __name__ == "__main__":
    VolumeBackupModule.main(DOCUMENTATION)
