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
  metadata: {description: Keys that its metadata is to have., type: dict}
  snapshot: {description: The volume's snapshot that it is made from., type: str}
"""

EXAMPLES = r"""
- moorage.moorage.volume_backup: {name: data-monday, volume: data}
"""

RETURN = r"""
volume_backup: {description: Its record., type: dict, returned: unless it is absent}
backup: {description: Its record., type: dict, returned: unless it is absent}
"""


from typing import Any

from ..module_utils.cloud import Data, Further, VolumeCopy


class VolumeBackupModule(VolumeCopy):
    collection = "volume_backups"
    returns = "volume_backup backup"
    editable = "metadata"
    fixed = "snapshot"

    def further(self) -> Further:
        further = super().further()
        if snapshot := further.fixed.pop("snapshot", None):
            further.fixed["snapshot_id"] = self.cloud.volume_snapshots.get(snapshot).id
        return further

    def update(self, record: Any, changes: Data) -> Any:
        stored = self.native.json_of(record).get("metadata") or {}
        return super().update(record, {"metadata": stored | changes["metadata"]})


if __name__ == "__main__":
    VolumeBackupModule.main(DOCUMENTATION)
