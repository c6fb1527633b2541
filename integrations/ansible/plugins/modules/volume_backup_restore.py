DOCUMENTATION = r"""
module: volume_backup_restore
short_description: Overwrite a volume with a backup
description:
  - What the volume held is lost. This happens every time that the task runs.
extends_documentation_fragment: [moorage.moorage.cloud]
options:
  backup: {description: The backup., type: str, required: true}
  volume: {description: The volume., type: str, required: true}
"""

EXAMPLES = r"""
- moorage.moorage.volume_backup_restore: {backup: data-monday, volume: scratch}
"""

RETURN = r"""
volume: {description: Its record., type: dict, returned: unless it is absent}
"""


from ..module_utils.cloud import Result, Task


class VolumeBackupRestoreModule(Task):
    collection = "volumes"
    returns = "volume"
    always_waits = True

    def work(self) -> list[Result]:
        backups = self.cloud.volume_backups
        backup, volume = backups.get(self.options["backup"]), self.items.get(self.options["volume"])
        return [self.act(volume, "restored", lambda: backups.restore(backup, self.options["volume"]))]


if __name__ == "__main__":
    VolumeBackupRestoreModule.main(DOCUMENTATION)
